"""`tabqa-bench compare`."""

import click

from tabqa_bench import CONTROL

LISTED = 10


@click.command()
@click.argument("a", metavar="RUN_A")
@click.argument("b", metavar="RUN_B")
@click.option("--perturb", default=CONTROL, metavar="NAME", help="Compare both under this.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help=f"List every question on which they differ, not the first {LISTED}. JSON always does.",
)
@click.option(
    "--format",
    type=click.Choice(["rich", "json", "md", "latex"]),
    default="rich",
    help="How to print it.",
)
def compare(a: str, b: str, perturb: str, everything: bool, format: str) -> None:
    """Test whether two runs differ: B minus A, paired, on the questions that they share.

    A RUN is a run's folder, or the start of one's name in results or among the reference runs.

    \b
    Examples:
      tabqa-bench compare random overlap
      tabqa-bench compare mtm_biotabqa_split1 inmtm_biotabqa_split1 --format json
    """
    from tabqa_leaderboards.analysis import comparison
    from tabqa_leaderboards.analysis.sources import open_run

    listed = None if everything or format == "json" else LISTED
    comparison.compare(open_run(a), open_run(b), perturb, listed, format)
