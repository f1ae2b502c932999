"""The `sql` strategy, on a back end whose replies are the questions' own text."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conftest import write_model
from tabqa_bench import Table
from tabqa_plugins.llm.sql import sandbox
from tabqa_plugins.llm.sql.sandboxed import _load, _values
from tabqa_plugins.llm.sql.tables import sql_table

TABLE = {
    "columns": ["City", "People", "Code", "Walk", "city", 'Say "hi"'],
    "rows": [
        ["Lima", "9,500", "007", "10 km", "a", "12.5%"],
        ["Cusco", "$430", "10", "9 km", "b", "−3%"],
        ["Puno", "n/a", "8", "100 km", "c", "0.1%"],
        ["Iquitos", "12,000", "9", "2.5 km", "d", "0.2%"],
    ],
}
PARROT = """
def reply(self, messages, **settings):
    asked = messages[0]["content"].partition("Question: ")[2].partition("\\nThe table is in")[0]
    return asked.split(" THEN ")[-1 if len(messages) > 1 else 0]
"""


def answers(cli, *replies, table=TABLE):
    lines = ({"question": reply, "table": table, "answer": "?"} for reply in replies)
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run = write_model(PARROT, base="LanguageModel")
    cli.ok(*run, "--suite", "qa", "--data", "q.jsonl", "-Mstrategy=sql")
    return cli.records()


def test_the_result_is_the_answer(cli):
    expected = {
        "SELECT City FROM t ORDER BY People DESC LIMIT 1": "Iquitos",
        "SELECT MAX(People), COUNT(People) FROM t": "12000|3",
        "SELECT City FROM t WHERE People > '1000'": "Lima|Iquitos",
        "SELECT City FROM t ORDER BY Walk": "Iquitos|Cusco|Lima|Puno",
        "SELECT Code FROM t WHERE City = 'lima'": "007",
        'SELECT "city (2)" FROM t WHERE rowid = 2': "b",
        'SELECT MIN("Say ""hi""") FROM t': "-3",
        'SELECT SUM("Say ""hi""") FROM t WHERE rowid > 2': "0.3",
        "SELECT AVG(People) FROM t": "7310",
        "With that in mind:\n```sql\nselect count(*) from t;\n```\nIt gives:\n```\n9\n```": "4",
        "I would select this. WITH a AS (SELECT 5) SELECT * FROM a; That is all.": "5",
        "Run `SELECT ';'` on it.": ";",
        "```postgresql\nSELECT 6\n```": "6",
        "Here is the SELECT statement:\n\nSELECT 7\n\nDone.": "7",
        "<sql>SELECT 8</sql>": "8",
        'SELECT Code FROM t WHERE City = "Lima" AND City LIKE "L%"': "007",
        'SELECT "Cty" FROM t THEN SELECT 9': "9",
        "SELECT Town FROM t THEN SELECT City FROM t LIMIT 1": "Lima",
    }
    records = answers(cli, *expected)
    assert {record["question"]: record["prediction"] for record in records} == expected
    assert [len(record["calls"]) for record in records] == [1] * (len(expected) - 2) + [2, 2]
    assert "no such column: Town" in records[-1]["calls"][1]["messages"][-1]["content"]


def test_a_query_can_only_read_the_table_within_bounds(cli, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 2)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT"
    block = "```sql\n{} -- select\n```".format
    expected = {
        block("ATTACH 'made.db' AS other"): "not authorized",
        block("VACUUM INTO 'made.db'"): "authoriz",
        block("PRAGMA hard_heap_limit = 0"): "not authorized",
        block("DELETE FROM t"): "not authorized",
        "SELECT load_extension('missing')": "not authorized",
        "SELECT readfile('q.jsonl')": "no such function",
        f"{endless} count(*) FROM n": "more than 2 seconds",
        f"{endless} i FROM n": "too large",
        f"{endless} zeroblob(5000000) || i AS big FROM n ORDER BY big": "too much memory",
        "SELECT zeroblob(1000000000)": "too big",
        "SELECT City FROM t WHERE 0": "result is empty",
        "Lima": "no SELECT",
    }
    records = answers(cli, *expected)
    for record, message in zip(records, expected.values(), strict=True):
        assert record["prediction"] is None and message in record["reason"], record["question"]
    assert not Path("made.db").exists()
    assert cli.tables("leaderboard")[0]["rows"][0]["gave_up"] == len(expected)


def test_text_among_numbers_does_not_outrank_them(cli):
    table = {"columns": ["Crowd"], "rows": [["9,000"], ["12,500[1]"], ["50,000"], ["TBA"]]}
    records = answers(
        cli,
        "SELECT MAX(Crowd), SUM(Crowd), SUM(Crowd > 20000) FROM t",
        'SELECT "Crowd (text)" FROM t WHERE Crowd IS NULL',
        table=table,
    )
    assert [record["prediction"] for record in records] == ["50000|71500|1", "TBA"]


def test_a_long_table_is_shown_in_part_and_queried_whole(cli):
    table = {"columns": ["N", "Text"], "rows": [[str(n), "word " * 90] for n in range(5000)]}
    (record,) = answers(cli, "SELECT MAX(N) FROM t", table=table)
    prompt = record["calls"][0]["messages"][0]["content"]
    assert record["prediction"] == "4999"
    assert len(prompt) < 2000 and "It has 5,000 rows" in prompt


@settings(max_examples=30)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from(["{:,}", "{}%", "{} m"]))
def test_numbers_sort_as_numbers(numbers, spelling):
    table = sql_table(Table(["N", "At"], [[spelling.format(n), str(n)] for n in numbers]))
    found = _values(_load(table.columns, table.rows), "SELECT At FROM t ORDER BY N")
    assert found == list(map(str, sorted(numbers)))


@pytest.mark.parametrize("heading", ["", "rowid", "select", "a\nb", '"); DROP TABLE t; --'])
def test_any_heading_makes_a_column(heading):
    table = sql_table(Table([heading, heading], [["1", "2"]]))
    assert _values(_load(table.columns, table.rows), "SELECT rowid, * FROM t") == ["1", "1", "2"]
