"""The paper's printed figures, set beside a leaderboard's own."""

from collections.abc import Sequence

from tabqa_bench import CONTROL
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Sheet, SheetCell, column, plain
from tabqa_leaderboards.paper import published
from tabqa_leaderboards.paper.published import MODELS, Published


class BesideThePaper:
    """Adds to each shape of a leaderboard, on the boards that the paper's figures are about."""

    def __init__(self) -> None:
        self._paper = Published()

    def by_model(self, sheet: Sheet, board: Board) -> None:
        if not _covered(board):
            return
        sheet.breaks.add(len(sheet.rows))
        for model, label in MODELS.items():
            means = {
                group: self._paper.mean(model, str(board.info.split), group, tasks)
                for group, tasks in board.groups.items()
            }
            if any(mean.text for mean in means.values()):
                start = {"model": SheetCell(label, label, "paper"), "paper": SheetCell(value=True)}
                sheet.rows.append(start | means)

    def by_task(self, sheet: Sheet, board: Board) -> None:
        if not _covered(board):
            return
        assert sheet.records is not None
        sheet.columns += [column(model, label, "paper") for model, label in MODELS.items()]
        for line in sheet.rows:
            start = {key: line[key] for key in ("task", "group")}
            task, group = line["task"].value, line["group"].value
            printed = self._paper.line(str(board.info.split), task, group, board.groups[group])
            line |= printed
            for model, cell in printed.items():
                source = {"model": plain(MODELS[model]), "paper": SheetCell(value=True)}
                sheet.records.append(start | source | {"score": cell})

    def by_perturbation(self, sheet: Sheet, board: Board, row: ModelRow) -> None:
        if not _covered(board) or (row.info.model, board.info.split) != ("inmtm", "1"):
            return
        lines, breaks, sheet.rows, sheet.breaks = sheet.rows, sheet.breaks, [], set()
        for at, line in enumerate(lines):
            if at in breaks:
                sheet.breaks.add(len(sheet.rows))
            sheet.rows.append(line)
            task = line["task"].value
            if self._paper.perturbed(task, CONTROL).text:
                start = {"task": SheetCell(f"{task} paper", task), "group": line["group"]}
                names = (CONTROL, *row.perturbations)
                printed = {f"under_{name}": self._paper.perturbed(task, name) for name in names}
                sheet.rows.append(start | {"figure": plain("paper")} | printed)

    def notes(self, boards: Sequence[Board]) -> list[str]:
        notes = [published.NOTE] if any(map(_covered, boards)) else []
        groups = (group for board in boards for group in board.groups.items())
        if not (all(map(_covered, boards)) and all(published.is_whole(*each) for each in groups)):
            notes.append(published.LEFT_OUT)
        return notes


def _covered(board: Board) -> bool:
    return published.covers(row.info for row in board.rows)
