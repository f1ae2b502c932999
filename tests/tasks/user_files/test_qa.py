"""The `qa` suite: a user's own questions."""

import datetime
import decimal
import json
from pathlib import Path

import openpyxl
import pandas
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conftest import SHARED_DATA, write_model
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


def load(*lines, ending="\n", **options):
    write(*lines, ending=ending)
    return OwnQuestions().load(Sources(data=Path("q.jsonl"), **options))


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
        (15400000, ["15,400,000"], ["15,40", "15.400"]),
        (1200.5, ["$1,200.50", "1200.50 €"], ["-1200.5"]),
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
        (0, "#,##0"): "0",
        (-3, "0;[Red](0)"): "(3)",
        (-1200, accounting): "$(1,200.00)",
        (9.5, "#,##0.00\\ [$€-407]"): "9.50 €",
        (5, '0.0" mg"'): "5.0 mg",
        (5, '0"%"'): "5%",
        (5, "0\\%"): "5%",
        (1 / 4, "General"): "0.25",
        (2, 'General" kg"'): "2 kg",
        (0, accounting): "$-",
        (1.5, "0.0#"): "1.5",
        (1500, "#,###"): "1,500",
        (1500, "0.00E+00"): "1.50E+03",
        (2_500_000, '0.0,,"M"'): "2.5M",
    }
    save_numbers(*cells)
    table = load(LINE | {"table": "t.xlsx"}).test["t.xlsx"]
    assert [row[1] for row in table.rows] == list(cells.values())


@pytest.mark.parametrize("number_format", ["# ?/?", "000-0000", "[<10]0.0;0"])
def test_a_number_format_that_cannot_be_shown_is_refused(cli, number_format):
    save_numbers((1.5, number_format))
    write(LINE | {"table": "t.xlsx"})
    assert "number format of B2" in cli.error("data", "stats", *QA, status=2)


def test_a_header_that_repeats_one_word_is_no_title():
    pandas.DataFrame([[1, 2], [3, 4]], columns=["Score", "Score"]).to_excel("t.xlsx", index=False)
    table = load(LINE | {"table": "t.xlsx"}).test["t.xlsx"]
    assert table == Table(("Score", "Score"), (("1", "2"), ("3", "4")))


def test_the_names_in_a_pandas_index_are_kept():
    frame = pandas.DataFrame({"Size": [88, 1]}, index=["Zürich", "Ur"])
    (table,) = load(LINE | {"table": frame.to_dict("split")}).test.values()
    assert table == Table(("", "Size"), (("Zürich", "88"), ("Ur", "1")))


def test_the_encoding_of_a_table_does_not_garble_questions_in_utf_8():
    Path("t.csv").write_text("Город\nОмск\n", "cp1251")
    Path("q.jsonl").write_text('{"question": "Где?", "table": "t.csv", "answer": "Омск"}', "utf-8")
    corpus = OwnQuestions().load(Sources(Path("q.jsonl"), encoding="cp1251"))
    assert (questions(corpus)[0].text, corpus.test["t.csv"].rows) == ("Где?", (("Омск",),))


@pytest.mark.parametrize("shift", ["", "a"])
def test_a_long_file_in_utf_8_is_read_wherever_its_sample_ends(shift):
    text = shift + "é" * 600_000
    Path("q.jsonl").write_text(json.dumps(LINE | {"question": text}, ensure_ascii=False), "utf-8")
    assert questions(OwnQuestions().load(Sources(Path("q.jsonl"))))[0].text == text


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


WARD = {"columns": ["Disease", "Symptoms"], "rows": [["Flu", "Fever; cough"], ["Gout", "pain"]]}


def test_the_answer_never_changes_what_the_model_sees(cli):
    seen = []
    for answer in ("Flu", "pain", 3, ["Flu", "flu"]):
        write(LINE | {"table": WARD, "answer": answer})
        line = json.loads(cli.ok("data", "export", *QA).stdout)
        seen.append((line["table"], line["instruction"]))
    assert seen == [(WARD, "Prompt: Answer the question from the table.")] * 4


def test_tables_are_read_as_diagnoses_if_the_user_says_so():
    (read,) = load(LINE | {"table": WARD}, columns={"diagnosis": "Disease"}).test.values()
    assert read.diagnoses == (
        Diagnosis("Flu", ("cough", "fever"), ()),
        Diagnosis("Gout", ("pain",), ()),
    )


TEXTS = st.text("ab é,;'\"|\n", max_size=5).map(lambda text: f"x{text}y")
SAVERS = {
    "q.jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "q.json": lambda frame, name: frame.to_json(name, orient="records", indent=2),
    "q.parquet": lambda frame, name: frame.to_parquet(name),
    "q.csv": lambda frame, name: frame.to_csv(name, index=False),
    "q.tsv": lambda frame, name: frame.to_csv(name, sep="\t", encoding="utf-16"),
    "q.xlsx": lambda frame, name: frame.to_excel(name),
}


@pytest.mark.parametrize("name", SAVERS)
def test_any_questions_survive_any_format(name):
    rows = st.lists(st.lists(TEXTS, min_size=2, max_size=2), min_size=2, max_size=3)
    each = st.tuples(TEXTS, rows, st.lists(TEXTS, min_size=1, max_size=2, unique=True), TEXTS)

    @settings(max_examples=12)
    @given(st.lists(each, min_size=1, max_size=3))
    def check(made):
        lines = [
            {"Query": text, "table": {"header": head, "rows": body}, "gold": {"text": answers}}
            | {"Caption": note, "passages": [note], "level": f"level {len(body)}"}
            for text, (head, *body), answers, note in made
        ]
        SAVERS[name](pandas.DataFrame(lines), name)
        columns = {"question": "query", "answer": "gold.text", "metadata": "level"}
        corpus = OwnQuestions().load(Sources(Path(name), columns=columns, answers="any"))
        assert [
            (q.text, corpus.test[table], q.answers, q.passages, q.metadata)
            for table, q in corpus.written["qa"].questions
        ] == [
            (
                text,
                Table(head, body, note),
                tuple(answers),
                (note,),
                {"level": f"level {len(body)}"},
            )
            for text, (head, *body), answers, note in made
        ]

    check()


def test_parquets_maps_dates_and_decimals_are_read():
    row = {"day": datetime.date(2024, 1, 31), "price": decimal.Decimal("2.50")}
    metadata = pyarrow.array([[("level", "easy")]], pyarrow.map_("string", "string"))
    columns = {"question": ["?"], "table": [[row]], "answer": [row["day"]], "metadata": metadata}
    pyarrow.parquet.write_table(pyarrow.table(columns), "q.parquet")
    corpus = OwnQuestions().load(Sources(Path("q.parquet")))
    (question,), (table,) = questions(corpus), corpus.test.values()
    assert (question.answers, question.metadata) == (("2024-01-31",), {"level": "easy"})
    assert table.rows == (("2024-01-31", "2.50"),)


def test_a_list_that_numpy_printed_into_a_csv_file_keeps_its_items():
    Path("t.csv").write_text("City\nUr\nRome\n")
    Path("q.csv").write_text("Question,Table,Answers\nWhich?,t.csv,['Ur' 'Rome']\n")
    corpus = OwnQuestions().load(Sources(Path("q.csv"), answers="all"))
    assert questions(corpus)[0].answers == ("Ur|Rome",)


def test_fetaqa_runs_as_a_users_own_in_any_format(cli):
    path = SHARED_DATA / "fetaqa" / "data" / "fetaQA-v1_dev.jsonl"
    if not path.exists():
        pytest.skip("needs FeTaQA's development file")
    frame = pandas.read_json(path, lines=True)
    frame.to_json("q.json", orient="records")
    frame.to_parquet("q.parquet")
    columns = ("table=table_array", "id=feta_id", "caption=table_page_title,table_section_title")
    options = [f"--column={each}" for each in columns]
    (export,) = {
        cli.ok("data", "export", "--suite", "qa", "--data", file, *options).stdout
        for file in (path, "q.json", "q.parquet")
    }
    first = json.loads(export.splitlines()[0])
    assert len(export.splitlines()) == 1001
    assert (first["id"], first["table"]["caption"]) == (
        "2275",
        "Andy Karl > Awards and nominations",
    )


@pytest.mark.parametrize(
    ("said", "option", "right"),
    [
        ({}, "--answers=all", "both"),
        ({}, "--answers=any", "half"),
        ({"answers_needed": "all"}, "", "both"),
        ({"answers_needed": "any"}, "", "half"),
        ({"kind": "list"}, "", "both"),
        ({"answer": [["Ur", "Zürich"]]}, "", "both"),
    ],
)
def test_a_list_of_answers_means_what_the_user_says(cli, said, option, right):
    write(*(LINE | {"id": id, "answer": ["Ur", "Zürich"]} | said for id in ("half", "both")))
    Path("p.csv").write_text("id,prediction\nhalf,Ur\nboth,Zürich|Ur\n", "utf-8")
    cli.ok("data", "export", *QA, *option.split(), "--out", "again.jsonl")
    for data in ((*QA, *option.split()), (*QA[:3], "again.jsonl")):
        cli.ok("score", "p.csv", "--name", "m", *data)
        assert [record["id"] for record in cli.records() if record["correct"]] == [right]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--answers=all", "--answers has no effect"),
        ("--answers=both", "Choose from: any, all"),
        ("--separator=;", "--separator has no effect"),
        ("--column=caption=table.title", "no question has 'table.title'"),
        ("--column=questoin=q", "Did you mean 'question'?"),
        ("--column=diagnosis=Illness", "no column 'Illness'"),
        ("--metric=f2", "Unknown metric"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(cli, option, message):
    write(LINE)
    assert message in cli.error("run", "--model", "first_row", *QA, option, status=2)


def test_the_options_reach_a_file_of_training_questions(cli):
    write({"q": "Which?", "table": CITIES, "answer": ["Ur", "Zürich"]})
    options = "--train-data", "q.jsonl", "--column", "question=q", "--answers", "any"
    cli.ok("data", "export", "--limit", 1, *options, "--squad", "train.json")
    assert "Which?" in Path("train.json").read_text()


def test_an_option_is_refused_only_if_neither_file_needs_it(cli):
    write(LINE | {"table": [{"City": "Oslo"}], "answer": ["Oslo"]})
    Path("q.jsonl").rename("listed.jsonl")
    write(LINE)
    for tested, trained in [("q.jsonl", "listed.jsonl"), ("listed.jsonl", "q.jsonl")]:
        files = "data", "stats", *QA[:3], tested, "--train-data", trained
        cli.ok(*files, "--answers", "all")
        assert "--separator has no effect" in cli.error(*files, "--separator", ";", status=2)
    line = cli.error("data", "export", "--train-data", "q.jsonl", "--answers", "all", status=2)
    assert "--answers has no effect" in line


def test_encoding_reaches_a_file_of_predictions(cli):
    line = json.loads(cli.ok("data", "export", "--limit", 1, "--task", 1).stdout)
    Path("p.csv").write_text(f"id,prediction\n{line['id']},Грипп\n", "cp1251")
    cli.ok("score", "p.csv", "--name", "m", "--limit", 1, "--task", 1, "--encoding", "cp1251")
    assert cli.records()[0]["prediction"] == "Грипп"


def test_tasks_do_not_change_the_headline_and_the_title_says_how_it_is_averaged(cli):
    wrong = LINE | {"task": "hard", "answer": "Ur"}
    write(*[LINE | {"task": "easy"}] * 18, wrong, wrong)
    (table,) = cli.tables("run", "--model", "first_row", *QA)
    assert table["rows"][0]["all"]["value"] == pytest.approx(0.9)
    assert "over questions" in table["title"]


def test_the_metric_option_chooses_what_ranks(cli):
    write(LINE | {"answer": "Zürich city"})
    (table,) = cli.tables("run", "--model", "first_row", *QA, "--metric", "f1")
    assert table["title"].startswith("F1") and cli.records()[0]["score"] == pytest.approx(2 / 3)


def test_an_export_reads_back_as_a_control_and_its_perturbations(cli):
    options = "--limit", 2, "--perturb", "shuffle_rows,typos,formats,transpose"
    cli.ok("data", "export", *options, "--out", "q.jsonl")

    def asked(text):
        return [json.loads(line) | {"group": None} for line in text.splitlines()]

    assert asked(cli.ok("data", "export", *QA).stdout) == asked(Path("q.jsonl").read_text())
    scores = []
    for call in (options, QA):
        cli.ok("run", "--model", "first_row", *call)
        scores.append(
            [(t.perturbation, t.task, t.correct, t.pairs) for t in cli.runs()[-1].tallies]
        )
    assert scores[0] == scores[1] and len({each[0] for each in scores[1]}) > 4


def test_a_training_table_is_refused_in_any_order_or_in_part(cli):
    table = next(iter(bundled_corpus("biotabqa").train.values()))
    write(LINE | {"table": {"columns": table.columns, "rows": table.rows[:0:-1]}})
    line = cli.error("run", "--model", "tfidf", *QA, "--train-suite", "biotabqa", status=2)
    assert "in both the tested and the training tables" in line


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": " "}, "the question is missing"),
        ({"table": None}, "the table is missing"),
        ({"answer": ""}, "the answer is missing"),
        ({"answer": {"text": "Ur"}}, "expected text or a number"),
        ({"id": "first"}, "an earlier question has the id 'first'"),
        ({"table": {"columns": ["a"], "rows": [[1, 2]]}}, "Row 1 has 2 cells"),
        ({"table": {"columns": ["a"], "rows": []}}, "the table has no rows"),
        ({"table": {"columns": ["a"], "rows": [{"b": 1}]}}, "a row has 'b'"),
        ({"table": {"rows": [[1], [2]]}}, "a table must be"),
        ({"answer": ["Ur", 88]}, "the answers 'Ur', '88' are different cells"),
        ({"answers_needed": "both"}, "Unknown answers_needed"),
        ({"kind": "label", "labels": ["Ur"]}, "The answers ('Zürich',) are not among"),
        ({"passages": [{"text": "a"}]}, "expected text or a number"),
        ({"perturbation": "typos"}, "a perturbed question needs its control"),
        ({"table": 3}, "a table must be"),
        ({"table": "gone.csv"}, "Cannot read gone.csv"),
        ({"table": "secret.key"}, "the table 'secret.key' is not {"),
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
