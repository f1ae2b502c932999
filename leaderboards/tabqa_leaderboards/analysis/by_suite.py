"""The table with models down and suites across."""

from collections.abc import Iterator, Sequence

from tabqa_bench import ALL
from tabqa_leaderboards.analysis import captions, replies
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.naming import metric_name, public_options, source
from tabqa_leaderboards.analysis.overall import Overall, OverallRow, SuiteColumn
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import (
    Column,
    Sheet,
    SheetCell,
    column,
    embolden_best,
    rank_cells,
    score_cell,
)

OVERALL = "overall"
UNRANKED = "A model that lacks a score in any column has no overall score or rank."


def sheet(ranking: Overall) -> Sheet:
    lines = [line(row, ranking.columns) for row in ranking.rows]
    scores = [suite_column(suite) for suite in ranking.columns]
    for each in scores:
        embolden_best([cells[each.key] for cells in lines if each.key in cells])
    context = {"suites": [suite.name for suite in ranking.columns]}
    ranked = sum(row.rank is not None for row in ranking.rows)
    table = Sheet(
        title(ranking.columns),
        [*captions.ranking_columns(), overall_column(ranking.columns), *scores],
        lines,
        context,
        shared_notes=list(_notes(ranking)),
        breaks={ranked},
        whole=True,
    )
    captions.set_off_own(table, [row.reference for row in ranking.rows])
    return table


def title(columns: Sequence[SuiteColumn]) -> str:
    return f"Scores on {captions.count(len(_suites(columns)), 'suite')}"


def key(suite: SuiteColumn) -> str:
    """A plugin's suite may be called `model` or `rank`."""
    return f"suite_{suite.name}"


def suite_column(suite: SuiteColumn) -> Column:
    """Its note says what the column's scores are, as a title does elsewhere."""
    board = suite.board
    note = f"{board.name}: {metric_name(board.info)}, {captions.size(board)}."
    return column(key(suite), suite.name, note=note)


def overall_column(columns: Sequence[SuiteColumn]) -> Column:
    note = "overall: the mean of the suites' scores."
    if len(columns) > len(_suites(columns)):
        note += " A suite's splits are averaged first, so that each suite counts once."
    return column(OVERALL, note=note)


def line(row: OverallRow, suites: Sequence[SuiteColumn]) -> dict[str, SheetCell]:
    cells = rank_cells(row.rank) if row.rank else {}
    cells |= {
        "model": model_cell(row.present),
        "reference": SheetCell(value=row.reference),
        "options": SheetCell(value=_common_options(row.present)),
    }
    if row.score:
        cells[OVERALL] = score_cell(row.score)
        del cells[OVERALL].value["seen"]
    for suite, own in zip(suites, row.rows, strict=True):
        if own:
            cells[key(suite)] = suite_cell(suite.board, own)
    return cells


def suite_cell(board: Board, row: ModelRow) -> SheetCell:
    """JSON and CSV have its interval, for which a table of many suites has no room."""
    cell = captions.score_of(row, board.scopes[ALL], interval=False)
    cell.value |= {"metric": board.info.metric, "seeds": list(row.seeds)}
    return cell


def _suites(columns: Sequence[SuiteColumn]) -> set[str]:
    return {source(suite.board.info) for suite in columns}


def model_cell(rows: Sequence[ModelRow]) -> SheetCell:
    """From one model's row on each suite."""
    row = rows[0]
    remarks = ["ref"] if row.reference else []
    counts = sorted({len(own.seeds) for own in rows})
    if counts != [1]:
        remarks.append(f"{counts[0]}–{counts[-1]} seeds" if counts[1:] else f"{counts[0]} seeds")
    return SheetCell(row.label, row.label, ", ".join(remarks))


def _common_options(rows: Sequence[ModelRow]) -> dict[str, object]:
    first, *others = (public_options(row.info) for row in rows)
    return {name: first[name] for name in first if all(o.get(name) == first[name] for o in others)}


def _notes(ranking: Overall) -> Iterator[str]:
    if any(row.rank is None for row in ranking.rows):
        yield UNRANKED
    if ranking.left_out:
        names = "; ".join(board.name for board in ranking.left_out)
        yield f"Left out, as their suite has a question set with more models or questions: {names}."
    for row in ranking.rows:
        yield from cautions(row.present)


def cautions(rows: Sequence[ModelRow]) -> Iterator[str]:
    """What one model's scores on these suites do not show by themselves."""
    label = rows[0].label
    infos = [own.info for own in rows]
    # Examples, for training or as shots, give a model another fingerprint on each suite.
    untaught = [i for i in infos if i.train_seconds is None and not i.options.get("shots")]
    if len({(info.model, repr(info.options), info.revision) for info in infos}) > 1:
        yield f"{label} did not have the same model, options and server on every suite."
    elif len({info.family_fingerprint for info in untaught}) > 1:
        yield f"{label} did not have the same code, profile and precision on every suite."
    cells = replies.failure_cells([scores for own in rows for scores in own.under()])
    if failed := sum(cell.value for cell in cells.values()):
        questions = captions.count(failed, "question")
        yield f"{label} failed or gave no answer on {questions}, counted as wrong."
