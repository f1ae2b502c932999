"""`--dry-run`."""

from collections.abc import Sequence
from datetime import timedelta

import click

from tabqa_bench.cli.output import print_table, size_text
from tabqa_bench.contracts.models import Estimate
from tabqa_bench.running.request import Request, Setup

HEADER = ("model", "suite", "split", "seed", "state", "trainings", "questions", "time", "disk")


def print_plan(requests: Sequence[Request], setup: Setup) -> None:
    """A line for each job, and the total."""
    from tabqa_bench.running.dry_run import remaining_work, total

    lines = remaining_work(requests, setup)
    rows: list[tuple[object, ...]] = []
    for line in lines:
        job = line.job
        state = "cached" if line.cached else "to run" if line.questions else "shared"
        names = job.spec.label, job.questions.suite_name, job.questions.split_name or "", job.seed
        rows.append((*names, state, line.trainings, f"{line.questions:,}", *_cost(line.estimate)))
    trainings = sum(line.trainings for line in lines)
    questions = sum(line.questions for line in lines)
    cost = _cost(total(line.estimate for line in lines))
    print_table(HEADER, [*rows, ("total", "", "", "", "", trainings, f"{questions:,}", *cost)])
    click.echo("A shared job reuses an earlier job's work. Times are rough, for one process here.")


def _cost(estimate: Estimate | None) -> tuple[str, str]:
    if estimate is None:
        return "unknown", "unknown"
    return str(timedelta(seconds=round(estimate.seconds))), size_text(estimate.disk_bytes)
