"""Generated questions and examples are remembered only where they cannot go stale."""

from pathlib import Path

import pytest

from conftest import logged, write_model, write_plugin
from tabqa_bench.cache import dependencies, generated, reuse
from tabqa_bench.cache.keys import examples_digest
from tabqa_bench.questions.question_set import QuestionSet

SMALL = ("--task", 1, "--limit", 2)
# More examples than the sample that is made on every run.
LEARNER = """
def revision(self): return "1"
def training_size(self, available, profile): return 300
def fit(self, examples, context): log("fit")
def predict(self, queries): return ["x"] * len(queries)
"""
LATE_CHANGE = """
class Numbered(Task):
    def questions(self, table, rng):
        for number in range(50):
            yield Question(f"{number} {Path('word').read_text() if number else ''}", ("x",))

@hookimpl
def tabqa_tasks():
    return {"numbered": Numbered()}

@hookimpl
def tabqa_splits():
    return {"own": Split(("numbered",), ("1",))}

@hookimpl
def tabqa_perturbations():
    return {"worded": lambda query, context: replace(query, question=Path("word").read_text())}
"""


@pytest.fixture
def hashed(monkeypatch):
    """The digests of the examples that have been made in full."""
    digests = []

    def noting(examples, reads):
        digests.append(examples_digest(examples, reads))
        return digests[-1]

    monkeypatch.setattr(reuse, "examples_digest", noting)
    return digests


def test_examples_are_made_again_only_if_they_may_differ(cli, hashed, monkeypatch):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL)
    changes = [(), ("--seed", 1), ("--split", 2), ("--train-perturb", "typos"), ("--suite", "lay")]
    for change in changes:
        cli.ok(*call, *change)
    assert len(set(hashed)) == len(logged()) == len(changes)
    first = cli.runs()[0].info
    hashed.clear()
    cli.ok(*call, "--out", "again")
    (again,) = (run.info for run in cli.runs("again"))
    assert (again.model_fingerprint, again.training_examples) == (first.model_fingerprint, 300)
    assert hashed == logged() == []
    monkeypatch.setattr(generated, "_bundled_data", lambda: "another release's")
    cli.ok(*call, "--out", "later")
    assert len(hashed) == 1
    other_code = dependencies.Dependency("tabqa-bench", "another release's")
    monkeypatch.setitem(dependencies.foundations(), "tabqa-bench", other_code)
    cli.ok(*call, "--out", "last")
    assert len(hashed) == 2
    cli.ok("cache", "clear")
    assert not list(Path("cache").rglob("*.sqlite"))


@pytest.mark.parametrize("choice", [("--split", "own"), ("--train-perturb", "worded")])
def test_a_plugins_examples_are_always_made(cli, hashed, choice):
    call = (*write_model(LEARNER, base="Trainable"), *write_plugin(LATE_CHANGE), *SMALL, *choice)
    for number, word in enumerate(["old", "old", "new"]):
        Path("word").write_text(word)
        cli.ok(*call, "--out", number)
    assert len(hashed) == 3 and logged() == ["fit", "fit"]


def test_one_changed_cell_of_a_training_table_is_trained_on(cli):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL, "--train-tables", "own.csv")
    for last in ("cough", "cough", "wheeze"):
        rows = [f"{n // 2},disease {n},ache {n};itch {n},rash {n}" for n in range(60)]
        lines = ["table,diagnosis,symptoms,signs", *rows, f"29,croup,{last},stridor"]
        Path("own.csv").write_text("\n".join(lines))
        cli.ok(*call)
    assert logged() == ["fit", "fit"]


@pytest.fixture
def restored(monkeypatch):
    """The tasks whose test questions have come from the cache."""
    tasks, restore = [], QuestionSet.restore

    def noting(questions, task, drawn):
        tasks.append(task)
        restore(questions, task, drawn)

    monkeypatch.setattr(QuestionSet, "restore", noting)
    return tasks


@pytest.mark.parametrize(
    ("suite", "task"), [("biotabqa", "22"), ("instruct", "cells_1"), ("reason", "explain_10")]
)
def test_cached_questions_give_the_same_run(cli, restored, suite, task):
    call = ("run", "--model", "random", "--suite", suite, "--task", task, "--perturb", "mismatched")
    cli.ok(*call, "--out", "made")
    cli.ok(*call, "--out", "cached")
    assert restored == [task]
    made, cached = (cli.runs(name)[0].path / "predictions.jsonl" for name in ("made", "cached"))
    assert made.read_text() == cached.read_text()


def test_other_questions_are_never_taken_from_the_cache(cli, restored, monkeypatch):
    call = ("run", "--model", "first_row", "--task", 1)
    for change in [(), ("--limit", 21), ("--dev",), ("--suite", "lay"), ("--no-cache",)]:
        cli.ok(*call, *change)
    other_code = dependencies.Dependency("tabqa-bench", "another release's")
    monkeypatch.setitem(dependencies.foundations(), "tabqa-bench", other_code)
    cli.ok(*call)
    for word in ("old", "new"):
        Path("word").write_text(word)
        own = ("--task", "numbered", "--limit", 200, "--out", word)
        cli.ok("run", "--model", "first_row", *write_plugin(LATE_CHANGE), *own)
        assert cli.records(word)[-1]["question"] == f"1 {word}"
    assert restored == []


def test_damaged_questions_and_digests_are_made_again(cli):
    call = (*write_model(LEARNER, base="Trainable"), *SMALL)
    cli.ok(*call)
    paths = [*Path("cache").glob("*.sqlite"), *Path("cache").glob("models/*/examples.sqlite")]
    assert len(paths) == 2
    damages = {
        "changed": lambda content: content.replace(b" and ", b" not ").replace(b",300]", b",301]"),
        "cut": lambda content: content[:200],
    }
    for name, damage in damages.items():
        for path in paths:
            path.write_bytes(damage(path.read_bytes()))
        cli.ok(*call, "--out", name)
        assert cli.runs(name)[0].info.training_examples == 300
        assert [r["question"] for r in cli.records(name)] == [r["question"] for r in cli.records()]
    assert logged() == ["fit"]


def test_a_users_own_questions_in_the_cache_folder_are_left_alone(cli):
    own = Path("cache/questions.sqlite")
    own.parent.mkdir(exist_ok=True)
    own.write_text("mine")
    cli.ok("run", "--model", "first_row", *SMALL)
    cli.ok("cache", "clear")
    assert own.read_text() == "mine"


def test_a_task_that_breaks_late_fails_every_job(cli):
    own = (*write_plugin(LATE_CHANGE), "--task", "numbered", "--limit", 200)  # with no file `word`
    result = cli("run", "--model", "first_row", "--model", "random", *own)
    assert "FileNotFoundError" in result.stderr and result.exit_code == 1 and not cli.runs()
