"""`tabqa-bench compare`."""

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_report

LISTED = 10


@click.command(cls=Command)
@click.argument("a", metavar="RUN_A")
@click.argument("b", metavar="RUN_B")
@options.shown_perturbation_option
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help=f"List every question on which they differ, not the first {LISTED}. JSON always does.",
)
@options.format_option("rich", "json", "md", "latex")
def compare(a: str, b: str, perturb: str, everything: bool, output_format: str) -> None:
    """Test whether two runs differ: B minus A, paired, on the questions that they share.

    A RUN is a run's folder, or the start of one's name in results or among the reference runs.

    \b
    Examples:
      tabqa-bench compare random overlap
      tabqa-bench compare mtm_biotabqa_split1 inmtm_biotabqa_split1 --format json
    """
    from tabqa_leaderboards.analysis import comparison
    from tabqa_leaderboards.analysis.sources import open_run

    listed = None if everything else LISTED
    print_report(comparison.compare(open_run(a), open_run(b), perturb, listed), output_format)
