"""The tables that a user's questions are about."""

import json
import pickle
import re
from pathlib import Path
from typing import Any

from tabqa_bench import Table, UsageError, heading_path
from tabqa_tasks.user_files.entries import Entries
from tabqa_tasks.user_files.fields import TABLE_ROLES
from tabqa_tasks.user_files.files import UserFile
from tabqa_tasks.user_files.grids import Grid, Options, Source
from tabqa_tasks.user_files.json_tables import FORMS, table_of, texts_of, value_in
from tabqa_tasks.user_files.layout import Layout
from tabqa_tasks.wording import quoted

_TABLE_FILE = re.compile(r"[^\0\n]*\.(?:[ct]sv|xlsx?|ods|jsonl?|parquet)", re.IGNORECASE)
_IN_PLACE = Source("its table", "", "row")


class QuestionTables:
    """Reads each table once, in whatever form. No answer has any say in how it is read."""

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
        key = form if type(form) is bytes and not caption else pickle.dumps((form, caption))
        if (known := self._by_form.get(key)) is not None:
            return known
        form = value_in(json.loads(form) if isinstance(form, bytes) else form)
        path = form.strip().replace("\\", "/") if isinstance(form, str) else ""
        table = self._from_file(path) if path else table_of(form)
        caption = heading_path(texts_of(caption)) or table.caption
        if self._chosen:
            table = self._as_diagnoses(table)
        self._by_form[key] = Table(table.columns, table.rows, caption), path
        return self._by_form[key]

    def _from_file(self, path: str) -> Table:
        # A question file may come from anyone, and what it names is sent to the model.
        if not _TABLE_FILE.fullmatch(path):
            raise UsageError(f"the table {quoted(path)} is not {FORMS}.")
        _, table, _ = UserFile(self._folder / path, self._options).table()
        return table

    def _as_diagnoses(self, table: Table) -> Table:
        """As `--tables` would read it."""
        grid = Grid(_IN_PLACE, enumerate(map(list, (table.columns, *table.rows)), 1))
        by_label = Entries(Layout(grid, self._chosen), self._options).tables
        return Table.of_diagnoses(row for rows in by_label.values() for row in rows)
