"""The prompt that every language model is given, and the ways of writing a table in it."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Literal, assert_never

from tabqa_bench import Cell, Query, Table, cell_text

TableFormat = Literal["paper", "markdown", "csv", "json"]

ASK_DIAGNOSIS = "Which Diagnosis in the table fits? Reply with its name only."
ASK_ANYTHING = "Reply with the answer only."


def prompt(query: Query, table_format: TableFormat) -> str:
    """The table comes first, so that questions on one table share the start of their prompts."""
    request = ASK_DIAGNOSIS if query.table.has_diagnoses else ASK_ANYTHING
    parts = [
        opening(query.table, table_format),
        f"Instruction: {query.instruction}" if query.instruction.strip() else "",
        "Now answer this question about the table.\n"
        f"Question: {query.question}\n{request}\nAnswer:",
    ]
    return "\n\n".join(filter(None, parts))


def opening(table: Table, table_format: TableFormat) -> str:
    """The part of a prompt that depends on the table alone."""
    return f"Table:\n{table_text(table, table_format)}"


def table_text(table: Table, table_format: TableFormat) -> str:
    """Every format keeps every cell, even under a repeated or empty header."""
    match table_format:
        case "paper":
            return str(table)
        case "markdown":
            rule = ["---"] * len(table.columns)
            return "\n".join(map(_markdown_row, [table.columns, rule, *table.rows]))
        case "csv":
            file = io.StringIO()
            lines = (map(cell_text, row) for row in (table.columns, *table.rows))
            csv.writer(file, lineterminator="\n").writerows(lines)
            return file.getvalue().removesuffix("\n")
        case "json":
            keys = _distinct(table.columns)
            records = [dict(zip(keys, row, strict=True)) for row in table.rows]
            return json.dumps(records, ensure_ascii=False)
        case _:
            assert_never(table_format)


def _markdown_row(cells: Iterable[Cell]) -> str:
    texts = (" ".join(cell_text(cell).replace("|", r"\|").splitlines()) for cell in cells)
    return f"| {' | '.join(texts)} |"


def _distinct(names: Iterable[str]) -> list[str]:
    keys: list[str] = []
    for name in names:
        key, count = name, 1
        while key in keys:
            count += 1
            key = f"{name} ({count})"
        keys.append(key)
    return keys
