"""Tables, and the ways of writing them."""

import csv
import io
import json
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Diagnosis, Query, Table, TableFormat, cell_text


def table_text(table, table_format):
    return Query("", table, "", table_format=table_format).table_text


@st.composite
def tables(draw):
    text = st.text(st.sampled_from('aé ,"|\n\\'), max_size=4)
    columns = draw(st.lists(text, min_size=1, max_size=4))
    return Table(columns, draw(st.lists(st.tuples(*[text] * len(columns)), max_size=3)))


@given(tables())
def test_every_format_keeps_the_shape_of_any_table(table):
    rows = [list(row) for row in table.rows]
    assert list(csv.reader(io.StringIO(table_text(table, "csv")))) == [list(table.columns), *rows]
    assert [list(row.values()) for row in json.loads(table_text(table, "json"))] == rows
    lines = table_text(table, "markdown").split("\n")
    bars = [line.replace(r"\|", "").count("|") for line in lines]
    assert bars == [len(table.columns) + 1] * (len(rows) + 2)


def test_lists_in_each_format():
    table = Table(["Diagnosis", "Key signs"], [["Sjögren", ["a", "b"]]])
    assert {name: table_text(table, name) for name in get_args(TableFormat)} == {
        "paper": "Row 1 is: Diagnosis is Sjögren, Key signs are a, b",
        "markdown": "| Diagnosis | Key signs |\n| --- | --- |\n| Sjögren | a, b |",
        "csv": 'Diagnosis,Key signs\nSjögren,"a, b"',
        "json": '[{"Diagnosis": "Sjögren", "Key signs": ["a", "b"]}]',
        "html": "<table>\n<tr><th>Diagnosis</th><th>Key signs</th></tr>\n"
        "<tr><td>Sjögren</td><td>a, b</td></tr>\n</table>",
        "latex": "\\begin{tabular}{ll}\nDiagnosis & Key signs \\\\\n\\hline\nSjögren & a, b \\\\\n"
        "\\end{tabular}",
        "dataframe": "pd.DataFrame([\n    ['Sjögren', 'a, b'],\n"
        "], columns=['Diagnosis', 'Key signs'])",
    }


TABLE = Table.of_diagnoses(
    [
        Diagnosis("Hepatitis", ("fever", "Gout"), ("jaundice",)),
        Diagnosis("Hepatitis A", ("fever", "nausea"), ()),
        Diagnosis("Gout", ("painful joints", "chills"), ("swelling", "redness")),
    ]
)


def test_the_linearisation_is_the_papers():
    assert str(TABLE).startswith(
        "Row 1 is: Diagnosis is Hepatitis, Key symptoms are fever, Gout, Key signs are jaundice; "
        "Row 2 is: Diagnosis is Hepatitis A, Key symptoms are fever, nausea, Key signs are none; "
    )
    assert TABLE.find("gout")[0] == str(TABLE).rindex("Gout") and TABLE.find("Row") is None


@given(st.lists(st.tuples(st.text(), st.lists(st.text(min_size=1), min_size=1).map(tuple))))
def test_cell_spans_slice_back_to_their_cells(rows):
    table = Table(("name", "list"), rows)
    cells = [cell_text(cell) for row in rows for cell in row]
    assert [str(table)[start:end] for start, end in table.cell_spans] == cells
