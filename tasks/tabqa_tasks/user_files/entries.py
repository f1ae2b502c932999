"""Gathering each diagnosis's findings from the rows of a grid, whatever their shape."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tabqa_bench import Cell, Diagnosis, UsageError, normalize
from tabqa_tasks.user_files.cells import clean, folded, mark, stated
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.user_files.lists import SETTLE_COMMAS, ListReader
from tabqa_tasks.wording import quoted

_NO_NAME = frozenset({"n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?", "total"})


@dataclass
class _DownFill:
    """A column whose blank cells stand for the value above them, unless others repeat theirs."""

    what: str
    value: str = ""
    first_blank: int = 0
    is_repeated: bool = False

    def read(self, text: str, number: int) -> str:
        if not (text or self.value):
            raise UsageError(f"there is no {self.what} on this row or above it.")
        if not text:
            self.first_blank = self.first_blank or number
        self.is_repeated |= text == self.value
        self.value = text or self.value
        return self.value


class Entries:
    """The diagnoses of one grid."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self.layout, self.source = layout, layout.grid.source
        self.tables: dict[str, dict[str, Diagnosis]] = defaultdict(dict)
        """By the label in the table column, or "", and then by name."""
        self.bands: list[str] = []
        self.absent_rows = self.merged_rows = 0
        self._lists = ListReader(options, folded)
        self._names, self._labels = _DownFill("diagnosis"), _DownFill("table")
        roles = ("diagnosis", "table", "kind", "present", "absent")
        self._at = {role: layout.at(role) for role in roles}
        self._listing = [at for at in layout.at(*FINDING_ROLES) if at not in layout.marks]
        self._has_whole_rows = False
        """Whether any row has several symptoms, or several signs."""
        self._is_one_to_a_cell = any(
            len(set(layout.at(role)) - set(layout.marks)) > 1 for role in FINDING_ROLES
        )
        self._first_comma = 0
        self._gather()

    def _gather(self) -> None:
        found: dict[tuple[str, str], tuple[str, set[str], set[str]]] = {}
        for number, row in self.layout.rows:
            if number in self.layout.grid.bands:
                # It is a diagnosis if the rows under it name none.
                self._names.value = next(filter(None, map(clean, row)), "")
                self.bands.append(self._names.value)
                continue
            try:
                symptoms, signs = self._findings(row)
                label, name = self._place(number, row, bool(symptoms or signs))
            except UsageError as error:
                raise self.source.error(number, error) from error
            if "commas" in self._lists.first_cut_at:
                self._first_comma = self._first_comma or number
            if name:
                _, own_symptoms, own_signs = found.setdefault(
                    (label, normalize(name)), (name, set(), set())
                )
                if (own_symptoms or own_signs) and not (
                    symptoms <= own_symptoms and signs <= own_signs
                ):
                    self.merged_rows += 1
                own_symptoms |= symptoms
                own_signs |= signs
        self._refuse_doubts()
        for (label, key), (name, symptoms, signs) in found.items():
            self.tables[label][key] = Diagnosis(name, tuple(sorted(symptoms)), tuple(sorted(signs)))

    def _place(self, number: int, row: list[Cell], has_findings: bool) -> tuple[str, str]:
        """The row's table and diagnosis."""
        name, label = clean(row[self._at["diagnosis"][0]]), self._labels.value
        for at in self._at["table"]:
            if label != (label := self._labels.read(clean(row[at]), number)):
                self._names.value = ""
        if name.lower() in _NO_NAME or name.startswith("#"):
            raise UsageError(f"{quoted(name)} is not a diagnosis. Fill it in, or remove the row.")
        if role_of(name) == "diagnosis":
            raise UsageError("a second header has other columns. Keep one, with a 'table' column.")
        if not name and has_findings and not self._listing:
            raise UsageError("this row has marks and no diagnosis.")
        return label, self._names.read(name, number) if name or has_findings else ""

    def _findings(self, row: list[Cell]) -> tuple[set[str], set[str]]:
        symptoms: set[str] = set()
        signs: set[str] = set()
        for role in ("present", "absent"):
            if not all(self._is_present(row, at, role == "present") for at in self._at[role]):
                self.absent_rows += 1
                return symptoms, signs
        for role, finding in self._listed(row):
            (signs if role == "signs" else symptoms).add(finding)
        self._has_whole_rows |= max(len(symptoms), len(signs)) > 1
        return symptoms, signs

    def _listed(self, row: list[Cell]) -> Iterator[tuple[str, str]]:
        for at, finding in self.layout.marks.items():
            if self._is_present(row, at):
                yield self.layout.roles[at], finding
        for at in self._listing:
            for finding in self._lists.items(row[at]):
                role = self.layout.roles[at]
                for kind_at in self._at["kind"]:
                    if (role := role_of(row[kind_at]) or "") not in ("symptoms", "signs"):
                        raise self._unexpected(row, kind_at, "symptom or sign")
                yield role, finding

    def _is_present(self, row: list[Cell], at: int, yes_means: bool = True) -> bool:
        if (is_present := stated(row[at])) is not None:
            return is_present
        if (is_yes := mark(row[at])) is None:
            raise self._unexpected(row, at, "1 or 0, yes or no")
        return is_yes == yes_means

    def _unexpected(self, row: list[Cell], at: int, expected: str) -> UsageError:
        heading = self.layout.names([at])
        return UsageError(
            f"expected {expected} under {heading}, not {quoted(clean(row[at]))}. "
            f"Change it, or leave the column out with --column ignore={heading}."
        )

    def _refuse_doubts(self) -> None:
        self._names.is_repeated |= self._has_whole_rows
        for column in (self._names, self._labels):
            if column.first_blank and column.is_repeated:
                cause = f"the {column.what} is blank. Other rows are whole, so this may not mean"
                raise self.source.error(column.first_blank, f"{cause} 'as above'. Fill it in.")
        if self._first_comma and (self._is_one_to_a_cell or self.merged_rows):
            cell = quoted(self._lists.first_cut_at["commas"])
            cause = f"{cell} may be one finding, because others have a row or a column each."
            raise self.source.error(self._first_comma, f"{cause} {SETTLE_COMMAS}")
