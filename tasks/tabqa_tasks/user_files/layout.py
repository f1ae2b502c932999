"""Finding the header of a grid of diagnoses, and deciding which column is what."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from tabqa_bench import Cell, UsageError, cell_text, unknown_name
from tabqa_tasks.user_files.cells import clean, folded, mark, stated
from tabqa_tasks.user_files.grids import TOP_ROWS, Grid
from tabqa_tasks.user_files.headings import (
    FINDING_ROLES,
    columns_called,
    may_list_findings,
    role_of,
)
from tabqa_tasks.user_files.plain_tables import unheaded
from tabqa_tasks.wording import named

ROLES = ("diagnosis", "symptoms", "signs", "table", "kind", "present", "absent", "ignore")
_LAST_RESORT_NAMES = ("name", "label")
_KINDS = frozenset({"symptom", "symptoms", "sign", "signs"})
_COUNTER = re.compile(
    r"#?|unnamed\b.*|(?:.* )?(?:id|no\.?)|(?:(?:row|symptom|sign|finding|case)s? )?"
    r"(?:row|index|count|total)"
)
_TAGGED_FINDING = re.compile(
    r"(?P<before>sign|symptom)(?:s? ?:| -| (?!of |\d+$))(?P<rest>.+)"
    r"|(?P<start>.+)[(\[](?P<after>sign|symptom)[)\]]"
)


class NoHeaderError(UsageError):
    """Nothing in the grid looks like a diagnosis table: it may be a workbook's cover sheet."""


class Layout:
    """Where a grid's data starts and what its columns hold. `chosen` is `--column`, by role."""

    def __init__(self, grid: Grid, chosen: Mapping[str, str]) -> None:
        self.grid = grid
        self._chosen = {role_of(role) or role.lower(): names for role, names in chosen.items()}
        for role in self._chosen.keys() - {*ROLES, "findings"}:
            raise unknown_name("--column role", role, ROLES)
        self.roles: dict[int, str] = {}
        """By position. "findings" are symptoms, unless a "kind" column says otherwise."""
        self.marks: dict[int, str] = {}
        """For a column of yes and no, the finding that its heading names."""
        top = [row for _, row in grid.rows[:TOP_ROWS]]
        header = self._find_header(top)
        self.titles = header or 0
        self._read_header(top)
        self._assign_chosen()
        self._assign_by_heading()
        self._assign_marks()
        self._require_diagnoses_and_findings(has_known_heading=header is not None)
        for at in self.at(None):
            if self._values[at]:
                self._refuse_to_ignore(at)

    def at(self, *roles: str | None) -> list[int]:
        """The positions of the columns that have one of these roles."""
        return [at for at in range(self.grid.width) if self.roles.get(at) in roles]

    def names(self, positions: Iterable[int], most: int = 3) -> str:
        """These columns, as a message and `--column` call them."""
        return named([self.headings[at] or str(at + 1) for at in positions], most)

    def ignored(self) -> list[int]:
        return [at for at in self.at(None, "ignore") if self.headings[at] or self._values[at]]

    def _find_header(self, top: list[list[Cell]]) -> int | None:
        """The first row to name a diagnosis and findings, or else a diagnosis, or else anything."""
        found = []
        for row in top:
            roles = {"diagnosis" if folded(c) in _LAST_RESORT_NAMES else role_of(c) for c in row}
            for role, names in self._chosen.items():
                if any(
                    columns_called(n, row) for n in (names, *names.split(",")) if not n.isdigit()
                ):
                    roles.add(role)
            has_findings = not roles.isdisjoint(FINDING_ROLES)
            is_title = len(set(map(clean, row)) - {""}) < 2
            found.append((not is_title and roles != {None}, "diagnosis" in roles, has_findings))
        return found.index(max(found)) if max(found)[0] else None

    def _read_header(self, top: list[list[Cell]]) -> None:
        """In a matrix, "Symptoms" and "Signs" may stand in a row of their own, over the findings."""
        start = self.titles
        upper, lower = top[start - 1] if start else [], top[start]
        if len(top) > start + 2 and any(map(mark, top[start + 2])):
            pairs = list(zip(lower, top[start + 1], strict=True))
            names = [below for above, below in pairs if role_of(above) == "diagnosis"]
            if names and not any(map(mark, top[start + 1])) and names[0] in ("", *lower):
                upper, lower, start = lower, [below or above for above, below in pairs], start + 1
        self.headings = [cell_text(cell).strip() if clean(cell) else "" for cell in lower]
        self._under_signs, group = set(), None
        for at, cell in enumerate(upper):
            if (group := role_of(cell) if clean(cell) else group) == "signs":
                self._under_signs.add(at)
        # The header may come again, as on each printed page.
        self.rows = [each for each in islice(self.grid.rows, start + 1, None) if each[1] != lower]
        data = [row for number, row in self.rows if number not in self.grid.bands]
        if not data:
            raise NoHeaderError(f"{self.grid.source.name} has a header and no rows.")
        self._values = [set(map(folded, set(cells))) - {""} for cells in zip(*data, strict=True)]

    def _assign_chosen(self) -> None:
        for role, names in self._chosen.items():
            for name in [names] if columns_called(names, self.headings) else names.split(","):
                numbered = [at for at in range(self.grid.width) if str(at + 1) == name.strip()]
                if not (positions := columns_called(name, self.headings) or numbered):
                    raise NoHeaderError(
                        f"{self.grid.source.name} has no column {name.strip()!r} for --column "
                        f"{role}. Its columns are {self.names(range(self.grid.width), 8)}."
                    )
                for at in positions:
                    if self.roles.setdefault(at, role) != role:
                        raise UsageError(f"--column gives {name.strip()!r} two roles.")

    def _assign_by_heading(self) -> None:
        settled = {*self._chosen, "findings"} if "symptoms" in self._chosen else {*self._chosen}
        for at in self.at(None):
            role, values = role_of(self.headings[at]), self._values[at]
            words, has_marks = set(map(stated, values)), any(mark(v) is not None for v in values)
            if values & _KINDS and (role not in FINDING_ROLES or values <= _KINDS):
                role = "kind"
            elif role in ("present", "status") and words - {None} == {False} and not has_marks:
                role = "absent"  # only NOT is written, so the blanks are present
            elif role == "status" and words - {None}:
                role = "present" if True in words else "absent"
            elif role in ("kind", "status") or (
                role in ("present", "absent") and not has_marks and not words - {None}
            ):
                role = None
            if role and role not in settled:
                self.roles[at] = role
        if not self.at("diagnosis"):
            for at in self.at(None):
                if folded(self.headings[at]) in _LAST_RESORT_NAMES:
                    self.roles[at] = "diagnosis"

    def _assign_marks(self) -> None:
        """A column of yes and no is a finding if the user says so, or if no column lists any."""
        listing = self.at(*FINDING_ROLES)
        marked = [
            at
            for at in listing
            if all(mark(v) is not None or stated(v) is not None for v in self._values[at])
        ]
        columns = [at for at in marked if self.roles[at] in self._chosen and self._values[at]]
        if marked == listing:
            columns = [at for at in listing if self._values[at]] + [
                at
                for at in self.at(None)
                if any(mark(value) is not None for value in self._values[at])
                and not _COUNTER.fullmatch(folded(self.headings[at]))
            ]
        for at in columns:
            name, role = (
                folded(self.headings[at]),
                "signs" if at in self._under_signs else "symptoms",
            )
            if tag := _TAGGED_FINDING.fullmatch(name):
                name, role = tag["rest"] or tag["start"], f"{tag['before'] or tag['after']}s"
            if self.roles.get(at) in self._chosen:
                role = self.roles[at]
            elif role == "symptoms" and role in self._chosen:
                continue
            self.roles[at], self.marks[at] = role, name.strip()

    def _require_diagnoses_and_findings(self, has_known_heading: bool) -> None:
        source, everything = self.grid.source, self.names(range(self.grid.width), 8)
        if not self.at("diagnosis"):
            raise NoHeaderError(
                f"{source.name} has no diagnosis column among {everything}. "
                "Name it with --column diagnosis=NAME, or add a header row."
            )
        names_findings = self.marks and all(mark(name) is None for name in self.marks.values())
        if not (has_known_heading or names_findings):
            cause = "this may be a header or a diagnosis. Add a header row, or give --column"
            raise source.error(self.grid.rows[0][0], f"{cause} a heading in place of a number.")
        for role in ("diagnosis", "table", "kind", "present"):
            if len(self.at(role)) > 1:
                raise UsageError(
                    f"{source.name}: each of {self.names(self.at(role))} could be the {role} "
                    f"column. Choose with --column {role}=NAME, or give its number for NAME."
                )
        if self.at("symptoms") and self.at("findings") and "findings" not in self._chosen:
            raise self._unclear(self.at("findings")[0], "hold signs", "symptoms", "signs")
        findings = self.at(*FINDING_ROLES)
        if not findings or (len(findings) == len(self.marks) == 1 and not self._chosen):
            raise NoHeaderError(
                f"{source.name} has no column of symptoms or signs among {everything}. "
                "Name one with --column symptoms=NAME or --column signs=NAME."
            )
        if self.at("kind") and len(findings) == len(self.marks):
            raise UsageError(f"{source.name} is a matrix, where a 'kind' column has no effect.")

    def _refuse_to_ignore(self, at: int) -> None:
        """A column without a role is left out, unless it could change what the others say."""
        heading, values = self.headings[at], self._values[at]
        if not heading and any(self.headings[:at]):
            number, text = next((n, clean(row[at])) for n, row in self.rows if clean(row[at]))
            raise self.grid.source.error(number, unheaded(text))
        if may_list_findings(heading) and self._chosen.keys().isdisjoint(FINDING_ROLES):
            raise self._unclear(at, "list findings", "symptoms", "signs")
        if self.at("present", "absent"):
            return
        is_yes_or_no = not self.marks and all(mark(value) is not None for value in values)
        may_deny = is_yes_or_no and (role_of(heading) == "status" or self._varies(at))
        if may_deny or False in map(stated, values):
            raise self._unclear(at, "say whether a row's findings are present", "present", "absent")

    def _varies(self, at: int) -> bool:
        """Whether one diagnosis has both a yes and a no in this column."""
        name, name_at = "", self.at("diagnosis")[0]
        marks = {(name := folded(row[name_at]) or name, mark(row[at])) for _, row in self.rows}
        return any((each, False) in marks for each, is_yes in marks if is_yes)

    def _unclear(self, at: int, might: str, *roles: str) -> UsageError:
        name = self.names([at])
        options = " or ".join(f"--column {role}={name}" for role in (*roles, "ignore"))
        return self.grid.source.error(
            self.grid.rows[self.titles][0] or 1, f"{name} may {might}. Give {options}."
        )
