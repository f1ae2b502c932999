"""Reports in a terminal. Data never reaches rich as a bare string, which it reads as markup."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from tabqa_bench import Message, printable
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell
from tabqa_leaderboards.render.layout import GAP, Part, fitted, names_models, parts, span

_BOLD, _DIM = Style(bold=True), Style(dim=True)


def report_text(report: Report) -> str:
    """Styled for stdout, at the width of the terminal, or at 80 columns without one."""
    console = Console()
    # A model's name can stand on a line of its own here, so its column may be as narrow as any.
    report = fitted(report, console.width, narrowest=0)
    with console.capture() as captured:
        for sheet in report.sheets:
            _print_paragraph(console, sheet.title, _BOLD)
            for part in parts(sheet, console.width, narrowest=0):
                console.print(Segments(_lines(console, sheet, part)), crop=False)
            for note in sheet.notes:
                _print_paragraph(console, note)
            if sheet.notes:
                console.print()
        for note in report.notes:
            _print_paragraph(console, note)
    return captured.get()


def call_text(title: str, messages: Iterable[Message], settings: Mapping[str, Any]) -> str:
    """Line for line as it was sent, with control characters spelt out."""
    console = Console()
    with console.capture() as captured:
        console.print(Text(printable(f"{title}: {json.dumps(settings)}"), "bold"), soft_wrap=True)
        for message in messages:
            console.print(Text(printable(f"── {message['role']}"), "dim"))
            lines = map(printable, message["content"].split("\n"))
            console.print(Segments([Segment("\n".join(lines)), Segment.line()]), crop=False)
        console.print()
    return captured.get()


def _print_paragraph(console: Console, text: str, style: Style | None = None) -> None:
    """rich's own wrapping would leave a space at the end of each line."""
    for line in _folded(console, Segment(printable(text), style), console.width):
        console.print(Segments([line, Segment.line()]), crop=False)


def _lines(console: Console, sheet: Sheet, part: Part) -> Iterator[Segment]:
    """The widths are known, so this skips `Table`, which would take seconds to measure them."""
    rule = [Segment("─" * span(part.widths)), Segment.line()]
    yield from _row(console, [column.heading for column in part.columns], part.widths, True, _BOLD)
    for count, (place, cells) in enumerate(part.rows.items()):
        if count == 0 or (place in sheet.breaks and place - 1 in part.rows):
            yield from rule
        if (at := _overlong(part, cells)) is not None:
            name, start = cells[at], part.widths[:at]
            widths = [*start, max(console.width - span([*start, 0]), 1)]
            yield from _row(console, [*cells[:at], replace(name, detail="")], widths, True)
            cells = [*[SheetCell()] * at, SheetCell(detail=name.detail), *cells[at + 1 :]]
        yield from _row(console, cells, part.widths, part.stacked)
    yield Segment.line()


def _overlong(part: Part, cells: list[SheetCell]) -> int | None:
    """The place of a name that is better on a line above its figures than folded beside them."""
    for at, column in enumerate(part.columns):
        if names_models(column) and cell_len(printable(cells[at].text)) > part.widths[at]:
            return at
    return None


def _row(
    console: Console,
    cells: list[SheetCell],
    widths: list[int],
    stacked: bool,
    style: Style | None = None,
) -> Iterator[Segment]:
    def lines(cell: SheetCell, width: int) -> list[list[Segment]]:
        text = Segment(printable(cell.text + cell.mark), _BOLD if cell.bold else style)
        if not stacked and cell.detail:
            return [[text, Segment(printable(cell.aside), _DIM)]]
        pieces = [text, Segment(printable(cell.detail), _DIM)] if cell.detail else [text]
        pieces = [piece for piece in pieces if piece.text] or [text]
        return [[line] for piece in pieces for line in _folded(console, piece, width)]

    for line in zip_longest(*map(lines, cells, widths), fillvalue=()):
        gap = 0
        for pieces, width in zip(line, widths, strict=True):
            if length := sum(piece.cell_length for piece in pieces):
                yield from (Segment(" " * gap), *pieces)
                gap = 0
            gap += width - length + GAP
        yield Segment.line()


def _folded(console: Console, piece: Segment, width: int) -> list[Segment]:
    if piece.cell_length <= width:
        return [piece]
    lines = Text(piece.text).wrap(console, width, overflow="fold")
    return [Segment(line.plain.rstrip(), piece.style) for line in lines]
