"""A report as bare HTML tables, which a notebook styles as it does its own."""

from html import escape

from tabqa_bench import printable
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell


def as_fragment(report: Report) -> str:
    blocks = [block for sheet in report.sheets for block in (_table(sheet), _notes(sheet.notes))]
    # Without these classes, Jupyter would set the text between two dollar signs as mathematics.
    body = "\n".join([*blocks, _notes(report.notes)])
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _table(sheet: Sheet) -> str:
    head = "".join(_cell("th", column.heading) for column in sheet.columns)
    rows = (
        "".join(_cell("td", row.get(column.key, SheetCell())) for column in sheet.columns)
        for row in sheet.rows
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f"<table><caption>{_text(sheet.title)}</caption>"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(tag: str, cell: SheetCell) -> str:
    text = f"<b>{_text(cell.text)}</b>" if cell.bold else _text(cell.text)
    return f'<{tag} style="text-align: left">{text}{_text(cell.mark + cell.aside)}</{tag}>'


def _notes(notes: list[str]) -> str:
    return f"<p><small>{'<br>'.join(map(_text, notes))}</small></p>" if notes else ""


def _text(text: str) -> str:
    return escape(printable(text))
