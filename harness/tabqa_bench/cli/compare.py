"""`tabqa-bench compare`."""

from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.finding import finder_of, finding_options
from tabqa_bench.cli.output import print_report
from tabqa_bench.contracts.errors import TabqaError

LISTED = 10


@click.command(cls=Command)
@click.argument("a", metavar="A")
@click.argument("b", metavar="B")
@options.shown_perturbation_option
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help=f"List every question on which they differ, not the first {LISTED}. JSON always does.",
)
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with status 1 if B is significantly worse than A, as a CI job needs.",
)
@finding_options
@options.format_option("rich", "json", "md", "latex")
def compare(
    a: str,
    b: str,
    perturb: str,
    everything: bool,
    fail_if_worse: bool,
    output_format: str,
    **finding: Any,
) -> None:
    """Test whether two models differ: B minus A, paired, on the questions that they share.

    A and B are names that the leaderboard prints, or runs' folders, or the starts of their names.
    If they have several suites in common, the test is of their overall scores.

    \b
    Examples:
      tabqa-bench compare random overlap
      tabqa-bench compare "Llama strategy=direct" "Llama strategy=cot" --suite wtq
      tabqa-bench compare released candidate --fail-if-worse
    """
    from tabqa_leaderboards.analysis import comparison

    listed = None if everything else LISTED
    report, test = comparison.compare(finder_of(finding), a, b, perturb, listed)
    print_report(report, output_format)
    if fail_if_worse and test.verdict == "worse":
        raise TabqaError(f"B ({b}) is significantly worse than A ({a}).")
