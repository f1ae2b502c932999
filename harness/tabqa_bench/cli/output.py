"""What several commands print."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tabqa_bench.cli.page import page_for
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.text import printable
from tabqa_bench.messages import say
from tabqa_bench.results.reading import Run

if TYPE_CHECKING:
    from tabqa_leaderboards.analysis.sheets import Report

MOST_RUNS_NAMED = 3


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


def print_text(text: str) -> None:
    """Text that is ready as it is, with whatever styles suit stdout."""
    click.echo(text, nl=False, color=True)


def print_report(report: "Report", output_format: str) -> None:
    """To stdout, in any of `options.FORMATS` but HTML, which `Page` writes."""
    from tabqa_leaderboards.render.formats import WRITERS

    print_text(WRITERS[output_format](report))
    if output_format == "csv":  # a sentence would break the file for whatever reads it
        for note in report.notes:
            say(note)


def print_runs(runs: Sequence[Run], output_format: str) -> None:
    """Say where new runs are, and print their table."""
    from tabqa_leaderboards.analysis.boards import boards_of
    from tabqa_leaderboards.analysis.summary import summary, summary_by_board

    paths = [
        r.path.relative_to(Path.cwd()) if r.path.is_relative_to(Path.cwd()) else r.path
        for r in runs
    ]
    if len(paths) > MOST_RUNS_NAMED:
        say(f"The {len(paths)} runs are in {paths[0].parent}.")
    else:
        for path in paths:
            say(f"Wrote {path}")
    page = page_for(output_format == "html")
    boards = boards_of(page.renamed(runs) if page else runs)
    for message in (message for board in boards for message in board.messages):
        say(message)
    if page:
        print_text(page.text(boards))
        return
    is_for_programs = output_format in ("json", "csv")
    print_report(summary_by_board(boards) if is_for_programs else summary(boards), output_format)


def write_paper_report(runs: Sequence[Run], folder: Path) -> None:
    """Write the paper's tables, figures and verdicts; print the last, and the files' names."""
    from tabqa_leaderboards.paper.report import paper_report

    files, verdicts = paper_report(runs)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise TabqaError(f"Cannot write the report to {folder}: {error.strerror}.") from error
    verdicts.notes.insert(0, f"Wrote to {folder}: {', '.join(files)}.")
    print_report(verdicts, "rich")


def exit_on_errors(runs: Sequence[Run], failures: Sequence[TabqaError] = ()) -> None:
    """Say which runs have failed queries and which failed as a whole, and exit if any did."""
    from tabqa_leaderboards.analysis.naming import label_of, setting

    with_errors = [run for run in runs if run.info.errors]
    for run in with_errors:
        first = next(record["error"] for record in run.predictions() if "error" in record)
        say(
            f"Error: {label_of(run.info)} failed on {run.info.errors:,} of "
            f"{run.info.predictions:,} queries ({setting(run.info)}), which count as wrong. "
            f"The first: {first:.300}"
        )
    context = click.get_current_context()
    if failures and context.meta.get("debug"):
        raise failures[0]
    for failure in failures:
        say(f"Error: {failure}")
    if with_errors or failures:
        context.exit(1 if runs else min(failure.exit_status for failure in failures))
