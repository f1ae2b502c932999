"""The runs in `tests/stored`, which were written by the releases of each format."""

import json
import shutil
from pathlib import Path

import pytest

from conftest import ROOT
from tabqa_bench import read_jsonl, read_run
from tabqa_bench.results.records import FORMAT

STORED = ROOT / "tests/stored"
RUNS = sorted(STORED.glob("format-*/*"))


def test_every_format_has_a_stored_run():
    assert {read_run(path).info.format for path in RUNS} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_opens_whole_in_every_command(cli, path):
    run, stored = read_run(path), json.loads((path / "run.json").read_text())
    kept = stored.keys() - {"split", "profile"}
    assert {name: getattr(run.info, name) for name in kept} == {name: stored[name] for name in kept}
    lines = [line for _, line in read_jsonl(path / "predictions.jsonl")]
    for record, line in zip(run.predictions(), lines, strict=True):
        flat = {"negated": False, **record, **record.get("metadata", {})}
        assert all(flat[name] == line[name] for name in line.keys() - {"group"})
    assert {line["table_digest"] for line in lines} == set(run.tables())
    for form in ("rich", "json", "csv", "md", "latex", "html"):
        assert run.info.model in cli.ok("leaderboard", path, "--format", form).stdout.replace(
            "\\", ""
        )
    cli.ok("show", path)
    cli.ok("show", path, "--wrong")
    cli.ok("compare", path, path)
    cli.ok("score", path)
    (again,) = cli.runs()
    assert again.info.format == FORMAT
    assert [(t.tables, t.correct, t.metrics) for t in again.tallies] == [
        (t.tables, t.correct, t.metrics) for t in run.tallies
    ]


def test_format_1_is_ranked_with_todays_runs_once_it_is_scored_again(cli):
    old = shutil.copytree(STORED / "format-1/qa", "results/old")
    table = {"columns": ["Disease", "Symptoms"], "rows": [["Flu", "fever"], ["Gout", "pain"]]}
    line = {"question": "Which has fever?", "table_id": "ward 7", "table": table, "answer": "Flu"}
    Path("q.jsonl").write_text(json.dumps(line))
    source = "--data", "q.jsonl", "--column", "diagnosis=Disease"
    cli.ok("run", "--model", "random", "--suite", "qa", *source)
    assert "tabqa-bench score RUN_FOLDER" in cli.ok("leaderboard").stderr
    cli.ok("score", old)
    (written,) = cli.tables("leaderboard")
    assert len(written["rows"]) == 2
    assert written["title"].startswith("Exact match: qa on q.jsonl, 1 question")


def test_format_1_says_what_a_model_was_trained_on(cli):
    (table,) = cli.tables("leaderboard", STORED / "format-1/qa_trained")
    assert table["rows"][0]["model"] == "tfidf trained on biotabqa, split 1"


def test_a_fractional_metric_of_format_1_shows_its_mean(cli):
    mean = (1 + 10 / 11 + 10 / 11) / 3
    path = shutil.copytree(STORED / "format-1/fractional", "results/old")
    assert "intervals are rough" in cli.ok("leaderboard").stdout
    for _ in range(2):
        (table,) = cli.tables("leaderboard")
        assert table["rows"][0]["all"]["value"] == pytest.approx(mean, abs=1e-6)
        cli.ok("score", path)
    assert "rough" not in cli.ok("leaderboard").stdout


def test_a_newer_format_is_refused_by_name_and_never_overwritten(cli):
    cli.ok("run", "--model", "overlap", "--limit", 1)
    path, newer = cli.runs()[0].path, json.dumps({"format": FORMAT + 1})
    (path / "run.json").write_text(newer)
    assert f"{path} has results format {FORMAT + 1}" in cli.error("show", path)
    cli.ok("run", "--model", "overlap", "--limit", 1)
    assert (path / "run.json").read_text() == newer
