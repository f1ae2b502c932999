import json
from pathlib import Path

from conftest import write_model
from made_runs import chance, make_run

MISSES = """
def predict(self, queries):
    for query in queries:
        if "but no " in query.question:
            yield None
        elif "but not " in query.question:
            yield "no such thing"
        else:
            yield query.table.diagnoses[0].name
"""


def sliced(cli, *args):
    tables = json.loads(cli.ok("show", *args, "--format", "json").stdout)["tables"]
    return {table["slice"]: table["rows"] for table in tables}


def test_errors_are_sliced_and_sorted_by_kind(cli):
    cli.ok(*write_model(MISSES))
    slices = sliced(cli, cli.runs()[0].path)
    assert list(slices) == ["task", "findings", "negated", "answer_row", "rows"]
    plain, negated = slices["negated"]
    assert (negated["no_answer"], negated["no_diagnosis"], negated["wrong_row"]) == (20, 20, 0)
    assert plain["wrong_row"] == 400 - cli.runs()[0].info.correct
    assert [row["score"]["value"] > 0 for row in slices["answer_row"][:3]] == [True, False, False]
    for name in ("findings", "answer_row", "rows"):
        assert sum(row["questions"] for row in slices[name]) == 440


def test_wrong_gives_the_query_that_the_model_saw(cli):
    body = """
    def predict(self, queries):
        for query in queries:
            yield f"{query.question}|{query.table}|{query.instruction}"
    """
    cli.ok(*write_model(body), "--limit", "2", "--perturb", "random_words")
    call = ["show", cli.runs()[0].path, "--wrong", "--perturb", "random_words", "--task", "5"]
    misses = json.loads(cli.ok(*call, "--format", "json").stdout)["wrong"]
    assert len(misses) == 2
    assert all(miss["prediction"] == "|".join(miss["query"].values()) for miss in misses)
    text = cli.ok(*call, "--limit", "1").stdout
    assert f"Instruction  {misses[0]['instruction']}\n" in text and "Key symptoms" in text
    assert "2 of 2 answers wrong, 1 shown" in text


def test_many_table_lengths_are_binned(cli):
    file = make_run(Path("m"), chance(0.5), tasks=[1]).path / "predictions.jsonl"
    records = map(json.loads, file.read_text().splitlines())
    file.write_text("\n".join(json.dumps(r | {"rows": n}) for n, r in enumerate(records, 1)))
    assert [row["rows"] for row in sliced(cli, "m")["rows"]] == ["1", "2–3", "4–7", "8–15", "16–20"]


def test_scores_alone_and_wrong_calls(cli):
    make_run(Path("m"), chance(0.5), predictions=False)
    assert list(sliced(cli, "m")) == ["task"]
    assert "scores only" in cli.error("show", "m", "--wrong", status=2)
    assert "Unknown task '23'" in cli.error("show", "m", "--task", "23", status=2)
    assert "is not a run" in cli.error("show", ".", status=2)


def test_torn_predictions_are_an_error_and_not_a_smaller_count(cli):
    file = make_run(Path("m"), chance(0.5)).path / "predictions.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert "is damaged" in cli.error("show", "m")
