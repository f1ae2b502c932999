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
        title(ranking),
        [*captions.ranking_columns(), overall_column(ranking), *scores],
        lines,
        context,
        shared_notes=list(_notes(ranking)),
        breaks={ranked},
        whole=True,
    )
    captions.set_off_own(table, [row.reference for row in ranking.rows])
    return table


def title(ranking: Overall) -> str:
    return f"Scores on {captions.count(len(_suites(ranking)), 'suite')}"


def key(suite: SuiteColumn) -> str:
    """A plugin's suite may be called `model` or `rank`."""
    return f"suite_{suite.name}"


def suite_column(suite: SuiteColumn) -> Column:
    """Its note says what the column's scores are, as a title does elsewhere."""
    board = suite.board
    note = f"{board.name}: {metric_name(board.info)}, {captions.size(board)}."
    return column(key(suite), suite.name, note=note)


def overall_column(ranking: Overall) -> Column:
    note = "overall: the mean of the suites' scores."
    if len(ranking.columns) > len(_suites(ranking)):
        note += " A suite's splits are averaged first, so that each suite counts once."
    return column(OVERALL, note=note)


def line(row: OverallRow, suites: Sequence[SuiteColumn]) -> dict[str, SheetCell]:
    cells = rank_cells(row.rank) if row.rank else {}
    cells |= {
        "model": _model_cell(row),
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


def _suites(ranking: Overall) -> set[str]:
    return {source(suite.board.info) for suite in ranking.columns}


def _model_cell(row: OverallRow) -> SheetCell:
    remarks = ["ref"] if row.reference else []
    counts = sorted({len(own.seeds) for own in row.present})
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
        # Training gives a model another fingerprint on each suite.
        untrained = [own.info for own in row.present if own.info.train_seconds is None]
        if len({info.family_fingerprint for info in untrained}) > 1:
            yield f"{row.label} did not have the same code, options and server on every suite."
        controls = [scores for own in row.present for scores in own.under()]
        cells = replies.failure_cells(controls)
        if failed := sum(cell.value for cell in cells.values()):
            questions = captions.count(failed, "question")
            yield f"{row.label} failed or gave no answer on {questions}, counted as wrong."
