"""The paper's tables, figures and findings, remade from stored runs."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from tabqa_bench import Run
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.naming import natural, source
from tabqa_leaderboards.analysis.sheets import (
    Report,
    Sheet,
    SheetCell,
    column,
    embolden_best,
    plain,
    score_cell,
)
from tabqa_leaderboards.analysis.statistics import score
from tabqa_leaderboards.analysis.views import by_perturbation
from tabqa_leaderboards.paper import figures, published
from tabqa_leaderboards.paper.beside import BesideThePaper
from tabqa_leaderboards.paper.findings import verdicts
from tabqa_leaderboards.paper.grid import PaperGrid
from tabqa_leaderboards.paper.published import FEW_EXAMPLES, MANY_EXAMPLES, MODELS, Published
from tabqa_leaderboards.render.formats import WRITERS

SUFFIXES = {"md": "md", "latex": "tex", "csv": "csv"}
MEANS = "iid 1: the mean of split 1's iid tasks; likewise the other last rows."
EXAMPLES = "examples: the task's training set in the paper."


class PaperReport(NamedTuple):
    """Tables 3, 4 and 5, Figures 1 and 2, and the verdicts on the findings."""

    files: dict[str, bytes]
    """By name."""
    verdicts: Report


def paper_report(runs: Sequence[Run]) -> PaperReport:
    grid = PaperGrid(runs)
    reports = _tables(grid) | {"verdicts": verdicts(grid)}
    files = {
        f"{name}.{suffix}": WRITERS[format](report).encode()
        for name, report in reports.items()
        for format, suffix in SUFFIXES.items()
    }
    files["verdicts.json"] = WRITERS["json"](reports["verdicts"]).encode()
    for name, group in {"figure1": "iid", "figure2": "cross"}.items():
        if grid.tasks(group):
            files |= {f"{name}.{kind}": image for kind, image in figures.draw(grid, group).items()}
    return PaperReport(files, reports["verdicts"])


def _tables(grid: PaperGrid) -> dict[str, Report]:
    paper = Published() if grid.covered else None
    tasks = sorted({task for board in grid.boards.values() for task in board.tasks}, key=natural)
    few, many = ([task for task in kind if task in tasks] for kind in (FEW_EXAMPLES, MANY_EXAMPLES))
    splits = list(grid.boards)
    table3 = _by_task(grid, "Exact match by task (the paper's Table 3)", tasks, splits, paper)
    _add_means(table3, grid)
    title = "Tasks with few and with many examples (the paper's Table 4)"
    table4 = _by_task(grid, title, few + many, splits[:2], paper)
    table4.breaks = {len(few)}
    credit = [published.NOTE] if paper else []
    examples = [EXAMPLES] if paper else []
    tables = {"table3": (table3, [MEANS, *examples]), "table4": (table4, examples)}
    if "1" in grid.boards and grid.rows["1", "inmtm"].perturbations:
        table5 = by_perturbation(grid.boards["1"], grid.rows["1", "inmtm"], BesideThePaper())
        tables["table5"] = table5, credit
    tables["means"] = _means(grid, paper), credit
    boards = list(grid.boards.values())
    return {
        name: captions.report([sheet], boards, [*notes, *grid.variants()])
        for name, (sheet, notes) in tables.items()
        if sheet.rows
    }


def _sheet(grid: PaperGrid, subject: str) -> Sheet:
    title = f"{subject}: {source(grid.info)}, {grid.info.profile}, {grid.seed_count()}"
    return Sheet(title, [], [], grid.context())


def _key(split: str, model: str) -> str:
    """STM has one model for each task, whatever the split, and so one column."""
    return model if model == "stm" else f"split{split}_{model}"


def _by_task(
    grid: PaperGrid,
    subject: str,
    tasks: Sequence[str],
    splits: Sequence[str],
    paper: Published | None,
) -> Sheet:
    sources = [(splits[0], "stm"), *((split, m) for split in splits for m in ("mtm", "inmtm"))]
    sheet = _sheet(grid, subject)
    sheet.columns = [column("task", names=True)]
    if paper:
        sheet.columns.append(column("examples"))
    sheet.columns += [
        column(_key(split, model), MODELS[model], "" if model == "stm" else f"split {split}")
        for split, model in sources
    ]
    for task in tasks:
        cells: dict[str, SheetCell] = {}
        for split, model in product(
            (each for each in splits if task in grid.boards[each].tasks), MODELS
        ):
            row, scope = grid.rows[split, model], grid.boards[split].task_scopes[task]
            cell = score_cell(score(row.sample(scope)), row.seen([task]), False)
            cells.setdefault(_key(split, model), cell)
        embolden_best(list(cells.values()))
        examples = {"examples": plain(paper.examples(task), ",")} if paper else {}
        sheet.rows.append({"task": plain(task)} | examples | cells)
    return sheet


def _mean_cells(grid: PaperGrid, split: str, group: str, interval: bool) -> dict[str, SheetCell]:
    tasks = grid.boards[split].groups[group]
    return {
        model: score_cell(
            grid.mean(split, model, group), grid.rows[split, model].seen(tasks), interval
        )
        for model in MODELS
    }


def _parts(grid: PaperGrid) -> list[tuple[str, str]]:
    pairs = ((split, group) for group in ("iid", "cross") for split in grid.boards)
    return [(split, group) for split, group in pairs if group in grid.boards[split].groups]


def _add_means(sheet: Sheet, grid: PaperGrid) -> None:
    sheet.breaks.add(len(sheet.rows))
    for split, group in _parts(grid):
        cells = {_key(split, m): cell for m, cell in _mean_cells(grid, split, group, False).items()}
        sheet.rows.append({"task": plain(f"{group} {split}")} | cells)


def _means(grid: PaperGrid, paper: Published | None) -> Sheet:
    """The numbers behind the figures."""
    sheet = _sheet(grid, "Mean exact match (the paper's Figures 1 and 2)")
    sheet.columns = [column("group", names=True), column("split", names=True)]
    sheet.columns += [column(model, label) for model, label in MODELS.items()]
    sheet.columns += [column(f"paper_{m}", MODELS[m], "paper") for m in MODELS if paper]
    for split, group in _parts(grid):
        line = {"group": plain(group), "split": plain(split)} | _mean_cells(
            grid, split, group, True
        )
        printed = paper.line(split, None, group, grid.boards[split].groups[group]) if paper else {}
        sheet.rows.append(line | {f"paper_{model}": cell for model, cell in printed.items()})
    return sheet
