"""A report as one HTML file that needs no network."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from tabqa_bench import Run, Table, TabqaError, cell_text, printable
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.naming import grouped
from tabqa_leaderboards.analysis.records import MISSES, kind_of_miss, table_of
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Report, SheetCell
from tabqa_leaderboards.analysis.standings import best_first

MOST_MISSES = 300
"""For each model and perturbation."""
MOST_PREDICTIONS = 1_000_000
"""Reading more than this many would take longer than a page is worth."""


def render(
    report: Report, boards: Sequence[Board] = (), say: Callable[[str], None] = lambda _: None
) -> str:
    """The report's tables; and for boards, their heat maps, charts and wrong answers."""
    environment = Environment(
        loader=PackageLoader("tabqa_leaderboards.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    ranked = [(board, best_first(board)) for board in boards]
    return environment.get_template("page.html").render(
        report=report,
        blank=SheetCell(),
        heat_maps=[_heat_map(board, rows) for board, rows in ranked],
        charts=[chart for board, rows in ranked if (chart := _chart(board, rows))],
        wrong=_wrong_answers(ranked, say) if boards else None,
    )


def _heat_map(board: Board, rows: Sequence[ModelRow]) -> dict[str, Any]:
    tasks = [task for tasks in board.groups.values() for task in tasks]

    def cells(row: ModelRow) -> list[tuple[float, bool]]:
        sums = np.mean([scores.sums for scores in row.under()], axis=0)
        parts = ((board.questions.cells[task], row.seen([task])) for task in tasks)
        return [(sums[at].sum() / board.questions.asked[at].sum(), seen) for at, seen in parts]

    lines = [(captions.model_cell(row), cells(row)) for row in rows]
    return {"title": captions.title(board), "groups": board.groups, "lines": lines}


def _chart(board: Board, rows: Sequence[ModelRow]) -> dict[str, Any] | None:
    lines = [
        (
            captions.model_cell(row),
            name,
            [captions.change_of(row, board.scopes[group], name) for group in board.groups],
        )
        for row in rows
        for name in row.perturbations
        if all(row.was_asked(board.scopes[group], name) for group in board.groups)
    ]
    cells = [cell for *_, changes in lines for cell in changes]
    if not cells:
        return None
    widest = max(abs(cell.value[end]) for cell in cells for end in ("low", "high"))
    reach = math.ceil(widest * 50) / 50
    return {"title": captions.title(board), "groups": board.groups, "lines": lines, "reach": reach}


def _wrong_answers(
    ranked: Sequence[tuple[Board, Sequence[ModelRow]]], say: Callable[[str], None]
) -> dict[str, Any]:
    sets: list[dict[str, Any]] = []
    tables: dict[str, Table] = {}
    left_out, budget = 0, MOST_PREDICTIONS
    for board, row in ((board, row) for board, rows in ranked for row in rows):
        seed, by_perturbation = next(iter(row.seeds.items()))
        for same in grouped(by_perturbation.items(), lambda item: item[1].run.path).values():
            run, names = same[0][1].run, [name for name, _ in same]
            if not run.has_predictions or budget <= 0:
                if run.has_predictions:
                    left_out += 1
                continue
            budget -= run.info.predictions
            try:
                found = _misses(run, names, tables)
            except TabqaError as error:
                say(f"Its wrong answers are left off the page: {error}")
                continue
            label = printable(f"{row.label}, seed {seed} ({board.name})")
            sets += [{"model": label} | one for one in found]
    grids = {
        digest: [
            [printable(cell_text(cell)) for cell in row] for row in (table.columns, *table.rows)
        ]
        for digest, table in tables.items()
    }
    return {"sets": sets, "tables": grids, "left_out": left_out}


def _misses(run: Run, perturbations: Sequence[str], used: dict[str, Table]) -> list[dict[str, Any]]:
    """An even sample of the run's misses under each perturbation. Their tables go into `used`."""
    wrong = grouped((r for r in run.predictions() if not r["correct"]), lambda r: r["perturbation"])
    tables, sets = run.tables(), []
    for name in perturbations:
        records = wrong.get(name, [])
        size = min(len(records), MOST_MISSES)
        misses = []
        for record in (records[at * len(records) // size] for at in range(size)):
            used[record["table_digest"]] = table_of(record, tables, run.path)
            shown = {key: value for key, value in record.items() if key in _SHOWN}
            texts = {key: printable(v) if isinstance(v, str) else v for key, v in shown.items()}
            misses.append(texts | {"kind": MISSES[kind_of_miss(record)]})
        sets.append({"perturbation": printable(name), "total": len(records), "misses": misses})
    return sets


_SHOWN = frozenset(
    {"task", "question", "instruction", "answer", "prediction", "error", "reason", "raw"}
    | {"table_digest", "answer_row", "predicted_row"}
)
