"""`tabqa-bench reproduce`."""

from dataclasses import replace
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.dry_run import print_plan
from tabqa_bench.cli.output import exit_on_errors, write_paper_report
from tabqa_bench.messages import say


@click.command(cls=Command)
@options.size_options
@options.seeds_option
@options.model_options
@options.suites_option
@options.out_option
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
      tabqa-bench reproduce --suite instruct
      tabqa-bench reproduce --profile paper --seed 0 --seed 1 --seed 2 --workers 4
    """
    from tabqa_bench.results.reading import REPORT_FOLDER
    from tabqa_bench.results.run_folder import check_writable
    from tabqa_bench.running.runner import run_requests
    from tabqa_leaderboards.paper.published import MODELS, SPLITS

    if len(set(values["suites"])) > 1:
        raise click.UsageError("Give one --suite here.")
    plain = options.request_of({**values, "models": tuple(MODELS), "splits": SPLITS[1:]})
    first = replace(plain.selection, splits=SPLITS[:1])
    requests = [replace(plain, selection=first, perturbations=("paper",)), plain]
    setup = options.setup_of(values)
    if values["dry_run"]:
        print_plan(requests, setup)
        return
    if values["report"]:
        check_writable(values["report"])
    runs, failures = run_requests(requests, setup)
    if runs:
        say(f"Wrote {len(runs)} runs to {setup.out}")
    if not failures:
        write_paper_report(runs, values["report"] or setup.out / REPORT_FOLDER)
    exit_on_errors(runs, failures)
