"""The `qa` suite: a user's own questions."""

import json
from pathlib import Path

import openpyxl
import pytest

from conftest import write_model
from tabqa_bench import Diagnosis, Sources, Table
from tabqa_tasks.diagnosis.bundled import bundled_corpus
from tabqa_tasks.user_files.plugin import OwnQuestions

CITIES = {"columns": ["City", "Size"], "rows": [["Zürich", 88], ["Rome, Italy", 1.5], ["Ur", None]]}
TABLE = Table(("City", "Size"), (("Zürich", "88"), ("Rome, Italy", "1.5"), ("Ur", "")))
QA = "--suite", "qa", "--data", "q.jsonl"
LINE = {"question": "Which is largest?", "table": CITIES, "answer": "Zürich"}

pytestmark = pytest.mark.usefixtures("cli")


def write(*lines, ending="\n"):
    Path("q.jsonl").write_bytes("".join(json.dumps(line) + ending for line in lines).encode())


def load(*lines, **options):
    write(*lines, **options)
    return OwnQuestions().load(Sources(data=Path("q.jsonl")))


def questions(corpus):
    return [question for task in corpus.written.values() for _, question in task.questions]


def test_every_form_of_a_table_is_one_table():
    header, rows = CITIES["columns"], CITIES["rows"]
    objects = [dict(zip(header, row, strict=True)) for row in rows]
    Path("tables").mkdir()
    for name, text, encoding in [
        ("tables/a.csv", 'City, Size\nZürich, 88\n"Rome, Italy",1.5\nUr\n', "utf-8-sig"),
        ("b.csv", "Cities;;\n\nCity;Size;\nZürich;88;\nRome, Italy;1.5;\nUr;;\n", "cp1252"),
        ("c.tsv", "City\tSize\nZürich\t88\nRome, Italy\t1.5\nUr\t\n", "utf-16"),
    ]:
        Path(name).write_text(text, encoding)
    book = openpyxl.Workbook()
    for row in (header, *rows):
        book.active.append(row)
    book.save("d.xlsx")
    forms = [
        CITIES,
        {"header": header, "rows": rows, "name": "cities"},
        {"columns": header, "index": [0, 1, 2], "data": rows},
        {"rows": objects},
        objects,
        [header, *rows],
        {name: [row[at] for row in rows] for at, name in enumerate(header)},
        *("tables/a.csv", "tables\\a.csv", "b.csv", "c.tsv", "d.xlsx"),
    ]
    corpus = load(*(LINE | {"table": form} for form in forms))
    assert list(corpus.test.values()) == [TABLE]
    assert len({question.id for question in questions(corpus)}) == len(forms)


def test_paths_are_relative_to_the_question_file(cli):
    Path("set").mkdir()
    Path("set/t.csv").write_text("City\nUr\n")
    Path("set/q.jsonl").write_text(json.dumps(LINE | {"table": "t.csv"}))
    line = json.loads(cli.ok("data", "export", *QA[:3], "set/q.jsonl").stdout)
    assert (line["table_id"], line["table"]) == ("t.csv", {"columns": ["City"], "rows": [["Ur"]]})


def test_ids_survive_blank_lines_line_ends_and_order():
    lines = [LINE, LINE | {"question": "Which is biggest?"}, LINE, LINE | {"id": 7}]
    ids = [question.id for question in questions(load(*lines))]
    assert len(set(ids)) == 4 and ids[3] == "7"
    assert {each.id for each in questions(load(*lines[::-1], ending="\r\n\r\n"))} == set(ids)


@pytest.mark.parametrize(
    ("given", "answers"),
    [
        ({"answer": 0}, ("0",)),
        ({"answer": 88.0}, ("88.0", "88")),
        ({"answer": 2.50}, ("2.5", "2.50")),
        ({"answer": False}, ("false",)),
        ({"answers": "Ur"}, ("Ur",)),
        ({"answer": None, "answers": ["Ur", 3]}, ("Ur", "3")),
    ],
)
def test_answers(given, answers):
    line = {"question": "?", "table": [{"price": "2.50"}]} | given
    assert questions(load(line))[0].answers == answers


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (15400000, ["15,400,000", "15 400 000", "15.400.000"], ["15,40", "15.400"]),
        (1200.5, ["$1,200.50", "1.200,50 €", "1200,5"], ["-1200.5"]),
        (1.2, ["1.200", "+1.2"], ["1,200", "12"]),
        (-5, ["−5", "-$5.00"], ["5", "-"]),
        (0.15, ["15%", ".15"], ["15", "%"]),
    ],
)
def test_a_number_accepts_the_tables_spelling(answer, right, wrong):
    line = LINE | {"table": {"n": right + wrong}, "answer": answer}
    assert questions(load(line))[0].answers == (str(answer), *right)


def save_numbers(*cells):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Value"])
    for at, (value, number_format) in enumerate(cells, 2):
        book.active.append(["x", value])
        book.active.cell(at, 2).number_format = number_format
    book.save("t.xlsx")


def test_a_workbooks_numbers_are_read_as_shown():
    accounting = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
    cells = {
        (1 / 3, "0%"): "33%",
        (0.125, "0%"): "13%",
        (1200.5, '"$"#,##0.00'): "$1,200.50",
        (-1200.5, '"$"#,##0.00'): "-$1,200.50",
        (7, "000"): "007",
        (7, "@"): "7",
        (2.675, "0.00"): "2.68",
        (0.5, "0.0#"): "0.5",
        (0, "#,##0"): "0",
        (-3, "0;[Red](0)"): "(3)",
        (-1200, accounting): "$(1,200.00)",
        (0, accounting): "$-",
        (9.5, "#,##0.00\\ [$€-407]"): "9.50 €",
        (15400000, '0.0,," M"'): "15.4 M",
        (0.00012345, "0.00E+00"): "1.23E-04",
        (99999, "0.0E+00"): "1.0E+05",
        (5, 'General" mg"'): "5 mg",
        (1 / 4, "General"): "0.25",
    }
    save_numbers(*cells)
    table = load(LINE | {"table": "t.xlsx"}).test["t.xlsx"]
    assert [row[1] for row in table.rows] == list(cells.values())


@pytest.mark.parametrize("number_format", ["# ?/?", "000-0000", "[<10]0.0;0"])
def test_a_number_format_that_cannot_be_shown_is_refused(cli, number_format):
    save_numbers((1.5, number_format))
    write(LINE | {"table": "t.xlsx"})
    assert "number format of B2" in cli.error("data", "stats", *QA, status=2)


def test_a_run_asks_everything_with_its_tasks_and_instructions(cli):
    write(
        *(
            LINE | {"question": f"Largest {n}?", "instruction": "Zürich", "task": 1}
            for n in range(30)
        ),
        LINE | {"instruction": "Ur", "source": "atlas"},
    )
    model = write_model("def predict(self, queries):\n    return [q.instruction for q in queries]")
    assert "ignored 'source'" in cli.ok(*model, *QA).stderr
    results = [(record["task"], record["correct"]) for record in cli.records()]
    assert sorted(results) == [("1", True)] * 30 + [("qa", False)]


def test_a_table_of_diagnoses_has_diagnoses_and_keeps_its_order_and_spelling():
    table = [
        {"ICD": "J11", "Disease": "Flu", "Symptoms": "Fever; cough (dry, loud)"},
        {"ICD": "J00", "Disease": "Cold", "Symptoms": ["sneezing"]},
    ]
    (read,) = load(LINE | {"table": table, "answer": ["flu", "influenza"]}).test.values()
    assert read.diagnoses == (
        Diagnosis("Flu", ("Fever", "cough (dry, loud)"), ()),
        Diagnosis("Cold", ("sneezing",), ()),
    )
    assert "ICD is J11" in str(read)


@pytest.mark.parametrize(
    ("columns", "answers"),
    [
        (("Car", "Condition", "Complaint"), ["Flu"]),
        (("Condition", "Complaint", "Car"), ["Flu"]),
        (("Disease", "Symptoms", "Treatment"), ["rest"]),
        (("Diagnosis", "Key symptoms", "Key signs"), ["Flu", "fever", "Gout"]),
    ],
)
def test_a_table_stays_as_written_unless_only_diagnoses_are_asked(columns, answers):
    rows = [["Flu", ["fever", "cough"], ["rest"]], ["Gout", ["pain"], []]]
    table = {"columns": columns, "rows": rows}
    (read,) = load(*(LINE | {"table": table, "answer": each} for each in answers)).test.values()
    assert read == Table(columns, (("Flu", "fever, cough", "rest"), ("Gout", "pain", "")))
    assert not read.has_diagnoses


def test_lists_and_merged_rows_are_read_as_for_the_tables_option():
    book = openpyxl.Workbook()
    for row in (
        ["Disease", "Symptoms"],
        ["Common"],
        ["Flu", "- Fever\n- Hearing loss, bilateral"],
        ["Gout", "['Pain' 'Heat']"],
    ):
        book.active.append(row)
    book.active.merge_cells("A2:B2")
    book.save("t.xlsx")
    corpus = load(LINE | {"table": "t.xlsx", "answer": "Flu"})
    assert corpus.test["t.xlsx"].diagnoses == (
        Diagnosis("Flu", ("Fever", "Hearing loss, bilateral"), ()),
        Diagnosis("Gout", ("Pain", "Heat"), ()),
    )
    assert "merged across the columns: 'Common'" in "".join(corpus.notes)


@pytest.mark.parametrize("perturbation", [(), ("--perturb", "shuffle_rows")])
def test_an_export_reads_back(cli, perturbation):
    cli.ok("data", "export", "--limit", 3, *perturbation, "--out", "q.jsonl")
    again = cli.ok("data", "export", *QA).stdout

    def asked(text):
        keys = ("id", "question", "table", "instruction", "answers")
        return sorted(json.dumps([json.loads(line)[k] for k in keys]) for line in text.splitlines())

    assert asked(again) == asked(Path("q.jsonl").read_text())
    tasks = {line["id"]: line["task"] for line in map(json.loads, again.splitlines())}
    for line in map(json.loads, Path("q.jsonl").read_text().splitlines()):
        suffix = "" if line["perturbation"] == "none" else "@shuffle_rows"
        assert tasks[line["id"]] == line["task"] + suffix


def test_a_training_table_is_refused_in_any_order_or_in_part(cli):
    table = next(iter(bundled_corpus("biotabqa").train.values()))
    write(LINE | {"table": {"columns": table.columns, "rows": table.rows[:0:-1]}})
    line = cli.error("run", "--model", "tfidf", *QA, "--train-suite", "biotabqa", status=2)
    assert "one of the training tables" in line


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": " "}, "'question' must be text"),
        ({"table": None}, "there is no 'table'"),
        ({"answer": ""}, "'answer' or 'answers' is missing or empty"),
        ({"answer": {"text": "Ur"}}, "expected text or a number"),
        ({"id": "first"}, "an earlier line has the id 'first'"),
        ({"table": {"columns": ["a"], "rows": [[1, 2]]}}, "Row 1 has 2 cells"),
        ({"table": {"columns": ["a"], "rows": []}}, "the table has no rows"),
        ({"table": {"columns": ["a"], "rows": [{"b": 1}]}}, "a row has 'b'"),
        ({"table": {"rows": [[1], [2]]}}, "a table must be"),
        ({"table": 3}, "a table must be"),
        ({"table": "gone.csv"}, "Cannot read gone.csv"),
        ({"table": "secret.key"}, "the table 'secret.key' is not the path of a CSV"),
        ({"table": "ragged.csv"}, "ragged.csv, line 2: '9' is under no heading"),
    ],
)
def test_a_bad_line_is_named(cli, change, message):
    Path("ragged.csv").write_text("City,Size\nRome, Italy,9\n")
    write(LINE | {"id": "first"}, LINE | change)
    assert f"q.jsonl, line 2: {message}" in cli.error("data", "stats", *QA, status=2)


def test_a_missing_or_empty_file_is_explained(cli):
    assert "needs --data" in cli.error("data", "stats", *QA[:2], status=2)
    write()
    assert "has no questions" in cli.error("data", "stats", *QA, status=2)


def test_metadata_that_cannot_be_sliced_by_leaves_the_rest():
    metadata = {"level": 2, "gap": None, "rate": float("nan"), "tags": ["a"]}
    (question,) = questions(load(LINE | {"metadata": metadata, "kind": "my own"}))
    assert (question.metadata, question.kind) == ({"level": 2}, "text")
