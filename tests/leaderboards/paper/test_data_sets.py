"""Published scores beside runs on the public data sets."""

import csv
import json
from pathlib import Path

import pytest

from made_runs import chance, make_run
from tabqa_leaderboards.paper.published import read_data
from tabqa_tasks.datasets import tabqa_suites

BOARD = ("leaderboard", "--no-reference", "--paper")


def make_aitqa_run(questions=515, **fields):
    usual = {"suite": "aitqa", "suite_revision": "1", "profile": None, "sized_by_profile": False}
    path = Path("results/mine")
    make_run(
        path,
        chance(0.3),
        {"repeat": chance(0.2)},
        tasks=[2],
        questions=questions,
        predictions=False,
        **usual | fields,
    )
    # As in a public data set, one task has the suite's name and there are no groups.
    scores = path / "scores.jsonl"
    tallies = (json.loads(line) for line in scores.read_text().splitlines())
    names = {"task": "aitqa", "group": "all"}
    scores.write_text("".join(json.dumps(tally | names) + "\n" for tally in tallies))


def test_a_published_score_has_a_source_and_no_rank(cli):
    make_aitqa_run(test_file="my-copy", limit=9999)
    (table,) = cli.tables(*BOARD)
    mine, theirs = table["rows"]
    assert (mine["rank"], "rank" in theirs, theirs["all"]) == (1, False, {"value": 0.518})
    assert theirs["paper"] and "IBM/AITQA" in theirs["source"]
    assert "sample" not in theirs["caution"]
    assert len(cli.tables(*BOARD[:-1])[0]["rows"]) == 1
    assert "biotabqa" not in cli.ok(*BOARD).stdout
    assert "RCI" not in cli.ok(*BOARD, "--by", "perturbation").stdout


@pytest.mark.parametrize("by", ["model", "task"])
def test_every_format_has_the_score_its_source_and_the_warning_of_a_sample(cli, by):
    make_aitqa_run(questions=20, limit=20)
    for format in ("rich", "json", "csv", "md", "latex", "html"):
        text = " ".join(cli.ok(*BOARD, "--by", by, "--format", format).stdout.split())
        for part in ("RCI", "0.518", "IBM/AITQA", "a sample, 20 of the 515"):
            assert part in text, format
    lines = csv.DictReader(cli.ok(*BOARD, "--by", by, "--format", "csv").stdout.splitlines())
    assert [line["model"] for line in lines if line["paper"]] == ["RCI zero-shot"]


@pytest.mark.parametrize(
    "other",
    [
        {"part": "dev"},
        {"suite_revision": "2"},
        {"metric": "f1"},
        {"questions": 514},
        {"questions": 20, "limit": 20, "suite_revision": "1 (altered)"},
        {"questions": 516, "limit": 516},
    ],
)
def test_they_are_left_out_beside_other_questions_or_another_metric(cli, other):
    make_aitqa_run(**other)
    text = cli.ok(*BOARD, "--format", "md").stdout
    assert "RCI" not in text and "are left out" in text


def test_each_board_gets_its_own_suites_figures(cli):
    make_aitqa_run()
    make_run(Path("results/other"), chance(0.5), questions=2)
    added = {
        table["suite"]: [row["model"] for row in table["rows"] if row.get("paper")]
        for table in cli.tables(*BOARD)
    }
    assert added == {"aitqa": ["RCI zero-shot"], "biotabqa": ["STM", "MTM", "In-MTM"]}


def test_the_files_agree_with_the_suites():
    """A metric or a revision that was renamed would only make the scores vanish."""
    suites = tabqa_suites()
    scores = read_data("data_set_scores.csv")
    test_sets = read_data("test_sets.csv")
    assert {row["suite"] for row in scores} == {row["suite"] for row in test_sets}
    for row in test_sets:
        suite = suites[row["suite"]]
        assert row["revision"] == suite.revision
        assert f"{int(row['questions']):,}" in suite.size
    for row in scores:
        assert row["metric"] == suites[row["suite"]].metrics[0]
        assert 1 < float(row["score"]) <= 100 and row["source"]
