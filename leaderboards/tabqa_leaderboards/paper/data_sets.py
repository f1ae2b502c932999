"""Others' scores on the public data sets, set beside a leaderboard's own."""

from collections.abc import Sequence
from decimal import Decimal

from tabqa_bench import ALL
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.naming import grouped
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Sheet, SheetCell, column, plain
from tabqa_leaderboards.paper.published import read_data

MARK = "published"
NOTE = f"{MARK}: from other people's runs, so not ranked with or tested against these results."
SAMPLE = (
    "These runs are on a sample, {:,} of the {:,} test questions. "
    "The published scores are not for that sample."
)
LEFT_OUT = (
    "The published scores for {} are left out: they stand only beside the test set that they were "
    "measured on, and the same metric."
)


class BesideDataSets:
    """Adds to the tables by model and by task. No published score is under a perturbation."""

    def __init__(self) -> None:
        self.test_sets = {row["suite"]: row for row in read_data("test_sets.csv")}
        self._scores = read_data("data_set_scores.csv")

    def by_model(self, sheet: Sheet, board: Board) -> None:
        if scores := self._scores_for(board):
            sheet.breaks.add(len(sheet.rows))
            sheet.rows += [self._identity(score, board) | {ALL: _cell(score)} for score in scores]
            sheet.notes += self._remarks(scores, board)

    def by_task(self, sheet: Sheet, board: Board) -> None:
        if not (scores := self._scores_for(board)):
            return
        assert sheet.records is not None
        mean = {"task": SheetCell("mean"), "group": plain(ALL)}
        for at, score in enumerate(scores):
            sheet.columns.append(column(f"{MARK}_{at}", score["system"], MARK))
            sheet.rows[-1][f"{MARK}_{at}"] = _cell(score)
            sheet.records.append(mean | self._identity(score, board) | {"score": _cell(score)})
        sheet.notes += self._remarks(scores, board)

    def by_perturbation(self, sheet: Sheet, board: Board, row: ModelRow) -> None:
        pass

    def notes(self, boards: Sequence[Board]) -> list[str]:
        return [LEFT_OUT.format(board.name) for board in boards if not self._scores_for(board)]

    def _scores_for(self, board: Board) -> list[dict[str, str]]:
        info, test_set = board.info, self.test_sets[board.info.suite]
        asked, size = _asked(board), int(test_set["questions"])
        is_the_test_set = (
            (info.part, info.suite_revision) == ("test", test_set["revision"])
            and list(board.tasks) == [info.suite]
            and (asked == size or (asked < size and info.limit is not None))
        )
        alike = (s for s in self._scores if (s["suite"], s["metric"]) == (info.suite, info.metric))
        return list(alike) if is_the_test_set else []

    def _identity(self, score: dict[str, str], board: Board) -> dict[str, SheetCell]:
        """CSV has no notes, so each line carries its own source and cautions."""
        return {
            "model": SheetCell(score["system"], score["system"], MARK),
            "paper": SheetCell(value=True),
            "source": SheetCell(value=score["source"]),
            "caution": SheetCell(value=" ".join(self._cautions(board)) or None),
        }

    def _remarks(self, scores: list[dict[str, str]], board: Board) -> list[str]:
        sources = [
            f"Source for {', '.join(score['system'] for score in same)}: {source}."
            for source, same in grouped(scores, lambda score: score["source"]).items()
        ]
        return [NOTE, *sources, *self._cautions(board)]

    def _cautions(self, board: Board) -> list[str]:
        test_set = self.test_sets[board.info.suite]
        asked, size = _asked(board), int(test_set["questions"])
        cautions = [test_set["caution"]] if test_set["caution"] else []
        return [*cautions, SAMPLE.format(asked, size)] if asked < size else cautions


def _asked(board: Board) -> int:
    return int(board.questions.asked.sum())


def _cell(score: dict[str, str]) -> SheetCell:
    """Sources print scores out of 100, and our tables out of 1."""
    value = float(Decimal(score["score"]) / 100)
    return SheetCell(f"{value:.3f}", {"value": value})
