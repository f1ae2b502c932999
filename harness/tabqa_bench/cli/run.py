"""`tabqa-bench run`."""

from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.dry_run import print_plan
from tabqa_bench.cli.output import exit_on_errors, print_runs


@click.command(cls=Command)
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    metavar="NAME",
    help="Repeatable; `list models` shows the names.",
)
@options.model_options
@options.perturb_option
@click.option(
    "--train-perturb",
    "train_perturbation",
    metavar="NAME",
    help="Apply a perturbation in training.",
)
@options.seeds_option
@options.question_options
@options.out_option
@options.format_option()
@options.setup_options
def run(**values: Any) -> None:
    """Train where needed, predict, score, and print the table.

    Repeat --model, --suite, --split or --seed for a grid. Work is cached, and an interrupted run
    carries on.

    \b
    Examples:
      tabqa-bench run --model inmtm --split 1 --perturb random_words
      tabqa-bench run --model inmtm --profile paper --seed 0 --seed 1 --seed 2
      tabqa-bench run --model hf:google/flan-t5-small -M mode=choice
      tabqa-bench run --plugin overlap.py --model my_overlap --suite lay
    """
    from tabqa_bench.running.runner import run_requests

    requests, setup = [options.request_of(values)], options.setup_of(values)
    if values["dry_run"]:
        print_plan(requests, setup)
        return
    runs, failures = run_requests(requests, setup)
    if runs:
        print_runs(runs, values["output_format"])
    exit_on_errors(runs, failures)
