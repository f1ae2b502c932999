"""All that `--paper` adds: to each board, the figures that were published for its suite."""

from collections.abc import Sequence

from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Sheet
from tabqa_leaderboards.analysis.views import Additions
from tabqa_leaderboards.paper.beside import BesideThePaper
from tabqa_leaderboards.paper.data_sets import BesideDataSets


class BesideEachSuite:
    """A public data set gets its own scores. Any other suite is left to BioTabQA's paper."""

    def __init__(self) -> None:
        self._paper, self._data_sets = BesideThePaper(), BesideDataSets()

    def by_model(self, sheet: Sheet, board: Board) -> None:
        self._for(board).by_model(sheet, board)

    def by_task(self, sheet: Sheet, board: Board) -> None:
        self._for(board).by_task(sheet, board)

    def by_perturbation(self, sheet: Sheet, board: Board, row: ModelRow) -> None:
        self._for(board).by_perturbation(sheet, board, row)

    def notes(self, boards: Sequence[Board]) -> list[str]:
        notes = []
        for additions in (self._paper, self._data_sets):
            notes += additions.notes([board for board in boards if self._for(board) is additions])
        return notes

    def _for(self, board: Board) -> Additions:
        return self._data_sets if board.info.suite in self._data_sets.test_sets else self._paper
