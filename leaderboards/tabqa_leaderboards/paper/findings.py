"""The paper's four findings, each as claims that an effect is above zero."""

from collections.abc import Iterator

import numpy as np

from tabqa_bench import CONTROL
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.naming import grouped, source
from tabqa_leaderboards.analysis.sheets import (
    Report,
    Sheet,
    SheetCell,
    change_cell,
    column,
    judge_together,
    legend,
    p_cell,
    plain,
)
from tabqa_leaderboards.analysis.statistics import Difference, Scope, change, difference
from tabqa_leaderboards.paper import published
from tabqa_leaderboards.paper.grid import PaperGrid
from tabqa_leaderboards.paper.published import (
    FEW_EXAMPLES,
    MANY_EXAMPLES,
    MEANINGLESS,
    MODELS,
    SPLITS,
)

FINDINGS = {
    1: "MTM beats STM, most where a task has few examples.",
    2: "In-MTM beats MTM.",
    3: "Both generalise to cross tasks, In-MTM better.",
    4: "Meaningless instructions hurt cross tasks more than iid tasks.",
}
FEWEST_SEEDS = 3
NOT_RUN = "not run"
CANNOT_SHOW = "cannot show here"
INSTRUCT_SPLITS = {"1": ("wordings", 5), "2": ("rules", 12), "3": ("compositions", 18)}
"""What each split of `instruct` holds out, and its number of tasks."""

Claim = tuple[int, str, Difference | None]
"""A finding, what is measured, and its size if the runs hold what it needs."""


def verdicts(grid: PaperGrid) -> Report:
    claims = list(_claims(grid))
    effects = [change_cell(effect) if effect else SheetCell(NOT_RUN) for *_, effect in claims]
    judge_together(effects)
    lines = [
        {"finding": plain(number), "claim": plain(claim), "effect": effect}
        | {"p_holm": p_cell(effect.value["p_holm"]) if effect.value else SheetCell()}
        for (number, claim, _), effect in zip(claims, effects, strict=True)
    ]
    reasons = _shortfalls(grid)
    outcomes = {
        number: _verdict([line["effect"] for line in same], final=not reasons)
        for number, same in grouped(lines, lambda line: line["finding"].value).items()
    }
    for line in lines:
        line["verdict"] = plain(outcomes[line["finding"].value])
    columns = [column("finding", names=True), column("claim", "claim: above zero", names=True)]
    columns += [column("effect"), column("p_holm", "p (Holm)")]
    starts = [line["finding"].value for line in lines]
    sheet = Sheet(
        f"The paper's findings: {source(grid.info)}, {grid.info.profile} profile",
        columns,
        lines,
        grid.context(),
        [
            f"Finding {number}, {outcomes.get(number, CANNOT_SHOW)}. The paper claims: {text}"
            for number, text in FINDINGS.items()
        ],
        {starts.index(number) for number in outcomes},
    )
    notes = [f"Preliminary. A verdict needs {'; '.join(reasons)}."] if reasons else []
    if outcomes[4] == NOT_RUN:
        notes.append(f"Finding 4 needs inmtm on split 1 under {', '.join(MEANINGLESS)}.")
    if _is_instruct(grid):
        notes.append(
            "STM and MTM read no instruction, so neither can pass 0.25 here. Finding 3 is tested "
            "for In-MTM alone. A loss is bounded by how far a score is above 0.25."
        )
    notes += [
        *grid.variants(),
        captions.INTERVALS,
        *legend([sheet]),
        *captions.cautions([grid.info]),
    ]
    return Report([sheet], notes)


def _claims(grid: PaperGrid) -> Iterator[Claim]:
    def gain(worse: str, better: str, scope: Scope | None) -> Difference | None:
        return difference(grid.sample(worse, scope), grid.sample(better, scope)) if scope else None

    iid, cross = (
        grid.questions.mean_of(tasks) if (tasks := grid.tasks(group)) else None
        for group in ("iid", "cross")
    )
    if _is_instruct(grid):
        yield 2, "In-MTM minus MTM, iid", gain("mtm", "inmtm", iid)
        for split, (held_out, _) in INSTRUCT_SPLITS.items():
            tasks = [each for each in grid.tasks("cross") if each[0] == split]
            scope = grid.questions.mean_of(tasks) if tasks else None
            yield 3, f"In-MTM minus MTM, new {held_out}", gain("mtm", "inmtm", scope)
    else:
        # As in the paper: only split 2 trains on all five of these tasks.
        few, many = ([("2", task) for task in tasks] for tasks in (FEW_EXAMPLES, MANY_EXAMPLES))
        has_both = {*few, *many} <= set(grid.questions.cells)
        scarce = grid.questions.gap(few, many) if has_both else None
        yield 1, "MTM minus STM, iid", gain("stm", "mtm", iid)
        yield 1, "That gain, small tasks minus large", gain("stm", "mtm", scarce)
        yield 2, "In-MTM minus MTM, iid", gain("mtm", "inmtm", iid)
        yield 3, "MTM minus STM, cross", gain("stm", "mtm", cross)
        yield 3, "In-MTM minus STM, cross", gain("stm", "inmtm", cross)
        yield 3, "In-MTM minus MTM, cross", gain("mtm", "inmtm", cross)
    losses = _losses(grid) or (None, None)
    yield 4, "In-MTM's loss, cross", losses[0]
    yield 4, "That loss, cross minus iid", losses[1]


def _is_instruct(grid: PaperGrid) -> bool:
    return grid.info.suite == "instruct"


def _perturbed_seeds(grid: PaperGrid) -> list[int]:
    seeds = grid.rows["1", "inmtm"].seeds if "1" in grid.boards else {}
    return [seed for seed, scores in seeds.items() if set(MEANINGLESS) <= set(scores)]


def _losses(grid: PaperGrid) -> tuple[Difference, Difference] | None:
    """What In-MTM loses on split 1, on average over the meaningless instructions."""
    if not _perturbed_seeds(grid) or len(grid.boards["1"].groups) < 2:
        return None
    board = grid.boards["1"]
    seeds = [grid.rows["1", "inmtm"].seeds[seed] for seed in _perturbed_seeds(grid)]
    controls = [seed[CONTROL].sums for seed in seeds]
    perturbed = [np.mean([seed[name].sums for name in MEANINGLESS], axis=0) for seed in seeds]

    def loss(scope: Scope) -> Difference:
        return change(scope.sample(controls).less(scope.sample(perturbed)))

    gap = board.questions.gap(board.groups["cross"], board.groups["iid"])
    return loss(board.scopes["cross"]), loss(gap)


def _shortfalls(grid: PaperGrid) -> list[str]:
    """What a verdict needs and these runs lack."""
    seeds = min(len(_perturbed_seeds(grid)) or FEWEST_SEEDS, *(len(grid.seeds(m)) for m in MODELS))
    infos = [run.info for row in grid.rows.values() for run in row.runs]
    full = published.QUESTIONS_PER_TASK
    limit = grid.info.limit or full
    whole = dict.fromkeys(SPLITS, sum(published.GROUP_SIZES.values()))
    if _is_instruct(grid):
        whole = {split: tasks for split, (_, tasks) in INSTRUCT_SPLITS.items()}
    reasons = {
        "--profile paper": grid.info.profile != "paper",
        f"{full:,} questions a task, not {limit}": grid.info.profile == "paper" and limit < full,
        f"{FEWEST_SEEDS} seeds or more, not {seeds}": seeds < FEWEST_SEEDS,
        "all three splits": len(grid.boards) < len(SPLITS),
        "all the tasks": any(len(board.tasks) < whole[s] for s, board in grid.boards.items()),
        "the test tables": grid.info.part != "test",
        "the suite's own tables, not your files": any(map(published.has_files, infos)),
        "the recipe without -M": any(info.options for info in infos),
        "runs without errors": any(info.errors for info in infos),
    }
    return [reason for reason, holds in reasons.items() if holds]


def _verdict(effects: list[SheetCell], final: bool) -> str:
    if not any(effect.value for effect in effects):
        return NOT_RUN
    if not final:
        return "preliminary"
    signs = [np.sign(effect.value["value"]) if effect.mark else 0 for effect in effects]
    return "contradicted" if -1 in signs else "supported" if all(signs) else "undecided"
