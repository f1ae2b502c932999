"""How local copies of the data sets are read."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
from made_data_sets import FETAQA, HITAB_TABLE, MADE, exported, metrics, scored, write

from conftest import logged, write_model

TRAINABLE = """
def fit(self, examples, *rest):
    for example in examples:
        log(example.query.question)
def predict(self, queries):
    return ['x' for _ in queries]
"""


@pytest.fixture(autouse=True)
def copies(cli):
    for name, files in MADE.items():
        write(f"all/{name}", files)


@pytest.mark.parametrize(
    ("suite", "name", "answer", "grid", "caption"),
    [
        ("tabfact", "a.csv:0", "entailed", [["name", "place"], ['"ada"', "1"], ["bo", "2"]], "cup"),
        ("tatqa", "q", "$1,200.5 million", [["", "2019"], ["Sales", "$ 1,200.5"]], None),
        (
            "hitab",
            "h",
            "7|0.25",
            [
                ["river", "2020 > young", "2020 > old"],
                ["", "number", ""],
                ["number > north", "7", "9"],
                ["number > north > upper reach", "3", "1,200"],
            ],
            "otters",
        ),
        (
            "aitqa",
            "q-0",
            "$5,100",
            [["", "Year > 2019", "2"], ["Costs > Fuel", "$5,100", ""], ["7", "", ""]],
            None,
        ),
        (
            "fetaqa",
            "7",
            FETAQA["answer"],
            [["Year", "Title"], ["1999", "Low Tide"]],
            "Ada Vale > Films",
        ),
        ("scitab", "a", "supports", [["Model", "F1"], ["ours", "[BOLD] 9"]], "Scores"),
    ],
)
def test_a_copy_is_read_and_its_right_answers_score_1(cli, suite, name, answer, grid, caption):
    lines = exported(cli, suite, "--data", f"all/{suite}")
    first, table = lines[0], lines[0]["table"]
    assert (first["id"], first["answers"]) == (name, [answer])
    assert ([table["columns"], *table["rows"]], table.get("caption")) == (grid, caption)
    assert "Answer with one of" not in first["instruction"]
    right = {line["id"]: line["answers"][0] for line in lines}
    assert set(scored(cli, suite, right, data="all").values()) == {100}


def test_passages_reach_the_model(cli):
    model = write_model("def predict(self, queries):\n    return [q.passages[0] for q in queries]")
    cli.ok(*model, "--suite", "tatqa", "--data", "all")
    assert cli.records()[0]["prediction"] == "In millions."


def test_one_folder_serves_several_suites_and_oddities_are_noted(cli):
    suites = ("--suite", "aitqa", "--suite", "hitab_corrected", "--suite", "scitab")
    said = cli.ok("run", "--model", "constant:9", *suites, "--data", "all").stderr
    assert "differ in number in 'tab-0'" in said
    assert "h is published as ['old']" in said
    runs = {run.info.suite: run for run in cli.runs()}
    assert [record["correct"] for record in runs["hitab_corrected"].predictions()] == [True]
    assert {record["table"] for record in runs["scitab"].predictions()} == {"t", "t-2"}


def test_the_licence_is_said_once_and_a_changed_copy_every_time(cli):
    first, second = (
        cli.ok("data", "export", "--suite", "fetaqa", "--data", "all").stderr for _ in range(2)
    )
    assert "CC BY-SA 4.0. Please cite: Nan et al." in first and "cite" not in second
    assert "not the official fetaqa" in second and "in data/fetaQA-v1_test.jsonl" in second


def test_hitab_reads_the_archive_of_a_clone(cli):
    loose = exported(cli, "hitab", "--data", "all")
    shutil.rmtree("all/hitab/data/tables")
    with ZipFile("all/hitab/data/tables.zip", "w") as archive:
        archive.writestr("tables/hmt/1.json", "{}")
        archive.writestr("tables/raw/1.json", json.dumps(HITAB_TABLE, indent=2))
    assert exported(cli, "hitab", "--data", "all") == loose
    Path("all/hitab/data/tables.zip").write_text("cut short")
    assert "tables.zip: File is not" in cli.error("data", "export", "--suite=hitab", "--data=all")


def test_training_needs_its_own_part_and_leaves_out_copies_of_tested_tables(cli):
    command = (*write_model(TRAINABLE, base="Trainable"), "--suite", "fetaqa", "--data", "all")
    assert "fetaQA-v1_train.jsonl: No such file" in cli.error(*command, status=2)
    copy = {**FETAQA, "feta_id": 1, "table_page_title": "Other"}
    fresh = {**FETAQA, "feta_id": 2, "question": "When?", "table_array": [["Year"], ["2001"]]}
    write("all/fetaqa", {"data/fetaQA-v1_train.jsonl": [copy, fresh]})
    assert "copies of tested tables: 1 table with 1 question" in cli.ok(*command).stderr
    assert logged() == ["When?"]


def test_a_part_that_a_data_set_lacks_is_refused(cli):
    options = ("--suite", "scitab", "--data", "all")
    assert "no development tables" in cli.error("data", "export", *options, "--dev", status=2)


@pytest.mark.parametrize(("said", "f1"), [("Supports.", 16.67), ("perhaps", 0), ("", 0)])
def test_macro_f1_counts_what_is_no_label_as_a_miss(cli, said, f1):
    assert scored(cli, "scitab", dict.fromkeys("abc", said), data="all")["scitab_macro_f1"] == f1
    said = {"a": "supports", "b": "refutes", "c": "perhaps"}
    assert scored(cli, "scitab", said, data="all")["scitab_macro_f1"] == 66.67


def test_a_statement_is_wrong_unless_it_gets_its_label(cli):
    for said, accuracy in (("Entailed.", 50), ("true", 0)):
        cli.ok("run", "--model", f"constant:{said}", "--suite", "tabfact", "--data", "all")
        assert metrics(cli)["exact_match"] == accuracy


@pytest.mark.parametrize(
    ("suite", "path", "content", "message"),
    [
        ("fetaqa", "data/fetaQA-v1_test.jsonl", "\n", "there are no questions"),
        ("fetaqa", "data/fetaQA-v1_test.jsonl", [FETAQA, {}], "line 2: Object missing"),
        ("fetaqa", "data/fetaQA-v1_test.jsonl", [{**FETAQA, "table_array": []}], "is empty"),
        ("scitab", "dataset/sci_tab.json", "<html>", "Restore the published file"),
        ("aitqa", "raw_data/aitqa_tables.jsonl", "", "there is no table 'tab-0'"),
        ("tabfact", "data/all_csv/a.csv", "a#b\n1\n", "rows differ"),
        ("tabfact", "tokenized_data/test_examples.json", {"a.csv": [["x"], [], ""]}, "one label"),
        ("tabfact", "tokenized_data/test_examples.json", {"../a": [[], [], ""]}, "is outside"),
    ],
)
def test_a_damaged_copy_is_refused_in_one_line(cli, suite, path, content, message):
    write(f"all/{suite}", {path: content})
    assert message in cli.error("data", "export", "--suite", suite, "--data", "all", status=2)
