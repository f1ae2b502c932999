"""Every example in the docs runs: python blocks, and the tabqa-bench lines of sh blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)


def script_of(page):
    """A python block is saved under the name in its first line, if it has one, and is run."""
    commands = []
    for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
        if language == "python":
            named = re.match(r"# (\S+\.py)\n", text)
            name = named[1] if named else f"example_{number}.py"
            Path(name).write_text(text)
            commands.append(f"python {name}")
        else:
            lines = text.replace("\\\n", " ").splitlines()
            commands += [line for line in lines if line.startswith("tabqa-bench")]
    return "\n".join(commands)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(cli, page):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = ["bash", "-euxo", "pipefail", "-c", script_of(page)]
    result = subprocess.run(script, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("page", "name", "most"),
    [("data-sets.md", "rivers.py", 25), ("language-models.md", "checked.py", 15)],
)
def test_a_plugin_is_short(page, name, most):
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    (plugin,) = (text for _, text in blocks if text.startswith(f"# {name}"))
    assert len(plugin.splitlines()) <= most
