"""What every format is read into, and the options that it is read under."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from tabqa_bench import Cell, Sources, UsageError, cell_text

MOST_BYTES = MOST_CELLS = 100_000_000
TOP_ROWS = 50  # how far down a header may be
NumberedRows = Iterable[tuple[int, list[Cell]]]


@dataclass(frozen=True)
class Options:
    """The user's options, with a record of those that the files had any use for."""

    sources: Sources
    used: set[str] = field(default_factory=set)

    def use(self, name: str) -> str:
        self.used.add(name)
        return getattr(self.sources, name) or ""

    def unused(self) -> tuple[str, ...]:
        names = ("encoding", "separator", "finding_weights", "answers")
        return tuple(name for name in names if name not in self.used)


@dataclass(frozen=True)
class Source:
    """A file, or a sheet of one, as messages name it."""

    name: str
    format: str
    unit: str = "line"
    sheet: str = ""

    def error(self, number: int, cause: object) -> UsageError:
        return UsageError(f"{self.name}, {self.unit} {number}: {cause}")


class Grid:
    """The rows of a file or a sheet, each with its number: all of one length, and none blank."""

    def __init__(self, source: Source, rows: NumberedRows, bands: Container[int] = ()) -> None:
        self.source = source
        self.rows = [(number, row) for number, row in rows if "".join(map(cell_text, row)).strip()]
        self.width = max((len(row) for _, row in self.rows), default=0)
        self.bands = bands  # the rows that hold one text, merged across columns
        if len(self.rows) * self.width > MOST_CELLS:
            raise UsageError(f"{source.name} is over the limit of {MOST_CELLS:,} cells.")
        for _, row in self.rows:
            row += [""] * (self.width - len(row))

    def unheaded(self, number: int, text: str) -> UsageError:
        advice = "Add one, quote a cell that has the delimiter, or put a blank line under a title."
        return self.source.error(number, f"{text!r:.50} is under no heading. {advice}")
