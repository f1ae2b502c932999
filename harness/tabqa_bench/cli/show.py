"""`tabqa-bench show`."""

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_report, print_text


@click.command(cls=Command)
@click.argument("run")
@click.option("--wrong", is_flag=True, help="Print each miss with its table and the exact query.")
@options.shown_perturbation_option
@click.option("--task", multiple=True, metavar="NAME", help="Show only this task. Repeatable.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="With --wrong: the first N.")
@options.format_option("rich", "json")
def show(
    run: str,
    wrong: bool,
    perturb: str,
    task: tuple[str, ...],
    limit: int | None,
    output_format: str,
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
    from tabqa_leaderboards.analysis.sheets import Report
    from tabqa_leaderboards.analysis.sources import open_run
    from tabqa_leaderboards.render.terminal import miss_texts

    if not wrong:
        print_report(slices.show(open_run(run), perturb, task), output_format)
        return
    found = slices.wrong_answers(open_run(run), perturb, task, limit)
    if output_format == "rich":
        for text in miss_texts(found.wrong):
            print_text(text)
    print_report(Report([], found.notes, found._asdict()), output_format)
