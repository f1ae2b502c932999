"""The page's rankings, in the form that its scripts read. Nothing is worked out here."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

from tabqa_bench import ALL, OBEDIENCE, Run, TabqaError, printable
from tabqa_leaderboards.analysis import by_suite, captions, robustness
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.descriptions import Descriptions
from tabqa_leaderboards.analysis.misses import example_questions
from tabqa_leaderboards.analysis.naming import grouped, in_usual_order, metric_name, source
from tabqa_leaderboards.analysis.overall import Overall
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Sheet, SheetCell
from tabqa_leaderboards.analysis.standings import best_first

Data = dict[str, Any]
Line = Mapping[str, SheetCell]
Key = TypeVar("Key", bound=Hashable)

CELLS = (
    *("rank", "errors", "cut_off", "refused", "empty", "gave_up"),
    *("dollars", "tokens_per_question", "median_seconds", "questions_per_second", "train_seconds"),
)
"""Those of a table by model that the page takes as they are."""
HELD = (*robustness.FIGURES, OBEDIENCE)
LONGEST_EXAMPLE = 500


class PageScores:
    def __init__(
        self,
        boards: Sequence[Board],
        ranking: Overall,
        descriptions: Descriptions,
        may_quote: Callable[[Run], bool],
    ) -> None:
        self._ranking = ranking
        self._descriptions = descriptions
        self._may_quote = may_quote
        uses = Counter(source(board.info) for board in boards)
        self._suite_ids = _ids(
            {b: source(b.info) if uses[source(b.info)] == 1 else b.name for b in boards}
        )
        models = {(row.label, row.reference) for board in boards for row in board.rows}
        self._model_ids = _ids(
            {(name, ref): f"ref {name}" if ref else name for name, ref in models}
        )

    def overall(self) -> Data:
        order = list(self._suite_ids)
        columns = sorted(enumerate(self._ranking.columns), key=lambda c: order.index(c[1].board))
        sheet = by_suite.sheet(self._ranking)
        rows = []
        for row, line in zip(self._ranking.rows, sheet.rows, strict=True):
            cells = _figures({"rank": line.get("rank"), "score": line.get(by_suite.OVERALL)})
            suites = [
                own and _figure(captions.score_of(own, column.board.scopes[ALL]))
                for own, column in ((row.rows[at], column) for at, column in columns)
            ]
            model = self._model(row.present[0], {len(own.seeds) for own in row.present})
            rows.append(model | {"cells": cells, "suites": suites})
        infos = [own.info for row in self._ranking.rows for own in row.present]
        return {
            "columns": [
                {"suite": self._suite_ids[column.board], "name": printable(column.name)}
                for _, column in columns
            ],
            "rows": rows,
            "notes": list(map(printable, [*sheet.shared_notes, *captions.cautions(infos)])),
        }

    def suite(self, board: Board, sheet: Sheet, published_notes: list[str]) -> Data:
        """`sheet` is the board's table by model: a line for each row, and then published ones."""
        info, rows = board.info, best_first(board)
        groups = list(board.groups) if len(board.groups) > 1 else []
        perturbations = _own_first(rows)
        metrics = [
            column
            for column in sheet.columns
            if column.heading.detail in board.groups and column.heading.text in board.metrics
        ]

        def scores(line: Line) -> Data:
            # Where all tasks are of one group, that group's cell is the whole score.
            whole = line.get(ALL if groups else next(iter(board.groups)))
            return {
                "cells": _figures({key: line.get(key) for key in CELLS} | {"score": whole}),
                "groups": [_figure(line.get(group)) for group in groups],
                "otherMetrics": [_figure(line.get(column.key)) for column in metrics],
            }

        notes = captions.cautions([row.info for row in rows])
        if board.questions.table_count == 1:
            notes.append(captions.ONE_TABLE)
        credits = {"Licence": info.licence, "Cite": info.citation}
        notes += [f"{name}: {text}." for name, text in credits.items() if text]
        texts = {
            "source": source(info),
            "setting": board.name.removeprefix(source(info)).lstrip(", "),
            "title": captions.title(board),
            "metric": metric_name(info),
        }
        return {key: printable(text) for key, text in texts.items()} | {
            "id": self._suite_ids[board],
            "about": None if info.test_file else self._descriptions.suites.get(info.suite),
            "metricAbout": self._descriptions.metrics.get(info.metric),
            "average": info.average,
            "questions": int(board.questions.asked.sum()),
            "tables": board.questions.table_count,
            "groups": list(map(printable, groups)),
            "tasks": self._tasks(board),
            "perturbations": list(map(self._perturbation, perturbations)),
            "otherMetrics": [self._metric(column.heading) for column in metrics],
            "rows": [
                self._row(board, row)
                | scores(line)
                | {"under": _under(board, row, line, groups, perturbations)}
                for row, line in zip(rows, sheet.rows, strict=False)
            ],
            "published": [
                {"name": line["model"].text, "kind": "published"} | scores(line)
                for line in sheet.rows[len(rows) :]
            ],
            "publishedNotes": list(map(printable, [*sheet.notes, *published_notes])),
            "notes": list(map(printable, notes)),
            "textLeftOut": not any(self._may_quote(run) for row in rows for run in row.runs),
        }

    def _model(self, row: ModelRow, seed_counts: set[int]) -> Data:
        return {
            "id": self._model_ids[row.label, row.reference],
            "name": printable(row.label),
            "kind": "reference" if row.reference else "own",
            "seeds": "–".join(map(str, sorted({min(seed_counts), max(seed_counts)}))),
        }

    def _row(self, board: Board, row: ModelRow) -> Data:
        infos = [scores.run.info for scores in row.under()]
        return self._model(row, {len(row.seeds)}) | {
            "date": max(info.created for info in infos)[:10],
            "hardware": sorted({printable(f"{info.device} ({info.processor})") for info in infos}),
            "tasks": [f"{value:.3f}" for value in board.task_values(row).values()],
            "seen": [place for place, task in enumerate(board.tasks) if row.seen([task])],
        }

    def _tasks(self, board: Board) -> list[Data]:
        runs = (scores.run for row in board.rows for scores in row.under())
        examples: dict[str, str] = {}
        if run := next((run for run in runs if run.has_predictions and self._may_quote(run)), None):
            with suppress(TabqaError):  # the reading of its misses says what is damaged
                examples = example_questions(run)
        about = self._descriptions.tasks_of(board.info.suite)
        return [
            {
                "id": printable(task),
                "name": printable(task),
                "group": printable(tally.group),
                "questions": sum(tally.asked),
                "about": about.get(task),
                "example": printable(_shortened(examples.get(task, ""))),
            }
            for task, tally in board.tasks.items()
        ]

    def _perturbation(self, name: str) -> Data:
        about = self._descriptions.of_perturbation(name)
        return {"id": printable(name), "name": printable(name), "about": about}

    def _metric(self, heading: SheetCell) -> Data:
        about = self._descriptions.metrics.get(heading.text)
        return {"name": printable(heading.text), "group": printable(heading.detail), "about": about}


def _under(
    board: Board, row: ModelRow, line: Line, groups: list[str], perturbations: list[str]
) -> list[Data | None]:
    """For each perturbation that the row has: its changes, on all tasks and then on each group."""
    found: dict[str, Data] = {}
    for name in row.perturbations:
        by_group = (captions.change_of(row, board.scopes[group], name) for group in groups)
        changes = list(map(_figure, [line[f"change_{name}"], *by_group]))
        held = _figures({key: line.get(f"{key}_{name}") for key in HELD})
        found[name] = {"changes": changes} | held
    return list(map(found.get, perturbations))


def _own_first(rows: Sequence[ModelRow]) -> list[str]:
    """The perturbations that the user ran, and then those that only reference runs have."""
    own = {name for row in rows if not row.reference for name in row.perturbations}
    every = {name for row in rows for name in row.perturbations}
    return [*in_usual_order(own), *in_usual_order(every - own)]


def _figures(cells: Mapping[str, SheetCell | None]) -> Data:
    return {key: figure for key, cell in cells.items() if (figure := _figure(cell))}


def _figure(cell: SheetCell | None) -> Data | None:
    """What is printed, and the numbers to sort and to draw it by."""
    if cell is None or not cell.text:
        return None
    figure: Data = {"text": cell.text, "value": cell.number}
    figure |= {key: text for key, text in (("mark", cell.mark), ("detail", cell.detail)) if text}
    if isinstance(cell.value, dict):
        figure |= {end: round(cell.value[end], 5) for end in ("low", "high") if end in cell.value}
        if "significant" in cell.value:
            side = "better" if cell.value["value"] > 0 else "worse"
            figure["verdict"] = side if cell.value["significant"] else "undecided"
    return figure


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_EXAMPLE else f"{text[:LONGEST_EXAMPLE]}…"


def _ids(names: Mapping[Key, str]) -> dict[Key, str]:
    """For addresses. They follow from the names, so that links outlive a rebuilding of the page."""

    def words(key: Key) -> str:
        return re.sub(r"[^\w.]+", "-", names[key].lower()).strip("-")

    def told_apart(key: Key) -> str:
        identity = ascii(key if isinstance(key, tuple) else names[key])
        return f"{words(key)}-{sha256(identity.encode()).hexdigest()[:6]}"

    alike = grouped(names, words)
    return {
        key: words(key) if words(key) and len(alike[words(key)]) == 1 else told_apart(key)
        for key in names
    }
