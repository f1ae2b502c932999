"""Cutting tables down to the columns that the user names."""

from collections.abc import Sequence
from dataclasses import replace

from tabqa_bench import unknown_name
from tabqa_leaderboards.analysis.sheets import Column, Sheet


def with_columns(sheets: Sequence[Sheet], wanted: Sequence[str]) -> list[Sheet]:
    """Each sheet as one table of these columns, in this order. A sheet that has none is dropped."""
    columns = [column for sheet in sheets for column in sheet.columns]
    for name in wanted:
        if not _called(name, columns):
            raise unknown_name("column", name, dict.fromkeys(map(_heading, columns)))
    cut = [_cut(sheet, wanted) for sheet in sheets]
    return [sheet for sheet in cut if not all(column.names for column in sheet.columns)] or cut


def _heading(column: Column) -> str:
    return f"{column.heading.text} {column.heading.detail}".strip()


def _called(name: str, columns: Sequence[Column]) -> list[Column]:
    """By the whole heading. Failing that, by either line of it, or by the key in JSON."""
    exact = [column for column in columns if name == _heading(column)]
    return exact or [c for c in columns if name in (c.heading.text, c.heading.detail, c.key)]


def _cut(sheet: Sheet, wanted: Sequence[str]) -> Sheet:
    # Rows keep their names. A rank is a result, and so is printed only if it is asked for.
    kept = {c.key: c for c in sheet.columns if c.names and (c.key != "rank" or "rank" in wanted)}
    for name in wanted:
        kept |= {column.key: column for column in _called(name, sheet.columns)}
    dropped = {column.key for column in sheet.columns}.difference(kept)
    if "rank" in dropped:
        dropped.add("worst_rank")
    records = sheet.records
    if records is not None:  # by task, where a model is a column for people and a row for programs
        hidden = [column.heading for column in sheet.columns if column.key in dropped]
        records = [record for record in records if record.get("model") not in hidden]
    return replace(
        sheet,
        columns=[replace(column, optional=False) for column in kept.values()],
        rows=[{key: row[key] for key in row if key not in dropped} for row in sheet.rows],
        records=records,
        whole=True,
    )
