"""The suites and `add_rows`, through the command."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean

import pytest

from conftest import ROOT, write_model
from tabqa_bench import (
    ROW_LOOKUP,
    Diagnosis,
    PerturbationContext,
    Query,
    Sources,
    Table,
    UsageError,
)
from tabqa_tasks.diagnosis.distractors import add_rows
from tabqa_tasks.diagnosis.suites import Negation

LACKS_ONE = """
    def predict(self, queries):
        for query in queries:
            rows = query.table.diagnoses
            named = {s for row in rows for s in row.symptoms if s.lower() in query.question}
            yield next((row.name for row in rows if len(named - set(row.symptoms)) == 1), None)
"""
NEGATES_A_PLACE = """
    def predict(self, queries):
        for query in queries:
            rows, text = query.table.diagnoses, query.question.lower()
            listed = [symptom for row in rows for symptom in row.symptoms]
            named = {s for s in listed if listed.count(s) > 3 and s.lower() in text}
            named = sorted(named, key=lambda symptom: text.find(symptom.lower()))
            yield next(row.name for row in rows if named[PLACE] not in row.symptoms)
"""


def scores(cli):
    records = cli.records()
    return [
        mean(r["correct"] for r in records if r["group"] == group) for group in ("iid", "cross")
    ]


@pytest.mark.parametrize(
    ("suite", "least", "most"),
    [("biotabqa", 0.9, 1), ("long", 0.85, 1), ("lay", 0.25, 0.6), ("negation", 0, 0.35)],
)
def test_what_word_overlap_scores(cli, suite, least, most):
    cli.ok("run", "--model", "overlap", "--suite", suite)
    assert all(least <= score <= most for score in scores(cli))


def test_picking_a_row_that_lacks_one_finding_does_not_solve_negation(cli):
    cli.ok(*write_model(LACKS_ONE), "--suite", "negation")
    assert all(0.15 <= score <= 0.35 for score in scores(cli))


def test_add_rows_exports_taller_tables(cli):
    lines = cli.ok("data", "export", "--limit", 1, "--perturb", "add_rows").stdout.splitlines()
    records = [json.loads(line) for line in lines]
    rows = {record["id"]: len(record["table"]["rows"]) for record in records}
    assert [rows[f"{name}@add_rows"] - rows[name] for name in rows if "@" not in name] == [3] * 22


def table_of(**symptoms):
    return Table.of_diagnoses(Diagnosis(n, tuple(s.split(", ")), ()) for n, s in symptoms.items())


def context_with(*tables):
    return PerturbationContext(Random(0), (), tables, ROW_LOOKUP)


@pytest.mark.parametrize(
    "question", ["I have headache and ptosis", "I have a drooping upper eyelid, headaches", "Why?"]
)
def test_add_rows_borrows_no_row_that_might_fit_however_the_question_is_worded(question):
    query = Query(question, table_of(Flu="headache, ptosis", Cold="cough"), "")
    unsafe = table_of(A="Migraine", B="bilateral ptosis", C="dull headache", FLU="itch")
    safe = Table.of_diagnoses([Diagnosis("Gout", ("toe pain",), ("tophi",))])
    rows = add_rows(query, context_with(unsafe, safe)).table.diagnoses
    assert set(rows) - set(query.table.diagnoses) == {Diagnosis("Gout", ("toe pain",), ())}
    with pytest.raises(UsageError, match="no row that is safe to add"):
        add_rows(query, context_with(unsafe))


def test_add_rows_keeps_the_order_of_columns_and_refuses_other_questions():
    table = Table(("Key signs", "Note", "Diagnosis", "Key symptoms"), [[[], "-", "Flu", ["ache"]]])
    query, context = Query("I have ache", table, ""), context_with(table_of(Gout="swelling"))
    assert ((), "", "Gout", ("swelling",)) in add_rows(query, context).table.rows
    with pytest.raises(UsageError, match="could change the answer"):
        add_rows(query, replace(context, keeps_answers=("row_order",)))


def test_lay_asks_of_a_users_tables_what_the_ontology_knows_and_each_finding_once(cli):
    lines = [
        "1,A,epistaxis;unknown thing",
        "1,B,jaundice",
        "1,C,Jaundice",
        "2,D,epistaxis",
        "2,E,another thing",
    ]
    Path("mine.csv").write_text("\n".join(["Table,Diagnosis,Symptoms", *lines]))
    printed = cli.ok(
        "data", "export", "--suite", "lay", "--tables", "mine.csv", "--task", 21
    ).stdout
    (question,) = map(json.loads, printed.splitlines())
    assert question["answers"] == ["A"] and "nose" in question["question"]


def test_negation_asks_nothing_unless_a_row_lacks_each_finding():
    task = Negation().load(Sources()).tasks["n1"]
    rows = {"Full": "a, b, c", "NoC": "a, b", "NoB": "a, c"}
    assert list(task.questions(table_of(**rows), Random(0))) == []
    sets = list(task.questions(table_of(**rows, NoA="b, c"), Random(0)))
    assert len(sets) == 6
    assert all({q.answers[0] for q in each.questions} == {"NoA", "NoB", "NoC"} for each in sets)


@pytest.mark.parametrize("place", [0, 1, 2, -1])
def test_negating_the_finding_at_one_place_does_not_solve_negation(cli, place):
    cli.ok(*write_model(NEGATES_A_PLACE.replace("PLACE", str(place))), "--suite", "negation")
    assert all(0.25 <= score <= 1 / 3 for score in scores(cli))


def test_stats_stand_beside_the_papers_tables(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    printed = cli.ok("data", "stats", "--split", 3).stdout
    lines = {" ".join(words[:-6]): words[-6:] for words in map(str.split, printed.splitlines())}
    assert lines["questions a task"] == ["8,525", "20", "20", "8,524", "18,278", "6,924"]
    assert lines["tasks with 3 findings"] == ["6", "6", "1", "6", "6", "1"]
    assert "its Table 8" in printed
    assert "paper" not in cli.ok("data", "stats", "--suite", "lay").stdout.split("means")[1]


def test_runs_on_the_first_revision_open_in_a_table_of_their_own(cli):
    cli.ok("run", "--model", "overlap")
    tables = cli.tables(
        "leaderboard", "results", ROOT / "tests/stored/format-1", "--suite", "biotabqa"
    )
    assert {"revision 2" in table["title"] for table in tables} == {True, False}
