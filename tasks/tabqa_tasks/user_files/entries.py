"""Gathering each diagnosis's findings from the rows of a grid, whatever their shape."""

from tabqa_bench import Cell, Diagnosis, UsageError, normalize
from tabqa_tasks.user_files.cells import clean, mark, stated
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.headings import FINDING_ROLES, role_of
from tabqa_tasks.user_files.layout import ROLES, Layout
from tabqa_tasks.user_files.lists import CODE, SETTLE_COMMAS, ListReader
from tabqa_tasks.wording import quoted

_NO_NAME = frozenset({"#n/a", "n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?", "total"})


class Entries:
    """The diagnoses of one grid."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self.layout, self._lists = layout, ListReader(options)
        self._found: dict[tuple[str, str], tuple[str, set[str], set[str]]] = {}  # by table and name
        self._listing = [at for at in layout.at(*FINDING_ROLES) if at not in layout.marks]
        self._at = {role: layout.at(role) for role in ROLES}
        self._above = {"table": "", "diagnosis": ""}
        self._first_blank: dict[str, int] = {}
        self._is_always_given: set[str] = set()  # the columns where a blank may be an omission
        self._is_spread = any(layout.headings[at][-1:].isdigit() for at in self._listing)
        source, first_comma = layout.grid.source, 0
        for number, row in layout.rows:
            try:
                self._add(number, row)
            except UsageError as error:
                raise source.error(number, error) from error
            if "commas" in self._lists.first_cut_at:
                first_comma = first_comma or number
        for role in self._is_always_given.intersection(self._first_blank):
            cause = f"the {role} is blank. Other rows are whole, so it may not mean 'as above'."
            raise source.error(self._first_blank[role], f"{cause} Fill it in.")
        if first_comma and self._is_spread:
            cell = quoted(self._lists.first_cut_at["commas"])
            cause = f"{cell} may be one finding, because others have a row or a column each."
            raise source.error(first_comma, f"{cause} {SETTLE_COMMAS}")
        self.tables: dict[str, list[Diagnosis]] = {label: [] for label, _ in self._found}
        for (label, _), (name, *lists) in sorted(self._found.items()):
            self.tables[label].append(Diagnosis(name, *(tuple(sorted(each)) for each in lists)))

    def _add(self, number: int, row: list[Cell]) -> None:
        own_name = clean(row[self._at["diagnosis"][0]])
        if own_name.lower() in _NO_NAME or CODE.search(own_name):
            raise UsageError(f"{quoted(own_name)} is not a diagnosis. Fill it in, or remove it.")
        if role_of(own_name) == "diagnosis":
            raise UsageError("a second header has other columns. Keep one, with a 'table' column.")
        is_band = number in self.layout.grid.bands  # a diagnosis, if the rows under it name none
        symptoms, signs = (set(), set()) if is_band else self._findings(row)
        if not (own_name or symptoms or signs):
            return
        if max(len(symptoms), len(signs)) > 1 or self.layout.marks:
            self._is_always_given.add("diagnosis")
        label = self._above["table"] if is_band else self._filled_in("table", number, row)
        name = self._filled_in("diagnosis", number, row)
        old = self._found.setdefault((label, normalize(name)), (name, set(), set()))[1:]
        self._is_spread |= any(old) and not (symptoms <= old[0] and signs <= old[1])
        old[0].update(symptoms)
        old[1].update(signs)

    def _filled_in(self, role: str, number: int, row: list[Cell]) -> str:
        """A blank cell stands for the one above it."""
        for at in self._at[role]:
            if not (text := clean(row[at]) or self._above[role]):
                raise UsageError(f"there is no {role} on this row or above it.")
            if not clean(row[at]):
                self._first_blank.setdefault(role, number)
            elif text == self._above[role]:
                self._is_always_given.add(role)
            else:
                self._above |= {"diagnosis": "", role: text}  # a new table starts afresh
        return self._above[role]

    def _findings(self, row: list[Cell]) -> tuple[set[str], set[str]]:
        found: dict[str, set[str]] = {role: set() for role in FINDING_ROLES}
        roles, kind = self.layout.roles, None
        if all(self._is_present(row, at) for at in self._at["present"] + self._at["absent"]):
            for at, finding in self.layout.marks.items():
                if self._is_present(row, at):
                    found[roles[at]].add(finding)
            for at in (at for at in self._listing if self._lists.items(row[at])):
                for kind_at in self._at["kind"]:
                    if (kind := role_of(row[kind_at])) not in ("symptoms", "signs"):
                        raise self._unexpected(row, kind_at, "symptom or sign")
                found[kind or roles[at]].update(self._lists.items(row[at]))
        return found["symptoms"] | found["findings"], found["signs"]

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
