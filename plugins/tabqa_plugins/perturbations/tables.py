"""Perturbations that rearrange the table, where the task says that its answers allow it."""

from collections.abc import Sequence
from dataclasses import replace

from tabqa_bench import PerturbationContext, Query, Table, cell_text
from tabqa_plugins.perturbations.chance import pick, shuffled

EMPTY_ROWS = 2


def shuffle_rows(query: Query, context: PerturbationContext) -> Query:
    """The table's rows in a random order."""
    context.require("row_order")
    return replace(query, table=replace(query.table, rows=shuffled(query.table.rows, context.rng)))


def shuffle_findings(query: Query, context: PerturbationContext) -> Query:
    """Each row's symptoms, and its signs, in a random order."""
    context.require("list_order")
    table = query.table
    rows = tuple(
        tuple(cell if isinstance(cell, str) else shuffled(cell, context.rng) for cell in row)
        for row in table.rows
    )
    return replace(query, table=replace(table, rows=rows))


def swap_columns(query: Query, context: PerturbationContext) -> Query:
    """Two columns change places, each with its heading."""
    context.require("column_order")
    table = query.table
    order = list(range(len(table.columns)))
    if len(order) > 1:
        one, other = shuffled(order, context.rng)[:2]
        order[one], order[other] = other, one
    return _with_columns(query, order)


def shuffle_columns(query: Query, context: PerturbationContext) -> Query:
    """The table's columns in a random order, each with its heading."""
    context.require("column_order")
    return _with_columns(query, shuffled(range(len(query.table.columns)), context.rng))


def transpose(query: Query, context: PerturbationContext) -> Query:
    """Rows become columns: the headings run down the side, and the first column along the top."""
    context.require("transposition")
    table = query.table
    if not table.columns:
        return query
    first, *others = zip(table.columns, *table.rows, strict=True)
    return replace(query, table=Table(tuple(map(cell_text, first)), tuple(others), table.caption))


def add_empty_rows(query: Query, context: PerturbationContext) -> Query:
    """Two rows of empty cells, at random places."""
    context.require("empty_rows")
    rows = list(query.table.rows)
    like = rows[0] if rows else query.table.columns
    empty = tuple("" if isinstance(cell, str) else () for cell in like)
    for _ in range(EMPTY_ROWS):
        rows.insert(pick(range(len(rows) + 1), context.rng), empty)
    return replace(query, table=replace(query.table, rows=tuple(rows)))


def _with_columns(query: Query, order: Sequence[int]) -> Query:
    table = query.table
    columns = tuple(table.columns[at] for at in order)
    rows = tuple(tuple(row[at] for at in order) for row in table.rows)
    return replace(query, table=replace(table, columns=columns, rows=rows))
