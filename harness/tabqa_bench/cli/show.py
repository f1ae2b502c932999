"""`tabqa-bench show`."""

import click

from tabqa_bench import CONTROL


@click.command()
@click.argument("run")
@click.option("--wrong", is_flag=True, help="Print each miss with its table and the exact query.")
@click.option("--perturb", default=CONTROL, metavar="NAME", help="Show this, not the control.")
@click.option("--task", multiple=True, metavar="NAME", help="Show only this task. Repeatable.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="With --wrong: the first N.")
@click.option(
    "--format", type=click.Choice(["rich", "json"]), default="rich", help="How to print it."
)
def show(
    run: str, wrong: bool, perturb: str, task: tuple[str, ...], limit: int | None, format: str
) -> None:
    """Show a run's scores by task, and where its errors fall.

    RUN is a run's folder, or the start of one's name in results or among the reference runs.

    \b
    Examples:
      tabqa-bench show overlap
      tabqa-bench show inmtm --perturb random_words --wrong --task 5 --limit 3
    """
    if limit and not wrong:
        raise click.UsageError("--limit counts the misses that --wrong prints; add --wrong.")
    from tabqa_leaderboards.analysis import slices
    from tabqa_leaderboards.analysis.sources import open_run

    if wrong:
        slices.show_wrong(open_run(run), perturb, task, limit, format)
    else:
        slices.show(open_run(run), perturb, task, format)
