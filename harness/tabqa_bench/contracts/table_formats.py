"""The ways of writing a table as text. Each keeps every cell, under any headings."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable
from typing import Literal

from tabqa_bench.contracts.tables import Cell, Table, cell_text

TableFormat = Literal["paper", "markdown", "csv", "json", "html", "latex", "dataframe"]

# A backslash is escaped only where Markdown would take it for an escape.
_MARKDOWN_SIGN = re.compile(r"\||<(?=br>)|\\(?=[!-/:-@[-`{-~\n]|$)")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"\n": r"\newline{}"}
)


def _markdown(table: Table) -> str:
    rule = ["---"] * len(table.columns)
    return "\n".join(map(_markdown_row, [table.columns, rule, *table.rows]))


def _markdown_row(cells: Iterable[Cell]) -> str:
    escaped = (_MARKDOWN_SIGN.sub(r"\\\g<0>", cell_text(cell)) for cell in cells)
    texts = ("<br>".join(text.splitlines()) for text in escaped)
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


def _html(table: Table) -> str:
    def line(cells: Iterable[Cell], tag: str) -> str:
        texts = (html.escape(cell_text(cell), quote=False) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    rows = (line(row, "td") for row in table.rows)
    return "\n".join(["<table>", line(table.columns, "th"), *rows, "</table>"])


def _latex(table: Table) -> str:
    def line(cells: Iterable[Cell]) -> str:
        text = " & ".join(cell_text(cell).translate(_LATEX_SIGNS) for cell in cells)
        # The end of the line before would take these for its own.
        return f"{{}}{text} \\\\" if text.lstrip().startswith(("[", "*")) else f"{text} \\\\"

    opening = f"\\begin{{tabular}}{{{'l' * len(table.columns)}}}"
    lines = [opening, line(table.columns), r"\hline", *map(line, table.rows), r"\end{tabular}"]
    return "\n".join(lines)


def _dataframe(table: Table) -> str:
    rows = "".join(f"    {list(map(cell_text, row))},\n" for row in table.rows)
    return f"pd.DataFrame([\n{rows}], columns={list(table.columns)})"


TABLE_WRITERS: dict[TableFormat, Callable[[Table], str]] = {
    "paper": str,
    "markdown": _markdown,
    "csv": _csv,
    "json": _json,
    "html": _html,
    "latex": _latex,
    "dataframe": _dataframe,
}
