"""Perturbations that rearrange the table, where the task says that its answers allow it."""

from dataclasses import replace

from tabqa_bench import PerturbationContext, Query
from tabqa_plugins.perturbations.chance import shuffled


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
    columns = tuple(table.columns[at] for at in order)
    rows = tuple(tuple(row[at] for at in order) for row in table.rows)
    return replace(query, table=replace(table, columns=columns, rows=rows))
