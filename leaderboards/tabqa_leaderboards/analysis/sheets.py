"""A table of results as every format receives it. All text in it is plain, never markup."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tabqa_leaderboards.analysis.statistics import ALPHA, Interval, holm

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


def column(key: str, heading: str | None = None, detail: str = "", names: bool = False) -> Column:
    return Column(key, SheetCell(key if heading is None else heading, detail=detail), names)


def extra(key: str, heading: str, detail: str) -> Column:
    return Column(key, SheetCell(heading, detail=detail), extra=True)


def plain(value: str | int | float | None, form: str = "") -> SheetCell:
    return SheetCell("" if value is None else format(value, form), value)


def score_cell(estimate: Interval, seen: bool = False, interval: bool = True) -> SheetCell:
    # Rounded outwards, so that no interval is printed narrower than it is.
    low, high = math.floor(estimate.low * 1000) / 1000, math.ceil(estimate.high * 1000) / 1000
    return SheetCell(
        f"{estimate.value:.3f}",
        {"value": estimate.value, "low": estimate.low, "high": estimate.high, "seen": seen},
        f"{low:.3f}–{high:.3f}" if interval else "",
        SEEN if seen else "",
    )


def change_cell(estimate: Interval) -> SheetCell:
    half = max(estimate.high - estimate.value, estimate.value - estimate.low)
    text = f"{estimate.value:+.3f}" if estimate.value else "0.000"
    return SheetCell(text, dict(vars(estimate)), f"±{math.ceil(half * 1000) / 1000:.3f}")


def p_cell(p_value: float) -> SheetCell:
    return SheetCell("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value)


def mark_significant(cells: Iterable[SheetCell]) -> None:
    """Correct the changes among the cells for their number, and mark those that hold."""
    tests = [cell for cell in cells if isinstance(cell.value, dict) and "p_value" in cell.value]
    for cell, adjusted in zip(tests, holm([cell.value["p_value"] for cell in tests]), strict=True):
        cell.value["p_holm"] = float(adjusted)
        if adjusted < ALPHA:
            cell.mark, cell.bold = SIGNIFICANT, True


def legend(sheets: Sequence[Sheet]) -> list[str]:
    """The meaning of the marks that appear."""
    marks = {cell.mark for sheet in sheets for cell in sheet.cells()}
    meanings = {
        SEEN: "The model was trained on the task, or on tasks of the group.",
        SIGNIFICANT: "Differs from zero: paired test, p < 0.05 after Holm's correction.",
    }
    return [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in marks]
