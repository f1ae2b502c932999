"""Downloads, from a server on this machine that stands in for GitHub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
from made_data_sets import MADE, exported, needs, write

from conftest import SHARED_DATA
from tabqa_tasks.datasets import downloading, tabqa_suites
from tabqa_tasks.datasets.hitab_files import LOOSE_COMMIT
from tabqa_tasks.datasets.tabfact import TabFact

EXPORT = ("data", "export", "--suite", "tabfact")
TABLE = "data/all_csv/a.csv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner, repository, commit, path = unquote(self.path).split("/", 4)[1:]
        suites = tabqa_suites().values()
        suite = next(each for each in suites if each.upstream.repository == f"{owner}/{repository}")
        self.server.asked.append(path)
        file = self.server.root / suite.name / path
        pinned = LOOSE_COMMIT if path.startswith("data/tables/raw/") else suite.upstream.commit
        if commit != pinned or not file.is_file():
            return self.send_error(404)
        content = file.read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:5] if path in self.server.cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(cli, monkeypatch):
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 64)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.asked, server.cut = SHARED_DATA, [], set()
        monkeypatch.setenv("TABQA_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloading, "RETRIES", 0)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def made(mirror, monkeypatch):
    """The mirror with an invented TabFact, whose checksums are pinned."""
    write("served/tabfact", MADE["tabfact"])
    mirror.root = Path("served").absolute()
    checksums = {
        "test tables" if path == TABLE else path: hashlib.sha256(
            Path("served/tabfact", path).read_text().encode()
        ).hexdigest()
        for path in MADE["tabfact"]
    }
    monkeypatch.setattr(TabFact, "upstream", TabFact.upstream._replace(checksums=checksums))
    return mirror


def test_only_the_first_use_downloads_and_only_the_part_in_use(cli, made):
    first, second = cli.ok(*EXPORT), cli.ok(*EXPORT)
    assert sorted(made.asked) == sorted(MADE["tabfact"])
    assert "Please cite" in first.stderr and "Downloading" in first.stderr
    assert "Please cite" not in second.stderr and "Downloading" not in second.stderr
    assert first.stdout == second.stdout == cli.ok(*EXPORT, "--data", "served").stdout


def test_an_interrupted_download_carries_on(cli, made):
    made.cut.add(TABLE)
    assert f"cannot download {TABLE}" in cli.error(*EXPORT, status=1)
    made.cut.clear()
    made.asked.clear()
    cli.ok(*EXPORT)
    assert TABLE in made.asked and "tokenized_data/test_examples.json" not in made.asked


def test_a_wrong_file_is_refused_and_not_kept(cli, made):
    write("served/tabfact", {TABLE: "name#place\nada#2\n"})
    assert "test tables has the wrong checksum" in cli.error(*EXPORT, status=1)
    write("served/tabfact", MADE["tabfact"])
    cli.ok(*EXPORT)


def test_a_missing_file_or_server_names_the_way_out(cli, made):
    assert "val_examples.json (HTTP 404)" in cli.error(*EXPORT, "--dev", status=1)
    made.shutdown()
    made.server_close()
    error = cli.error(*EXPORT, status=1)
    assert "ConnectionError" in error and "give --data FOLDER" in error


@needs("hitab")
def test_two_runs_at_once_download_each_file_once(cli, mirror):
    runs = [cli.start("data", "export", "--suite", "hitab", "--out", f"{n}.jsonl") for n in "ab"]
    errors = [run.communicate(timeout=120)[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], errors
    assert len(mirror.asked) == len(set(mirror.asked)) == 1 + 538
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    cli.ok("data", "export", "--suite", "hitab_corrected", "--limit", 1)
    assert len(mirror.asked) == 2 + 538


@pytest.mark.parametrize(
    "suite", [pytest.param(n, marks=needs(n)) for n in ("tatqa", "aitqa", "fetaqa", "scitab")]
)
def test_a_download_equals_the_local_copy(cli, mirror, suite):
    options = ("--limit", 5)
    assert exported(cli, suite, *options) == exported(cli, suite, *options, "--data", SHARED_DATA)
