"""The tables of a question file, which keep their rows, order and spelling."""

import marshal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tabqa_bench import DIAGNOSIS_COLUMNS, Table, UsageError, cell_text, normalize
from tabqa_tasks.user_files.files import read_file
from tabqa_tasks.user_files.grids import RawRow
from tabqa_tasks.user_files.json_tables import table_of, text_of
from tabqa_tasks.user_files.qa_diagnoses import as_text, diagnosis_column, with_diagnoses
from tabqa_tasks.wording import counted, named, quoted

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")


class QuestionTables:
    """Reads each table once, however many questions ask about it and in whatever form."""

    def __init__(self, folder: Path, encoding: str | None) -> None:
        self.by_id: dict[str, Table] = {}
        self._folder, self._encoding = folder, encoding
        self._id_of_form: dict[str | bytes, str] = {}
        self._id_of_table: dict[Table, str] = {}
        self._formats: dict[str, None] = {}
        self._titled: list[str] = []
        self._names: dict[str, frozenset[str] | None] = {}
        """For each table of diagnoses, their names, until an answer is something else."""
        self._merged_texts: set[str] = set()
        self._bands: dict[str, None] = {}
        self._kept_commas: dict[str, None] = {}
        self._converted = 0

    def id_of(self, form: Any, label: Any) -> str:
        """The id of the table that a line gives: a path, or the table itself."""
        # Version 2 is the last that writes equal values as equal bytes. It is faster than JSON.
        key = form if isinstance(form, str) else marshal.dumps(form, 2)
        return self._id_of_form.get(key) or self._id_of_form.setdefault(key, self._add(form, label))

    def note_answers(self, table_id: str, answers: Sequence[str]) -> None:
        """Record a question's right answers: they show whether it asks for a diagnosis."""
        names = self._names.get(table_id)
        if names is not None and names.isdisjoint(map(normalize, answers)):
            self._names[table_id] = None

    def finish(self) -> None:
        """Give the paper's form to the tables of which only diagnoses are asked, and no others.

        Language models are told to name a diagnosis whenever a table has that form.
        """
        self._id_of_form.clear()
        self._id_of_table.clear()
        for table_id, table in self.by_id.items():
            if self._names.pop(table_id, None) is None:
                self.by_id[table_id] = as_text(table)
            elif not table.has_diagnoses:
                self.by_id[table_id] = self._convert(table_id)

    def notes(self) -> Iterator[str]:
        """How the tables were read."""
        if self._formats:
            yield f"table files are {' or '.join(self._formats)}"
        if self._titled:
            yield f"skipped a title above the header of {named(self._titled)}"
        if self._converted:
            columns = ", ".join(DIAGNOSIS_COLUMNS)
            yield f"gave {counted(self._converted, 'table')} the columns {columns}"
        if self._bands:
            yield f"left out rows merged across the columns: {named(self._bands)}"
        if self._kept_commas:
            yield f"took the comma to be part of the finding in {named(self._kept_commas)}"

    def _convert(self, table_id: str) -> Table:
        table = self.by_id[table_id]
        rows, bands = [], []
        for row in table.rows:
            if row[0] in self._merged_texts and set(row) <= {row[0], ""}:
                bands.append(cell_text(row[0]))
            else:
                rows.append(row)
        converted, lists = with_diagnoses(replace(table, rows=tuple(rows)) if bands else table)
        if lists.doubt:
            raise UsageError(f"in the table {quoted(table_id)}, {lists.doubt}")
        self._converted += 1
        self._bands.update(dict.fromkeys(bands))
        self._kept_commas.update(dict.fromkeys(lists.kept_commas))
        return converted

    def _add(self, form: Any, label: Any) -> str:
        table = self._read(form) if isinstance(form, str) else table_of(form)
        if table not in self._id_of_table:
            name = label if isinstance(label, str | int) else form if isinstance(form, str) else ""
            table_id = str(name)
            if not table_id or table_id in self.by_id:
                table_id = f"qa:{table.digest[:12]}"
            self._id_of_table[table], self.by_id[table_id] = table_id, table
            if (at := diagnosis_column(table)) is not None:
                names = (normalize(cell_text(row[at])) for row in table.rows)
                self._names[table_id] = frozenset(names)
        return self._id_of_table[table]

    def _read(self, name: str) -> Table:
        # A question file may come from anyone, and what it names is sent to the model.
        if not name.strip().lower().endswith(_SUFFIXES) or "\0" in name or "\n" in name:
            raise UsageError(
                f"the table {quoted(name)} is not the path of a CSV, TSV, XLSX or JSONL file. "
                'Write a table in place as {"columns": [...], "rows": [[...]]}.'
            )
        path = self._folder / name.strip().replace("\\", "/")
        contents = read_file(path, self._encoding, _regularity, as_shown=True)
        if len(contents.grids) > 1:
            raise UsageError(f"{path} has several sheets. Keep each table in a file of its own.")
        self._formats[contents.format] = None
        rows = contents.grids[0].rows if contents.grids else []
        start = _titles(rows)
        if len(rows) < start + 2:
            raise UsageError(f"{path} needs a header and at least one row.")
        if start:
            self._titled.append(name)
        width = _width(rows[start])
        for number, row in zip(contents.grids[0].numbers[start:], rows[start:], strict=True):
            contents.grids[0].refuse_unheaded(number, row, range(width, len(row)))
            if number in contents.grids[0].merges:
                self._merged_texts.add(text_of(cell_text(row[0]).strip()))
        header, *body = (
            tuple(text_of(cell.strip()) if isinstance(cell, str) else cell for cell in row[:width])
            + ("",) * (width - len(row))
            for row in rows[start:]
        )
        return Table(tuple(map(cell_text, header)), tuple(body))


def _width(row: RawRow) -> int:
    """The length of a row without the blank cells that end it."""
    return next((at for at in range(len(row), 0, -1) if cell_text(row[at - 1]).strip()), 0)


def _titles(rows: Sequence[RawRow]) -> int:
    """How many rows at the top hold one text, in the first cell or merged, above wider rows."""
    for at, row in enumerate(rows):
        if len(set(row[: _width(row)])) > 1:
            return at
    return 0


def _regularity(rows: Sequence[RawRow]) -> tuple[int, ...]:
    """The right separator divides the header, and the other rows into as many cells."""
    body = rows[_titles(rows) :]
    if not body or len(body[0]) == 1:
        return (0, 0)
    return (sum(len(row) == len(body[0]) for row in body), len(body[0]))
