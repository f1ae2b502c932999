"""Gathering each diagnosis's findings from the rows of a grid, whatever their shape."""

from dataclasses import dataclass, field

from tabqa_bench import Cell, Diagnosis, UsageError, normalize
from tabqa_tasks.user_files.cells import clean, mark, stated
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.user_files.lists import CODE, SETTLE_COMMAS, ListReader
from tabqa_tasks.wording import quoted

_NO_NAME = frozenset({"#n/a", "n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?", "total"})


@dataclass
class _Findings:
    symptoms: set[str] = field(default_factory=set)
    signs: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.symptoms or self.signs)

    def of_role(self, role: str) -> set[str]:
        return self.signs if role == "signs" else self.symptoms


@dataclass
class _FilledDown:
    """A column in which a blank cell stands for the one above it."""

    role: str
    position: int
    current: str = ""
    first_blank: int | None = None
    may_be_omitted: bool = False
    """Whether other rows are whole, so that a blank may be an omission."""

    def read(self, number: int, row: list[Cell]) -> None:
        text = clean(row[self.position])
        if text:
            self.may_be_omitted |= text == self.current
            self.current = text
        elif self.current:
            self.first_blank = self.first_blank or number
        else:
            raise UsageError(f"there is no {self.role} on this row or above it.")


class Entries:
    """The diagnoses of one grid. `tables` has them by the label of their table, if any."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self.layout = layout
        self._lists = ListReader(options)
        self._listing = [at for at in layout.at(*FINDING_ROLES) if at not in layout.marks]
        self._presence = layout.at("present", "absent")
        self._kind = next(iter(layout.at("kind")), None)
        self._names = _FilledDown("diagnosis", layout.at("diagnosis")[0])
        self._labels = next((_FilledDown("table", at) for at in layout.at("table")), None)
        self._found: dict[tuple[str, str], tuple[str, _Findings]] = {}  # by table and name
        # Whether one diagnosis's findings are spread over several columns or rows.
        self._is_spread = any(layout.headings[at][-1:].isdigit() for at in self._listing)
        self._first_comma: int | None = None
        for number, row in layout.rows:
            try:
                self._add(number, row)
            except UsageError as error:
                raise layout.grid.source.error(number, error) from error
        self._refuse_omissions()
        self._refuse_commas_in_spread_findings()
        self.tables: dict[str, list[Diagnosis]] = {label: [] for label, _ in self._found}
        for label, key in sorted(self._found):
            name, found = self._found[label, key]
            symptoms, signs = tuple(sorted(found.symptoms)), tuple(sorted(found.signs))
            self.tables[label].append(Diagnosis(name, symptoms, signs))

    def _add(self, number: int, row: list[Cell]) -> None:
        own_name = clean(row[self._names.position])
        if own_name.lower() in _NO_NAME or CODE.search(own_name):
            raise UsageError(f"{quoted(own_name)} is not a diagnosis. Fill it in, or remove it.")
        if role_of(own_name) == "diagnosis":
            raise UsageError("a second header has other columns. Keep one, with a 'table' column.")
        is_band = number in self.layout.grid.bands  # a diagnosis, if the rows under it name none
        new = _Findings() if is_band else self._findings(row)
        if not (own_name or new):
            return
        if self._first_comma is None and "commas" in self._lists.first_cut_at:
            self._first_comma = number
        if self.layout.marks or len(new.symptoms) > 1 or len(new.signs) > 1:
            self._names.may_be_omitted = True
        if self._labels and not is_band:
            previous = self._labels.current
            self._labels.read(number, row)
            if self._labels.current != previous:
                self._names.current = ""  # a new table starts afresh
        self._names.read(number, row)
        self._merge(self._labels.current if self._labels else "", self._names.current, new)

    def _merge(self, label: str, name: str, new: _Findings) -> None:
        _, known = self._found.setdefault((label, normalize(name)), (name, _Findings()))
        if known and not (new.symptoms <= known.symptoms and new.signs <= known.signs):
            self._is_spread = True
        known.symptoms |= new.symptoms
        known.signs |= new.signs

    def _findings(self, row: list[Cell]) -> _Findings:
        found = _Findings()
        if not all(self._is_present(row, at) for at in self._presence):
            return found
        for at, finding in self.layout.marks.items():
            if self._is_present(row, at):
                found.of_role(self.layout.roles[at]).add(finding)
        for at in self._listing:
            if items := self._lists.items(row[at]):
                found.of_role(self._stated_kind(row) or self.layout.roles[at]).update(items)
        return found

    def _stated_kind(self, row: list[Cell]) -> str | None:
        if self._kind is None:
            return None
        role = role_of(row[self._kind])
        if role not in ("symptoms", "signs"):
            raise self._unexpected(row, self._kind, "symptom or sign")
        return role

    def _is_present(self, row: list[Cell], at: int) -> bool:
        if (is_present := stated(row[at])) is not None:
            return is_present
        if (is_yes := mark(row[at])) is None:
            raise self._unexpected(row, at, "1 or 0, yes or no")
        return not is_yes if self.layout.roles[at] == "absent" else is_yes

    def _unexpected(self, row: list[Cell], at: int, expected: str) -> UsageError:
        heading, cell = self.layout.names([at]), quoted(clean(row[at]))
        advice = f"Change it, or leave the column out with --column ignore={heading}."
        return UsageError(f"expected {expected} under {heading}, not {cell}. {advice}")

    def _refuse_omissions(self) -> None:
        for column in filter(None, (self._labels, self._names)):
            if column.first_blank and column.may_be_omitted:
                raise self.layout.grid.source.error(
                    column.first_blank,
                    f"the {column.role} is blank. Other rows are whole, "
                    "so it may not mean 'as above'. Fill it in.",
                )

    def _refuse_commas_in_spread_findings(self) -> None:
        if self._first_comma and self._is_spread:
            cell = quoted(self._lists.first_cut_at["commas"])
            cause = f"{cell} may be one finding, because others have a row or a column each."
            raise self.layout.grid.source.error(self._first_comma, f"{cause} {SETTLE_COMMAS}")
