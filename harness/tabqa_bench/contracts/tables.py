"""Tables, and the paper's way of writing one as a line of text."""

import hashlib
import json
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.text import normalize, texts_of

Cell = str | tuple[str, ...]
"""Text, or a list such as a row's symptoms."""

DIAGNOSIS_COLUMNS = ("Diagnosis", "Key symptoms", "Key signs")
ROW_SEPARATOR = "; "
LEVEL_SEPARATOR = " > "


class Diagnosis(NamedTuple):
    """One row of a diagnosis table."""

    name: str
    symptoms: tuple[str, ...]
    signs: tuple[str, ...]


def cell_text(cell: Cell) -> str:
    """A cell as a reader sees it."""
    return cell if isinstance(cell, str) else ", ".join(cell)


def heading_path(levels: str | Iterable[str]) -> str:
    """A column's or a row's heading of several levels as one, such as `Revenue > 2019`."""
    return LEVEL_SEPARATOR.join(filter(None, texts_of(levels)))


@dataclass(frozen=True)
class Table:
    """Any columns and rows. `str(table)` is the paper's linearisation, without the caption."""

    columns: tuple[str, ...]
    """A heading may be given as a list of its levels."""
    rows: tuple[tuple[Cell, ...], ...]
    caption: str = ""

    def __post_init__(self) -> None:
        # Lists are accepted but not kept: a table that could change would outlive its digest.
        rows = tuple(
            tuple(cell if isinstance(cell, str) else tuple(cell) for cell in row)
            for row in self.rows
        )
        columns = (
            heading_path(heading) if isinstance(heading, list | tuple) else heading
            for heading in self.columns
        )
        object.__setattr__(self, "columns", tuple(columns))
        object.__setattr__(self, "rows", rows)
        for number, row in enumerate(rows, 1):
            if len(row) != len(self.columns):
                raise UsageError(
                    f"Row {number} has {len(row)} cells, "
                    f"but the table has {len(self.columns)} columns."
                )

    @classmethod
    def of_diagnoses(cls, diagnoses: Iterable[Diagnosis]) -> Self:
        """A table with the paper's three columns."""
        return cls(DIAGNOSIS_COLUMNS, tuple(diagnoses))

    @cached_property
    def has_diagnoses(self) -> bool:
        """Whether `diagnoses` can be read: the paper's columns are there, in any order."""
        if not set(DIAGNOSIS_COLUMNS) <= set(self.columns):
            return False
        name, symptoms, signs = map(self.columns.index, DIAGNOSIS_COLUMNS)
        return all(
            (type(row[symptoms]), type(row[signs])) == (tuple, tuple) and isinstance(row[name], str)
            for row in self.rows
        )

    @cached_property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        """The rows by `name`, `symptoms` and `signs`."""
        if not self.has_diagnoses:
            raise UsageError(
                "it needs diagnosis tables (a diagnosis, with lists of symptoms and signs), "
                "and this suite has other tables."
            )
        positions = [self.columns.index(column) for column in DIAGNOSIS_COLUMNS]
        return tuple(Diagnosis._make(row[at] for at in positions) for row in self.rows)

    def row_named(self, text: str) -> int | None:
        """The index of the row whose diagnosis is `text` under exact match, if there is one."""
        return self._rows_by_name.get(normalize(text))

    @cached_property
    def _rows_by_name(self) -> dict[str, int]:
        rows = self.diagnoses if self.has_diagnoses else ()
        return {normalize(row.name): index for index, row in enumerate(rows)}

    def find(self, answer: str) -> tuple[int, int] | None:
        """Where `answer` starts and ends in `str(table)`.

        A whole cell wins over part of one, and a diagnosis over a finding that has its name.
        """
        cells = self.cell_spans
        if (row := self.row_named(answer)) is not None:
            return cells[row * len(self.columns) + self.columns.index(DIAGNOSIS_COLUMNS[0])]
        text, wanted = str(self), normalize(answer)
        whole = (span for span in cells if normalize(text[slice(*span)]) == wanted)
        pattern = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)", re.IGNORECASE)
        part = (match.span() for span in cells if (match := pattern.search(text, *span)))
        return (next(whole, None) or next(part, None)) if wanted else None

    @property
    def row_texts(self) -> tuple[str, ...]:
        """Each row's part of `str(table)`, which joins them with `ROW_SEPARATOR`."""
        return self._layout[0]

    @property
    def cell_spans(self) -> tuple[tuple[int, int], ...]:
        """Where each cell starts and ends in `str(table)`, row by row."""
        return self._layout[1]

    @cached_property
    def _layout(self) -> tuple[tuple[str, ...], tuple[tuple[int, int], ...]]:
        texts, spans, offset = [], [], 0
        for number, row in enumerate(self.rows, 1):
            text = f"Row {number} is:"
            for at, (column, cell) in enumerate(zip(self.columns, row, strict=True)):
                is_list = not isinstance(cell, str)
                text += f"{',' if at else ''} {column} {'are' if is_list else 'is'} "
                start = offset + len(text)
                text += (cell_text(cell) or "none") if is_list else cell_text(cell)
                spans.append((start, offset + len(text)))
            texts.append(text)
            offset += len(text) + len(ROW_SEPARATOR)
        return tuple(texts), tuple(spans)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, the same on every machine."""
        content = json.dumps(list(self.to_json().values()))
        return hashlib.sha256(content.encode()).hexdigest()[:24]

    @property
    def content(self) -> Hashable:
        """Equal for copies: neither another caption nor another order of rows makes a table new."""
        return self.columns, frozenset(self.rows)

    def to_json(self) -> dict[str, Any]:
        """The form in JSONL files; `Table(**form)` reads it back."""
        form = {"columns": self.columns, "rows": self.rows}
        return {**form, "caption": self.caption} if self.caption else form

    def __str__(self) -> str:
        return ROW_SEPARATOR.join(self.row_texts)

    def __hash__(self) -> int:
        return hash(self.digest)
