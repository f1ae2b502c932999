"""Groups of perturbations, questions that are left out of a pair, and what is reported of it."""

import json
from pathlib import Path

import pytest

from conftest import TINY_BERT, logged, write_model, write_plugin
from tabqa_bench import Question, Table
from tabqa_tasks.arrangement import changes_that_keep

ROWS = [["Lima", "Peru"], ["Quito", "Ecuador"], ["Bogotá", "Colombia"], ["Sucre", "Bolivia"]]
UPSIDE_DOWN = """
def upside_down(query, context):
    context.require("row_order")
    return replace(query, table=replace(query.table, rows=query.table.rows[::-1]))

@hookimpl
def tabqa_perturbations():
    return {"upside_down": upside_down}
"""
SAYS = """
def predict(self, queries):
    for query in queries:
        log(query.table_format)
        said = query.question.partition("Say ")[2].rstrip("?")
        yield said or query.table.rows[0][0]
"""


def questions(*lines, file="q.jsonl"):
    """Each line is a task, a question and an answer, about a table of its own."""
    records = (
        {"task": task, "question": question, "answer": answer, "id": f"q{n}"}
        | {"table": {"columns": ["City", f"Land {file} {n}"], "rows": ROWS}}
        for n, (task, question, answer) in enumerate(lines)
    )
    Path(file).write_text("\n".join(map(json.dumps, records)))
    return "--suite", "qa", "--data", file


@pytest.fixture
def run(cli):
    lines = [
        ("a", "Which is first?", "Lima"),  # left out, and right
        ("a", "Which is next after Lima?", "Quito"),  # left out, and wrong
        ("a", "Capital of Peru?", "Lima"),  # right, then wrong
        ("a", "Capital of Bolivia?", "Sucre"),  # wrong, then right
        ("a", "Say Quito?", "Quito"),  # right both times
        ("a", "Say Sucre?", "Sucre"),  # right both times
        ("a", "Capital of Colombia?", "Bogotá"),  # wrong both times, and changed
        ("b", "Which is on top?", "Lima"),  # its whole task is left out
    ]
    plugins = *write_model(SAYS), *write_plugin(UPSIDE_DOWN)
    return *plugins, *questions(*lines), "--perturb", "upside_down"


def test_a_pair_leaves_out_questions_about_order_and_reports_what_changed(cli, run):
    control, perturbed = cli.tables(*run)[0]["rows"]
    assert control["all"]["value"] == pytest.approx(5 / 8)
    assert (perturbed["all"]["value"], perturbed["all_change"]["value"]) == (0.6, 0)
    assert (perturbed["paired"], perturbed["changed"]) == (5, 0.6)
    assert perturbed["robust"] == pytest.approx(2 / 3)
    (row,) = cli.tables("leaderboard")[0]["rows"]
    assert (row["change_upside_down"]["value"], row["paired_upside_down"]) == (0, 5)
    assert "leaves out those whose" in " ".join(cli.ok("leaderboard").stdout.split())


def test_every_report_opens_a_run_with_a_partial_pair(cli, run):
    cli.ok(*run, "--seed", 0, "--seed", 1)
    first, second = (each.path for each in cli.runs())
    for form in ("rich", "json", "csv", "md", "latex", "html"):
        for view in ("model", "task", "perturbation"):
            cli.ok("leaderboard", "--by", view, "--format", form)
    tasks = cli.tables("show", first, "--perturb", "upside_down")[0]["rows"]
    assert [row["questions"] for row in tasks] == [5, 0, 5]
    cli.ok("score", first, "--out", "again", *write_plugin(UPSIDE_DOWN))
    assert cli.runs("again")[0].tallies == cli.runs()[0].tallies
    for _ in range(2):
        compared = cli.ok("compare", first, second, "--perturb", "upside_down", "--format", "json")
        assert json.loads(compared.stdout)["questions"] == 5
        (first / "predictions.jsonl").unlink(missing_ok=True)


def test_a_perturbation_that_pairs_no_question_is_refused(cli):
    run = *write_model(SAYS), *questions(("a", "Which is first?", "Lima"))
    assert "every question" in cli.error(*run, "--perturb", "shuffle_rows", status=2)


def test_formats_are_each_paired_and_a_model_that_does_not_read_them_runs_once(cli):
    asked = *questions(("a", "Capital of Peru?", "Lima")), "--perturb", "formats"
    cli.ok(*write_model(SAYS), *asked)
    assert len(set(logged())) == len(cli.records()) == 8
    blind = 'reads = ("question", "table")' + SAYS.replace("query.table_format", "1")
    cli.ok(*write_model(blind), *asked)
    assert (len(logged()), len(cli.records())) == (1, 8)


def test_a_group_leaves_out_what_a_suite_or_a_model_cannot_take(cli):
    small = "--task", 3, "--limit", 2, "--perturb", "layout,typos"
    result = cli.ok("run", "--model", "overlap", "--model", "first_row", *small)
    overlap, first_row = (set(each.info.perturbations) for each in cli.runs())
    layout = {"shuffle_rows", "shuffle_columns", "transpose", "add_empty_rows", "pad_rows"}
    assert first_row == {"none", "typos", *layout} and first_row - overlap == {"transpose"}
    assert "Leaving transpose for overlap out on biotabqa: it needs" in result.stderr
    assert "needs diagnosis tables" in cli.error("run", "--model=overlap", "--perturb=transpose")
    cli.ok("run", "--model", "first_row", *questions(("a", "Capital?", "Lima")), "--perturb=layout")
    assert set(cli.runs()[-1].info.perturbations) == {"none", *layout} - {"pad_rows"}


def test_padding_reaches_the_length_and_keeps_the_answer(cli):
    run = "run", "--model", "first_row", "--task", 1, "--limit", 5
    cli.ok(*run, "--perturb", "pad_rows:30", "--perturb", "pad_rows:2")
    tables = cli.runs()[0].tables()
    for record in cli.records():
        if record["perturbation"] == "pad_rows:30":
            rows, asked = tables[record["table_digest"]].diagnoses, record["question"].lower()
            fitting = [
                r.name for r in rows if any(f"have {s.lower()}," in asked for s in r.symptoms)
            ]
            assert (len(rows), fitting) == (30, [record["answer"]])
    assert "whole number" in cli.error(*run, "--perturb", "pad_rows:many", status=2)
    assert "only up to" in cli.error(*run, "--perturb", "pad_rows:100000", status=2)
    assert "nothing after a colon" in cli.error(*run, "--perturb", "typos:3", status=2)


def test_layout_keeps_every_cell_under_its_heading(cli):
    cli.ok("run", "--model=first_row", *questions(("a", "Capital?", "Lima")), "--perturb=layout")
    tables = cli.runs()[0].tables()
    seen = {record["perturbation"]: tables[record["table_digest"]] for record in cli.records()}
    plain, turned = seen.pop("none"), seen.pop("transpose")
    assert list(zip(turned.columns, *turned.rows, strict=True)) == [plain.columns, *plain.rows]
    assert len(seen["add_empty_rows"].rows) == len(plain.rows) + 2

    def facts(table):
        return {frozenset(zip(table.columns, row, strict=True)) for row in table.rows if any(row)}

    assert all(facts(table) == facts(plain) for table in seen.values())


@pytest.mark.parametrize(
    ("text", "rows", "lost"),
    [
        ("Which is the capital of Peru?", ROWS, ""),
        ("Who came next?", ROWS, "row_order empty_rows"),
        ("What is listed above Quito?", ROWS, "row_order empty_rows transposition"),
        ("How many entries are there?", ROWS, "empty_rows transposition"),
        ("What is in the left column?", ROWS, "column_order transposition"),
        ("Which city?", [["South", ""], *ROWS], "row_order empty_rows"),
        ("Which city?", [["", "2019"], *ROWS], "row_order empty_rows"),
        ("Which city?", [*ROWS, ["[EMPTY]", "Chile"]], "row_order empty_rows"),
        ("Which city?", [*ROWS, ["+ suburbs", "Chile"]], "row_order empty_rows"),
        ("Which city?", [*ROWS, ["Total", "4"]], "row_order empty_rows"),
    ],
)
def test_the_rule_for_written_questions(text, rows, lost):
    every = {"row_order", "column_order", "empty_rows", "transposition"}
    kept = changes_that_keep(Question(text, ("?",)), Table(["City", "Land"], rows))
    assert every - set(kept) == set(lost.split()) and "added_rows" not in kept


def test_a_limit_is_a_fair_sample_whatever_the_order_of_the_file(cli):
    lines = (
        {"question": str(n), "answer": "no" if n else "yes"}
        | {"table": {"columns": [str(table)], "rows": [["a"]]}}
        for table in range(200)
        for n in range(4)
    )
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run = "run", "--model", "constant:yes", "--suite", "qa", "--data", "q.jsonl", "--limit", 200
    assert cli.tables(*run)[0]["rows"][0]["all"]["value"] == pytest.approx(0.25, abs=0.08)


def test_another_suites_copies_of_tested_tables_are_left_out_of_training(cli):
    suite = """
    class Other(Suite):
        def load(self, sources):
            tables = {str(n): Table(["City", f"Land q.jsonl {n}"], ROWS) for n in range(2)}
            asked = [(name, Question(f"About {name}?", "Lima")) for name in tables]
            return Corpus(train=tables, written={"t": QuestionList([], train=asked)})
    @hookimpl
    def tabqa_suites(): return {"other": Other()}
    """
    body = "def reply(self, messages, **settings): log(messages); return 'Lima'"
    run = *write_model(body, base="LanguageModel"), *write_plugin(suite.replace("ROWS", str(ROWS)))
    options = "--train-suite", "other", "-Mshots=1", "--train-perturb", "as_csv"
    assert "1 of its tables" in cli.ok(*run, *questions(("a", "Which?", "Lima")), *options).stderr
    (sent,) = logged()
    assert "About 1?" in sent and "Lima,Peru" in sent


def test_a_span_model_trains_on_a_users_file_and_says_what_it_left_out(cli):
    lines = [("a", "Capital of Peru?", "Lima"), ("a", "How many?", "4"), ("b", "Which?", "Sucre")]
    questions(*lines, file="train.jsonl")
    run = "run", "--model", f"mtm:{TINY_BERT}", *questions(("a", "Capital of Peru?", "Lima"))
    for _ in range(2):
        assert "left out 1 of 3" in cli.ok(*run, "--train-data", "train.jsonl").stderr
    info = cli.runs()[0].info
    assert (info.training_file, info.training_examples, info.examples_left_out) == (
        "train.jsonl",
        3,
        1,
    )
    assert "also a training table" in cli.error(*run, "--train-data", "q.jsonl", status=2)
    questions(lines[1], file="train.jsonl")
    assert "no training answer is in a cell" in cli.error(*run, "--train-data", "train.jsonl")
    assert "needs a model that trains" in cli.error(
        "run", "--model", "first_row", "--train-data", "train.jsonl", status=2
    )
