"""One run looked at closely: where its errors fall."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tabqa_bench import CONTROL, Prediction, Run, TabqaError
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.naming import grouped, metric_name
from tabqa_leaderboards.analysis.records import MISSES, kind_of_miss, known_tasks, of_tasks, summed
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell, column, plain, score_cell
from tabqa_leaderboards.analysis.statistics import Questions, score

TITLES = {"findings": "number of findings", "negated": "negation", "rows": "table length"}
MOST_NUMBERS = 10
"""A slice of more whole numbers than this is binned by powers of two."""
MOST_VALUES = 50
"""Other metadata with more values than this is not sliced by."""
_TAKEN_KEYS = frozenset({"answer_row", "rows", "questions", "score", *MISSES})


def show(run: Run, perturbation: str, tasks: Sequence[str]) -> Report:
    """The scores by task, and the errors by kind in each slice of the questions."""
    captions.check_perturbation(run, perturbation)
    board = Board([run])
    if board.messages:
        raise TabqaError(board.messages[0])
    records = of_tasks(run, perturbation, tasks) if run.has_predictions else []
    found = {kind_of_miss(record) for record in records if not record["correct"]}
    if any("answer_row" in record for record in records):
        found |= {"wrong_row", "no_diagnosis"}
    kinds = [kind for kind in MISSES if kind in found]
    sheets = [_by_task(board, perturbation, known_tasks(run, tasks), records, kinds)]
    notes = []
    figure = "score" if run.info.scoring == "question" else "full marks"
    # Free text seldom gets full marks, and a whole-run metric has nothing else for a question.
    has_no_figure = figure != "score" and any(r.get("kind") == "free_text" for r in records)
    for name, by_value in _slices(() if has_no_figure else records).items():
        if len(by_value) <= MOST_VALUES or all(type(value) is int for value in by_value):
            sheets.append(_by_value(name, by_value, kinds, figure))
        else:
            notes.append(f"The metadata {name!r} has too many values to slice by.")
    if "wrong_row" in kinds:
        notes.append("wrong row: another diagnosis of the table. no diagnosis: any other text.")
    if len(sheets) > 1:
        notes.append("A slice's figure is the mean over its questions, not a mean of tasks.")
    if not run.has_predictions:
        notes.append("This run holds scores only, so its errors cannot be sliced.")
    return captions.report(sheets, [board], notes)


def _misses(records: Sequence[Prediction], kinds: Sequence[str]) -> dict[str, SheetCell]:
    counts = Counter(kind_of_miss(record) for record in records if not record["correct"])
    return {kind: plain(counts[kind], ",") for kind in kinds}


def _by_task(
    board: Board,
    perturbation: str,
    wanted: Sequence[str],
    records: Sequence[Prediction],
    kinds: Sequence[str],
) -> Sheet:
    (row,) = board.rows
    asked = row.under(perturbation)[0].tallies
    by_task = grouped(records, lambda record: record["task"])
    parts = [
        (plain(task), board.tasks[task].group, [task], board.task_scopes[task])
        for task in dict.fromkeys(wanted or board.tasks)
    ]
    breaks = {len(parts)}
    if not wanted and len(parts) > 1:
        parts += [
            (SheetCell("mean"), g, tasks, board.scopes[g]) for g, tasks in board.groups.items()
        ]
    lines = [
        {
            "task": name,
            "group": plain(group),
            "questions": plain(sum(sum(asked[task].asked) for task in tasks if task in asked), ","),
            "score": captions.score_of(row, scope, perturbation),
        }
        | _misses([record for task in tasks for record in by_task.get(task, [])], kinds)
        for name, group, tasks, scope in parts
    ]
    columns = [*captions.naming_columns(board.has_groups), column("questions")]
    columns += [column("score", metric_name(board.info))]
    columns += [column(kind, MISSES[kind]) for kind in kinds]
    condition = "" if perturbation == CONTROL else f" under {perturbation}"
    model = captions.model_cell(row)
    title = captions.title(board, f"{model.text}{model.aside}{condition}")
    context = captions.context(board) | captions.model_context(row)
    context |= {"slice": "task", "perturbation": perturbation}
    return Sheet(title, columns, lines, context, breaks=breaks)


def _slices(records: Sequence[Prediction]) -> dict[str, dict[Any, list[Prediction]]]:
    """For each piece of metadata, the answer's row and the table's length: records by value."""
    slices: dict[str, dict[Any, list[Prediction]]] = {}
    for record in records:
        for name, value in record.get("metadata", {}).items():
            key = f"metadata_{name}" if name in _TAKEN_KEYS else name
            slices.setdefault(key, {}).setdefault(value, []).append(record)
    if named := [record for record in records if "answer_row" in record]:
        slices["answer_row"] = grouped(named, lambda record: record["answer_row"])
    if records:
        slices["rows"] = grouped(records, lambda record: record["rows"])
    return slices


def _by_value(
    name: str, by_value: dict[Any, list[Prediction]], kinds: Sequence[str], figure: str
) -> Sheet:
    values = sorted(by_value, key=lambda value: (isinstance(value, str), value))
    bins = [[value] for value in values]
    if len(values) > MOST_NUMBERS and all(type(value) is int for value in values):
        bins = list(grouped(values, lambda value: (value < 0, value.bit_length())).values())
    lines = []
    for same in bins:
        label = str(same[0]) if len(same) == 1 else f"{same[0]}–{same[-1]}"
        if isinstance(same[0], bool):
            label = "yes" if same[0] else "no"
        members = [record for value in same for record in by_value[value]]
        tables, (asked, sums) = summed([(record["table"], record["score"]) for record in members])
        cell = score_cell(score(Questions({name: (tables, asked)}).mean_of([name]).sample([sums])))
        del cell.value["seen"]
        start = {name: plain(label), "questions": plain(len(members), ","), "score": cell}
        lines.append(start | _misses(members, kinds))
    heading = name.replace("_", " ")
    columns = [column(name, heading, names=True), column("questions"), column("score", figure)]
    columns += [column(kind, MISSES[kind]) for kind in kinds]
    return Sheet(f"By {TITLES.get(name, heading)}", columns, lines, {"slice": name})
