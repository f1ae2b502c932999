"""Rows of cells, whatever the format they came from, and the limits on their size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabqa_bench import Cell, UsageError, cell_text
from tabqa_tasks.user_files.cells import clean
from tabqa_tasks.wording import quoted

MOST_BYTES = 100_000_000
MOST_ROWS = 1_000_000
MOST_CHARACTERS = 100_000
MOST_CELLS = MOST_BYTES
"""As many as a CSV file can hold. Other formats leave out blank cells, and so can hold more."""
TOP_ROWS = 50
"""How far down a header may be."""

RawRow = Sequence[Cell]


@dataclass
class Grid:
    """The rows of a text file or of one sheet, less the blank ones. They may differ in length."""

    source: str
    """The file, and the sheet if there is one, as messages name them."""
    sheet: str | None = None
    rows: list[RawRow] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    """Each row's number in the user's editor."""
    merges: dict[int, list[range]] = field(default_factory=dict)
    """By row number, the positions of each cell that is merged across columns."""

    def extend(self, numbered_rows: Iterable[tuple[int, RawRow]]) -> None:
        """Take in rows, and refuse as soon as they pass a limit."""
        cells = 0
        for number, row in numbered_rows:
            cells += len(row)
            try:
                text = "".join(row)  # type: ignore[arg-type]
            except TypeError:  # only JSON has lists in cells
                text = "".join(map(cell_text, row))
            if len(text) > MOST_CHARACTERS and max(map(len, map(cell_text, row))) > MOST_CHARACTERS:
                raise self.cell_too_long(number)
            if text and not text.isspace():
                self.rows.append(row)
                self.numbers.append(number)
            if len(self.rows) > MOST_ROWS + 1:
                raise over_limit(self.source, f"{MOST_ROWS:,} rows")
            if cells > MOST_CELLS:
                raise over_limit(self.source, f"{MOST_CELLS:,} cells")

    def line(self, number: int) -> str:
        """A row's number, with the word that the user's editor has for it."""
        return f"{'line' if self.sheet is None else 'row'} {number}"

    def error(self, number: int, cause: str) -> UsageError:
        """An error at one line."""
        return UsageError(f"{self.source}, {self.line(number)}: {cause}")

    def refuse_unheaded(self, number: int, row: RawRow, positions: Iterable[int]) -> None:
        """Refuse a row that has text at any of these positions, which have no heading."""
        for at in positions:
            if at < len(row) and (stray := clean(row[at])):
                raise self.error(
                    number,
                    f"{quoted(stray)} is under no heading. Give its column one, "
                    "or put quotes around a cell that holds the separator.",
                )

    def cell_too_long(self, number: int) -> UsageError:
        """The error for a cell past the limit."""
        return self.error(number, f"a cell is over the limit of {MOST_CHARACTERS:,} characters.")


@dataclass(frozen=True)
class Contents:
    """What a file holds."""

    format: str
    """The format and the encoding, in words."""
    grids: list[Grid]
    hidden_sheets: tuple[str, ...] = ()


def over_limit(source: object, limit: str) -> UsageError:
    """The error for a file that is too big."""
    return UsageError(f"{source} is over the limit of {limit}. Divide it into smaller files.")
