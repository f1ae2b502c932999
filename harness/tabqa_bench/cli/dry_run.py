"""`--dry-run`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from tabqa_bench.cli.output import print_table, print_text, size_text
from tabqa_bench.contracts.calls import Call
from tabqa_bench.contracts.models import Estimate
from tabqa_bench.running.request import Request, Setup

if TYPE_CHECKING:
    from tabqa_bench.running.dry_run import Remaining

HEADER = ("model", "suite", "split", "seed", "state", "trainings", "questions", "time", "disk")
CALLS_HEADER = ("model", "suite", "calls", "tokens in", "most tokens out", "dollars")


def print_plan(requests: Sequence[Request], setup: Setup) -> None:
    """A line for each job, and the total."""
    from tabqa_bench.running.dry_run import remaining_work, total

    lines = remaining_work(requests, setup)
    rows: list[tuple[object, ...]] = []
    for line in lines:
        job = line.job
        state = "cached" if line.cached else "to run" if line.questions else "shared"
        names = job.title, job.questions.suite_name, job.questions.split_name or "", job.seed
        rows.append(
            (*names, state, line.trainings, f"{line.questions:,}", *_time_and_disk(line.estimate))
        )
    trainings = sum(line.trainings for line in lines)
    questions = sum(line.questions for line in lines)
    needs = _time_and_disk(total(line.estimate for line in lines))
    rows.append(("total", "", "", "", "", trainings, f"{questions:,}", *needs))
    shown = [at for at in range(len(HEADER)) if any(row[at] not in ("", "unknown") for row in rows)]
    print_table([HEADER[at] for at in shown], ([row[at] for at in shown] for row in rows))
    if any(line.questions == 0 and not line.cached for line in lines):
        click.echo("A shared job reuses an earlier job's work.")
    if any(line.estimate for line in lines):
        click.echo("Times are rough, for one process here.")
    _print_calls(lines)


def _print_calls(lines: Sequence["Remaining"]) -> None:
    rows = []
    samples: dict[str, tuple[str, Call]] = {}
    for line in lines:
        if not (preview := line.preview):
            continue
        spec, tokens = line.job.spec, (preview.prompt_tokens, preview.most_completion_tokens)
        dollars = "no price"
        if spec.prompting and (price := spec.prompting.dollars):
            dollars = f"{price.of(tokens[0], 0):,.2f} to {price.of(*tokens):,.2f}"
        counts = (f"{count:,}" for count in (preview.calls, *tokens))
        rows.append((line.job.title, line.job.questions.suite_name, *counts, dollars))
        if preview.sample:
            title = f"A call to {line.job.title} on {line.job.questions.suite_name}"
            samples.setdefault(line.job.title, (title, preview.sample))
    if not rows:
        return
    from tabqa_leaderboards.render.terminal import call_text

    for title, call in samples.values():
        print_text(call_text(title, call.messages, call.settings))
    print_table(CALLS_HEADER, rows, "Calls that are not cached")
    click.echo(
        "The strategy ran on stand-in replies, so calls that depend on a reply may differ. "
        "A server's tokens are a rough guess."
    )


def _time_and_disk(estimate: Estimate | None) -> tuple[str, str]:
    if estimate is None:
        return "unknown", "unknown"
    return str(timedelta(seconds=round(estimate.seconds))), size_text(estimate.disk_bytes)
