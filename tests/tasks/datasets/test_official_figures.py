"""The real data sets, against what their official evaluators gave."""

import json
from collections import defaultdict

import pytest
from made_data_sets import lines_of, metrics, needs, scored, write

from conftest import SHARED_DATA
from tabqa_bench import Sources, extract_answer
from tabqa_tasks.datasets import tabqa_suites
from tabqa_tasks.datasets.hitab_accuracy import hitab_accuracy
from tabqa_tasks.datasets.tatqa_scores import tatqa_exact_match, tatqa_f1


def corpus_of(suite, part="test"):
    return tabqa_suites()[suite].load(Sources(SHARED_DATA, parts=(part,)))


def questions_of(suite, part="test"):
    task = corpus_of(suite, part).written[suite]
    return {question.id: question for _, question in task.questions or task.dev}


def as_text(answer, scale=""):
    """The official TAT-QA evaluator takes the JSON number 0 for no answer, and so does this."""
    items = answer if isinstance(answer, list) else [answer]
    return f"{'|'.join(map(str, items))} {scale}".strip() if answer else ""


@pytest.mark.parametrize(
    ("suite", "questions", "tables"),
    [
        pytest.param(*sizes, marks=needs(sizes[0].removesuffix("_corrected")))
        for sizes in [
            ("wtq", 4344, 421),
            ("tabfact", 12779, 1695),
            ("tatqa", 1663, 277),
            ("hitab", 1584, 538),
            ("hitab_corrected", 1584, 538),
            ("aitqa", 515, 113),
            ("fetaqa", 2003, 1946),
            ("scitab", 1224, 216),
        ]
    ],
)
def test_the_sizes_and_that_every_right_answer_scores_1(cli, suite, questions, tables):
    corpus = corpus_of(suite)
    assert not any("not the official" in note for note in corpus.notes)
    assert tabqa_suites()[suite].size.startswith(f"{questions:,} ")
    assert len(corpus.test) == tables
    for table in corpus.test.values():
        cells = [table.caption, *table.columns, *(cell for row in table.rows for cell in row)]
        assert table.rows and all(cell == " ".join(cell.split()) for cell in cells)
    right = {question.id: question.answers[0] for _, question in corpus.written[suite].questions}
    scores = scored(cli, suite, right)
    assert {scores[name] for name in (corpus.metric, *corpus.other_metrics)} == {100}
    assert [record["score"] for record in cli.records()] == [1] * questions
    if suite != "fetaqa":
        replies = {id: f"Row 2 has it. The answer is {answer}." for id, answer in right.items()}
        # A few answers read like an explanation after those words, such as "based on ...".
        assert scored(cli, suite, replies)[corpus.metric] > 99


@pytest.mark.parametrize(
    ("suite", "part", "size"),
    [
        pytest.param(*sizes, marks=needs(sizes[0]))
        for sizes in [
            ("wtq", "train", 11321),
            ("wtq", "dev", 2831),
            ("tabfact", "dev", 12792),
            ("tatqa", "dev", 1668),
            ("hitab", "dev", 1671),
            ("fetaqa", "dev", 1001),
        ]
    ],
)
def test_the_other_parts(cli, suite, part, size):
    corpus = corpus_of(suite, part)
    assert len(getattr(corpus.written[suite], part)) == size
    assert not corpus.test and not any("not the official" in note for note in corpus.notes)


@needs("tatqa")
@pytest.mark.parametrize(
    ("part", "file", "size"),
    [("dev", "dev_sample_prediction", 1668), ("test", "test_gold_variants", 8315)],
)
def test_every_verdict_of_tatqa(cli, part, file, size):
    questions = questions_of("tatqa", part)
    lines = lines_of(SHARED_DATA / f"tatqa/expected/{file}.jsonl")
    assert len(lines) == size
    for line in lines:
        question = questions[line["uid"]]
        said = extract_answer(as_text(line["pred"], line["scale"])) or ""
        assert tatqa_exact_match(said, question.answers) == line["em"], line
        assert tatqa_f1(said, question.answers, question.kind) == line["f1"], line


@needs("tatqa")
def test_the_sample_of_tatqa(cli):
    sample = json.loads((SHARED_DATA / "tatqa/sample_prediction.json").read_bytes())
    said = {uid: as_text(*sample.get(uid, [None])) for uid in questions_of("tatqa", "dev")}
    scores = scored(cli, "tatqa", said, "--dev")
    assert (scores["tatqa_exact_match"], scores["tatqa_f1"]) == (45.92, 58.88)


@needs("hitab")
def test_every_verdict_of_hitab(cli):
    questions = questions_of("hitab")
    lines = lines_of(SHARED_DATA / "hitab/expected/test_gold_variants.jsonl")
    assert len(lines) == 9 * 1584
    for line in lines:
        said = extract_answer(as_text(line["pred"]))
        assert hitab_accuracy(said, questions[line["id"]].answers) == line["score"], line


@needs("hitab")
def test_the_corrections_change_19_answers(cli):
    old = {name: question.answers[0] for name, question in questions_of("hitab").items()}
    scored(cli, "hitab_corrected", old)
    assert cli.runs()[-1].info.correct == 1565


@needs("hitab")
def test_hitab_keeps_the_text_of_every_cell(cli):
    for name, table in corpus_of("hitab").test.items():
        raw = json.loads((SHARED_DATA / f"hitab/data/tables/raw/{name}.json").read_bytes())["texts"]
        depth = len(raw) - len(table.rows)
        for row, ours in zip(raw, [table.columns] * depth + list(table.rows), strict=True):
            assert all(" ".join(a.split()) in b for a, b in zip(row, ours, strict=True)), name


@needs("fetaqa")
@pytest.mark.parametrize(("size", "bleu"), [("small", 22.07), ("base", 27.43), ("large", 29.78)])
def test_the_t5_outputs_of_fetaqa(cli, size, bleu):
    folder = SHARED_DATA / "fetaqa/end2end"
    # The outputs follow the order of this file, and not that of the test questions.
    order = json.loads((folder / "data/fetaQA-v1_test.json").read_bytes())["data"]
    outputs = (folder / f"outputs/t5-{size}-test-predictions.txt").read_text("utf-8").splitlines()
    said = {each["feta_id"]: text for each, text in zip(order, outputs, strict=True)}
    assert scored(cli, "fetaqa", said)["fetaqa_bleu"] == bleu


@needs("tabfact")
def test_the_constant_answer_on_tabfact(cli):
    assert scored(cli, "tabfact", dict.fromkeys(questions_of("tabfact"), "entailed")) == {
        "exact_match": 50.28,
        "f1": 50.28,
    }
    slices = defaultdict(list)
    for record in cli.records():
        for value in record["metadata"].values():
            slices[value].append(record["correct"])
    counts = {name: (sum(each), len(each)) for name, each in slices.items() if name}
    assert counts == {"simple": (2120, 4171), "complex": (4305, 8608), True: (989, 1998)}


@needs("scitab")
def test_the_constant_answer_on_scitab(cli):
    claims = json.loads((SHARED_DATA / "scitab/dataset/sci_tab.json").read_bytes())
    decided = [claim for claim in claims if claim["label"] != "not enough info"]
    write("two", {"dataset/sci_tab.json": decided})
    for data, expected in ((SHARED_DATA, (37.34, 18.12)), ("two", (52.65, 34.49))):
        cli.ok("run", "--model", "constant:supports", "--suite", "scitab", "--data", data)
        assert (metrics(cli)["exact_match"], metrics(cli)["scitab_macro_f1"]) == expected
