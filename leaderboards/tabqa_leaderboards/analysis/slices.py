"""One run looked at closely: where its errors fall, and the misses themselves."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tabqa_bench import CONTROL, Prediction, Run, TabqaError, unknown_name
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.boards import Board, grouped, label_of, setting
from tabqa_leaderboards.analysis.records import MISSES, counted, kind_of_miss, table_of, under
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell, column, plain, score_cell
from tabqa_leaderboards.analysis.statistics import Questions, score
from tabqa_leaderboards.render.formats import dump, emit
from tabqa_leaderboards.render.terminal import print_misses

SLICES = {
    "findings": "number of findings",
    "negated": "negation",
    "answer_row": "answer row",
    "rows": "table length",
}
MOST_VALUES = 10
"""A slice with more values than this is binned by powers of two."""


def show(run: Run, perturbation: str, tasks: Sequence[str], format: str) -> None:
    """Print the scores by task, and the errors by kind in each slice of the questions."""
    captions.check_perturbation(run, perturbation)
    board = Board([run])
    if board.messages:
        raise TabqaError(board.messages[0])
    records = _chosen(run, perturbation, tasks) if run.has_predictions else []
    found = {kind_of_miss(record) for record in records if not record["correct"]}
    if any("answer_row" in record for record in records):
        found |= {"wrong_row", "no_diagnosis"}
    kinds = [kind for kind in MISSES if kind in found]
    sheets = [_by_task(board, perturbation, _known(run, tasks), records, kinds)]
    sheets += filter(None, (_by_field(name, records, kinds) for name in SLICES))
    notes = []
    if "wrong_row" in kinds:
        notes.append("wrong row: another diagnosis of the table. no diagnosis: any other text.")
    if len(sheets) > 1:
        notes.append("A slice's score is the share of its questions, not a mean of tasks.")
    if not run.has_predictions:
        notes.append("This run holds scores only, so its errors cannot be sliced.")
    emit(captions.report(sheets, [board], notes), format)


def show_wrong(
    run: Run, perturbation: str, tasks: Sequence[str], limit: int | None, format: str
) -> None:
    """Print each miss with the question, table and instruction that the model was given."""
    records = _chosen(run, perturbation, tasks)
    wrong = [record for record in records if not record["correct"]]
    tables = run.tables()

    def misses() -> Iterator[dict[str, Any]]:
        for record in wrong[:limit]:
            table = table_of(record, tables, run.path)
            query = {"question": record["question"], "table": str(table)}
            query |= {"instruction": record["instruction"]} if "instruction" in record else {}
            yield {**record, "kind": kind_of_miss(record), "query": query, "grid": table.to_json()}

    shown = f", {limit:,} shown" if limit and limit < len(wrong) else ""
    notes = [
        f"{label_of(run.info)} ({setting(run.info)}):",
        f"{len(wrong):,} of {captions.count(len(records), 'answer')} wrong{shown}.",
    ]
    notes += captions.cautions([run.info])
    if format == "json":
        print(dump({"wrong": list(misses()), "notes": notes}), end="")
    else:
        print_misses(misses())
        emit(Report([], notes), format)


def _known(run: Run, tasks: Sequence[str]) -> Sequence[str]:
    known = dict.fromkeys(tally.task for tally in run.tallies)
    for task in set(tasks).difference(known):
        raise unknown_name("task", task, known)
    return tasks


def _chosen(run: Run, perturbation: str, tasks: Sequence[str]) -> list[Prediction]:
    wanted = set(_known(run, tasks))
    return [record for record in under(run, perturbation) if not wanted or record["task"] in wanted]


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
    by_task = grouped(records, lambda record: record["task"])
    parts = [(plain(t), board.tasks[t].group, [t]) for t in dict.fromkeys(wanted or board.tasks)]
    breaks = {len(parts)}
    if not wanted and len(parts) > 1:
        parts += [(SheetCell("mean"), group, tasks) for group, tasks in board.groups.items()]
    lines = [
        {
            "task": name,
            "group": plain(group),
            "questions": plain(sum(sum(board.tasks[task].asked) for task in tasks), ","),
            "score": score_cell(
                score(row.sample(board.questions.mean_of(tasks), perturbation)), row.seen(tasks)
            ),
        }
        | _misses([record for task in tasks for record in by_task.get(task, [])], kinds)
        for name, group, tasks in parts
    ]
    columns = [column("task", names=True), column("group", names=True), column("questions")]
    columns += [column("score", captions.metric(board.info))]
    columns += [column(kind, MISSES[kind]) for kind in kinds]
    condition = "" if perturbation == CONTROL else f" under {perturbation}"
    model = captions.model_cell(row)
    title = captions.title(board, f"{model.text}{model.aside}{condition}")
    context = captions.context(board) | captions.model_context(row)
    context |= {"slice": "task", "perturbation": perturbation}
    return Sheet(title, columns, lines, context, breaks=breaks)


def _by_field(name: str, records: Sequence[Prediction], kinds: Sequence[str]) -> Sheet | None:
    values: dict[Any, list[Prediction]] = grouped(records, lambda record: record.get(name))
    values.pop(None, None)
    # Only generated questions, which count their findings, say whether they are negated.
    if not values or (name == "negated" and not any("findings" in record for record in records)):
        return None
    binned = len(values) > MOST_VALUES
    lines = []
    for key, same in grouped(sorted(values), lambda v: v.bit_length() if binned else v).items():
        label = str(same[0]) if len(same) == 1 else f"{same[0]}–{same[-1]}"
        label = ("no", "yes")[key] if name == "negated" else label
        members = [record for value in same for record in values[value]]
        tables, (asked, correct) = counted([(r["table"], r["correct"]) for r in members])
        scope = Questions({name: (tables, asked)}).mean_of([name])
        cell = score_cell(score(scope.sample([correct])))
        del cell.value["seen"]
        start = {name: plain(label), "questions": plain(len(members), ","), "score": cell}
        lines.append(start | _misses(members, kinds))
    columns = [column(name, name.replace("_", " "), names=True), column("questions")]
    columns += [column("score"), *(column(kind, MISSES[kind]) for kind in kinds)]
    return Sheet(f"By {SLICES[name]}", columns, lines, {"slice": name})
