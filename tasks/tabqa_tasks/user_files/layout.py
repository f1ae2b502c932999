"""Finding the header of a grid of diagnoses, and deciding which column is what."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from tabqa_bench import Cell, UsageError, cell_text, unknown_name
from tabqa_tasks.user_files.cells import clean, finding, folded, mark, stated_presence
from tabqa_tasks.user_files.grids import TOP_ROWS, Grid, RawRow
from tabqa_tasks.user_files.headings import (
    FINDING_ROLES,
    presence_role_of,
    role_mentioned_in,
    role_of,
    words_of,
)
from tabqa_tasks.wording import named

ROLES = ("diagnosis", "symptoms", "signs", "table", "kind", "present", "absent", "ignore")
_SAMPLE_ROWS = 1000
_LAST_RESORT_NAMES = ("name", "label")
_KINDS = frozenset({"symptom", "symptoms", "sign", "signs"})
_COUNTERS = frozenset({"index", "row", "count", "total"})
_COUNTED = _KINDS | {"finding", "findings", "patient", "patients", "case", "cases", "record", "of"}
_SEPARATOR = re.compile(r"[,;|\n]")
_TAGGED_FINDING = re.compile(
    r"(?P<before>sign|symptom)(?:s? ?:| -| (?!of ))(?P<rest>.+)"
    r"|(?P<start>.+)[(\[](?P<after>sign|symptom)[)\]]"
)


class NoHeaderError(UsageError):
    """Nothing in the grid looks like a diagnosis table: it may be a workbook's cover sheet."""


@dataclass
class Layout:
    """Where a grid's data starts, and what its columns hold."""

    headings: list[str]
    header_row: int
    first_row: int
    columns: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Positions by role. "findings" are symptoms, unless a "kind" column says otherwise."""
    matrix: dict[int, tuple[str, str]] = field(default_factory=dict)
    """In a 0/1 matrix, the role and the finding of each column."""

    def only(self, role: str) -> int | None:
        """The position of the one column with this role, if there is one."""
        return next(iter(self.columns[role]), None)

    def names(self, positions: Sequence[int]) -> list[str]:
        """What to call these columns in a message."""
        return [self.headings[at] or f"column {at + 1}" for at in positions]

    def free(self) -> list[int]:
        """The positions that have no role."""
        taken = {at for positions in self.columns.values() for at in positions}
        return [at for at in range(len(self.headings)) if at not in taken and at not in self.matrix]


def check_roles(chosen: Mapping[str, str]) -> dict[str, str]:
    """`--column ROLE=NAME` by role, which may be spelt as any of its synonyms."""
    roles = {role_of(role) or role.lower(): names for role, names in chosen.items()}
    for role in roles:
        if role not in (*ROLES, "findings"):
            raise unknown_name("--column role", role, ROLES)
    return roles


def header_fit(rows: Sequence[RawRow], chosen: Mapping[str, str]) -> tuple[int, ...]:
    """How much the best of these rows looks like a header."""
    return max((_header_score(row, chosen) for row in rows), default=())


def find_layout(grid: Grid, chosen: Mapping[str, str]) -> Layout:
    """Lay out a grid, or say why it is ambiguous. `chosen` holds the user's `--column` options."""
    layout, bands = _find_header(grid, chosen)
    top = slice(layout.first_row, layout.first_row + _SAMPLE_ROWS)
    numbered = zip(grid.numbers[top], grid.rows[top], strict=True)
    # A section heading that is merged across the columns says nothing about them.
    sample = [row for number, row in numbered if number not in grid.merges] or grid.rows[top]
    values: dict[int, Counter[Cell]] = defaultdict(Counter)
    for (at, cell), count in Counter(chain.from_iterable(map(enumerate, sample))).items():
        if clean(cell):
            values[at][cell] = count

    _assign_chosen(grid, layout, chosen)
    for at in layout.free():
        role = role_of(layout.headings[at])
        if _holds_kinds(values[at], least=1 if role == "findings" else 2):
            role = "kind"
        if role and role not in chosen and _could_hold(role, values[at]):
            layout.columns[role].append(at)
    _assign_mentioned(layout, chosen, values)
    _require_one_each(grid, layout)
    if not sample:
        raise NoHeaderError(f"{grid.source} has a header and no rows.")

    listing = [at for role in FINDING_ROLES for at in layout.columns[role]]
    if all(_holds_marks(values[at]) or not values[at] for at in listing):
        _assign_matrix(layout, chosen, bands, values)
    _require_clear_findings(grid, layout, chosen)
    if not layout.matrix and not any(layout.columns[role] for role in FINDING_ROLES):
        raise NoHeaderError(
            f"{grid.source} has no column of symptoms or signs among {_all_names(layout)}. "
            "Name one with --column symptoms=NAME or --column signs=NAME."
        )
    if not layout.matrix:
        _assign_presence(layout, chosen, values)
        _require_clear_presence(grid, layout, sample, values)
    return layout


def _header_score(row: RawRow, chosen: Mapping[str, str]) -> tuple[int, ...]:
    headings = {folded(cell) for cell in row} - {""}
    if len(headings) < 2:  # a title, perhaps merged across the table
        return (0, 0, 0, 0)
    roles = {role_of(cell) for cell in row}
    names = {role: folded(name) for role, name in chosen.items() if not name.isdigit()}
    roles |= {role for role, name in names.items() if name in headings}
    has_findings = not roles.isdisjoint(FINDING_ROLES)
    return (1, "diagnosis" in roles, has_findings, len(headings))


def _find_header(grid: Grid, chosen: Mapping[str, str]) -> tuple[Layout, list[str]]:
    """The header, and for each column the group name, if any, in the row above it."""
    top = grid.rows[:TOP_ROWS]
    scores = [_header_score(row, chosen) for row in top]
    # Without a diagnosis heading, a later row that scores higher is data, not a better header.
    labelled = [at for at, score in enumerate(scores) if score[1]]
    widest = max(map(_filled, top))
    wide = next(at for at, row in enumerate(top) if 2 * _filled(row) > widest)
    named_roles = (at for at, score in enumerate(scores) if score[2] and at <= wide + 1)
    at = max(labelled, key=scores.__getitem__) if labelled else next(named_roles, wide)
    if at + 1 in labelled and at + 2 not in labelled:
        at += 1  # "Diseases, symptoms and signs" was a title
    upper, lower = top[at - 1] if at else (), top[at]
    header_row = max(at - 1, 0) if _has_bands(upper) else at
    if at + 1 < len(top) and _continues_header(top[at], top[at + 1]):
        upper, lower, header_row, at = top[at], top[at + 1], at, at + 1
        lower = [below or above for above, below in zip_longest(upper, lower, fillvalue="")]
    headings = [cell_text(cell).strip() if clean(cell) else "" for cell in lower]
    if grid.sheet is not None:  # a sheet does not record the blank cells that end a row
        headings += [""] * (max(map(len, grid.rows)) - len(headings))
    bands: list[str] = []
    for cell, _ in zip_longest(upper if _has_bands(upper) else (), headings, fillvalue=""):
        bands.append((role_of(cell) or "") if clean(cell) or not bands else bands[-1])
    return Layout(headings, header_row, at + 1), bands


def _filled(row: RawRow) -> int:
    return len({clean(cell) for cell in row} - {""})


def _has_bands(row: RawRow) -> bool:
    """Whether "Signs" stands over a group of columns."""
    return "signs" in map(role_of, row[1:]) and _filled(row) > 1


def _continues_header(header: RawRow, below: RawRow) -> bool:
    """Whether the row under a header names its columns more exactly: it has no diagnosis."""
    at = next((at for at, cell in enumerate(header) if role_of(cell) == "diagnosis"), None)
    if at is None or (at < len(below) and clean(below[at]) not in ("", clean(header[at]))):
        return False
    groups = [clean(cell) for cell in header]
    return any(
        role_of(group) in FINDING_ROLES and following in ("", group) and clean(cell)
        for group, following, cell in zip(groups, [*groups[1:], ""], below[1:], strict=False)
    )


def _assign_chosen(grid: Grid, layout: Layout, chosen: Mapping[str, str]) -> None:
    for role, names in chosen.items():
        whole = _positions_called(names, layout.headings)
        for name in [names] if whole else names.split(","):
            positions = _positions_called(name, layout.headings)
            if not positions:
                raise NoHeaderError(
                    f"{grid.source} has no column {name.strip()!r} for --column {role}. "
                    f"Its columns are {_all_names(layout)}."
                )
            if not set(positions) <= set(layout.free()):
                raise UsageError(f"--column gives {name.strip()!r} two roles.")
            layout.columns[role] += positions


def _positions_called(name: str, headings: list[str]) -> list[int]:
    """The columns with this heading, or with it and a number, or else the one at this place."""
    words = words_of(name)
    exact = [at for at, heading in enumerate(headings) if folded(heading) == folded(name)]
    numbered = [
        at
        for at, heading in enumerate(headings)
        if words and (found := words_of(heading))[:-1] == words and found[-1].isdigit()
    ]
    place = [at for at in range(len(headings)) if str(at + 1) == name.strip()]
    return (exact or numbered or place) if words else []


def _could_hold(role: str, values: Counter[Cell]) -> bool:
    """Headings such as "Type" and "Value" have their role only over the right values."""
    if role == "kind":
        return any(role_of(value) in ("symptoms", "signs") for value in values)
    return _holds_marks(values) if role == "present" else True


def _holds_kinds(values: Counter[Cell], least: int) -> bool:
    """Whether most values are the word "sign" or "symptom", of which `least` occur."""
    kinds = [value for value in values if folded(value) in _KINDS]
    return len(kinds) >= least and 2 * sum(values[kind] for kind in kinds) > values.total()


def _holds_marks(values: Counter[Cell]) -> bool:
    others = sum(count for value, count in values.items() if mark(value) is None)
    return bool(values) and 2 * others <= values.total()


def _assign_mentioned(
    layout: Layout, chosen: Mapping[str, str], values: Mapping[int, Counter[Cell]]
) -> None:
    has_diagnosis = bool(layout.columns["diagnosis"])
    for at in layout.free():
        role = role_mentioned_in(layout.headings[at])
        # In a matrix, "Babinski sign" and "heart disease" are findings.
        if not role or role in chosen or _holds_marks(values[at]):
            continue
        if role != "diagnosis" or not has_diagnosis:
            layout.columns[role].append(at)
    if not layout.columns["diagnosis"]:
        layout.columns["diagnosis"] = [
            at for at in layout.free() if folded(layout.headings[at]) in _LAST_RESORT_NAMES
        ]
    if "symptoms" in chosen and "findings" not in chosen:
        layout.columns["findings"] = []


def _assign_presence(
    layout: Layout, chosen: Mapping[str, str], values: Mapping[int, Counter[Cell]]
) -> None:
    if "present" in chosen or "absent" in chosen:
        return
    for at in layout.free():
        if not (role := presence_role_of(layout.headings[at])):
            continue
        stated = set(map(stated_presence, values[at])) - {None}
        if role != "either" and (stated or _holds_marks(values[at])):
            # Under "Present", "absent" alone would leave no findings: the blanks are present.
            only_denies = stated == {False} and not any(map(mark, values[at]))
            layout.columns["absent" if only_denies else role].append(at)
        elif stated or (role != "present" and not values[at]):  # a rare NOT may come further down
            layout.columns["present" if True in stated else "absent"].append(at)


def _require_clear_presence(
    grid: Grid, layout: Layout, sample: Sequence[RawRow], values: Mapping[int, Counter[Cell]]
) -> None:
    """With one finding to a row, a column of yes and no may say whether the disease has it."""
    columns = layout.columns
    listing = [at for role in FINDING_ROLES for at in columns[role]]
    if columns["present"] or columns["absent"] or len(listing) > 1:
        return
    cells = values[listing[0]]
    lists = sum(n for cell, n in cells.items() if _SEPARATOR.search(cell_text(cell)))
    if 2 * lists > cells.total():
        return
    for at in layout.free():
        if False in map(stated_presence, values[at]) or (
            _holds_marks(values[at])
            and not _is_counter(layout.headings[at])
            and _varies(sample, columns["diagnosis"][0], at)
        ):
            name = named(layout.names([at]))
            raise UsageError(
                f"{grid.source}: {name} may say whether a row's finding is present. Give "
                f"--column present={name}, --column absent={name} or --column ignore={name}."
            )


def _varies(sample: Sequence[RawRow], name_at: int, at: int) -> bool:
    """Whether one diagnosis has both a yes and a no in this column."""
    name = ""
    marks: set[tuple[str, bool | None]] = set()
    for row in sample:
        name = (name_at < len(row) and folded(row[name_at])) or name
        if at < len(row) and clean(row[at]):
            marks.add((name, mark(row[at])))
    return any((name, False) in marks for name, is_yes in marks if is_yes)


def _require_one_each(grid: Grid, layout: Layout) -> None:
    if not layout.columns["diagnosis"]:
        raise NoHeaderError(
            f"{grid.source} has no diagnosis column among {_all_names(layout)}. "
            "Name it with --column diagnosis=NAME, or add a header row."
        )
    for role in ("diagnosis", "table", "kind", "present"):
        if len(positions := layout.columns[role]) > 1:
            raise UsageError(
                f"{grid.source}: each of {named(layout.names(positions))} could be the {role} "
                f"column. Choose with --column {role}=NAME, or give its number for NAME."
            )


def _require_clear_findings(grid: Grid, layout: Layout, chosen: Mapping[str, str]) -> None:
    """Beside "Symptoms", "Findings" may be signs, and "Symptoms (French)" may be the same again."""
    columns = layout.columns
    doubtful = columns["findings"] if columns["symptoms"] and "findings" not in chosen else []
    for role in FINDING_ROLES:
        if role not in chosen and len(columns[role]) > 1:
            doubtful = doubtful or [at for at in columns[role] if not role_of(layout.headings[at])]
    if doubtful:
        raise UsageError(
            f"{grid.source}: it is not clear what {named(layout.names(doubtful))} holds. Say so "
            "with --column symptoms=NAME,NAME, --column signs=NAME or --column ignore=NAME."
        )


def _assign_matrix(
    layout: Layout, chosen: Mapping[str, str], bands: list[str], values: Mapping[int, Counter[Cell]]
) -> None:
    told = {at: role for role in FINDING_ROLES if role in chosen for at in layout.columns[role]}
    listing = [at for role in FINDING_ROLES for at in layout.columns[role]]
    matrix = {}
    for at in sorted(layout.free() + listing):
        role, name = _matrix_column(layout.headings[at])
        # A column that is blank in the sample may have its first mark further down.
        holds_marks = _holds_marks(values[at]) or not values[at]
        if at in told or (holds_marks and name.strip("#") and not _is_counter(name)):
            matrix[at] = (told.get(at) or role or ("signs" if bands[at] == "signs" else "")), name
    if any(mark(value) for at in matrix for value in values[at]):
        layout.matrix = {
            at: ("signs" if role == "signs" else "symptoms", name)
            for at, (role, name) in matrix.items()
        }
        for role in FINDING_ROLES:
            layout.columns[role] = []


def _is_counter(heading: str) -> bool:
    """Whether a column numbers or counts rows, as "Row index" does and "platelet count" doesn't."""
    words = words_of(heading)
    if words[:1] == ["unnamed"] or words[-1:] in (["id"], ["no"]):
        return True
    return not _COUNTERS.isdisjoint(words) and set(words) <= _COUNTERS | _COUNTED


def _matrix_column(heading: Cell) -> tuple[str, str]:
    """The role, if given, and the finding of a heading such as "sign: rales" or "rales (sign)"."""
    tagged = _TAGGED_FINDING.fullmatch(folded(heading))
    if not tagged or (tagged["rest"] or "").strip().isdigit():
        return "", finding(clean(heading))
    return f"{tagged['before'] or tagged['after']}s", finding(tagged["rest"] or tagged["start"])


def _all_names(layout: Layout) -> str:
    return named([heading for heading in layout.headings if heading], most=8)
