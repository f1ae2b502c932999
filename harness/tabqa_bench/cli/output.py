"""What several commands print."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from tabqa_bench.messages import say
from tabqa_bench.results import PREDICTIONS_FILE, Run
from tabqa_bench.text import printable


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A plain table. Nothing in a cell is taken for markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(Text(printable(name)), overflow="fold") for name in header),
        title=title and Text(printable(title), style="bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print(table)


def size_text(size: int) -> str:
    """Bytes, for people."""
    from rich.filesize import decimal

    return decimal(size)


def print_runs(runs: Sequence[Run], output_format: str) -> None:
    """Say where new runs are, and print their table."""
    from tabqa_leaderboards.analysis.summary import run_summary

    for run in runs:
        inside = run.path.is_relative_to(Path.cwd())
        say(f"Wrote {run.path.relative_to(Path.cwd()) if inside else run.path}")
    run_summary(runs, output_format)


def exit_on_errors(runs: Sequence[Run]) -> None:
    """Say which runs have failed queries, and exit with 1 if any has."""
    failed = [run for run in runs if run.info.errors]
    for run in failed:
        first = next(record["error"] for record in run.predictions() if "error" in record)
        say(
            f"Error: {run.info.model} failed on {run.info.errors:,} of {run.info.predictions:,} "
            f"queries, which count as wrong (see {PREDICTIONS_FILE}). The first: {first:.300}"
        )
    if failed:
        raise click.exceptions.Exit(1)
