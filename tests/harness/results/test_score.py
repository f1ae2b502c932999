"""Predictions made elsewhere, and stored runs scored again."""

import json
from pathlib import Path

import pandas
import pytest

from conftest import write_model


def export(cli, *options):
    return [json.loads(line) for line in cli.ok("data", "export", *options).stdout.splitlines()]


def test_predictions_made_elsewhere_become_a_run_ranked_with_ours(cli):
    options = ("--split", 2, "--limit", 2, "--perturb", "typos")
    lines = [
        json.dumps({"id": q["id"], "prediction": q["answers"][0]}) for q in export(cli, *options)
    ]
    Path("made.jsonl").write_bytes("\r\n\r\n".join(lines[:0:-1]).encode("utf-8-sig"))
    assert "1 of 88" in cli.error("score", "made.jsonl", "--name", "[/x]", *options, status=1)
    assert [record["correct"] for record in cli.records()] == [False] + [True] * 87
    assert cli.runs()[0].info.errors == 1
    cli.ok("run", "--model", "overlap", *options)
    assert len({run.info.questions_fingerprint for run in cli.runs()}) == 1


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"id": "nobody", "prediction": "x"}', "'nobody' is not among"),
        ('{"id": "ID", "prediction": "y"}', "also on line 1"),
        ('{"id": "other", "prediction": NaN}', "not text"),
        ('{"id": "other", "answer": "x"}', '"prediction"'),
        ('{"id": "other", "predi', "not valid JSON"),
    ],
)
def test_a_bad_line_of_predictions_is_named(cli, second, cause):
    text = f'{{"id": "ID", "prediction": null}}\n\n{second}'
    Path("made.jsonl").write_text(text.replace("ID", export(cli, "--limit", 1)[0]["id"]))
    line = cli.error("score", "made.jsonl", "--name", "x", status=2)
    assert "line 3" in line and cause in line and cli.runs() == []


@pytest.mark.parametrize("name", ["p.jsonl", "p.json", "p.csv", "p.xlsx", "p.parquet"])
@pytest.mark.parametrize(("said", "text"), [(7, "7"), (["a", "b"], "a|b"), (None, None)])
def test_predictions_may_be_numbers_or_lists_in_any_format(cli, name, said, text):
    line = {"id": 1, "question": "?", "table": [{"a": 7}], "answer": 7}
    Path("q.jsonl").write_text(json.dumps(line))
    frame = pandas.DataFrame([{"id": 1, "output": said}])
    if "json" in name:
        frame.to_json(name, orient="records", lines=name == "p.jsonl")
    else:
        getattr(frame, f"to_{name[2:].replace('xlsx', 'excel')}")(name)
    cli.ok("score", name, "--name=m", "--suite=qa", "--data=q.jsonl", "--column=prediction=output")
    assert cli.records()[0]["prediction"] == text


def test_stored_predictions_are_scored_again_with_a_new_metric(cli):
    cli.ok(*write_model("def predict(self, queries): return ['four'] * len(queries)"), "--limit", 1)
    Path("mine.py").write_text(
        "from tabqa_bench import hookimpl\n@hookimpl\n"
        "def tabqa_metrics(): return {'length': lambda prediction, answers: len(prediction) / 10}"
    )
    cli.ok("score", cli.runs()[0].path, "--plugin", "mine.py")
    run = cli.runs()[-1]
    assert {tally.metrics["length"] for tally in run.tallies} == {0.4}


def test_scoring_an_old_run_again_does_not_make_it_the_newest(cli):
    call = write_model("def predict(self, queries): return [Path('w').read_text()] * len(queries)")
    for weights in ("old", "new"):
        Path("w").write_text(weights)
        cli.ok(*call, "--limit", 1)
    cli.ok("score", cli.runs()[0].path)
    assert cli.records()[0]["prediction"] == "new"
