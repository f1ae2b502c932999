"""Cutting tables down to the columns that the user names."""

from collections.abc import Sequence
from dataclasses import replace

from tabqa_bench import unknown_name
from tabqa_leaderboards.analysis.sheets import Column, Sheet


def with_columns(sheets: Sequence[Sheet], wanted: Sequence[str]) -> list[Sheet]:
    """Each sheet as one table of these columns, in this order. A sheet that has none is dropped."""
    columns = [column for sheet in sheets for column in sheet.columns]
    for name in wanted:
        if not any(name in _names(column) for column in columns):
            raise unknown_name("column", name, dict.fromkeys(_names(each)[0] for each in columns))
    cut = [_cut(sheet, wanted) for sheet in sheets]
    return [sheet for sheet in cut if not all(column.names for column in sheet.columns)] or cut


def _names(column: Column) -> list[str]:
    """Its heading as printed, either line of that alone, and its key in JSON."""
    text, detail = column.heading.text, column.heading.detail
    return [f"{text} {detail}".strip(), text, detail, column.key]


def _cut(sheet: Sheet, wanted: Sequence[str]) -> Sheet:
    # Rows keep their names. A rank is a result, and so is printed only if it is asked for.
    kept = {c.key: c for c in sheet.columns if c.names and (c.key != "rank" or "rank" in wanted)}
    for name in wanted:
        kept |= {column.key: column for column in sheet.columns if name in _names(column)}
    dropped = {column.key for column in sheet.columns}.difference(kept)
    return replace(
        sheet,
        columns=[replace(column, optional=False) for column in kept.values()],
        rows=[{key: row[key] for key in row if key not in dropped} for row in sheet.rows],
        whole=True,
    )
