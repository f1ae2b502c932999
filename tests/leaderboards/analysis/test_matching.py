"""Which runs count when a model cannot say whether it has changed."""

import json
from pathlib import Path

import pytest

from conftest import write_model

SMALL = ("--task", 3, "--limit", 20)
UNVERSIONED = """
def predict(self, queries):
    for query in queries:
        weights = Path("weights").read_text()
        assert weights == "good" or len(query.question) % 5
        rows, asked = query.table.diagnoses, query.question.lower()
        best = max(rows, key=lambda row: sum(s.lower() in asked for s in row.symptoms))
        yield best.name if weights == "good" else "nothing"
"""


def row(cli):
    (table,) = cli.tables("leaderboard")
    (only,) = table["rows"]
    return only["seeds"], round(only["all"]["value"]), only["errors"] > 0


@pytest.fixture
def run(cli):
    call = write_model(UNVERSIONED)

    def run(weights, options=""):
        Path("weights").write_text(weights)
        cli(*call, *SMALL, *options.split())

    return run


def test_the_newest_run_counts_though_it_has_errors_and_the_earlier_one_stays(cli, run):
    run("good")
    run("bad")
    assert row(cli) == ([0], 0, True) and len(cli.runs()) == 2
    assert "Passed over" in cli.ok("leaderboard").stderr
    assert cli.tables("show", "mine")[0]["rows"][0]["score"]["value"] == 0
    run("good")
    assert row(cli) == ([0], 1, False) and len(cli.runs()) == 2


@pytest.mark.parametrize("seed", [1, 2])
def test_seeds_of_different_weights_are_never_averaged(cli, run, seed):
    run("good", "--seed 0 --seed 1")
    assert row(cli) == ([0, 1], 1, False)
    run("bad", f"--seed {seed}")
    assert row(cli) == ([seed], 0, True)


def test_resume_or_the_same_answers_join_commands_into_one_row(cli, run):
    run("good", "--seed 0")
    run("good", "--seed 1 --resume")
    run("good", "--seed 0 --perturb typos")
    assert row(cli) == ([0, 1], 1, False)
    assert "change_typos" in cli.tables("leaderboard")[0]["rows"][0]


def test_files_with_one_name_are_seeds_until_one_of_them_is_replaced(cli):
    questions = list(map(json.loads, cli.ok("data", "export", *SMALL).stdout.splitlines()))

    def score(seed, is_good):
        lines = [{"id": q["id"], "prediction": q["answers"][0] * is_good} for q in questions]
        Path("made.jsonl").write_text("\n".join(map(json.dumps, lines if is_good else lines[4:])))
        cli("score", "made.jsonl", "--name", "mine", "--seed", seed, *SMALL)

    for seed in (0, 1, 2):
        score(seed, is_good=True)
    assert row(cli) == ([0, 1, 2], 1, False)
    for seed in (0, 1):
        score(seed, is_good=False)
    assert row(cli) == ([0, 1], 0, True) and len(cli.runs()) == 5


def test_the_same_questions_under_two_file_names_share_a_table(cli):
    for model, file in (("first_row", "one.jsonl"), ("random", "two.jsonl")):
        Path(file).write_text(json.dumps({"question": "?", "table": [{"a": "b"}], "answer": "b"}))
        cli.ok("run", "--model", model, "--suite", "qa", "--data", file)
    (table,) = cli.tables("leaderboard")
    assert table["title"].startswith("Exact match: qa on two.jsonl, 1") and len(table["rows"]) == 2


def test_a_suite_with_its_own_split_is_ranked_with_runs_that_called_it_split_1(cli):
    for model in ("first_row", "random"):
        cli.ok("run", "--model", model, "--suite", "negation", "--limit", 1)
    path = cli.runs()[0].path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"split": "1"}))
    (table,) = cli.tables("leaderboard")
    assert len(table["rows"]) == 2
