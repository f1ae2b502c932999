"""The `tabqa-bench` command. Commands parse, call the library and print.

Each imports what it needs when it runs, so that `--help` stays quick.
"""

import click

from tabqa_bench.cli.cache import cache
from tabqa_bench.cli.commands import MainGroup
from tabqa_bench.cli.compare import compare
from tabqa_bench.cli.data import data
from tabqa_bench.cli.leaderboard import leaderboard
from tabqa_bench.cli.listing import listing
from tabqa_bench.cli.reproduce import reproduce
from tabqa_bench.cli.run import run
from tabqa_bench.cli.runs import runs
from tabqa_bench.cli.score import score
from tabqa_bench.cli.show import show
from tabqa_bench.version import VERSION


@click.group(
    cls=MainGroup,
    commands=[run, leaderboard, compare, show, runs, reproduce, score, data, listing, cache],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="tabqa-bench")
def main() -> None:
    """Benchmark models on table question answering.

    \b
    Start with:
      tabqa-bench run --model overlap
      tabqa-bench run --model inmtm --split 1 --perturb random_words
      tabqa-bench leaderboard
    """
