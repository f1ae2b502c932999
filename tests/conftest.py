"""Tests drive the real command, with real plugins, in a folder and a cache of their own."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tabqa_bench import find_runs
from tabqa_bench.cli import main

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


class Cli:
    def __call__(self, *args):
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)

    def ok(self, *args):
        result = self(*args)
        assert result.exit_code == 0, result.stderr
        return result

    def error(self, *args, status=None):
        """The one line that a failing call prints."""
        result = self(*args)
        assert result.exit_code == status if status else result.exit_code != 0, result.output
        (line,) = (line for line in result.stderr.splitlines() if line.startswith("Error: "))
        assert result.stderr.endswith(f"{line}\n")
        return line

    def start(self, *args, env=None, **options):
        """The command in a process of its own."""
        return subprocess.Popen(
            [Path(sys.executable).with_name("tabqa-bench"), *map(str, args)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | (env or {}),
            # A shell has its background jobs ignore Ctrl-C, and their children inherit that.
            **{"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)} | options,
        )

    def tables(self, *args):
        """Those of a command's JSON output."""
        return json.loads(self.ok(*args, "--format", "json").stdout)["tables"]

    def runs(self, folder="results"):
        return sorted(find_runs([folder])[0], key=lambda run: run.info.recency)

    def records(self, folder="results"):
        """Those of the newest run."""
        return list(self.runs(folder)[-1].predictions())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TABQA_MIRROR", "nowhere")  # no test downloads from the public addresses
    return Cli()


def write_model(body, *, base="Model", head="", name="mine", file="mine.py"):
    """Write a plugin with one model, and return the arguments that run it.

    Its code may call `log(text)`, which `logged()` reads back.
    """
    Path(file).write_text(
        "import os, time\nfrom pathlib import Path\nfrom tabqa_bench import *\n"
        f"{textwrap.dedent(head)}\n"
        "def log(text):\n"
        f"    with open({str(Path('log').absolute())!r}, 'a') as file:\n"
        "        print(text, file=file)\n"
        f"class Mine({base}):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
        f"@hookimpl\ndef tabqa_models():\n    return {{{name!r}: Mine}}\n"
    )
    return "run", "--plugin", file, "--model", name


def logged():
    """The lines logged since the last call."""
    lines = Path("log").read_text().splitlines() if Path("log").exists() else []
    Path("log").unlink(missing_ok=True)
    return lines


def write_plugin(source, file="kit.py"):
    """Write a plugin of any kind, and return the arguments that load it."""
    head = "from dataclasses import replace\nfrom pathlib import Path\nfrom tabqa_bench import *\n"
    Path(file).write_text(head + textwrap.dedent(source))
    return "--plugin", file
