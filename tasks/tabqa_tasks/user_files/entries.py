"""Gathering each diagnosis's findings from the rows of a grid, whatever their shape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from tabqa_bench import Cell, Diagnosis, UsageError, normalize
from tabqa_tasks.user_files.cells import clean, finding, folded, mark, stated_presence
from tabqa_tasks.user_files.grids import Grid, RawRow
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.user_files.lists import ListReader
from tabqa_tasks.wording import quoted

_FORMULA_ERRORS = frozenset({"#name?", "#ref!", "#value!", "#div/0!", "#null!", "#num!", "#spill!"})
_NO_NAME = _FORMULA_ERRORS | {"#n/a", "n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?"}
_UNREAD_CODE = ('{"', "{'", '["', "['", "[{")
"""The start of an object, or of a list that was cut short when it was printed."""


@dataclass(slots=True)
class _Entry:
    name: str
    symptoms: list[str] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)


@dataclass
class _DownFill:
    """A column whose blank cells stand for the value above them."""

    grid: Grid
    what: str
    value: str = ""
    blanks: list[int] = field(default_factory=list)
    is_repeated: bool = False

    def read(self, text: str, number: int) -> str:
        if not text:
            if not self.value:
                raise self.grid.error(number, f"there is no {self.what} on this row or above it.")
            self.blanks.append(number)
        elif text == self.value:
            self.is_repeated = True
        else:
            self.value = text
        if self.blanks and self.is_repeated:
            raise self.doubt("Other rows repeat theirs")
        return self.value

    def doubt(self, reason: str) -> UsageError:
        cause = f"the {self.what} is blank. {reason}, so it may not mean 'as above'. Fill it in."
        return self.grid.error(self.blanks[0], cause)


class Entries:
    """The diagnoses of one grid, and what was done to its rows to get them."""

    def __init__(self, grid: Grid, layout: Layout) -> None:
        self.grid, self.layout = grid, layout
        self.repeated_rows = 0
        self.data_rows = 0
        self.absent_rows = 0
        self.lists = ListReader(finding)
        self.names = _DownFill(grid, "diagnosis")
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._role_of_kind, self._mark = cache(role_of), cache(mark)
        self._stated_presence = cache(stated_presence)
        self._listing = {at for role in FINDING_ROLES for at in layout.columns[role]}
        self._bands: dict[str, None] = {}
        self._gather()

    @property
    def is_long(self) -> bool:
        """Whether a diagnosis usually takes several rows."""
        return self.data_rows >= 1.5 * len(self._entries)

    @property
    def is_numbered(self) -> bool:
        """Whether symptoms or signs take several columns."""
        return any(len(self.layout.columns[role]) > 1 for role in FINDING_ROLES)

    @property
    def merged_rows(self) -> int:
        """How many rows added to a diagnosis that an earlier row began."""
        return self.data_rows - len(self._entries)

    @property
    def bands(self) -> list[str]:
        """The section headings and footnotes, merged across the columns, that were left out."""
        names = {entry.name for entry in self._entries.values()} if self._bands else set()
        return [text for text in self._bands if text not in names]

    def by_table(self) -> dict[str, list[Diagnosis]]:
        """The diagnoses under each label of the table column, or all under ""."""
        lists = self._comma_lists()

        def resolved(findings: list[str]) -> tuple[str, ...]:
            return tuple(sorted({part for text in findings for part in lists.get(text, (text,))}))

        tables = defaultdict(list)
        for (label, _), entry in self._entries.items():
            row = Diagnosis(entry.name, resolved(entry.symptoms), resolved(entry.signs))
            tables[label].append(row)
        if self.names.blanks and not self.is_long:
            rows = [row for table in tables.values() for row in table]
            if any(sum(len(row[at]) for row in rows) > self.data_rows for at in (1, 2)):
                raise self.names.doubt("Other diagnoses have their findings on one row")
        return tables

    def _gather(self) -> None:
        layout, cleaned = self.layout, cache(clean)
        name_at, label_at = layout.columns["diagnosis"][0], layout.only("table")
        heading = folded(layout.headings[name_at])
        labels = _DownFill(self.grid, "table")
        read_row = self._read_marks if layout.matrix else self._read_lists
        label = ""
        for number, row in self._distinct_rows():
            name = cleaned(row[name_at]) if name_at < len(row) else ""
            if heading and name.lower() == heading:  # the header again, as on each printed page
                self._check_repeated_header(number, row)
                continue
            if label_at is not None:
                text = cleaned(row[label_at]) if label_at < len(row) else ""
                if label != (label := labels.read(text, number)):
                    self.names.value = ""
            findings = list(read_row(number, row))
            if not name and not findings:
                continue
            if not name and layout.matrix:
                raise self.grid.error(number, "this row has marks and no diagnosis.")
            if name.lower() in _NO_NAME:
                raise self.grid.error(number, f"{quoted(name)} is not a diagnosis. Fill it in.")
            name = self.names.read(name, number)
            key = (label, normalize(name))
            entry = self._entries.get(key) or self._entries.setdefault(key, _Entry(name))
            for role, texts in findings:
                (entry.signs if role == "signs" else entry.symptoms).extend(texts)
            self.data_rows += 1

    def _distinct_rows(self) -> Iterator[tuple[int, RawRow]]:
        """The rows under the header, less bands and those that repeat the one before."""
        layout, width = self.layout, len(self.layout.headings)
        overflow = [
            at for at in layout.free() if not layout.headings[at] and at - 1 in self._listing
        ]
        previous = None
        for at in range(layout.first_row, len(self.grid.rows)):
            number, row = self.grid.numbers[at], self.grid.rows[at]
            if number in self.grid.merges and (band := self._band(number, row)):
                self._bands[band] = None
                self.names.value = band  # it is a diagnosis if the rows under it name none
                continue
            if row == previous:
                self.repeated_rows += 1
                continue
            if len(row) > width or overflow:
                self.grid.refuse_unheaded(number, row, [*overflow, *range(width, len(row))])
            previous = row
            yield number, row

    def _band(self, number: int, row: RawRow) -> str:
        """The text of a cell that is merged across the diagnosis and its findings, if any."""
        name_at = self.layout.columns["diagnosis"][0]
        for merged in self.grid.merges[number]:
            if name_at in merged and any(
                at in merged for at in self.layout.matrix or self._listing
            ):
                return clean(row[name_at])
        return ""

    def _check_repeated_header(self, number: int, row: RawRow) -> None:
        headings = zip(map(folded, row), self.layout.headings, strict=False)
        if any(text and text != folded(heading) for text, heading in headings):
            raise self.grid.error(
                number, "a second header has other columns. Keep one, and add a 'table' column."
            )
        self.repeated_rows += 1

    def _read_marks(self, number: int, row: RawRow) -> Iterator[tuple[str, Iterable[str]]]:
        matrix = self.layout.matrix
        for at in [at for at, cell in enumerate(row) if cell != "0" and cell and at in matrix]:
            if self._is_marked(number, row, at):
                role, name = matrix[at]
                yield role, (name,)

    def _read_lists(self, number: int, row: RawRow) -> Iterator[tuple[str, Iterable[str]]]:
        columns = self.layout.columns
        for role in ("present", "absent"):
            for at in columns[role]:
                is_present = self._stated_presence(row[at]) if at < len(row) else None
                if is_present is None:
                    is_present = self._is_marked(number, row, at) == (role == "present")
                if not is_present:
                    self.absent_rows += 1
                    return
        for role in FINDING_ROLES:
            for at in columns[role]:
                if at < len(row) and (findings := self.lists.items(row[at])):
                    if findings[0] in _FORMULA_ERRORS or findings[0].startswith(_UNREAD_CODE):
                        raise self.grid.error(number, f"{quoted(findings[0])} is not a finding.")
                    yield self._role(number, row) if columns["kind"] else role, findings

    def _role(self, number: int, row: RawRow) -> str:
        at = self.layout.columns["kind"][0]
        kind = row[at] if at < len(row) else ""
        role = self._role_of_kind(kind)
        if role not in ("symptoms", "signs"):
            raise self.grid.error(number, self._unexpected(kind, at, "symptom or sign"))
        return role

    def _is_marked(self, number: int, row: RawRow, at: int) -> bool:
        cell = row[at] if at < len(row) else ""
        if (is_marked := self._mark(cell)) is None:
            raise self.grid.error(number, self._unexpected(cell, at, "1 or 0, yes or no"))
        return is_marked

    def _unexpected(self, cell: Cell, at: int, expected: str) -> str:
        heading = quoted(self.layout.names([at])[0])
        return (
            f"expected {expected} under {heading}, not {quoted(clean(cell))}. "
            f"Change it, or leave the column out with --column ignore={heading}."
        )

    def _comma_lists(self) -> dict[str, list[str]]:
        if self.layout.matrix:
            return {}
        lists = (each for entry in self._entries.values() for each in (entry.symptoms, entry.signs))
        parts = self.lists.comma_lists(lists, self.is_long or self.is_numbered)
        if self.lists.doubt:
            raise UsageError(f"{self.grid.source}: {self.lists.doubt}")
        return parts
