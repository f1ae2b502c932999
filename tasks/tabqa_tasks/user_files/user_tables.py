"""A user's file as diagnosis tables, with an account of how it was read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tabqa_bench import Diagnosis, Table, UsageError, printable
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.files import read_grids
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.grouping import group_by_shared_findings
from tabqa_tasks.user_files.headings import FINDING_ROLES
from tabqa_tasks.user_files.layout import ROLES, Layout, NoHeaderError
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


def read_user_tables(path: Path, options: Options) -> UserTables:
    """Read a file of any format and shape. Equal content gives equal tables."""
    left_out: dict[str, list[str]] = defaultdict(list)
    sheets = _diagnosis_sheets(path, options, left_out["sheets that hold no diagnosis table"])
    groups: list[tuple[str, list[Diagnosis]]] = []
    is_grouped = False
    for sheet in sheets:
        names = {row.name for rows in sheet.tables.values() for row in rows.values()}
        left_out["rows merged across the columns"] += (b for b in sheet.bands if b not in names)
        for label, by_name in sheet.tables.items():
            rows = [row for _, row in sorted(by_name.items()) if row.symptoms or row.signs]
            left_out["rows with no findings"] += (
                r.name for r in by_name.values() if not any(r[1:])
            )
            if not label and len(rows) > LARGEST_UNGROUPED:
                is_grouped = True
                groups += (("", group) for group in group_by_shared_findings(rows))
            else:
                sheet_name = sheet.source.sheet if len(sheets) > 1 else ""
                groups.append(("/".join(filter(None, (sheet_name, label))), rows))
    if not (tables := _distinct_tables(groups, left_out)):
        raise UsageError(
            f"{path} has no table with two or more diagnoses that have findings. "
            "With one row, every answer would be right."
        )
    diagnoses = counted(sum(len(table.rows) for table in tables.values()), "diagnosis", "diagnoses")
    summary = f"{sheets[0].source.format}; {diagnoses} in {counted(len(tables), 'table')}"
    if is_grouped:
        summary += ", grouped by shared findings (a 'table' column would group them your way)"
    notes = [
        summary,
        f"columns: {some(dict.fromkeys(_columns(sheet.layout) for sheet in sheets), most=2)}",
        "; ".join(_changes(sheets)),
        "; ".join(f"left out {what}: {named(names)}" for what, names in left_out.items() if names),
        "; ".join(_lookalikes(tables.values())),
    ]
    name = printable(path.name)
    return UserTables(path, tables, is_grouped, tuple(f"{name}: {note}." for note in notes if note))


def _diagnosis_sheets(path: Path, options: Options, others: list[str]) -> list[Entries]:
    sheets, errors = [], []
    # Largest first: if no sheet can be read, that one's error is the one to show.
    for grid in sorted(read_grids(path, options), key=lambda grid: -len(grid.rows)):
        try:
            if grid.rows:
                sheets.append(Entries(Layout(grid, options.sources.columns), options))
        except NoHeaderError as error:
            others.append(grid.source.sheet)
            errors.append(error)
    if not sheets:
        raise errors[0] if errors else UsageError(f"{path} is empty.")
    roles = [set(sheet.layout.roles.values()).intersection(FINDING_ROLES) for sheet in sheets]
    if {"symptoms"} in roles and {"signs"} in roles:
        raise UsageError(f"{path} has symptoms on one sheet and signs on another: put them on one.")
    return sheets


def _distinct_tables(
    groups: list[tuple[str, list[Diagnosis]]], left_out: dict[str, list[str]]
) -> dict[str, Table]:
    labels: dict[tuple[Diagnosis, ...], str] = {}
    for label, rows in groups:
        if len(rows) == 1:
            left_out["tables of one row"].append(label or rows[0].name)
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


def _columns(layout: Layout) -> str:
    columns = {role: layout.at(role) for role in (*ROLES[:-1], "findings")}
    columns["ignored"] = layout.ignored()
    return "; ".join(f"{role} {layout.names(at, 5)}" for role, at in columns.items() if at)


def _changes(sheets: list[Entries]) -> Iterator[str]:
    if above := sum(sheet.layout.titles for sheet in sheets):
        yield f"skipped {counted(above, 'row')} above the header"
    if absent := sum(sheet.absent_rows for sheet in sheets):
        yield f"took no finding from {counted(absent, 'row')} marked absent"
    if merged := sum(sheet.merged_rows for sheet in sheets):
        yield f"merged {counted(merged, 'row')} into an earlier one with the same diagnosis"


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
