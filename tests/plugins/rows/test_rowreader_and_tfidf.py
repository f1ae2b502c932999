"""The two models that pick a row: what they learn, and what their answers must not depend on."""

import json
import re
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabqa_bench import Context, Diagnosis, Example, Query, Table, UsageError
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.questions.opening import open_question_set
from tabqa_bench.questions.selection import Selection
from tabqa_bench.questions.training import Training
from tabqa_plugins import resumable
from tabqa_plugins.rows.row_picker import answer_rows
from tabqa_plugins.rows.rowreader import RowReader
from tabqa_plugins.rows.rowreader.labels import find_phrases
from tabqa_plugins.rows.rowreader.parsing import parse
from tabqa_plugins.rows.tfidf import Tfidf

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = {"rowreader": lambda **options: RowReader(MINILM, **options), "tfidf": Tfidf}
TABLE = Table.of_diagnoses(
    [
        Diagnosis("Flu", ("Fever", "Cough", "Myalgia"), ("Tachycardia",)),
        Diagnosis("Cold", ("Fever", "Cough"), ("Rhinitis",)),
        Diagnosis("Ménière disease", ("Vertigo", "Tinnitus", "Nausea and vomiting"), ()),
        Diagnosis("Migraine", ("Headache", "Nausea", "Photophobia"), ()),
    ]
)


def examples_and_questions(suite, count):
    with open_registry() as registry:
        selection = Selection((suite,), dev=True, limit=4)
        question_set = open_question_set(registry, selection)
        examples = Training(question_set, question_set.training_tasks, 0, count).examples()
        return list(examples), [item.query for item in question_set.items()]


def context_in(folder, progress=lambda done, total, note="": None):
    checkpoint, scratch = folder / "checkpoint", folder / "scratch"
    checkpoint.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    return Context(0, "cpu", "fp32", "quick", checkpoint, scratch, progress)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    examples, _ = examples_and_questions("biotabqa", 1500)
    models = {}
    for name, make in MODELS.items():
        context = context_in(tmp_path_factory.mktemp(name))
        make().fit(examples, context)
        models[name] = make()
        models[name].load(context)
    return models


def answer(model, question, table=TABLE):
    (text,) = model.predict([Query(question, table, "").view(model.reads)])
    return text


def accuracy(records, group):
    marks = [record["correct"] for record in records if record["group"] == group]
    return sum(marks) / len(marks)


def test_tfidf_carries_over_to_questions_with_one_finding(cli):
    cli.ok("run", "--model", "tfidf", "--dev", "-M", "examples=500")
    records = cli.records()
    assert accuracy(records, "iid") > 0.95 and accuracy(records, "cross") > 0.95


@pytest.mark.parametrize(("suite", "least"), [("negation", 0.95), ("lay", 0.9)])
def test_rowreader_answers_what_string_matching_cannot(cli, suite, least):
    options = "--suite", suite, "--dev", "-M", "examples=1500"
    cli.ok("run", "--model", f"rowreader:{MINILM}", *options)
    assert accuracy(cli.records(), "iid") > least
    assert cli.runs()[-1].info.precision == "fp32"
    cli.ok("run", "--model", "tfidf", *options)
    assert accuracy(cli.records(), "iid") < 0.6


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("I have Fever and Cough but not Myalgia, what is my potential diagnosis?", "Cold"),
        ("I have Fever, Cough and Myalgia, why is this happening?", "Flu"),
        ("WHAT IS CAUSING MY  nausea and vomiting ?", "Ménière disease"),
        ("I have nausea and headahce, what is wrong with me?", "Migraine"),
        ("I have muscle pain and fever, what is wrong with me?", "Flu"),
    ],
)
def test_rowreader_reads_negation_case_typos_and_other_words(trained, question, expected):
    assert answer(trained["rowreader"], question) == expected


def test_rowreader_learns_its_negation_word_from_the_examples(tmp_path):
    examples, _ = examples_and_questions("negation", 600)

    def reworded(example):
        question = re.sub(r"\b(not|no)\b", "banana", example.query.question)
        return replace(example, query=replace(example.query, question=question))

    model, context = MODELS["rowreader"](), context_in(tmp_path)
    model.fit(list(map(reworded, examples)), context)
    model.load(context)
    table = Table.of_diagnoses(
        Diagnosis(finding, (finding, "Cough"), ()) for finding in ("Fever", "Headache")
    )
    assert answer(model, "I have Cough and not Fever and banana Headache", table) == "Fever"


def test_phrases_are_found_in_training_questions_that_quote_no_finding():
    examples, _ = examples_and_questions("lay", 4000)
    questions = parse([example.query for example in examples])
    phrases = find_phrases(questions, [rows[0] for rows in answer_rows(examples)])
    template = re.compile(r"the patient has (.+) , (.+) and (.+) , what disease can cause these.*")
    right = [
        tuple(map(question.text, spans)) == match.groups()
        for question, spans in zip(questions, phrases, strict=True)
        if (match := template.fullmatch(" ".join(question.words)))
    ]
    assert len(right) > 100 and sum(right) / len(right) > 0.85


@pytest.mark.parametrize("name", MODELS)
def test_answers_depend_on_neither_the_batch_nor_the_order_of_the_table(trained, name):
    # Neither model was trained on everyday words, so the rows are close.
    _, queries = examples_and_questions("lay", 0)
    model, rng = trained[name], Random(0)

    def shuffled(query):
        rows = [
            Diagnosis(row.name, row.symptoms[::-1], row.signs[::-1])
            for row in query.table.diagnoses
        ]
        return replace(query, table=Table.of_diagnoses(rng.sample(rows, len(rows))))

    alone = [answer(model, query.question, query.table) for query in queries]
    if name == "rowreader":
        model.reader.encoder.known.clear()
    assert list(model.predict(queries)) == alone
    assert list(model.predict(list(map(shuffled, queries)))) == alone


texts = st.sampled_from(["Fever", "fever ", "", "?", "not", "[SEP]", "发烧", "a (b, c)", "\ud800"])
cells = st.lists(texts, max_size=3).map(tuple)
tables = st.lists(st.tuples(cells, cells), max_size=4).map(
    lambda rows: Table.of_diagnoses(Diagnosis(f"D{at}", *row) for at, row in enumerate(rows))
)
queries = st.builds(Query, st.lists(texts, max_size=5).map(" ".join), tables, st.just(""))


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=40)
@given(batch=st.lists(queries, min_size=1, max_size=3))
def test_any_diagnosis_table_gets_one_of_its_rows_whatever_the_batch(trained, name, batch):
    for query, text in zip(batch, trained[name].predict(batch), strict=True):
        assert text in ([row.name for row in query.table.diagnoses] or [None])
        assert text == answer(trained[name], query.question, query.table)


def test_rowreader_refuses_text_that_it_would_have_to_cut(trained):
    with pytest.raises(ValueError, match="question has 300 words"):
        answer(trained["rowreader"], "fever " * 300)
    with pytest.raises(ValueError, match="over 256 tokens"):
        table = Table.of_diagnoses([Diagnosis("Flu", ("fever " * 300,), ())])
        answer(trained["rowreader"], "I have a cough", table)


def test_an_interrupted_fit_ends_with_the_same_files(tmp_path, monkeypatch):
    examples, _ = examples_and_questions("negation", 96)
    monkeypatch.setattr("tabqa_plugins.rows.rowreader.training.TEXTS_PER_STEP", 400)
    steps = []

    def fit(folder, stop_at=None):
        def progress(done, total, note=""):
            steps.append((note.split()[0], done))
            if steps[-1] == stop_at:
                raise KeyboardInterrupt

        steps.clear()
        context = context_in(tmp_path / folder, progress)
        MODELS["rowreader"]().fit(examples, context)
        return {path.name: path.read_bytes() for path in context.checkpoint.iterdir()}

    unbroken = fit("unbroken")
    monkeypatch.setattr(resumable, "SAVE_EVERY_SECONDS", -1)
    for stop_at in ("embedding", 2), ("loss", 4):
        with pytest.raises(KeyboardInterrupt):
            fit("broken", stop_at)
    assert steps[0] == ("embedding", 2)
    assert fit("broken") == unbroken
    assert [done for kind, done in steps if kind == "loss"] == [4, 5, 6]


@pytest.mark.parametrize("name", MODELS)
def test_training_answers_must_be_rows(name, tmp_path):
    example = Example(Query("How many rows have Fever?", TABLE, ""), ("2",))
    with pytest.raises(UsageError, match="How many rows have Fever"):
        MODELS[name]().fit([example], context_in(tmp_path))


@pytest.mark.parametrize(
    ("model", "option"), [("rowreader", "epochs"), ("rowreader", "examples"), ("tfidf", "examples")]
)
def test_senseless_options_are_refused(cli, model, option):
    line = cli.error("run", "--model", model, "--dev", "-M", f"{option}=0", status=2)
    assert f"{option} must be at least 1" in line


@pytest.mark.parametrize("model", ["tfidf", f"rowreader:{MINILM}"])
def test_other_tables_are_refused_before_training(cli, model):
    line = {"question": "Who?", "table": {"columns": ["Name"], "rows": [["Ann"]]}, "answer": "Ann"}
    Path("own.jsonl").write_text(json.dumps(line))
    arguments = "run", "--model", model, "--suite", "qa", "--data", "own.jsonl"
    assert "diagnosis tables" in cli.error(*arguments, status=2)
    assert not list(Path("cache").rglob("*.safetensors")) + list(Path("cache").rglob("*.npz"))


def test_tfidf_learns_the_same_in_every_process(cli):
    for seed in "12":
        arguments = "run", "--model", "tfidf", "--dev", "--limit", 1, "-M", "examples=20"
        run = cli.start(*arguments, env={"PYTHONHASHSEED": seed, "TABQA_CACHE": f"cache{seed}"})
        _, messages = run.communicate()
        assert run.returncode == 0, messages
    first, second = (path.read_bytes() for path in Path().glob("cache*/**/*.npz"))
    assert first == second
