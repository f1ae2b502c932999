"""A user's file as diagnosis tables, with an account of how it was read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabqa_bench import Diagnosis, Table, UsageError, normalize, printable
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.files import read_file
from tabqa_tasks.user_files.grids import Grid
from tabqa_tasks.user_files.grouping import group_by_shared_findings
from tabqa_tasks.user_files.headings import FINDING_ROLES
from tabqa_tasks.user_files.layout import NoHeaderError, check_roles, find_layout, header_fit
from tabqa_tasks.wording import counted, named, quoted, some

LARGEST_UNGROUPED = 20
"""With more diagnoses than this and no table column, a file is divided into small tables."""
_LARGEST_COMPARED_IN_PAIRS = 200


@dataclass(frozen=True)
class UserTables:
    """The tables of one file."""

    path: Path
    tables: dict[str, Table]
    """By the user's label, or by a hash of the content. The file's name plays no part."""
    is_grouped: bool
    """Whether we, not the user, decided which rows share a table."""
    notes: tuple[str, ...]


def read_user_tables(path: Path, encoding: str | None, columns: Mapping[str, str]) -> UserTables:
    """Read a file of any format and shape. Equal content gives equal tables."""
    chosen = check_roles(columns)
    contents = read_file(path, encoding, lambda rows: header_fit(rows, chosen))
    sheets, other_sheets = _diagnosis_sheets(path, contents.grids, chosen)
    left_out: dict[str, list[str]] = defaultdict(list)
    left_out["hidden sheets"] += contents.hidden_sheets
    left_out["sheets that hold no diagnosis table"] += other_sheets

    groups: list[tuple[str, list[Diagnosis]]] = []
    is_grouped = False
    for sheet in sheets:
        left_out["rows merged across the columns"] += sheet.bands
        for label, all_rows in sheet.by_table().items():
            rows = [row for row in all_rows if row.symptoms or row.signs]
            left_out["rows with no findings"] += (
                row.name for row in all_rows if not (row.symptoms or row.signs)
            )
            rows.sort(key=lambda row: normalize(row.name))
            if not label and len(rows) > LARGEST_UNGROUPED:
                is_grouped = True
                groups += (("", group) for group in group_by_shared_findings(rows))
            else:
                sheet_name = sheet.grid.sheet if len(sheets) > 1 else None
                groups.append(("/".join(filter(None, (sheet_name, label))), rows))

    tables = _distinct_tables(groups, left_out)
    if not tables:
        raise UsageError(
            f"{path} has no table with two or more diagnoses that have findings. "
            "With one row, every answer would be right."
        )
    diagnoses = counted(sum(len(table.rows) for table in tables.values()), "diagnosis", "diagnoses")
    summary = f"{diagnoses} in {counted(len(tables), 'table')}"
    if is_grouped:
        summary += ", grouped by shared findings (a 'table' column would group them your way)"
    elif len(sheets) > 1:
        summary += f", from {len(sheets)} sheets"
    notes = [
        f"{contents.format}; {some(_each(map(_shape, sheets)))}; {summary}",
        f"columns: {some(_each(map(_columns, sheets)), most=2)}",
        "; ".join(_changes(sheets)),
        "; ".join(f"left out {what}: {named(names)}" for what, names in left_out.items() if names),
        "; ".join(_lookalikes(tables.values())),
    ]
    name = printable(path.name)
    return UserTables(path, tables, is_grouped, tuple(f"{name}: {note}." for note in notes if note))


def _diagnosis_sheets(
    path: Path, grids: list[Grid], chosen: Mapping[str, str]
) -> tuple[list[Entries], list[str]]:
    sheets, others = [], {}
    # Largest first: if no sheet can be read, that one's error is the one to show.
    for grid in sorted(grids, key=lambda grid: -len(grid.rows)):
        try:
            if grid.rows:
                sheets.append(Entries(grid, find_layout(grid, chosen)))
        except NoHeaderError as error:
            others[grid.sheet or ""] = error
    if not sheets:
        raise next(iter(others.values()), UsageError(f"{path} is empty."))
    roles = {
        frozenset(role for role in FINDING_ROLES if sheet.layout.columns[role]) for sheet in sheets
    }
    if {frozenset({"symptoms"}), frozenset({"signs"})} <= roles:
        raise UsageError(
            f"{path} has symptoms on one sheet and signs on another. Each sheet is read as a table "
            "of its own, so put them on one."
        )
    return sheets, list(others)


def _distinct_tables(
    groups: Sequence[tuple[str, list[Diagnosis]]], left_out: dict[str, list[str]]
) -> dict[str, Table]:
    labels: dict[tuple[Diagnosis, ...], str] = {}
    for label, rows in groups:
        if len(rows) == 1:
            left_out["tables of one row, where every answer would be right"].append(
                label or rows[0].name
            )
        elif tuple(rows) in labels:
            left_out["tables that repeat another"].append(label or rows[0].name)
        elif rows:
            labels[tuple(rows)] = label
    tables = {}
    for distinct, label in labels.items():
        table = Table.of_diagnoses(distinct)
        is_named = label and len(labels) > 1 and label not in tables
        tables[label if is_named else table.digest[:12]] = table
    return dict(sorted(tables.items()))


def _each(phrases: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(phrases))


def _shape(sheet: Entries) -> str:
    if sheet.layout.matrix:
        return "a 0/1 matrix"
    if sheet.is_numbered:
        return "findings in several columns"
    return "several rows to a diagnosis" if sheet.is_long else "findings listed in a cell"


def _columns(sheet: Entries) -> str:
    layout = sheet.layout
    columns = {role: list(layout.columns[role]) for role in ("table", "diagnosis", *FINDING_ROLES)}
    for at, (role, _) in layout.matrix.items():
        columns[role].append(at)
    if not layout.columns["kind"]:
        columns["symptoms"] += columns.pop("findings")
    columns["symptom or sign"] = layout.columns["kind"]
    columns["present or absent"] = layout.columns["present"] + layout.columns["absent"]
    blank = {at for at in layout.free() if not layout.headings[at]}
    if blank:
        for row in sheet.grid.rows[layout.first_row :]:
            blank.difference_update(at for at, cell in enumerate(row) if cell)
    columns["ignored"] = sorted({*layout.free(), *layout.columns["ignore"]} - blank)
    return "; ".join(
        f"{role} {named(layout.names(positions), 8 if role == 'ignored' else 3)}"
        for role, positions in columns.items()
        if positions
    )


def _changes(sheets: list[Entries]) -> Iterator[str]:
    if above := sum(sheet.layout.header_row for sheet in sheets):
        yield f"skipped {counted(above, 'row')} above the header"
    if repeats := sum(sheet.repeated_rows for sheet in sheets):
        yield f"dropped {counted(repeats, 'repeated row')}"
    if absent := sum(sheet.absent_rows for sheet in sheets):
        yield f"took no finding from {counted(absent, 'row')} marked absent"
    if merged := sum(sheet.merged_rows for sheet in sheets):
        yield f"merged {counted(merged, 'row')} into an earlier one with the same diagnosis"
    if blanks := [sheet.grid.line(number) for sheet in sheets for number in sheet.names.blanks]:
        yield f"took a blank diagnosis to be the one above on {some(blanks)}"
    if commas := [text for sheet in sheets for text in sheet.lists.kept_commas]:
        yield f"took the comma to be part of the finding in {named(commas)}"


def _lookalikes(tables: Iterable[Table]) -> Iterator[str]:
    """Rows that no list of their findings singles out."""
    equal: list[str] = []
    within: list[str] = []
    for table in tables:
        first: dict[frozenset[str], str] = {}
        for row in table.diagnoses:
            twin = first.setdefault(frozenset(row.symptoms + row.signs), row.name)
            if twin != row.name:
                equal.append(f"{quoted(twin)} = {quoted(row.name)}")
        if len(first) <= _LARGEST_COMPARED_IN_PAIRS:
            within += (name for own, name in first.items() if any(own < other for other in first))
    if equal:
        yield f"rows that cannot be told apart, and so are never an answer: {some(equal, 2)}"
    if within:
        yield f"rows that only a negation can tell from a fuller row: {named(within, 2)}"
