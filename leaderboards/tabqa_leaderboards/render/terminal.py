"""Reports in a terminal. Data never reaches rich as a bare string, which it reads as markup."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Table
from rich.text import Text

from tabqa_bench import Message, cell_text, printable
from tabqa_leaderboards.analysis.records import MISSES
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell
from tabqa_leaderboards.render.layout import GAP, Part, parts, span

_BOLD, _DIM = Style(bold=True), Style(dim=True)
_FACTS = {
    "question": "Question",
    "instruction": "Instruction",
    "answer": "Answer",
    "prediction": "Model said",
    "raw": "Generated",
    "reason": "Reason",
    "error": "Error",
    "table_text": "Written as",
    "prompt_tokens": "Tokens in",
    "completion_tokens": "Tokens out",
    "seconds": "Seconds",
}


def report_text(report: Report) -> str:
    """Styled for stdout, at the width of the terminal, or at 80 columns without one."""
    console = Console()
    with console.capture() as captured:
        for sheet in report.sheets:
            console.print(Text(printable(sheet.title), "bold"))
            for part in parts(sheet, console.width):
                console.print(Segments(_lines(console, sheet, part)), crop=False)
            for note in sheet.notes:
                console.print(Text(printable(note)))
            if sheet.notes:
                console.print()
        for note in report.notes:
            console.print(Text(printable(note)))
    return captured.get()


def answer_texts(answers: Iterable[dict[str, Any]], with_calls: bool) -> Iterator[str]:
    """Each answer, under the query that the model was given."""
    console = Console()
    for answer in answers:
        verdict = MISSES.get(answer["kind"], "right")
        heading = f"Task {answer['task']}, question {answer['id']}: {verdict}"
        facts = [(name, answer[key]) for key, name in _FACTS.items() if answer.get(key) is not None]
        facts += [("Passage", passage) for passage in answer.get("passages", ())]
        if caption := answer["grid"].get("caption"):
            facts.append(("Caption", caption))
        calls = answer.get("calls", ()) if with_calls else ()
        with console.capture() as captured:
            console.print(Text(printable(heading), "bold"))
            for name, fact in facts:
                # Not wrapped, so that the text can be copied as it is.
                console.print(Text(f"{name:12} {printable(str(fact))}"), soft_wrap=True)
            if not calls:
                console.print(_grid(answer))
            console.print()
        yield captured.get()
        for number, call in enumerate(calls, 1):
            ending = f"reply ({call.get('ending', 'none: the call failed')})"
            turns = [*call["messages"], Message(role=ending, content=call.get("reply", ""))]
            yield call_text(f"Call {number} of {len(calls)}", turns, call["settings"])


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


def _grid(miss: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in ("", *miss["grid"]["columns"]):
        table.add_column(Text(printable(name)), overflow="fold")
    roles = {miss.get("predicted_row"): "said", miss.get("answer_row"): "answer"}
    for number, row in enumerate(miss["grid"]["rows"], 1):
        cells = (Text(printable(cell_text(cell))) for cell in row)
        table.add_row(roles.get(number, ""), *cells, style="bold" if number in roles else None)
    return table


def _lines(console: Console, sheet: Sheet, part: Part) -> Iterator[Segment]:
    """The widths are known, so this skips `Table`, which would take seconds to measure them."""
    rule = [Segment("─" * span(part.widths)), Segment.line()]
    yield from _row(console, [column.heading for column in part.columns], part.widths, True, _BOLD)
    for count, (place, cells) in enumerate(part.rows.items()):
        if count == 0 or (place in sheet.breaks and place - 1 in part.rows):
            yield from rule
        if (at := _overlong(part, cells)) is not None:
            name, widths = cells[at], [*part.widths[:at], span(part.widths[at:])]
            yield from _row(console, [*cells[:at], replace(name, detail="")], widths, True)
            cells = [*[SheetCell()] * at, SheetCell(detail=name.detail), *cells[at + 1 :]]
        yield from _row(console, cells, part.widths, part.stacked)
    yield Segment.line()


def _overlong(part: Part, cells: list[SheetCell]) -> int | None:
    """The place of a name that is better on a line above its figures than folded beside them."""
    at = sum(column.names for column in part.columns) - 1
    if 0 <= at < len(cells) - 1 and cell_len(printable(cells[at].text)) > part.widths[at]:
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
