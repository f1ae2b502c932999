"""The tables of a question file. No answer has any say in how they are read."""

import json
import marshal
from dataclasses import replace
from pathlib import Path
from typing import Any

from tabqa_bench import Table, UsageError, heading_path
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.fields import TABLE_ROLES
from tabqa_tasks.user_files.files import read_table
from tabqa_tasks.user_files.grids import Grid, Options, Source
from tabqa_tasks.user_files.json_tables import cell_of, table_of, value_in
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.wording import quoted

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet")


class QuestionTables:
    """Reads each table once, however many questions ask about it and in whatever form."""

    def __init__(self, folder: Path, options: Options) -> None:
        self.by_id: dict[str, Table] = {}
        self._folder, self._options = folder, options
        self._by_form: dict[str | bytes, tuple[Table, str]] = {}
        self._id_of_digest: dict[str, str] = {}
        self._chosen = {r: name for r, name in options.sources.columns.items() if r in TABLE_ROLES}

    def tested(self, line: dict[str, Any]) -> tuple[str, Table]:
        """The id of a line's table, and the table."""
        table, path = self.read(line)
        if (table_id := self._id_of_digest.get(table.digest)) is None:
            label = line.get("table_id")
            table_id = str(label) if isinstance(label, str | int) else path
            if not table_id or table_id in self.by_id:
                table_id = f"qa:{table.digest[:12]}"
            self._id_of_digest[table.digest], self.by_id[table_id] = table_id, table
        return table_id, table

    def read(self, line: dict[str, Any]) -> tuple[Table, str]:
        """A line's table, and its path if it is in a file."""
        form, caption = line["table"], line.get("caption")
        key = form
        if type(form) not in (bytes, str) or caption:
            try:  # version 2 is the last that writes equal values as equal bytes
                key = marshal.dumps((form, caption), 2)
            except ValueError:  # Parquet has dates and decimals
                key = repr((form, caption))
        if (known := self._by_form.get(key)) is not None:
            return known
        form = json.loads(form) if isinstance(form, bytes) else form
        form = value_in(form) if isinstance(form, str) else form
        table = self._read_file(form) if isinstance(form, str) else table_of(form)
        if caption:
            table = replace(table, caption=heading_path(cell_of(caption)))
        if self._chosen:
            table = self._as_diagnoses(table)
        return self._by_form.setdefault(key, (table, form if isinstance(form, str) else ""))

    def _read_file(self, name: str) -> Table:
        # A question file may come from anyone, and what it names is sent to the model.
        if not name.strip().lower().endswith(_SUFFIXES) or "\0" in name or "\n" in name:
            raise UsageError(
                f"the table {quoted(name)} is not the path of a CSV file or another table file. "
                'Write a table in place as {"columns": [...], "rows": [[...]]}.'
            )
        path = self._folder / name.strip().replace("\\", "/")
        return read_table(path, self._options, without_bands=bool(self._chosen))

    def _as_diagnoses(self, table: Table) -> Table:
        """As `--tables` would read it."""
        rows = enumerate(map(list, (table.columns, *table.rows)), 1)
        layout = Layout(Grid(Source("its table", "", "row"), rows), self._chosen)
        by_label = Entries(layout, self._options).tables
        diagnoses = (row for rows in by_label.values() for row in rows.values())
        return replace(Table.of_diagnoses(diagnoses), caption=table.caption)
