"""A user's file as diagnosis tables, with an account of how it was read."""

from collections import Counter, defaultdict
from pathlib import Path

from tabqa_bench import Diagnosis, Table, UsageError, printable
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.files import UserFile
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.grouping import group_by_shared_findings
from tabqa_tasks.user_files.layout import Layout, NoHeaderError
from tabqa_tasks.wording import counted, named, some

LARGEST_UNGROUPED = 20  # with more diagnoses and no table column, a file is divided into tables


class UserTables:
    """The tables of one file. Equal content gives equal tables, in any format and shape."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path = path
        self.is_grouped = False  # whether we, not the user, decided which rows share a table
        self._noted: dict[str, list[str]] = defaultdict(list)
        self._labels: dict[Table, str] = {}
        sheets = self._sheets(options)
        for sheet in sheets:
            sheet_name = sheet.layout.grid.source.sheet if len(sheets) > 1 else ""
            for label, rows in sheet.tables.items():
                self._add(sheet_name, label, rows)
        if not self._labels:
            cause = f"{path} has no table with two or more diagnoses that have findings."
            raise UsageError(f"{cause} With one row, every answer would be right.")
        self.tables: dict[str, Table] = {}  # by the user's label, or by a hash of the content
        for table, label in self._labels.items():
            is_named = label and len(self._labels) > 1 and label not in self.tables
            self.tables[label if is_named else table.digest[:12]] = table
        self.tables = dict(sorted(self.tables.items()))
        diagnoses = counted(sum(len(t.rows) for t in self._labels), "diagnosis", "diagnoses")
        grouped = ", grouped by shared findings" if self.is_grouped else ""
        size = f"{diagnoses} in {counted(len(self.tables), 'table')}{grouped}"
        notes = [
            f"{sheets[0].layout.grid.source.format}; {size}",
            f"columns: {some(dict.fromkeys(sheet.layout.described() for sheet in sheets), 2)}",
            *(f"{what}: {named(names)}" for what, names in self._noted.items() if names),
        ]
        self.notes = [f"{printable(path.name)}: {note}." for note in notes]

    def _sheets(self, options: Options) -> list[Entries]:
        sheets, errors = [], []
        # Largest first: if no sheet can be read, that one's error is the one to show.
        for grid in sorted(UserFile(self.path, options).grids(), key=lambda grid: -len(grid.rows)):
            try:
                sheets.append(Entries(Layout(grid, options.sources.columns), options))
            except NoHeaderError as error:
                self._noted["left out sheets with no diagnosis table"].append(grid.source.sheet)
                errors.append(error)
        if not sheets:
            raise errors[0] if errors else UsageError(f"{self.path} is empty.")
        kinds = [{"symptoms", "signs"} & {*sheet.layout.roles.values()} for sheet in sheets]
        if {"symptoms"} in kinds and {"signs"} in kinds:
            raise UsageError(f"{self.path} has symptoms and signs on two sheets: put them on one.")
        return sheets

    def _add(self, sheet: str, label: str, all_rows: list[Diagnosis]) -> None:
        rows = [row for row in all_rows if row.symptoms or row.signs]
        empty = [row.name for row in all_rows if not (row.symptoms or row.signs)]
        self._noted["left out rows with no findings"] += empty
        is_large = not label and len(rows) > LARGEST_UNGROUPED
        self.is_grouped |= is_large
        label = "" if is_large else "/".join(filter(None, (sheet, label)))
        for group in group_by_shared_findings(rows) if is_large else filter(None, [rows]):
            if len(group) == 1 or (table := Table.of_diagnoses(group)) in self._labels:
                self._noted["left out tables of one row, or repeats"].append(label or group[0].name)
                continue
            self._labels[table] = label
            counts = Counter(frozenset(row.symptoms + row.signs) for row in group)
            twins = [row.name for row in group if counts[frozenset(row.symptoms + row.signs)] > 1]
            self._noted["rows that cannot be told apart, and so are never an answer"] += twins
