"""`tabqa-bench leaderboard`."""

from pathlib import Path

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_report, print_text, write_paper_report
from tabqa_bench.cli.page import page_for, page_options
from tabqa_bench.messages import say
from tabqa_bench.running.garbage import collecting_seldom


@click.command(cls=Command)
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=click.Path(path_type=Path))
@options.format_option()
@click.option(
    "--by",
    type=click.Choice(["model", "suite", "task", "perturbation"]),
    default="model",
    help="suite puts models down and suites across, with an overall rank. task has the shape of "
    "the paper's Table 3, and perturbation that of its Table 5.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="Show only this row, by its printed name or a pattern such as 'Llama*'. Repeatable.",
)
@click.option(
    "--columns",
    multiple=True,
    metavar="A,B,...",
    help="Print one table of only these columns, named by their headings.",
)
@click.option("--suite", multiple=True, help="Show only this suite. Repeatable.")
@click.option("--split", multiple=True, help="Show only this split. Repeatable.")
@click.option("--profile", multiple=True, help="Show only this profile. Repeatable.")
@click.option("--metric", multiple=True, help="Add columns for a metric, such as f1. Repeatable.")
@click.option("--paper", is_flag=True, help="Put published scores beside the results, unranked.")
@click.option("--no-reference", is_flag=True, help="Leave out the reference runs.")
@click.option(
    "--report",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the paper's tables, figures and verdicts from stored runs, as reproduce does.",
)
@page_options
@collecting_seldom()
def leaderboard(
    folders: tuple[Path, ...],
    output_format: str,
    by: str,
    models: tuple[str, ...],
    columns: tuple[str, ...],
    metric: tuple[str, ...],
    paper: bool,
    no_reference: bool,
    report: Path | None,
    title: str | None,
    own_text: bool,
    **only: tuple[str, ...],
) -> None:
    """Rank the runs in each DIR (default: results), one table for each question set.

    A rank is 1 plus the number of models that are significantly better. The reference runs that
    ship with tabqa-bench join the question sets that your runs have.

    \b
    Examples:
      tabqa-bench leaderboard
      tabqa-bench leaderboard --by suite
      tabqa-bench leaderboard --model mtm --model inmtm --columns iid,cross --format latex
      tabqa-bench leaderboard results ../colleague/results --metric f1
      tabqa-bench leaderboard --by task --paper --split 1 --format latex
      tabqa-bench leaderboard --format html > leaderboard.html
    """
    from tabqa_leaderboards.analysis import lookup, sources, views
    from tabqa_leaderboards.paper.by_suite import BesideEachSuite
    from tabqa_leaderboards.paper.grid import in_grid

    page = page_for(output_format == "html" and not report, title, own_text)
    boards = sources.gather(
        folders,
        not no_reference,
        dict(only),
        say,
        lambda run: not report or in_grid(run),
        page.renamed if page else list,
    )
    boards = lookup.keep_models(boards, models)
    if report:
        write_paper_report([run for b in boards for row in b.rows for run in row.runs], report)
        return
    headings = [name.strip() for names in columns for name in names.split(",") if name.strip()]
    beside = BesideEachSuite() if paper else None
    if page and by in ("model", "suite") and not headings:
        print_text(page.text(boards, metric, beside))
        return
    if page:
        page.relabel(boards)
    tables = views.leaderboard(boards, by, metric, beside, headings)
    if page:
        print_text(page.plain_text(tables))
    else:
        print_report(tables, output_format)
