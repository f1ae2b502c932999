"""The columns of questions that got no answer, and of what a language model's replies cost."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from tabqa_bench import UNANSWERED
from tabqa_leaderboards.analysis.rows import RunScores
from tabqa_leaderboards.analysis.sheets import Column, SheetCell, plain

_UNANSWERED_KEYS = {why: why.replace(" ", "_") for why in UNANSWERED}
_FAILURES = {"errors": "errors"} | {key: why for why, key in _UNANSWERED_KEYS.items()}
_COSTS = {"tokens_per_question": "tokens/q", "median_seconds": "latency", "dollars": "dollars"}
_NOTES = {
    "cut_off": "cut off: replies that reached the token limit, and count as wrong. "
    "Raise the limit with -M max_tokens=N.",
    "refused": "refused: replies that the model or a filter declined, which count as wrong. "
    "`show --wrong` prints them.",
    "empty": "empty: replies with no answer outside their reasoning, which count as wrong. "
    "`show --wrong` prints them.",
    "gave_up": "gave up: questions on which the strategy ended with no answer, which count as "
    "wrong. `show --wrong` says why.",
    "errors": "errors: questions on which the model failed, which count as wrong.",
    "tokens_per_question": "tokens/q: a question's tokens, in and out, without perturbations.",
    "median_seconds": "latency: the median question's, without perturbations.",
    "dollars": "dollars: for all the questions of one seed, without perturbations.",
}


def failure_cells(seeds: Sequence[RunScores]) -> dict[str, SheetCell]:
    """Errors and replies without an answer, added up. Only a language model has the latter."""
    tallies = [tally for scores in seeds for tally in scores.tallies.values()]
    counts = {
        key: sum(tally.unanswered.get(why, 0) for tally in tallies)
        for why, key in _UNANSWERED_KEYS.items()
    }
    if not (any(counts.values()) or any(scores.run.info.cost for scores in seeds)):
        counts = {}
    counts = {"errors": sum(tally.errors for tally in tallies)} | counts
    return {key: plain(count, ",") for key, count in counts.items()}


def cost_cells(seeds: Sequence[RunScores]) -> dict[str, SheetCell]:
    """The means over the seeds that have each figure."""
    costs = [scores.run.info.cost for scores in seeds if scores.run.info.cost]
    cells = {}
    for key, text in {
        "tokens_per_question": "{:,.0f}".format,
        "median_seconds": _latency,
        "dollars": _dollars,
    }.items():
        if known := [value for cost in costs if (value := getattr(cost, key)) is not None]:
            cells[key] = SheetCell(text(fmean(known)), fmean(known))
    return cells


def columns(lines: Sequence[Mapping[str, SheetCell]]) -> list[Column]:
    """Those that any of the lines has a figure for, other than a count of 0."""
    shown = {key for line in lines for key, cell in line.items() if cell.text not in ("", "0")}
    return [
        Column(key, SheetCell(heading), optional=key in _COSTS, note=_NOTES.get(key, ""))
        for key, heading in (_FAILURES | _COSTS).items()
        if key in shown
    ]


def _latency(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def _dollars(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.4f}"
