"""`tabqa-bench run`."""

from typing import Any

import click
from click.core import ParameterSource

from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.dry_run import print_plan
from tabqa_bench.cli.output import exit_on_errors, print_runs
from tabqa_bench.cli.run_options import parameters


@click.command(cls=Command, params=parameters())
@click.pass_context
def run(context: click.Context, /, **values: Any) -> None:
    """Train where needed, predict, score, and print the table.

    Repeat --model, --suite, --split or --seed for a grid, or write the options in a study file.
    Work is cached, and an interrupted run carries on.

    \b
    Examples:
      tabqa-bench run --model inmtm --split 1 --perturb random_words
      tabqa-bench run --model inmtm --profile paper --seed 0 --seed 1 --seed 2
      tabqa-bench run --model hf:google/flan-t5-small -M mode=choice --name Flan
      tabqa-bench run --plugin overlap.py --model my_overlap --suite lay
      tabqa-bench run --config study.toml --limit 20 --dry-run
    """
    from tabqa_bench.cli.study import wanted_by
    from tabqa_bench.running.runner import run_requests

    typed = {
        name: value
        for name, value in values.items()
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    wanted = wanted_by(typed)
    if wanted.dry_run:
        print_plan(wanted.requests, wanted.setup)
        return
    runs, failures = run_requests(wanted.requests, wanted.setup)
    if runs:
        print_runs(runs, wanted.output_format)
    exit_on_errors(runs, failures)
