"""Deciding which column of a grid of diagnoses holds what."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tabqa_bench import UsageError, unknown_name
from tabqa_tasks.user_files.cells import clean, folded, mark, stated
from tabqa_tasks.user_files.grids import Grid
from tabqa_tasks.user_files.header import find_header, named_in
from tabqa_tasks.user_files.headings import (
    FINDING_ROLES,
    VAGUE_DIAGNOSIS_HEADINGS,
    columns_called,
    is_counter,
    may_list,
    role_of,
    untagged,
)
from tabqa_tasks.wording import named

ROLES = ("diagnosis", "symptoms", "signs", "table", "kind", "present", "absent", "ignore")
_KINDS = frozenset({"symptom", "symptoms", "sign", "signs"})
_SHARE = re.compile(r"0?[.,]\d+|[\d.,]+ ?%")


class NoHeaderError(UsageError):
    """Nothing in the grid looks like a diagnosis table: it may be a workbook's cover sheet."""


class Layout:
    """A grid's rows of data, and what its columns hold. `chosen` is `--column`, by role."""

    def __init__(self, grid: Grid, chosen: Mapping[str, str]) -> None:
        self.grid = grid
        self._chosen = {_known_role(role): names for role, names in chosen.items()}
        self._header = find_header(grid, self._chosen)
        self.headings = self._header.headings
        self.rows = self._header.rows
        self.roles: dict[int, str] = {}  # by position
        self.marks: dict[int, str] = {}  # for a column of yes and no, the finding that it names
        data = [row for number, row in self.rows if number not in grid.bands]
        if not data:
            raise NoHeaderError(f"{grid.source.name} has a header and no rows.")
        self._values = [set(map(folded, set(cells))) - {""} for cells in zip(*data, strict=True)]
        self._assign_chosen_roles()
        self._assign_usual_roles()
        self._assign_marks()
        self._require_diagnoses_and_findings()
        self._refuse_clashing_roles()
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
        columns = {role: self.at(role) for role in (*ROLES, "findings") if role != "ignore"}
        columns["ignored"] = [at for at in self.at(None, "ignore") if self._values[at]]
        return "; ".join(f"{role} {self.names(at)}" for role, at in columns.items() if at)

    def _assign_chosen_roles(self) -> None:
        for role, given in self._chosen.items():
            is_one_heading = columns_called(given, self.headings)  # it may have a comma
            for name in [given] if is_one_heading else map(str.strip, given.split(",")):
                numbered = [at for at in range(self.grid.width) if str(at + 1) == name]
                positions = columns_called(name, self.headings) or numbered
                if not positions:
                    raise self._lacks(f"column {name!r}", role)
                for at in positions:
                    if self.roles.setdefault(at, role) != role:
                        raise UsageError(f"--column gives {name!r} two roles.")

    def _assign_usual_roles(self) -> None:
        """By their headings, but no role that the user has given to another column."""
        settled = set(self._chosen)
        if "symptoms" in settled:
            settled.add("findings")
        for at in self.at(None):
            role = _role_over(self.headings[at], self._values[at])
            if role and role not in settled:
                self.roles[at] = role
        if not self.at("diagnosis"):
            for at in self.at(None):
                if folded(self.headings[at]) in VAGUE_DIAGNOSIS_HEADINGS:
                    self.roles[at] = "diagnosis"

    def _assign_marks(self) -> None:
        for at in self._marked_columns():
            name, role = untagged(self.headings[at])
            if role is None:
                role = "signs" if role_of(self._header.group_of(at)) == "signs" else "symptoms"
            if self.roles.get(at) in self._chosen:
                self.marks[at] = name
            elif role == "signs" or "symptoms" not in self._chosen:
                self.marks[at] = name
                self.roles[at] = role

    def _marked_columns(self) -> list[int]:
        """A column of yes and no is a finding if the user says so, or if no column has lists."""
        filled = [at for at in self.at(*FINDING_ROLES) if self._values[at]]
        marked = [at for at in filled if all(map(_says_yes_or_no, self._values[at]))]
        if marked != filled:
            return [at for at in marked if self.roles[at] in self._chosen]
        others = [at for at in self.at(None) if _has_a_mark(self._values[at])]
        return marked + [at for at in others if not is_counter(self.headings[at])]

    def _require_diagnoses_and_findings(self) -> None:
        if not self.at("diagnosis"):
            raise self._lacks("diagnosis column", "diagnosis")
        findings = self.at(*FINDING_ROLES)
        is_lone_flag = len(findings) == len(self.marks) == 1  # such as "Contagious"
        if not findings or (is_lone_flag and not self._chosen):
            raise self._lacks("column of symptoms or signs", "symptoms")
        # Columns that are chosen by number alone do not show that the first row is a header.
        in_use = [self.headings[at] for at in self.at("diagnosis", *FINDING_ROLES)]
        names_findings = self.marks and not any(map(_says_yes_or_no, self.marks.values()))
        if not (names_findings or named_in(in_use, self._chosen).anything):
            raise self._error(
                "this may be a header or a diagnosis. "
                "Add a header row, or give --column a heading in place of a number."
            )

    def _refuse_clashing_roles(self) -> None:
        for role in ("diagnosis", "table", "kind", "present"):
            if len(self.at(role)) > 1:
                cause = f"each of {self.names(self.at(role))} could be the {role} column."
                raise self._error(f"{cause} Choose with --column {role}=NAME.")
        if self.at("symptoms") and self.at("findings") and "findings" not in self._chosen:
            raise self._unclear(self.at("findings")[0], "hold signs", "symptoms", "signs")
        is_matrix = len(self.at(*FINDING_ROLES)) == len(self.marks)
        if is_matrix and self.at("kind"):
            name = self.grid.source.name
            raise UsageError(f"{name} is a matrix, where a 'kind' column has no effect.")

    def _check_that_it_can_be_ignored(self, at: int) -> None:
        # A first column without a heading is an index, as pandas writes one.
        if not self.headings[at] and any(self.headings[:at]):
            for number, row in self.rows:
                if clean(row[at]):
                    raise self.grid.unheaded(number, clean(row[at]))
        if may_list(self.headings[at]) and self._chosen.keys().isdisjoint(FINDING_ROLES):
            raise self._unclear(at, "list findings", "symptoms", "signs")
        if self._may_deny_findings(at) and not self.at("present", "absent"):
            raise self._unclear(at, "say whether a row's findings are present", "present", "absent")

    def _may_deny_findings(self, at: int) -> bool:
        """It says "absent" in some way, or says both yes and no of one diagnosis."""
        values = self._values[at]
        if any(stated(value) is False for value in values):
            return True
        if self.marks or None in map(_is_above_zero, values):
            return False
        if role_of(self.headings[at]) == "status":
            return True
        blank_means_no = None not in map(mark, values)  # among shares, it means "not known"
        said: dict[str, set[bool | None]] = defaultdict(set)
        name, name_at = "", self.at("diagnosis")[0]
        for _, row in self.rows:
            name = folded(row[name_at]) or name
            if clean(row[at]) or blank_means_no:
                said[name].add(_is_above_zero(folded(row[at])))
        return any(len(answers) > 1 for answers in said.values())

    def _error(self, cause: str) -> UsageError:
        return self.grid.source.error(self._header.line, cause)

    def _lacks(self, what: str, role: str) -> NoHeaderError:
        cause = f"{self.grid.source.name} has no {what} among {self.names(range(self.grid.width))}."
        return NoHeaderError(f"{cause} Give --column {role}=NAME, or add a header row.")

    def _unclear(self, at: int, might: str, *roles: str) -> UsageError:
        name = self.names([at])
        options = " or ".join(f"--column {role}={name}" for role in (*roles, "ignore"))
        return self._error(f"{name} may {might}. Give {options}.")


def _known_role(given: str) -> str:
    """A role may be spelt as any of its headings: `--column disease=...`."""
    role = role_of(given) or given.lower()
    if role not in (*ROLES, "findings"):
        raise unknown_name("--column role", role, ROLES)
    return role


def _role_over(heading: str, values: set[str]) -> str | None:
    """Headings such as "Type", "Value" and "Status" have their role only over the right values."""
    role = role_of(heading)
    if values & _KINDS and (role not in FINDING_ROLES or values <= _KINDS):
        return "kind"
    if role in ("present", "absent") and _has_a_mark(values):
        return role
    statements = set(map(stated, values)) - {None}
    if role in ("present", "absent", "status") and statements:
        return "present" if True in statements else "absent"  # beside NOT, a blank is present
    return None if role in ("kind", "present", "absent", "status") else role


def _has_a_mark(values: set[str]) -> bool:
    return any(mark(value) is not None for value in values)


def _says_yes_or_no(text: str) -> bool:
    return mark(text) is not None or stated(text) is not None


def _is_above_zero(text: str) -> bool | None:
    """Of a mark, or of a share such as 0.6 or 60%. `None` for anything else."""
    if _SHARE.fullmatch(text):
        return bool(re.search("[1-9]", text))
    return mark(text)
