"""What every format is read into, and the options and limits that it is read under."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tabqa_bench import Cell, Sources, UsageError, cell_text

MOST_BYTES = 100_000_000
MOST_ROWS = 1_000_000
MOST_CELLS = 100_000_000
MOST_CHARACTERS = 100_000
TOP_ROWS = 50
"""How far down a header may be."""

_NEEDED_BY_OPTION = {
    "encoding": "no text file is read",
    "separator": "no cell is read as a list of findings",
    "answers": "no question has a list of answers that leaves its meaning open",
}


@dataclass(frozen=True)
class Options:
    """The user's options, with a record of those that the files gave any use for."""

    sources: Sources
    used: set[str] = field(default_factory=set)

    def use(self, name: str) -> str | None:
        self.used.add(name)
        value: str | None = getattr(self.sources, name)
        return value

    def refuse_unused(self) -> None:
        for name, reason in _NEEDED_BY_OPTION.items():
            if getattr(self.sources, name) and name not in self.used:
                raise UsageError(f"--{name} has no effect, because {reason}. Leave it out.")


@dataclass(frozen=True)
class Source:
    """A file, or a sheet of one, as messages name it."""

    name: str
    format: str
    unit: str = "line"
    sheet: str = ""

    def error(self, number: int, cause: object) -> UsageError:
        return UsageError(f"{self.name}, {self.unit} {number}: {cause}")

    def too_big(self, limit: str) -> UsageError:
        return UsageError(f"{self.name} is over the limit of {limit}. Divide it into several.")


class Grid:
    """The rows of a file or a sheet, less the blank ones, all of one length."""

    def __init__(self, source: Source, numbered_rows: Iterable[tuple[int, list[Cell]]]) -> None:
        self.source = source
        self.rows: list[tuple[int, list[Cell]]] = []
        """With their numbers in the user's editor."""
        self.bands: set[int] = set()
        """The rows that hold one text, merged across columns."""
        self.width = 0
        for number, row in numbered_rows:
            texts = list(map(cell_text, row))
            if max(map(len, texts), default=0) > MOST_CHARACTERS:
                raise source.error(number, f"a cell has over {MOST_CHARACTERS:,} characters.")
            if "".join(texts).strip():
                self.rows.append((number, row))
                self.width = max(self.width, len(row))
            if len(self.rows) > MOST_ROWS + 1 or len(self.rows) * self.width > MOST_CELLS:
                raise source.too_big(f"{MOST_ROWS:,} rows or {MOST_CELLS:,} cells")
        for _, row in self.rows:
            row += [""] * (self.width - len(row))
