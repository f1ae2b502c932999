"""`tabqa-bench show`."""

from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.finding import finder_of, finding_options
from tabqa_bench.cli.output import print_report, print_text


@click.command(cls=Command)
@click.argument("run")
@click.option("--wrong", is_flag=True, help="Print each miss with its table and the exact query.")
@click.option("--question", metavar="ID", help="Print one question, with its calls and replies.")
@options.shown_perturbation_option
@click.option("--task", multiple=True, metavar="NAME", help="Show only this task. Repeatable.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="With --wrong: the first N.")
@finding_options
@options.format_option("rich", "json")
def show(
    run: str,
    wrong: bool,
    question: str | None,
    perturb: str,
    task: tuple[str, ...],
    limit: int | None,
    output_format: str,
    **finding: Any,
) -> None:
    """Show a run's scores by task, and where its errors fall.

    RUN is a name that the leaderboard prints, or a run's folder, or the start of one's name.

    \b
    Examples:
      tabqa-bench show overlap
      tabqa-bench show inmtm --perturb random_words --wrong --task 5 --limit 3
      tabqa-bench show openai --question nu-12
    """
    if limit and not wrong:
        raise click.UsageError("--limit counts the misses that --wrong prints; add --wrong.")
    if question and (wrong or task):
        raise click.UsageError("--question names one question; leave out --wrong and --task.")
    from tabqa_leaderboards.analysis import questions, slices
    from tabqa_leaderboards.analysis.sheets import Report
    from tabqa_leaderboards.render.answers import answer_texts

    stored = finder_of(finding).run(run, perturb)
    if not (wrong or question):
        print_report(slices.show(stored, perturb, task), output_format)
        return
    if question:
        name, found = "question", questions.one_answer(stored, perturb, question)
    else:
        name, found = "wrong", questions.wrong_answers(stored, perturb, task, limit)
    if output_format == "rich":
        for text in answer_texts(found.answers, with_calls=bool(question)):
            print_text(text)
    data = {name: found.answers[0] if question else found.answers, "notes": found.notes}
    print_report(Report([], found.notes, data), output_format)
