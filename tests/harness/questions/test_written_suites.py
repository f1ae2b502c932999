"""Suites of written questions: their parts, their kinds of answer, and what they train on."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from conftest import logged, write_model, write_plugin
from tabqa_bench import Question

KIT = """
def part(name, count):
    columns = [("town", "name")]
    tables = {f"{name}{n}": Table(columns, [[f"{name} {n}"]], "Towns") for n in range(count)}
    questions = [
        (id, Question(f"Which is {id}?", [["b", "a"]], kind="list", passages="A note.",
                      metadata={"size": "big" if id.endswith("0") else "small", "rows": 1}))
        for id in tables
    ]
    return tables, questions
class Made(Task):
    def questions(self, table, rng): yield Question("Made?", "x")
twin = Question("?", "a", id="x")
class Towns(Suite):
    licence = "CC0"
    def load(self, sources):
        (train, a), (dev, b), (test, c) = part("train", 6), part("dev", 2), part("test", 3)
        corpus = Corpus(train, dev, test, written={"towns": QuestionList(c, "List.", a, b)})
        return CHANGE
@hookimpl
def tabqa_suites(): return {"towns": Towns}
"""
LEARNER = """
def revision(self): return "1"
def training_size(self, available, profile): return min(available, 50)
def fit(self, examples, context):
    for example in examples: log(example.query.question)
def predict(self, queries): return ["A | B"] * len(queries)
"""


def towns(change="corpus"):
    return *write_plugin(KIT.replace("CHANGE", change)), "--suite", "towns"


def test_each_part_serves_its_purpose(cli):
    call = (*write_model(LEARNER, base="Trainable"), *towns())
    (table,) = cli.tables(*call)
    first_order = logged()
    assert sorted(first_order) == [f"Which is train{n}?" for n in range(6)]
    assert table["title"] == "Exact match: towns, 3 questions on 3 tables"
    (row,) = table["rows"]
    assert (row["model"], row["all"]["value"], row["all"]["seen"]) == ("mine", 1, True)
    cli.ok(*call, "--dev", "--seed", 1)
    assert [record["table"] for record in cli.records()] == ["dev0", "dev1"]
    assert logged() != first_order


def test_a_suite_without_splits_or_profiles_mentions_neither(cli):
    call = ("run", "--model", "first_row", *towns())
    shown = cli.ok(*call).stdout + cli.ok(*call, "--profile", "paper").stdout
    for command in ("leaderboard", "leaderboard --by task", "show first_row"):
        if command.startswith("show"):
            command = f"show {cli.runs()[0].path}"
        shown += cli.ok(*command.split()).stdout
    shown += " ".join(run.path.name for run in cli.runs())
    assert not [word for word in ("split", "iid", "cross", "quick", "paper") if word in shown]
    assert len(cli.tables("leaderboard")[0]["rows"]) == 1


def test_a_model_sees_the_caption_the_headings_path_and_the_passages(cli):
    body = "def predict(self, queries): return [f'{q.table_text} {q.passages}' for q in queries]"
    cli.ok(*write_model(body), *towns())
    seen = "Towns\nRow 1 is: town > name is test 0 ('A note.',)"
    assert cli.records()[0]["prediction"] == seen
    assert all(text in cli.ok("show", "mine", "--wrong").stdout for text in ("Towns", "A note."))
    slices = {table["slice"]: table["rows"] for table in cli.tables("show", "mine")}
    assert [(row["size"], row["questions"]) for row in slices["size"]] == [("big", 1), ("small", 2)]
    assert {"rows", "metadata_rows"} < slices.keys()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (
            "replace(corpus, written={'towns': QuestionList(c)})",
            "--dev",
            "no development questions",
        ),
        ("replace(corpus, dev={})", "--dev", "no development tables"),
        ("replace(corpus, written={'towns': QuestionList(a)})", "", "no table 'train0'"),
        ("replace(corpus, train=test)", "", "also a training table"),
        ("Corpus(test=test, written={'t': QuestionList([(c[0][0], twin)] * 2)})", "", "the id 'x'"),
        (
            "replace(corpus, train={'t': replace(test['test0'], caption='Other')})",
            "",
            "also a training",
        ),
        ("corpus", "--split 2", "one split"),
        ("corpus", "--perturb mismatched", "no task with another prompt"),
        ("corpus", "--perturb shuffle_rows", "'row_order' in `keeps_answers`"),
        ("replace(corpus, keeps_answers=['rows'])", "--perturb repeat", "Unknown change"),
    ],
)
def test_what_cannot_be_asked_is_one_line(cli, change, options, cause):
    assert cause in cli.error("run", "--model", "first_row", *towns(change), *options.split())


def test_mismatched_takes_the_suites_own_instructions_and_a_split_may_divide_its_tasks(cli):
    tasks = "{**corpus.written, 'other': QuestionList(c, 'Count.')}"
    change = f"replace(corpus, written={tasks}, split=Split('towns', 'other'))"
    cli.ok(*write_model(LEARNER, base="Trainable"), *towns(change), "--perturb", "mismatched")
    assert {(r["group"], r["perturbation"], r["instruction"]) for r in cli.records()} == {
        ("iid", "none", "Prompt: List."),
        ("iid", "mismatched", "Prompt: Count."),
        ("cross", "none", "Prompt: Count."),
        ("cross", "mismatched", "Prompt: List."),
    }


def test_generated_tasks_beside_written_ones_serve_for_training(cli):
    tasks = "{'made': Made()}, Split('made', ()), {'towns': QuestionList(c)}"
    cli.ok(*write_model(LEARNER, base="Trainable"), *towns(f"Corpus(train, {{}}, test, {tasks})"))
    assert logged() == ["Made?"] * 6
    assert {(tally.task, tally.group, tally.seen) for tally in cli.runs()[0].tallies} == {
        ("towns", "all", False)
    }


def test_a_suite_of_its_own_generated_tasks_needs_no_split(cli):
    call = (
        *write_model(LEARNER, base="Trainable"),
        *towns("Corpus(train, dev, test, {'m': Made()})"),
    )
    (table,) = cli.tables(*call)
    assert logged() == ["Made?"] * 6 and table["title"].startswith("Exact match: towns, quick, 3 q")


def test_an_export_reads_back_whole_though_its_questions_repeat(cli):
    options = towns("replace(corpus, written={'towns': QuestionList(c * 2)})")
    cli.ok("data", "export", *options, "--out", "q.jsonl")
    again = cli.ok("data", "export", "--suite", "qa", "--data", "q.jsonl").stdout
    assert again == Path("q.jsonl").read_text() and "A note." in again and "Towns" in again


def test_no_suite_trains_on_anothers_data_unless_the_user_asks(cli):
    Path("q.jsonl").write_text(json.dumps({"question": "?", "table": [{"a": "b"}], "answer": "b"}))
    call = (*write_model(LEARNER, base="Trainable"), "--suite", "qa", "--data", "q.jsonl")
    assert "--train-suite" in cli.error(*call, status=2) and logged() == []
    (table,) = cli.tables(*call, "--train-suite", "biotabqa", "--split", 2)
    (row,) = table["rows"]
    assert (row["model"], row["all"]["seen"]) == (
        "mine trained on biotabqa, split 2",
        False,
    )
    assert len(logged()) == 50


@pytest.mark.parametrize("suite", ["--suite biotabqa --limit 1", "--suite qa --data q.jsonl"])
def test_a_trainable_model_may_want_no_examples(cli, suite):
    Path("q.jsonl").write_text(json.dumps({"question": "?", "table": [{"a": "b"}], "answer": "b"}))
    body = LEARNER.replace("min(available, 50)", "0")
    cli.ok(*write_model(body, base="Trainable"), *suite.split())
    (run,) = cli.runs()
    assert run.info.training_examples == 0 and not any(tally.seen for tally in run.tallies)


def test_a_questions_answers_must_fit_its_kind():
    assert Question("?", [["a", "b"], "c|d"], kind="list").answers == ("a|b", "c|d")
    assert Question("?", "a", 2, True).metadata == {"findings": 2, "negated": True}
    assert replace(Question("?", [["a"], ["b"]], kind="list"), text="!").answers == ("a", "b")
    for ambiguous in (["a", "b"], ("a", "b")):
        with pytest.raises(ValueError, match="one list or alternatives"):
            Question("?", ambiguous, kind="list")
    with pytest.raises(ValueError, match="not among the labels"):
        Question("?", "maybe", kind="label", labels=["yes", "no"])
    with pytest.raises(TypeError, match="Metadata"):
        Question("?", "a", metadata={"level": float("nan")})
