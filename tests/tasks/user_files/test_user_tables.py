"""Users' own tables: every format and shape, and what is said about a file."""

import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from conftest import SHARED_DATA
from tabqa_bench import Corpus, Diagnosis, Sources, Table, UsageError
from tabqa_tasks.diagnosis.bundled import bundled_corpus
from tabqa_tasks.user_files.lists import split
from tabqa_tasks.user_files.user_corpus import with_user_tables

ROWS = [
    Diagnosis("Influenza", ("fever", "dry cough", "muscle pain"), ("red throat", "tachycardia")),
    Diagnosis("Ménière disease", ("vertigo", "tinnitus", "nausea"), ("nystagmus",)),
    Diagnosis("Common cold", ("sneezing", "dry cough"), ()),
    Diagnosis("Migraine", ("nausea", "headache (throbbing, one side)", "aura"), ("pallor",)),
]


def expected(rows):
    return Table.of_diagnoses(
        Diagnosis(name, tuple(sorted(symptoms)), tuple(sorted(signs)))
        for name, symptoms, signs in sorted(rows, key=lambda row: row.name.casefold())
    )


def listed(rows, separator=", "):
    return [["Diagnosis", "Key symptoms", "Key signs"]] + [
        [name, separator.join(symptoms), separator.join(signs)] for name, symptoms, signs in rows
    ]


def numbered(rows):
    return [["Disease", *(f"{kind}_{n}" for kind in ("Symptom", "Sign") for n in range(1, 18))]] + [
        [row.name, *(cell for each in row[1:] for cell in (*each, *[""] * (17 - len(each))))]
        for row in rows
    ]


def pairs(rows):
    for name, symptoms, signs in rows:
        yield from ([name, finding, "symptom"] for finding in symptoms)
        yield from ([name, finding, "sign"] for finding in signs)


def long(rows):
    return [["condition", "finding", "type"], *sorted(pairs(rows), key=lambda pair: pair[1])]


def named_once(rows):
    grid = [["DISEASE", "SYMPTOM", "SIGN"]]
    for name, symptoms, signs in rows:
        for at in range(max(len(symptoms), len(signs))):
            grid.append(["" if at else name, *("".join(e[at : at + 1]) for e in (symptoms, signs))])
    return grid


def matrix(rows, yes="1", no="0"):
    columns = sorted({(kind, finding) for _, finding, kind in pairs(rows)}, reverse=True)
    header = [(f"sign_{f}" if kind == "sign" else f).replace(" ", "_") for kind, f in columns]
    return [[*header, "prognosis"]] + [
        [yes if f in (row.signs if kind == "sign" else row.symptoms) else no for kind, f in columns]
        + [row.name]
        for row in rows
    ]


def melted(rows):
    everything = sorted({(finding, kind) for _, finding, kind in pairs(rows)})
    held = set(map(tuple, pairs(rows)))
    return [["disease", "finding", "kind", "present"]] + [
        [row.name, *pair, str(int((row.name, *pair) in held))]
        for row in rows
        for pair in everything
    ]


def untidy(rows):
    header, *body = listed(rows, " ;\xa0")
    body = [
        [f" {name}\xa0", symptoms.title(), signs.upper() or "none"]
        for name, symptoms, signs in body
    ]
    return [[f"{heading.upper()} " for heading in header], *reversed(body), *body]


SHAPES = {
    "commas": listed,
    "semicolons": lambda rows: listed(rows, "; "),
    "line breaks": lambda rows: listed(rows, "\n"),
    "numbered": numbered,
    "long": long,
    "named once": named_once,
    "matrix": matrix,
    "printed": lambda rows: (
        [listed(rows)[0]]
        + [[name, str(list(symptoms)), str(list(signs))] for name, symptoms, signs in rows]
    ),
    "ticks": lambda rows: matrix(rows, "x", ""),
    "melted": melted,
    "untidy": untidy,
}


def delimited(grid, separator=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\r\n").writerows(grid)
    return text.getvalue().replace("\r\n", ending)


def workbook(*sheets, merges=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, grid in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Sheet{number}")
        for row in grid:
            sheet.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    for cells in merges:
        book.worksheets[0].merge_cells(cells)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def jsonl(grid):
    records = ({k: v for k, v in zip(grid[0], row, strict=True) if v} for row in grid[1:])
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def frame(grid, method, **options):
    data = io.BytesIO()
    getattr(pandas.DataFrame(grid[1:], columns=grid[0]), method)(data, **options)
    return data.getvalue()


def old_workbook(grid):
    book, data = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sheet1")
    for number, row in enumerate(grid):
        for at, cell in enumerate(row):
            sheet.write(number, at, cell)
    book.save(data)
    return data.getvalue()


def titled(grid):
    return [["Ward 4: diseases, symptoms and signs"], [], *grid[:2], [""] * 3, *grid[2:]]


FORMATS = {
    "plain.csv": lambda grid: delimited(grid).encode(),
    "excel.csv": lambda grid: delimited(titled(grid), ending="\r\n").encode("utf-8-sig"),
    "german.CSV": lambda grid: delimited(grid, ";", "\r\n").encode("cp1252"),
    "mac.tsv": lambda grid: delimited(grid, "\t", "\r").encode(),
    "unicode.txt": lambda grid: delimited(titled(grid), "\t", "\r\n").encode("utf-16"),
    "book.xlsx": lambda grid: workbook(titled(grid)),
    "lines.jsonl": lambda grid: jsonl(grid).encode(),
    "list.json": lambda grid: frame(grid, "to_json", orient="records", indent=1),
    "frame.parquet": lambda grid: frame(grid, "to_parquet"),
    "old.xls": lambda grid: old_workbook(titled(grid)),
    "open.ods": lambda grid: frame(grid, "to_excel", engine="odf"),
}


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def read(content, name="t.csv", **options):
    sources = Sources(tables=save(name, content), **options)
    return with_user_tables(Corpus({}, {}, {}, {}), sources)


def rows_of(content, name="t.csv", **options):
    (table,) = read(content, name, **options).test.values()
    return {row.name: row[1:] if row.signs else row.symptoms for row in table.diagnoses}


pytestmark = pytest.mark.usefixtures("cli")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_format_and_shape_gives_one_table(shape, name):
    table = expected(ROWS)
    # With little prose around it, "Ménière" may as well be "Méničre" in Windows-1250.
    is_doubtful = name == "german.CSV" and shape in ("numbered", "printed", "ticks")
    content = FORMATS[name](SHAPES[shape](ROWS))
    corpus = read(content, name, encoding="cp1252" if is_doubtful else None)
    assert corpus.test == {f"user:{table.digest[:12]}": table}


def test_formats_and_shapes_give_the_same_questions(cli):
    exports = {
        cli.ok("data", "export", "--tables", save(name, FORMATS[name](shape(ROWS)))).stdout
        for name, shape in zip(FORMATS, SHAPES.values(), strict=False)
    }
    (export,) = exports
    assert len({json.loads(line)["task"] for line in export.splitlines()}) == 22


WORDS = st.text("abcdeéø", min_size=3, max_size=6)
FINDINGS = st.lists(WORDS | st.builds("{} ({}, {})".format, WORDS, WORDS, WORDS), max_size=4)


@st.composite
def diagnoses(draw):
    names = draw(st.lists(WORDS, min_size=2, max_size=6, unique=True))
    return [
        Diagnosis(
            f"{name}, type 2", tuple({draw(WORDS), *draw(FINDINGS)}), tuple({*draw(FINDINGS)})
        )
        for name in names
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_any_table_survives_any_shape(name):
    @settings(max_examples=15)
    @given(diagnoses(), st.sampled_from(list(SHAPES)))
    def check(rows, shape):
        # Made-up words give no clue to a code page.
        encoding = "cp1252" if name == "german.CSV" else None
        corpus = read(FORMATS[name](SHAPES[shape](rows)), name, encoding=encoding)
        assert [*corpus.test.values()] == [expected(rows)]

    check()


def test_any_text_is_read_or_refused_in_one_line():
    pieces = ["Disease", "Symptoms", "Signs", "table", "type", "flu", "cold", "1", "0", "sign"]
    marks = [",", ",", ",", "\n", "\n", ";", '"', "(", " ", "\t", "\0", "['a']"]

    @given(st.lists(st.lists(st.sampled_from(pieces + marks), max_size=4), max_size=12))
    def check(cells):
        try:
            corpus = read("Disease," + ",".join(map("".join, cells)))
        except UsageError as error:
            assert "t.csv" in str(error) and "\n" not in str(error)
        else:
            assert all(len(table.diagnoses) > 1 for table in corpus.test.values())

    check()


@given(st.text("a,()[]1 "))
def test_splitting_loses_nothing(text):
    assert ",".join(split(text, ",")) == text


FLU_AND_COLD = {"Cold": ("sneezing",), "Flu": ("cough", "fever")}


@pytest.mark.parametrize(
    "content",
    [
        '"Diseases, symptoms and signs"\nDisease,Symptoms\nFlu,"fever, cough"\nCold,sneezing',
        'Condition:,all\nBy:,me\n\nid,Illness,Symptom(s)\n1,Flu,"fever, cough"\n2,Cold,sneezing',
        "sep=;\nDisease;Symptoms\nFlu;fever, cough\nCold;sneezing",
        "Disease;Symptoms (comma-separated)\nFlu;fever, cough\nCold;sneezing",
        ",DiseaseName,Symptoms\n0,Flu,\"['fever', 'cough']\"\n1,Cold,['sneezing']",
        'name, symptoms,\nFlu, "Fever, cough.",\nCold, sneezing,\n,,',
        'Disease,Symptoms,Signs\nFlu,"- fever\n- cough",N/A\nCold,1. sneezing,-',
        "Disease,Symptoms\nFlu,\n,fever\n,cough\nDisease,Symptoms\nCold,sneezing\nSource: a book",
        "Disease,Symptom,Other symptoms,Absent symptoms\nFlu,fever,cough,rash\nCold,sneezing",
        "Disease / condition,Symptom A,Symptom B\nFlu,fever,cough\nCold,sneezing",
        "Disease,Symptom\nFlu,fever\nCold,sneezing\nFLU,cough\nflu,Fever",
        "kind,disease,symptom\ndisease,Flu,fever\ndisease,Flu,cough\ndisease,Cold,sneezing",
        "No.,Disease,fever,cough,sneezing,Notes\n0,Flu,Yes,TRUE,no,often\n1,Cold,,n,✓,mild",
        "Row index,Disease,fever,cough,sneezing,Symptom count\n0,Flu,1,1,0,2\n1,Cold,0,0,1,1",
        ",Disease,Symptom,Weight\n0,Flu,fever,0.6\n1,Flu,cough,40%\n2,Cold,sneezing,1",
        "Disease,Prevalence,Symptom\nFlu,5%,fever\n,,cough\nCold,20%,sneezing",
        "Disease,Symptom,Contagious\nFlu,fever,yes\nFlu,cough,yes\nCold,sneezing,no",
        "Disease,fever,cough,sneezing\n,-,-,-\n\x1b[32mFlu\x1b[0m,1,1,0\nCold,0,0,1",
        'Disease,Key symptoms,Other symptoms\nFlu,"fever, cough",-\nCold,,sneezing',
        "Disease,Symptoms,,\n,fever,cough,sneezing\nFlu,1.00,1e0,0.0\nCold,0,０,1",
    ],
)
def test_files_as_people_type_them(content):
    assert rows_of(content) == FLU_AND_COLD


@pytest.mark.parametrize(
    "lines",
    [
        [
            {"name": "Flu", "symptoms": ["fever", "cough"], "meta": {"a": 1}},
            {"name": "Cold", "symptoms": "sneezing", "signs": None},
        ],
        [
            {
                "columns": ["Disease", "Symptoms"],
                "rows": [["Flu", "fever, cough"], ["Cold", ["sneezing"]]],
            }
        ],
        [
            {
                "table": "a",
                "rows": [
                    {"diagnosis": name, "symptoms": each} for name, each in FLU_AND_COLD.items()
                ],
            }
        ],
    ],
)
def test_json_lines_of_rows_or_of_tables(lines):
    assert rows_of("\n".join(map(json.dumps, lines)), "t.jsonl") == FLU_AND_COLD


@pytest.mark.parametrize(
    "content",
    [
        "Disease\tSymptoms\nA\tpain, severe; fever; rash\nB\titch; cough",
        "Disease\tSymptom\nA\tpain, severe\nA\tfever\nA\trash\nB\titch\nB\tcough",
        "Disease\tSymptom 1\tSymptom 2\tSymptom 3\nA\tpain, severe\tfever\trash\nB\titch\tcough",
    ],
)
def test_a_comma_stays_where_the_user_says_that_it_divides_nothing(content):
    assert rows_of(content, separator=";") == {
        "A": ("fever", "pain, severe", "rash"),
        "B": ("cough", "itch"),
    }


def test_how_a_cell_is_split_never_depends_on_other_rows():
    cells = st.lists(st.sampled_from(["ache", "itch", "high", ", ", "; ", "\n", "(", ")"])).map(
        "".join
    )

    def first_row(*others):
        grid = [["Disease", "Symptoms"], *([f"D{n}", c] for n, c in enumerate([*others, "z"]))]
        try:
            return rows_of(delimited(grid)).get("D0")
        except UsageError:
            return None

    @given(cells, st.lists(cells, max_size=3))
    def check(cell, others):
        assert first_row(cell, *others) in (first_row(cell), None)

    check()


@pytest.mark.parametrize(
    ("cell", "findings"),
    [
        ("['fever' 'cough'\n 'muscle pain']", {"fever", "cough", "muscle pain"}),
        ("['fever', 'cough', nan, None]", {"fever", "cough"}),
        ("{'pain', 'swelling, red'}", {"pain", "swelling, red"}),
        ("array(['fever', \"Koplik's spots\"], dtype='<U14')", {"fever", "koplik's spots"}),
        ("[np.str_('fever'), np.str_('d\\xe9j\\xe0 vu')]", {"fever", "déjà vu"}),
        ('c("fever", "cough", NA)', {"fever", "cough"}),
        ("[aura, nausea (mild, brief)]", {"aura", "nausea (mild, brief)"}),
        ('{aura,"dry cough"}', {"aura", "dry cough"}),
        ("(left) arm pain (dull)", {"(left) arm pain (dull)"}),
        ("Koplik’s spots; Koplik's spots", {"koplik's spots"}),
        ("nausea &amp; vomiting<br>rash", {"nausea & vomiting", "rash"}),
        ("fever (over 39); fever (39 °C)", {"fever (over 39)", "fever (39 °c)"}),
        ("fever, cough,\nrash, ache", {"fever", "cough", "rash", "ache"}),
        ("● fever ● cough\n\uf0b7 rash", {"fever", "cough", "rash"}),
        ("fever · low mg·dl", {"fever", "low mg·dl"}),
        ("1. fever 2. type 2 rash 3) ache", {"fever", "type 2 rash", "ache"}),
        ('lump of 2", fever, rash of 3"', {'lump of 2"', "fever", 'rash of 3"'}),
        ("-ve Romberg", {"-ve romberg"}),
        ("-Murphy; +Rovsing; -2 SD height", {"-murphy", "+rovsing", "-2 sd height"}),
        ("-fever\n-cough", {"fever", "cough"}),
        ("- -ve Romberg\n- ataxia", {"-ve romberg", "ataxia"}),
    ],
)
def test_a_list_in_a_cell(cell, findings):
    grid = [["Disease", "Symptoms"], ["A", cell], ["B", "itch"]]
    assert set(rows_of(delimited(grid))["A"]) == findings


def test_the_separator_option_settles_a_file_that_mixes_them():
    content = 'Disease,Symptoms\nA,a1; a2; a3\nB,"b1, b2"\nC,"c1\nc2"\nD,"pain (left; 10,000 IU"'
    assert rows_of(content, separator=r",;\n") == {
        "A": ("a1", "a2", "a3"),
        "B": ("b1", "b2"),
        "C": ("c1", "c2"),
        "D": ("10,000 iu", "pain (left"),
    }


@pytest.mark.parametrize(
    ("heading", "yes", "no", "columns"),
    [
        ("Present (Y/N)", "Y", "N", {}),
        ("Symptom present?", "1", "0", {}),
        ("Status", "present", "absent", {}),
        ("Symptom status", "Positive", "Negative", {}),
        ("qualifier", "", "NOT", {}),
        ("is_negated", "false", "true", {}),
        ("Absent", "", "x", {}),
        ("Fehlt", "0", "1", {"absent": "Fehlt"}),
    ],
)
def test_an_absent_finding_is_not_read(heading, yes, no, columns):
    present = f"Flu,fever,{yes}\nFlu,cough,{yes}\nCold,sneezing,{yes}\n"
    content = f"Disease,Symptom,{heading}\n{present}Flu,sneezing,{no}\nCold,fever,{no}"
    assert rows_of(content, columns=columns) == FLU_AND_COLD


def test_an_option_settles_numbers_after_findings(cli):
    content = "Disease,Symptoms\nA,fever (0.61); GCS: 8; rash (0.0)\nB,fever (40%); itch"
    assert "--finding-weights drop" in cli.error("data", "check", save("t.csv", content))
    assert "(0.61)" not in cli.ok("data", "check", "t.csv", "--finding-weights", "drop").stdout
    assert rows_of(content, finding_weights="drop") == {
        "A": ("fever", "gcs"),
        "B": ("fever", "itch"),
    }
    assert rows_of(content, finding_weights="keep")["A"] == ("fever (0.61)", "gcs: 8", "rash (0.0)")


def test_a_first_not_may_come_late():
    content = "disease,qualifier,phenotype\n" + "Flu,,fever\nFlu,,cough\nCold,,sneezing\n" * 400
    assert rows_of(content + "Cold,NOT,fever") == FLU_AND_COLD


@pytest.mark.parametrize("heading", ["Sign or symptom", "Sign/Symptom", "Class"])
def test_a_column_of_the_words_sign_and_symptom_gives_the_kind(heading):
    content = f"Disease,Finding,{heading}\nA,fever,symptom\nA,rales,Sign\nB,itch,symptom"
    assert rows_of(content) == {"A": (("fever",), ("rales",)), "B": ("itch",)}


def test_a_finding_may_end_in_count_or_index():
    content = "Patient ID,Disease,low platelet count,high body mass index\n0,A,1,0\n1,B,0,1"
    assert rows_of(content) == {"A": ("low platelet count",), "B": ("high body mass index",)}


@pytest.mark.parametrize("shape", [listed, long, lambda rows: matrix(rows, "x", "")])
def test_rows_merged_across_the_columns_are_left_out_and_named(shape):
    header, first, *rest = shape(ROWS)
    grid = [header, ["Infections"], first, ["Others"], *rest, ["Source: a book"]]
    last = openpyxl.utils.get_column_letter(len(header))
    corpus = read(workbook(grid, merges=[f"A{n}:{last}{n}" for n in (2, 4, len(grid))]), "t.xlsx")
    assert [*corpus.test.values()] == [expected(ROWS)]
    assert "no findings: 'Infections', 'Others', 'Source: a book'" in "".join(corpus.notes)


def test_a_merged_row_names_the_findings_under_it():
    grid = [
        ["Disease", "Symptom"],
        ["Flu"],
        ["", "fever"],
        ["", "cough"],
        ["Cold"],
        ["", "sneezing"],
    ]
    assert rows_of(workbook(grid, merges=["A2:B2", "A5:B5"]), "t.xlsx") == FLU_AND_COLD


def test_merged_cells_fill_their_range():
    grid = [
        ["Differentials"],
        ["Disease", "Symptoms", "", "Signs"],
        ["Flu", "fever", "cough", "red throat"],
        ["", "chills"],
        ["Cold", "sneezing"],
    ]
    assert rows_of(workbook(grid, merges=["A1:D1", "B2:C2", "A3:A4", "D3:D5"]), "t.xlsx") == {
        "Cold": (("sneezing",), ("red throat",)),
        "Flu": (("chills", "cough", "fever"), ("red throat",)),
    }


@pytest.mark.parametrize("merges", [(), ("A1:A2", "B1:C1", "D1:E1")])
def test_a_matrix_with_symptoms_and_signs_written_above_its_header(merges):
    grid = [
        ["Disease", "Symptoms", "", "Signs", ""],
        ["", "fever", "cough", "rales", "Babinski sign"],
        ["A", "1", "0", "1", "0"],
        ["B", "0", "1", "0", "1"],
    ]
    assert rows_of(workbook(grid, merges=merges), "t.xlsx") == {
        "A": (("fever",), ("rales",)),
        "B": (("cough",), ("babinski sign",)),
    }


def test_each_sheet_is_a_table_and_the_others_are_named():
    corpus = read(workbook([["Read me"], ["v2"]], listed(ROWS[:2]), numbered(ROWS[2:])), "t.xlsx")
    assert corpus.test == {"user:Sheet2": expected(ROWS[:2]), "user:Sheet3": expected(ROWS[2:])}
    assert "sheets with no diagnosis table: 'Sheet1'" in "".join(corpus.notes)


def test_a_table_column_groups_rows_and_what_is_left_out_is_named():
    corpus = read(
        "Table,Disease,Symptoms\nchest,A,cough\n,B,pain\n,Empty,\nalone,C,itch\n"
        "head,A,ache\n,D,aura\nagain,B,pain\n,A,cough\n"
    )
    assert {name: [row[:2] for row in table.rows] for name, table in corpus.test.items()} == {
        "user:chest": [("A", ("cough",)), ("B", ("pain",))],
        "user:head": [("A", ("ache",)), ("D", ("aura",))],
    }
    notes = "".join(corpus.notes)
    assert "no findings: 'Empty'" in notes and "repeats: 'alone', 'again'" in notes


def many_rows(count):
    return [Diagnosis(f"D{n}", (f"shared {n % 7}", f"own {n // 2}"), ()) for n in range(count)]


def test_a_large_file_is_grouped_whatever_its_order():
    rows = many_rows(300)
    corpus = read(delimited(listed(rows)))
    assert sorted(row.name for table in corpus.test.values() for row in table.diagnoses) == sorted(
        row.name for row in rows
    )
    assert {len(table.rows) for table in corpus.test.values()} <= {4, 5, 6, 7}
    assert read(delimited(long(rows[::-1]))).test == corpus.test


def test_notes_stay_short_and_cannot_control_a_terminal():
    header = "Disease,Symptoms," + ",".join(f"\x1b[2J{n}" * 50 for n in range(200))
    body = "".join(f"\n{'x' * 500}{n},{'fever' * (n % 2)}" for n in range(2000))
    notes = read(header + body).notes
    assert len(notes) <= 5 and sum(map(len, notes)) < 2000
    assert "\x1b" not in "".join(notes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv is empty"),
        ("Disease,Symptoms\n", "a header and no rows"),
        ("Disease,Symptoms\nFlu,fever\nflu,cough", "With one row, every answer would be right"),
        ("Flu,fever\nCold,cough", "--column diagnosis=NAME, or add a header row"),
        ("Disease,Prognosis,Symptoms\nFlu,good,fever", "Choose with --column diagnosis=NAME"),
        ("Disease,Cure\nFlu,rest\nCold,tea", "--column symptoms=NAME"),
        ("Disease,Symptoms,Findings\nFlu,a,b", "--column signs='Findings'"),
        ("Disease,Symptoms,Symptoms (French)\nFlu,a,b", "ignore='Symptoms (French)'"),
        ("Disease,Symptoms,Signs\nFlu,fever,cough,rales", "line 2: 'rales' is under no heading"),
        ("Disease,Symptoms,,Signs\nFlu,fever,cough,", "line 2: 'cough' is under no heading"),
        ('Disease,Symptoms\nA,x1\nFlu,"fever\nCold,cough', "line 3: a cell starts with a quote"),
        ("Disease,Symptoms\n,fever\nFlu,cough", "line 2: there is no diagnosis"),
        ("Disease,Symptom\nA,a\nA,b\n,c\nB,d", "line 4: the diagnosis is blank"),
        ("Disease,Symptoms\nA,a; b\n,c; d\nB,e; h\nC,g", "line 3: the diagnosis is blank"),
        ("Disease,fever,cough\nA,1,0\nB,?,1\nC,0,1", "line 3: expected 1 or 0"),
        ("Disease,fever,cough\nA,1,0\n,1,1", "line 3: the diagnosis is blank"),
        ("Disease,Finding,Type\nA,a,sign\nB,b,lab", "line 3: expected symptom or sign"),
        ("Disease,Symptoms\nA,#NAME?\nB,b", "line 2: '#name?' is not a finding"),
        ("Disease,Symptoms,Signs\nA,a,b\nB,c,d\nDisease,Signs,Symptoms", "line 4: a second header"),
        ("Disease;Symptoms\nMénière;vertigo".encode("mac-roman"), "--encoding"),
        (b"PAR1 cut short", "damaged"),
        ("Disease,Symptom\nA,a\n#N/A,b\nB,c", "line 3: '#N/A' is not a diagnosis"),
        ("Disease,Symptom\nA,a\nnan,b\nB,c", "line 3: 'nan' is not a diagnosis"),
        ("Disease,Symptoms\nA,['a' 'b' ... 'z']\nB,c", "is not a finding"),
        ("Disease\tSymptoms\nA\ta, b\nB\tc; d", "line 3: commas and another separator"),
        ("Disease\tSymptoms\nA\ta\nB\tfever, high", "line 3: the comma before 'high'"),
        ("Disease\tSymptom\nA\ta\nA\tpain, at rest\nB\tb", "line 3: 'pain, at rest' may be one"),
        ("Disease\tSign 1\tSign 2\nA\ta\tb\nB\tc, d", "line 3: 'c, d' may be one"),
        ("Disease,Symptoms\nA,fever: 0.6\nB,fever: 0.1", "line 3: 'fever: 0.1' and 'fever: 0.6'"),
        ("Disease,Symptoms\nA,a\nB,<li>b</li>", "line 3: '<li>b</li>' is not a finding"),
        ("Disease,Symptoms,Signs\nA,a,yes\nB,b,no", "line 2: 'yes' is not a finding"),
        ("Disease,Symptoms,Ruled-out signs\nA,a,b\nB,c,d", "--column ignore='Ruled-out signs'"),
        ("Disease,fever,cough\nA,1,0\nB,0,1\nTotal,1,1", "line 4: 'Total' is not a diagnosis"),
        ("Disease,Signs (absent/denied)\nA,a\nB,b", "no column of symptoms or signs"),
        ("Disease,fever,cough,Outcome\nA,1,0,Negative", "--column present='Outcome'"),
        ("Disease,Symptom,Seen\nA,a,Y\nA,b,N\nB,b,Y", "--column present='Seen'"),
        ("Disease,Symptom,Weight\nA,a,0.6\nA,b,0\nB,b,1", "--column ignore='Weight'"),
        ("Disease,Symptom,Frequency\nA,a,Often\nB,b,Excluded (0%)", "--column ignore='Frequency'"),
        ("Disease,Symptoms\nA,a\n#REF!,b", "line 3: '#REF!' is not a diagnosis"),
        (workbook([["Disease", "Symptoms"], ["A", "=B3"], ["B", "b"]]), "B2 has no saved value"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0", "has a password"),
        (
            workbook([["Disease", "Symptoms"], ["A", "a"]], [["Disease", "Signs"], ["A", "b"]]),
            "put them on one",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(cli, content, message):
    assert message in cli.error("data", "check", save("t.csv", content), status=2)


def test_a_column_of_marks_beside_lists_is_named_after_its_heading():
    content = "Disease,Symptom_1,Symptom_2,Limping,Wheezing\nA,cough,fever,No,Yes\nB,pain,,Yes,No"
    assert rows_of(content, columns={"signs": "Limping,Wheezing"}) == {
        "A": (("cough", "fever"), ("wheezing",)),
        "B": (("pain",), ("limping",)),
    }


def test_a_matrix_takes_nothing_from_a_negative_row():
    content = (
        "Disease,fever,cough,rash,Outcome\nFlu,Yes,Yes,No,Positive\nFlu,No,No,Yes,Negative\n"
        "Measles,Yes,No,Yes,Positive\nAsthma,No,Yes,No,Negative"
    )
    assert rows_of(content, columns={"present": "Outcome"}) == {
        "Flu": ("cough", "fever"),
        "Measles": ("fever", "rash"),
    }


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Flu,fever\nCold,cough\nGout,pain", "--column diagnosis=1 --column symptoms=2", "header"),
        ("A,a,sign\nB,b,sign\nC,c,sign", "--column diagnosis=1 --column signs=2", "header"),
        ("Flu,1,0\nCold,0,1\nGout,1,1", "--column diagnosis=1", "header"),
        (delimited(matrix(ROWS)), "--separator ;", "--separator has no effect"),
        (delimited(listed(ROWS)), "--finding-weights drop", "--finding-weights has no effect"),
        (delimited(listed(ROWS)), "--finding-weights yes", "Choose from: drop, keep"),
        (delimited(matrix(ROWS)), "--column kind=1", "'kind' column has no effect"),
        (delimited(listed(ROWS)), "--separator comma", "--separator takes characters"),
        (workbook(listed(ROWS)), "--encoding cp1252", "--encoding has no effect"),
    ],
    ids=range(9),
)
def test_options_that_cannot_settle_a_file_are_refused(cli, content, options, message):
    assert message in cli.error("data", "check", save("t.csv", content), *options.split(), status=2)


def test_column_settles_what_is_ambiguous(cli):
    content = "Disease,Prognosis,S1,S2,Seen\nFlu,good,fever,cough,rales\nCold,fair,sneezing,,"
    columns = {"diagnosis": "disease", "symptom": "S", "signs": "5"}
    assert rows_of(content, columns=columns) == {
        "Cold": ("sneezing",),
        "Flu": (("cough", "fever"), ("rales",)),
    }
    assert "'Disease', 'Prognosis'" in cli.error(
        "data", "check", "t.csv", "--column", "diagnosis=X"
    )
    assert "'diagnosis'?" in cli.error("data", "check", "t.csv", "--column", "diagnsis=Disease")


def test_column_divides_a_matrix_into_symptoms_and_signs():
    content = ",male,fever,rales,pallor\nA,1,1,1,0\nB,0,1,0,1"
    assert rows_of(
        content, columns={"diagnosis": "1", "signs": "rales,pallor", "ignore": "male"}
    ) == {
        "A": (("fever",), ("rales",)),
        "B": (("fever",), ("pallor",)),
    }


@pytest.mark.parametrize("name", ["Ménière", "Sjögren®", "Behçet – 38 °C"])
def test_a_short_windows_file_keeps_its_accents(name):
    assert name in rows_of(f"Disease,Symptoms\r\n{name},a\r\nZ,b".encode("cp1252"))


@pytest.mark.parametrize(
    ("row", "encoding"),
    [
        ("Грипп,боль в горле", "cp1251"),
        ("Grypa,gorączka; kaszel; ból mięśni", "cp1250"),
        ("Γρίπη,πυρετός; βήχας", "cp1253"),
        ("Grip,ateş; baş ağrısı", "cp1254"),
        ("流感,发热；咳嗽；头痛", "gbk"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(row, encoding):
    content = f"Disease,Symptoms\r\n{row}\r\nZ,b".encode(encoding)
    with pytest.raises(UsageError, match="--encoding"):
        rows_of(content)
    assert row.partition(",")[0] in rows_of(content, encoding=encoding)


def test_json_lines_of_tables_may_be_in_the_windows_code_page():
    assert [*read(jsonl(listed(ROWS)).encode("cp1252"), "t.jsonl").test.values()] == [
        expected(ROWS)
    ]


def test_encoding_names_any_other_code_page(cli):
    assert "Ménière" in rows_of(
        "Disease,Sign\rMénière,a\rZ,b".encode("mac-roman"), encoding="mac-roman"
    )
    assert "is not UTF-8 text" in cli.error("data", "check", "t.csv", "--encoding", "utf-8")
    assert "Unknown encoding" in cli.error("data", "check", "t.csv", "--encoding", "hex")


def test_limits(cli):
    with Path("big.csv").open("wb") as file:
        file.truncate(100_000_001)
    assert "limit of 100 MB" in cli.error("data", "check", "big.csv")
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.write("big.csv", "xl/worksheets/sheet1.xml")
    assert "100 MB unpacked" in cli.error("data", "check", "big.xlsx")
    save("cells.csv", "Disease,Symptoms" + "," * 20_000 + "\na,b" * 5_000)
    assert "100,000,000 cells" in cli.error("data", "check", "cells.csv")
    save("cell.csv", f"Disease,Symptoms\nA,a\nB,{'b' * 200_000}")
    assert "too long" in cli.error("data", "check", "cell.csv")
    assert len(rows_of(f"Disease,Symptoms\nA,a\nB,{'(' * 100_000}")["B"][0]) == 100_000


def test_check_shows_the_reading_the_lookalikes_and_the_skipped_tasks(cli):
    save(
        "t.csv", "Disease,Symptom_1,Symptom_2,ICD\nA,itch,rash,L1\nB,rash,itch,L2\nC,cough,fever,J1"
    )
    output = cli.ok("data", "check", "t.csv").stdout
    for part in ("CSV, ", "ignored 'ICD'", "an answer: 'A', 'B'", "cough, fever", "(skipped)"):
        assert part in output


def test_a_run_asks_about_the_users_tables_alone(cli):
    result = cli.ok("run", "--model", "overlap", "--tables", save("t.csv", delimited(listed(ROWS))))
    assert "4 diagnoses in 1 table" in result.stderr
    assert {record["answer"] for record in cli.records()} == {row.name for row in ROWS}


def test_training_tables_are_added_to_the_bundled_ones():
    bundled = bundled_corpus("biotabqa")
    path = save("train.csv", delimited(listed(ROWS)))
    corpus = with_user_tables(bundled, Sources(train_tables=path))
    assert [*corpus.train.values()] == [*bundled.train.values(), expected(ROWS)]
    assert corpus.test == bundled.test


@pytest.mark.parametrize(
    ("testing", "training"),
    [
        (ROWS, ROWS[::-1]),
        (ROWS[:3], ROWS),
        (ROWS, ROWS[:3]),
        (ROWS, ROWS + many_rows(40)),
        (many_rows(40), many_rows(40)[::9]),
    ],
    ids=["equal", "fewer rows", "more rows", "scattered in training", "scattered in test"],
)
def test_a_table_in_training_and_test_is_refused(cli, testing, training):
    test = save("test.csv", delimited(listed(testing)))
    train = save("train.xlsx", workbook(matrix(training)))
    error = cli.error("data", "stats", "--tables", test, "--train-tables", train)
    assert "in both test.csv and train.xlsx" in error


@pytest.mark.parametrize(("option", "part"), [("--tables", "train"), ("--train-tables", "test")])
def test_a_bundled_table_cannot_cross_to_the_other_side(cli, option, part):
    rows = next(iter(getattr(bundled_corpus("biotabqa"), part).values())).diagnoses
    path = save("t.jsonl", "\n".join(json.dumps(row._asdict()) for row in rows[::-1]))
    assert "in both t.jsonl and the bundled" in cli.error("data", "stats", option, path)


def test_a_diagnosis_on_both_sides_is_named():
    train = save("train.csv", delimited(listed(ROWS[1:])))
    corpus = read(delimited(listed(ROWS[:2])), train_tables=train)
    assert "1 diagnosis is also in train.csv, in other tables: 'Ménière" in "".join(corpus.notes)


def test_the_disease_ontology_runs_as_it_is(cli):
    path = SHARED_DATA / "disease-ontology-long" / "disease-symptom.tsv"
    if not path.exists():
        pytest.skip("needs the Disease Ontology's disease-symptom.tsv")
    assert "863 diagnoses" in cli.ok("run", "--model", "overlap", "--tables", path).stderr
    with path.open(encoding="utf-8") as file:
        written = {
            (" ".join(row[1].split()), row[3]) for row in list(csv.reader(file, delimiter="\t"))[1:]
        }
    tables = read(path.read_bytes(), "t.tsv").test.values()
    rows = [row for table in tables for row in table.diagnoses]
    assert {(row.name, symptom) for row in rows for symptom in row.symptoms} == written
