"""Writing a report in each format. Each one escapes all text in its own way."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tabqa_bench import printable
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell
from tabqa_leaderboards.render.latex import as_latex
from tabqa_leaderboards.render.layout import Part, unfolded_parts

MARKDOWN_WIDTH = 120
"""About as many characters as GitHub shows of a table without scrolling."""
_MARKDOWN = re.compile(r"(:[\w+:-]+:)|[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def dump(data: Any) -> str:
    """Strict JSON. Its ASCII escapes keep control characters out of the terminal."""
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def as_json(report: Report) -> str:
    if report.data is not None:
        return dump(report.data)
    tables = [
        {"title": sheet.title, **sheet.context, "rows": sheet.data(), "notes": sheet.notes}
        for sheet in report.sheets
    ]
    return dump({"tables": tables, "notes": report.notes})


def as_csv(report: Report) -> str:
    """All sheets as one table, with each sheet's context in the first columns."""
    rows = [
        {_inert(key): _inert(v) if isinstance(v, str) else v for key, v in row.items()}
        for row in flat_rows(report.sheets)
    ]
    file = io.StringIO()
    keys = dict.fromkeys(key for row in rows for key in row)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([keys, *([row.get(key) for key in keys] for row in rows)])
    return file.getvalue()


def flat_rows(sheets: Sequence[Sheet]) -> list[dict[str, Any]]:
    """The rows of all sheets, with one number or text for each key, and their sheet's context."""
    return [dict(_flat(sheet.context | row)) for sheet in sheets for row in sheet.data()]


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        name = prefix if prefix and key == "value" else f"{prefix}_{key}" if prefix else key
        if isinstance(value, dict):
            yield from _flat(value, name)
        else:
            yield name, "; ".join(map(str, value)) if isinstance(value, list) else value


def _inert(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def as_markdown(report: Report) -> str:
    blocks = []
    for sheet in report.sheets:
        tables = map(_markdown_table, unfolded_parts(sheet, MARKDOWN_WIDTH))
        blocks += [f"**{_markdown(sheet.title)}**", *tables, *map(_markdown, sheet.notes)]
    notes = "\n".join(f"- {_markdown(note)}" for note in report.notes)
    return "\n\n".join(filter(None, [*blocks, notes])) + "\n"


def _markdown_table(part: Part) -> str:
    lines = [
        [_markdown_cell(column.heading) for column in part.columns],
        ["---"] * len(part.columns),
        *(list(map(_markdown_cell, cells)) for cells in part.rows.values()),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(cell: SheetCell) -> str:
    text = _markdown(cell.text)
    return (f"**{text}**" if cell.bold else text) + _markdown(cell.mark + cell.aside)


def _markdown(text: str) -> str:
    # GitHub replaces :smile: after it has removed backslashes, but never inside code.
    return _MARKDOWN.sub(lambda hit: f"`{hit[0]}`" if hit[1] else f"\\{hit[0]}", printable(text))


def as_terminal_text(report: Report) -> str:
    from tabqa_leaderboards.render.terminal import report_text

    return report_text(report)


WRITERS: dict[str, Callable[[Report], str]] = {
    "rich": as_terminal_text,
    "json": as_json,
    "csv": as_csv,
    "md": as_markdown,
    "latex": as_latex,
}
