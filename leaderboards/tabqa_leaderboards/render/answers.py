"""Single answers in a terminal. There may be thousands, so rich only folds and styles the text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.style import Style
from rich.text import Text

from tabqa_bench import Cell, Message, cell_text, printable
from tabqa_leaderboards.analysis.records import MISSES
from tabqa_leaderboards.render.terminal import call_text

GAP = "  "
ROLE_WIDTH = len("answer")
NARROWEST_COLUMN = 3
MOST_REMEMBERED = 1 << 14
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
Row = tuple[Cell, ...]


def answer_texts(answers: Iterable[dict[str, Any]], with_calls: bool) -> Iterator[str]:
    """Each answer, under the query that the model was given."""
    console = Console()
    bold: Callable[[str], str] = Style(bold=True).render if console.color_system else str
    grids = _Grids(console, bold)
    for answer in answers:
        verdict = MISSES.get(answer["kind"], "right")
        heading = f"Task {answer['task']}, question {answer['id']}: {verdict}"
        facts = [(name, answer[key]) for key, name in _FACTS.items() if answer.get(key) is not None]
        facts += [("Passage", passage) for passage in answer.get("passages", ())]
        if caption := answer["grid"].get("caption"):
            facts.append(("Caption", caption))
        calls = answer.get("calls", ()) if with_calls else ()
        lines = [bold(printable(heading))]
        # Not wrapped, so that the text can be copied as it is.
        lines += (f"{name:12} {printable(str(fact))}" for name, fact in facts)
        if not calls:
            roles = {answer.get("predicted_row"): "said", answer.get("answer_row"): "answer"}
            lines += grids.lines(answer["grid"]["columns"], answer["grid"]["rows"], roles)
        yield "\n".join(lines) + "\n\n"
        for number, call in enumerate(calls, 1):
            ending = f"reply ({call.get('ending', 'none: the call failed')})"
            turns = [*call["messages"], Message(role=ending, content=call.get("reply", ""))]
            yield call_text(f"Call {number} of {len(calls)}", turns, call["settings"])


class _Grids:
    """Lays out each row once, however many questions and perturbed tables have it."""

    def __init__(self, console: Console, bold: Callable[[str], str]) -> None:
        self._console, self._bold = console, bold
        self._width = console.width
        self._row_text = lru_cache(MOST_REMEMBERED)(self._laid_out)
        self._cell_lines = lru_cache(MOST_REMEMBERED)(self._folded)
        self._cell_widths = lru_cache(MOST_REMEMBERED)(_cell_widths)

    def lines(
        self, columns: Row, rows: Sequence[Row], roles: Mapping[int | None, str]
    ) -> Iterator[str]:
        """`roles` marks some rows, by their numbers from 1."""
        margin = ROLE_WIDTH + len(GAP) * len(columns)
        wanted = list(map(max, zip(*map(self._cell_widths, (columns, *rows)), strict=True)))
        widths = _fitted(wanted, self._width - margin)
        yield self._bold(self._row_text(columns, widths, ""))
        yield "─" * (margin + sum(widths))
        for number, row in enumerate(rows, 1):
            if number in roles:
                yield self._bold(self._row_text(row, widths, roles[number]))
            else:
                yield self._row_text(row, widths, "")

    def _laid_out(self, row: Row, widths: tuple[int, ...], role: str) -> str:
        cells = zip_longest([role], *map(self._cell_lines, row, widths), fillvalue="")
        padded = (map(set_cell_size, line, (ROLE_WIDTH, *widths)) for line in cells)
        return "\n".join(GAP.join(line).rstrip() for line in padded)

    def _folded(self, cell: Cell, width: int) -> list[str]:
        text = printable(cell_text(cell))
        if cell_len(text) <= width:
            return [text]
        return [line.plain for line in Text(text).wrap(self._console, width, overflow="fold")]


def _cell_widths(row: Row) -> list[int]:
    return [cell_len(printable(cell_text(cell))) for cell in row]


def _fitted(wanted: Sequence[int], room: int) -> tuple[int, ...]:
    """Narrow columns keep their width, and the wide ones share what is left."""
    for at, width in enumerate(sorted(wanted)):
        share = room // (len(wanted) - at)
        if width > share:
            return tuple(min(each, max(share, NARROWEST_COLUMN)) for each in wanted)
        room -= width
    return tuple(wanted)
