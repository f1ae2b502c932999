"""For each board of the page: every row's count of misses, and the sample of them that fits."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from tabqa_bench import CONTROL, Run, printable, say
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.misses import Misses, misses_of, read_sample
from tabqa_leaderboards.analysis.standings import best_first
from tabqa_leaderboards.render.page_answers import PageAnswers

MOST_BYTES = 12_000_000
"""Of all the wrong answers on a page. The one that passes the limit is the last."""

Stored = Mapping[Misses, dict[int, dict[str, Any]]]
"""The answers that are on the page, by their places among the misses."""


def misses_data(
    boards: Sequence[Board], may_quote: Callable[[Run], bool], *, quotes_errors: bool
) -> list[dict[str, Any]]:
    """The rows are in the order of `best_first`."""
    counted = {board: list(map(misses_of, best_first(board))) for board in boards}
    # Every board's best row comes before any board's second.
    board_of = {
        misses: board
        for rows in zip_longest(*counted.values(), fillvalue={})
        for board, row in zip(boards, rows, strict=True)
        for same in row.values()
        if may_quote(same[0].run)
        for misses in same
    }
    sample, tables = read_sample(list(board_of), say)
    answers = {board: PageAnswers(tables, quotes_errors) for board in boards}
    stored: dict[Misses, dict[int, dict[str, Any]]] = {}
    size = 0
    for misses, place in sample:
        if size > MOST_BYTES:
            break
        store = answers[board_of[misses]]
        size -= store.size
        stored.setdefault(misses, {})[place] = store.add(misses.records[place])
        size += store.size
    return [
        {
            "values": answers[board].values,
            "rows": [
                [_under(name, same, board, stored, may_quote) for name, same in row.items()]
                for row in rows
            ],
        }
        for board, rows in counted.items()
    ]


def _under(
    name: str, same: list[Misses], board: Board, stored: Stored, may_quote: Callable[[Run], bool]
) -> dict[str, Any]:
    """One row's misses under one perturbation. Each list has an entry for each task."""
    run = same[0].run
    by_task = {misses.task: misses for misses in same}
    tasks = [by_task.get(task) for task in board.tasks]
    held = (stored.get(misses, {}) if misses else {} for misses in tasks)
    return {
        "id": printable(name),
        "name": "none (control)" if name == CONTROL else printable(name),
        "seed": run.info.seed,
        "asked": [misses.asked if misses else 0 for misses in tasks],
        "wrong": [misses.wrong if misses else 0 for misses in tasks],
        "answers": [[each[place] for place in sorted(each)] for each in held],
        "whyNone": _why_none(same, may_quote),
    }


def _why_none(same: list[Misses], may_quote: Callable[[Run], bool]) -> str:
    """Why a task that has misses would have none of them on the page."""
    if not may_quote(same[0].run):
        return "own"
    if not same[0].run.has_predictions:
        return "scores"
    return "damaged" if any(misses.drawn and not misses.records for misses in same) else "size"
