import json
from pathlib import Path

import pytest

from made_runs import chance, make_run
from tabqa_leaderboards.analysis import naming, sources


def compared(cli, *args):
    return json.loads(cli.ok("compare", *args, "--format", "json").stdout)


def test_difference_is_b_minus_a_and_lists_who_missed_what(cli):
    make_run(Path("a"), lambda task, number: number < 10)
    make_run(Path("b"), lambda task, number: 0 < number < 15)
    result = compared(cli, "a", "b")
    assert result["difference"] == 0.2 and result["low"] > 0 and result["p_value"] < 0.001
    assert [miss["id"] for miss in result["only_a_right"]] == [f"{t}-0" for t in range(1, 23)]
    assert len(result["only_b_right"]) == 5 * 22
    assert [row["group"] for row in result["rows"][:4]] == ["all", "iid", "cross", "cross"]
    assert compared(cli, "b", "a")["difference"] == -0.2
    text = cli.ok("compare", "a", "b").stdout
    assert "B is better" in text and "100 more; --all" in text
    assert "--all" not in cli.ok("compare", "a", "b", "--all").stdout


def test_a_run_equals_itself(cli):
    make_run(Path("a"), chance(0.7))
    result = compared(cli, "a", "a")
    assert (result["difference"], result["p_value"]) == (0, 1)
    assert "cannot be told apart" in cli.ok("compare", "a", "a").stdout


def test_a_reference_runs_scores_give_the_same_test_as_its_predictions(cli, monkeypatch):
    for module in (naming, sources):
        monkeypatch.setattr(module, "REFERENCE", Path("reference").absolute())
    make_run(Path("results/mine"), chance(0.7, "a"), tables=12)
    make_run(Path("whole"), chance(0.75, "b"), tables=12)
    make_run(Path("reference/ours"), chance(0.75, "b"), tables=12, predictions=False)
    whole, bare = compared(cli, "mine", "whole"), compared(cli, "mine", "ours")
    for key in ("difference", "low", "high", "p_value", "questions"):
        assert bare[key] == pytest.approx(whole[key])
    assert bare["only_a_right"] is None
    make_run(Path("short"), chance(0.7), questions=5, limit=5)
    refusal = cli.error("compare", "short", "ours", status=2)
    assert "limit 5 in A" in refusal and "scores only" in refusal
    assert "Did you mean 'ours'" in cli.error("compare", "mine", "oars", status=2)
    assert compared(cli, "mi", "ou") == bare
    make_run(Path("results/mini"), chance(0.7), tables=12)
    assert "'mine' (mine); 'mini' (mini)." in cli.error("compare", "mi", "ours", status=2)


def test_real_runs_with_different_limits_are_compared_on_what_they_share(cli):
    cli.ok("run", "--model", "overlap", "--limit", "3")
    cli.ok("run", "--model", "overlap", "--limit", "5", "--split", "2")
    cli.ok("run", "--model", "overlap", "--limit", "3", "--dev")
    short, long, dev = (run.path for run in cli.runs())
    result = compared(cli, short, long)
    assert (result["questions"], result["difference"]) == (66, 0)
    assert "66 questions that the runs share, of 66 in A and 110 in B" in result["notes"][0]
    assert "share no questions: part test in A and dev in B" in cli.error("compare", short, dev)


def test_an_id_reused_for_another_question_is_not_shared(cli):
    make_run(Path("a"), chance(0.5))
    file = make_run(Path("b"), chance(0.5), questions_fingerprint="b").path / "predictions.jsonl"
    file.write_text(file.read_text().replace("Question 3 of", "Another of"))
    assert compared(cli, "a", "b")["questions"] == 19 * 22


def test_under_a_perturbation(cli):
    make_run(Path("a"), chance(1), {"repeat": lambda task, number: number < 5})
    make_run(Path("b"), chance(1), {"repeat": chance(1)})
    assert compared(cli, "a", "b", "--perturb", "repeat")["difference"] == 0.75
    assert "It has: none, repeat" in cli.error("compare", "a", "b", "--perturb", "x", status=2)


def test_within_one_table_questions_are_paired(cli):
    settings = {"tasks": [1], "tables": 1, "questions": 200}
    make_run(Path("a"), lambda task, number: number < 100, **settings)
    make_run(Path("b"), lambda task, number: number < 112, **settings)
    result = compared(cli, "a", "b")
    assert result["p_value"] < 0.01 and any("With one table" in note for note in result["notes"])
