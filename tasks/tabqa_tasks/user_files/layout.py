"""Finding the header of a grid of diagnoses, and deciding which column is what."""

import re
from collections.abc import Iterable, Mapping

from tabqa_bench import Cell, UsageError, cell_text, unknown_name
from tabqa_tasks.user_files.cells import clean, folded, mark, stated
from tabqa_tasks.user_files.grids import TOP_ROWS, Grid
from tabqa_tasks.user_files.headings import FINDING_ROLES, columns_called, may_list, role_of
from tabqa_tasks.wording import named

ROLES = ("diagnosis", "symptoms", "signs", "table", "kind", "present", "absent", "ignore")
_LAST_RESORTS = ("name", "label")
_KINDS = frozenset({"symptom", "symptoms", "sign", "signs"})
_COUNTER = re.compile(r"#?|row|unnamed.*|(.* )?(id|no\.?)|(row |symptom )?(index|count|total)")
_TAGGED_FINDING = re.compile(
    r"(?P<before>sign|symptom)(?:s? ?:| -| (?!of |\d+$))(?P<rest>.+)"
    r"|(?P<start>.+)[(\[](?P<after>sign|symptom)[)\]]"
)


class NoHeaderError(UsageError):
    """Nothing in the grid looks like a diagnosis table: it may be a workbook's cover sheet."""


class Layout:
    """A grid's rows of data, and what its columns hold. `chosen` is `--column`, by role."""

    def __init__(self, grid: Grid, chosen: Mapping[str, str]) -> None:
        self.grid = grid
        self._chosen = {role_of(role) or role.lower(): names for role, names in chosen.items()}
        for role in self._chosen.keys() - {*ROLES, "findings"}:
            raise unknown_name("--column role", role, ROLES)
        self.roles: dict[int, str] = {}  # by position
        self.marks: dict[int, str] = {}  # for a column of yes and no, the finding that it names
        self._read_header([row for _, row in grid.rows[:TOP_ROWS]])
        data = [row for number, row in self.rows if number not in grid.bands]
        if not data:
            raise NoHeaderError(f"{grid.source.name} has a header and no rows.")
        self._values = [set(map(folded, set(cells))) - {""} for cells in zip(*data, strict=True)]
        self._assign_roles()
        self._assign_marks()
        self._require_diagnoses_and_findings()
        for at in self.at(None):
            if self._values[at]:
                self._check_that_it_can_be_ignored(at)

    def at(self, *roles: str | None) -> list[int]:
        """The positions of the columns that have one of these roles."""
        return [at for at in range(self.grid.width) if self.roles.get(at) in roles]

    def names(self, positions: Iterable[int]) -> str:
        """These columns, as a message and `--column` call them."""
        return named([self.headings[at] or str(at + 1) for at in positions], 8)

    def described(self) -> str:
        columns = {role: self.at(role) for role in (*ROLES[:-1], "findings")}
        columns["ignored"] = [at for at in self.at(None, "ignore") if self._values[at]]
        return "; ".join(f"{role} {self.names(at)}" for role, at in columns.items() if at)

    def _named_in(self, row: list[Cell]) -> tuple[bool, bool, bool]:
        """Whether a row, if it were the header, would name any role, a diagnosis, and findings."""
        roles = {"diagnosis" if folded(c) in _LAST_RESORTS else role_of(c) for c in row}
        for role, names in self._chosen.items():
            if any(columns_called(n, row) for n in (names, *names.split(",")) if not n.isdigit()):
                roles.add(role)
        if len(set(map(clean, row)) - {""}) < 2:  # a title
            return False, False, False
        return any(roles), "diagnosis" in roles, not roles.isdisjoint(FINDING_ROLES)

    def _read_header(self, top: list[list[Cell]]) -> None:
        """In a matrix, "Symptoms" and "Signs" may have a row of their own, over the findings."""
        header = max(top, key=self._named_in)
        start = top.index(header)
        self._line, upper = self.grid.rows[start][0], top[start - 1] if start else []
        if len(top) > start + 2 and any(map(mark, top[start + 2])) and all(self._named_in(header)):
            pairs = list(zip(header, top[start + 1], strict=True))
            names = [below for above, below in pairs if role_of(above) == "diagnosis"]
            if names and names[0] in ("", *header) and not any(map(mark, top[start + 1])):
                upper, header, start = header, [below or above for above, below in pairs], start + 1
        self.headings = [cell_text(cell).strip() if clean(cell) else "" for cell in header]
        self._groups = {at: cell for at, cell in enumerate(upper) if clean(cell)}
        # The header may come again, as on each printed page.
        self.rows = [each for each in self.grid.rows[start + 1 :] if each[1] != header]

    def _assign_roles(self) -> None:
        for role, names in self._chosen.items():
            for name in [names] if columns_called(names, self.headings) else names.split(","):
                numbered = [at for at in range(self.grid.width) if str(at + 1) == name.strip()]
                if not (positions := columns_called(name, self.headings) or numbered):
                    raise self._lacks(f"column {name.strip()!r}", role)
                if any(self.roles.setdefault(at, role) != role for at in positions):
                    raise UsageError(f"--column gives {name.strip()!r} two roles.")
        settled = {*self._chosen, "findings"} if "symptoms" in self._chosen else {*self._chosen}
        for at in self.at(None):
            if (found := _role_over(self.headings[at], self._values[at])) and found not in settled:
                self.roles[at] = found
        if not self.at("diagnosis"):
            unclaimed = (at for at in self.at(None) if folded(self.headings[at]) in _LAST_RESORTS)
            self.roles |= dict.fromkeys(unclaimed, "diagnosis")

    def _assign_marks(self) -> None:
        """A column of yes and no is a finding if the user says so, or if no column has lists."""
        filled = [at for at in self.at(*FINDING_ROLES) if self._values[at]]
        marked = [at for at in filled if all(map(_says_yes_or_no, self._values[at]))]
        if marked == filled:
            others = [at for at in self.at(None) if set(map(mark, self._values[at])) - {None}]
            marked += (at for at in others if not _COUNTER.fullmatch(folded(self.headings[at])))
        else:
            marked = [at for at in marked if self.roles[at] in self._chosen]
        for at in marked:
            groups = [cell for start, cell in self._groups.items() if start <= at]
            is_sign = groups and role_of(groups[-1]) == "signs"
            name, role = folded(self.headings[at]), "signs" if is_sign else "symptoms"
            if tag := _TAGGED_FINDING.fullmatch(name):
                name, role = tag["rest"] or tag["start"], f"{tag['before'] or tag['after']}s"
            if self.roles.get(at) in self._chosen:
                self.marks[at] = name.strip()
            elif role == "signs" or role not in self._chosen:
                self.roles[at], self.marks[at] = role, name.strip()

    def _require_diagnoses_and_findings(self) -> None:
        source, findings = self.grid.source, self.at(*FINDING_ROLES)
        if not self.at("diagnosis"):
            raise self._lacks("diagnosis column", "diagnosis")
        if not findings or (len(findings) == len(self.marks) == 1 and not self._chosen):
            raise self._lacks("column of symptoms or signs", "symptoms")
        names_findings = self.marks and not any(map(_says_yes_or_no, self.marks.values()))
        in_use = self.at("diagnosis", *FINDING_ROLES)
        if not (names_findings or any(self._named_in([self.headings[at] for at in in_use]))):
            advice = "Add a header row, or give --column a heading in place of a number."
            raise source.error(self._line, f"this may be a header or a diagnosis. {advice}")
        for role in ("diagnosis", "table", "kind", "present"):
            if len(self.at(role)) > 1:
                cause = f"each of {self.names(self.at(role))} could be the {role} column."
                raise source.error(self._line, f"{cause} Choose with --column {role}=NAME.")
        if self.at("symptoms") and self.at("findings") and "findings" not in self._chosen:
            raise self._unclear(self.at("findings")[0], "hold signs", "symptoms", "signs")
        if self.at("kind") and len(findings) == len(self.marks):
            raise UsageError(f"{source.name} is a matrix, where a 'kind' column has no effect.")

    def _check_that_it_can_be_ignored(self, at: int) -> None:
        heading, name, name_at = self.headings[at], "", self.at("diagnosis")[0]
        if not heading and any(self.headings[:at]):
            raise next(self.grid.unheaded(n, clean(r[at])) for n, r in self.rows if clean(r[at]))
        if may_list(heading) and self._chosen.keys().isdisjoint(FINDING_ROLES):
            raise self._unclear(at, "list findings", "symptoms", "signs")
        may_deny = False in map(stated, self._values[at])
        if not self.marks and None not in map(mark, self._values[at]):
            marks = {(name := folded(row[name_at]) or name, mark(row[at])) for _, row in self.rows}
            varies = len(marks) > len(dict(marks))  # one diagnosis has both a yes and a no
            may_deny |= varies or role_of(heading) == "status"
        if may_deny and not self.at("present", "absent"):
            raise self._unclear(at, "say whether a row's findings are present", "present", "absent")

    def _lacks(self, what: str, role: str) -> NoHeaderError:
        cause = f"{self.grid.source.name} has no {what} among {self.names(range(self.grid.width))}."
        return NoHeaderError(f"{cause} Give --column {role}=NAME, or add a header row.")

    def _unclear(self, at: int, might: str, *roles: str) -> UsageError:
        name = self.names([at])
        options = " or ".join(f"--column {role}={name}" for role in (*roles, "ignore"))
        return self.grid.source.error(self._line, f"{name} may {might}. Give {options}.")


def _role_over(heading: str, values: set[str]) -> str | None:
    """Headings such as "Type", "Value" and "Status" have their role only over the right values."""
    role, words = role_of(heading), set(map(stated, values)) - {None}
    if values & _KINDS and (role not in FINDING_ROLES or values <= _KINDS):
        return "kind"
    if role in ("present", "absent") and set(map(mark, values)) - {None}:
        return role
    if role in ("present", "absent", "status") and words:
        return "present" if True in words else "absent"  # beside NOT, a blank is present
    return None if role in ("kind", "present", "absent", "status") else role


def _says_yes_or_no(text: str) -> bool:
    return mark(text) is not None or stated(text) is not None
