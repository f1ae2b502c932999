"""The ways of writing a table as text. Each keeps every cell, under any headings."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from typing import Literal

from tabqa_bench.contracts.tables import Cell, Table, cell_text

TableFormat = Literal["paper", "markdown", "csv", "json"]


def _markdown(table: Table) -> str:
    rule = ["---"] * len(table.columns)
    return "\n".join(map(_markdown_row, [table.columns, rule, *table.rows]))


def _markdown_row(cells: Iterable[Cell]) -> str:
    texts = (" ".join(cell_text(cell).replace("|", r"\|").splitlines()) for cell in cells)
    return f"| {' | '.join(texts)} |"


def _csv(table: Table) -> str:
    file = io.StringIO()
    lines = (map(cell_text, row) for row in (table.columns, *table.rows))
    csv.writer(file, lineterminator="\n").writerows(lines)
    return file.getvalue().removesuffix("\n")


def _json(table: Table) -> str:
    keys: list[str] = []
    for heading in table.columns:
        key, count = heading, 1
        while key in keys:
            count += 1
            key = f"{heading} ({count})"
        keys.append(key)
    return json.dumps([dict(zip(keys, row, strict=True)) for row in table.rows], ensure_ascii=False)


TABLE_WRITERS: dict[TableFormat, Callable[[Table], str]] = {
    "paper": str,
    "markdown": _markdown,
    "csv": _csv,
    "json": _json,
}
