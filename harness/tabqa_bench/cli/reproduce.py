"""`tabqa-bench reproduce`."""

from dataclasses import replace
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.output import exit_on_errors
from tabqa_bench.messages import say

MODELS = ("stm", "mtm", "inmtm")
PERTURBATIONS = ("mismatched", "repeat", "random_string", "random_words")


@click.command()
@options.size_options
@options.seeds_option
@options.model_options
@click.option("--suite", default="biotabqa", show_default=True, metavar="NAME")
@options.out_option("results")
@click.option(
    "--report",
    type=options.PATH,
    metavar="DIR",
    help="For the tables, figures and verdicts.  [default: report, in --out]",
)
@options.plugin_option
@options.setup_options
def reproduce(**values: Any) -> None:
    """Run the paper's grid, write its tables and figures, and test its findings.

    STM, MTM and In-MTM run on the three splits, with the four perturbations on split 1. A verdict
    needs --profile paper and three seeds. An interrupted grid carries on.

    \b
    Examples:
      tabqa-bench reproduce --dry-run
      tabqa-bench reproduce --profile paper --seed 0 --seed 1 --seed 2 --workers 4
    """
    from tabqa_bench.benchmark import Selection
    from tabqa_bench.planning import Grid
    from tabqa_bench.results import REPORT_FOLDER
    from tabqa_bench.run_folder import check_writable
    from tabqa_bench.runner import run_grids

    selection = Selection(**{name: values[name] for name in ("suite", "profile", "limit", "dev")})
    first = Grid(MODELS, selection, values["options"], values["seeds"], PERTURBATIONS)
    others = replace(first, selection=replace(selection, splits=("2", "3")), perturbations=())
    setup = options.setup_of(values)
    if values["dry_run"]:
        from tabqa_bench.cli.dry_run import print_plan

        print_plan([first, others], setup)
        return
    report = values["report"] or setup.out / REPORT_FOLDER
    if values["report"]:
        check_writable(report)
    runs = run_grids([first, others], setup)
    say(f"Wrote {len(runs)} runs to {setup.out}")

    from tabqa_leaderboards.paper.report import write_report

    write_report(runs, report)
    exit_on_errors(runs)
