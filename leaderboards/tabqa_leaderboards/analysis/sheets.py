"""A table of results as every format receives it. All text in it is plain, never markup."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tabqa_leaderboards.analysis.formulas import ALPHA, holm
from tabqa_leaderboards.analysis.statistics import Difference, Interval, Rank

SEEN = "†"
SIGNIFICANT = "*"


@dataclass
class SheetCell:
    """`text` and `detail` are for people, and `value` is for JSON and CSV."""

    text: str = ""
    value: Any = None
    detail: str = ""
    """An interval or a remark: beside the text, or under it where room is short."""
    mark: str = ""
    bold: bool = False

    @property
    def number(self) -> float | None:
        """What the cell sorts by, if not by its text."""
        value = self.value["value"] if isinstance(self.value, dict) else self.value
        return value if isinstance(value, int | float) else None

    @property
    def aside(self) -> str:
        """The detail as it reads beside the text."""
        if not self.detail:
            return ""
        return f" {self.detail}" if self.detail.startswith("±") else f" ({self.detail})"


@dataclass(frozen=True)
class Column:
    key: str
    heading: SheetCell
    names: bool = False
    """It says what a row is: aligned left, and repeated when a wide table is cut in parts."""
    extra: bool = False
    """If a wide table is cut in parts, the extra columns stay together."""
    optional: bool = False
    """A sheet that must stay `whole` may leave it out for lack of room."""
    note: str = ""
    """What it means. It is printed only if the column is."""


@dataclass
class Sheet:
    title: str
    columns: list[Column]
    rows: list[dict[str, SheetCell]]
    """By column key. Cells that have no column appear only in JSON and CSV."""
    context: dict[str, Any] = field(default_factory=dict)
    """What holds for all rows, for JSON and CSV."""
    notes: list[str] = field(default_factory=list)
    breaks: set[int] = field(default_factory=set)
    """The rows that have a rule above them."""
    records: list[dict[str, SheetCell]] | None = None
    """The rows for JSON and CSV, if the shape that people read would be awkward there."""
    shared_notes: list[str] = field(default_factory=list)
    """Those that other sheets may have too, and which are printed once, after them all."""
    whole: bool = False
    """Whether it is to be one table, even where that makes it crowded."""

    def drop_empty_columns(self) -> None:
        self.columns = [
            column
            for column in self.columns
            if any(column.key in row and row[column.key].text for row in self.rows)
        ]

    def cells(self) -> Iterator[SheetCell]:
        return (row[key.key] for row in self.rows for key in self.columns if key.key in row)

    def data(self) -> list[dict[str, Any]]:
        rows = self.rows if self.records is None else self.records
        return [{key: cell.value for key, cell in row.items()} for row in rows]


@dataclass
class Report:
    """All that a command prints."""

    sheets: list[Sheet]
    notes: list[str]
    data: dict[str, Any] | None = None
    """What JSON has in place of the sheets, if it has a shape of its own."""


def column(
    key: str, heading: str | None = None, detail: str = "", names: bool = False, note: str = ""
) -> Column:
    cell = SheetCell(key if heading is None else heading, detail=detail)
    return Column(key, cell, names, note=note)


def extra(key: str, heading: str, detail: str, note: str = "") -> Column:
    return Column(key, SheetCell(heading, detail=detail), extra=True, optional=True, note=note)


def plain(value: str | int | float | None, form: str = "") -> SheetCell:
    return SheetCell("" if value is None else format(value, form), value)


def score_cell(estimate: Interval, seen: bool = False, interval: bool = True) -> SheetCell:
    low, high = abs(_up(-estimate.low)), _up(estimate.high)
    return SheetCell(
        f"{estimate.value:.3f}",
        {"value": estimate.value, "low": estimate.low, "high": estimate.high, "seen": seen},
        f"{low:.3f}–{high:.3f}" if interval else "",
        SEEN if seen else "",
    )


def change_cell(test: Difference) -> SheetCell:
    """Marked if the test finds a difference."""
    text = f"{test.value:+.3f}" if test.value else "0.000"
    half = _up(max(test.high - test.value, test.value - test.low))
    detail = f"±{half:.3f}"
    if round(abs(float(text)) + half, 3) > 1:  # an end was cut off at what is possible
        detail = signed_range(test)
    cell = SheetCell(text, vars(test) | {"significant": test.verdict != "undecided"}, detail)
    if cell.value["significant"]:
        cell.mark, cell.bold = SIGNIFICANT, True
    return cell


def signed_range(test: Difference) -> str:
    return f"{0 - _up(-test.low):+.3f} to {_up(test.high):+.3f}"


def rank_cell(rank: Rank) -> SheetCell:
    """The rank, or the range of ranks that starts with it."""
    text = str(rank.best) if rank.best == rank.worst else f"{rank.best}–{rank.worst}"
    return SheetCell(text, rank.best)


def rank_cells(rank: Rank) -> dict[str, SheetCell]:
    """The cell that is printed, and the other end of its range for JSON and CSV."""
    return {"rank": rank_cell(rank), "worst_rank": SheetCell(value=rank.worst)}


def embolden_best(cells: Sequence[SheetCell]) -> None:
    best = max((cell.number or 0 for cell in cells), default=0)
    for cell in cells:
        cell.bold = len(cells) > 1 and cell.number == best


def p_cell(p_value: float) -> SheetCell:
    return SheetCell("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value)


def add_holm(cells: Iterable[SheetCell]) -> list[SheetCell]:
    """Give the changes among the cells a p-value that allows for their number, and return them."""
    tests = [cell for cell in cells if isinstance(cell.value, dict) and "p_value" in cell.value]
    for cell, adjusted in zip(tests, holm([cell.value["p_value"] for cell in tests]), strict=True):
        cell.value["p_holm"] = adjusted
    return tests


def judge_together(cells: Iterable[SheetCell]) -> None:
    """For a fixed set of tests that is shown nowhere else: mark those that hold after Holm."""
    for cell in add_holm(cells):
        cell.bold = cell.value["significant"] = cell.value["p_holm"] < ALPHA
        cell.mark = SIGNIFICANT if cell.bold else ""


def legend(sheets: Sequence[Sheet]) -> list[str]:
    """The meaning of the marks that appear."""
    marks = {cell.mark for sheet in sheets for cell in sheet.cells()}
    has_holm = any(column.key == "p_holm" for sheet in sheets for column in sheet.columns)
    test = "p (Holm) < 0.05" if has_holm else "p < 0.05 in a paired test"
    meanings = {
        SEEN: "The model was trained on the task, or on tasks of the group.",
        SIGNIFICANT: f"Differs from zero: {test}.",
    }
    return [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in marks]


def _up(end: float) -> float:
    """Rounded outwards, so that no interval is printed narrower than it is."""
    return math.ceil(round(end * 1000, 6)) / 1000
