"""The paper's grid, three models on three splits, picked out of a set of runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabqa_bench import CONTROL, Run, RunInfo, TabqaError, UsageError
from tabqa_leaderboards.analysis.boards import boards_of
from tabqa_leaderboards.analysis.captions import count
from tabqa_leaderboards.analysis.naming import grouped
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.statistics import Interval, Questions, Sample, Scope, score
from tabqa_leaderboards.paper.published import GROUP_SIZES, MODELS, SPLITS, covers


def split_of(info: RunInfo) -> str:
    """A suite with a split of its own takes the place of the first."""
    return info.split or SPLITS[0]


def in_grid(run: Run) -> bool:
    """Whether the report has a place for the run."""
    info = run.info
    has_split = run.tallies[0].group in GROUP_SIZES
    is_plain = info.model in MODELS and not info.train_perturbation
    return has_split and is_plain and split_of(info) in SPLITS


class PaperGrid:
    """The splits on which all three models were run."""

    def __init__(self, runs: Sequence[Run]) -> None:
        boards = boards_of(filter(in_grid, runs))
        for message in (m for board in boards for m in board.messages if "is damaged" in m):
            raise TabqaError(message)
        whole = [board for board in boards if {r.info.model for r in board.rows} == set(MODELS)]
        if not whole:
            raise UsageError(
                "The report needs runs of stm, mtm and inmtm on the same questions. "
                "Make them with: tabqa-bench reproduce"
            )
        self.boards = {split_of(board.info): board for board in whole}
        infos = [board.info for board in whole]
        settings = {(i.suite, i.test_file, i.profile, i.part, i.limit) for i in infos}
        if len(settings) > 1 or len(self.boards) < len(whole):
            raise UsageError(
                "These runs hold the paper's models on several question sets. Choose one with "
                "--suite or --profile, or keep each in a folder of its own."
            )
        self.info = whole[0].info
        self.rows = {
            (split, model): _plainest(rows)
            for split, board in self.boards.items()
            for model, rows in grouped(board.rows, lambda row: row.info.model).items()
        }
        for split, board in self.boards.items():
            board.rows = [self.rows[split, model] for model in MODELS]
        self.questions = Questions(
            {
                (split, task): (tally.tables, tally.asked)
                for split, board in self.boards.items()
                for task, tally in board.tasks.items()
            }
        )
        """Of all splits together. They share tables, which keeps them from counting thrice."""
        self.covered = covers(row.info for row in self.rows.values())
        """Whether the paper's figures may stand beside these."""

    def context(self) -> dict[str, Any]:
        """What holds for every table of the report, for JSON and CSV."""
        names = ("suite", "test_file", "profile", "part", "limit")
        files = {row.info.training_file or "" for row in self.rows.values()} - {""}
        return {name: getattr(self.info, name) for name in names} | {
            "training_files": sorted(files)
        }

    def tasks(self, group: str) -> list[tuple[str, str]]:
        return [
            (s, task) for s, board in self.boards.items() for task in board.groups.get(group, [])
        ]

    def seeds(self, model: str) -> list[int]:
        """Those with which the model was run on every split."""
        return sorted(set.intersection(*(set(self.rows[s, model].seeds) for s in self.boards)))

    def variants(self) -> list[str]:
        """A note on each model that is a variant, or that is taken from the reference runs."""
        if all(row.reference and row.label == model for (_, model), row in self.rows.items()):
            return ["These are the reference runs that ship with tabqa-bench."]
        notes = (
            f"{MODELS[model]} is {row.label}{' (ref)' if row.reference else ''}."
            for (_, model), row in self.rows.items()
            if row.reference or row.label != model
        )
        return list(dict.fromkeys(notes))

    def seed_count(self) -> str:
        fewest, *_, most = sorted(len(row.seeds) for row in self.rows.values())
        return count(most, "seed") if fewest == most else f"{fewest} to {most} seeds"

    def sample(self, model: str, scope: Scope) -> Sample:
        """For a scope of `questions`."""
        if not (seeds := self.seeds(model)):
            raise UsageError(f"The report needs {model} with the same seed on every split.")
        rows = [self.rows[split, model] for split in self.boards]
        controls = ([row.seeds[seed][CONTROL].sums for row in rows] for seed in seeds)
        return scope.sample(map(np.concatenate, controls))

    def mean(self, split: str, model: str, group: str) -> Interval:
        return score(self.rows[split, model].sample(self.boards[split].scopes[group]))


def _is_variant(row: ModelRow) -> bool:
    return bool(row.info.options or row.info.training_file or row.info.training_suite)


def _plainest(rows: Sequence[ModelRow]) -> ModelRow:
    """The user's own before a reference run, and the model as it comes before a variant."""
    _, best = min(grouped(rows, lambda row: (row.reference, _is_variant(row))).items())
    if len(best) > 1:
        labels = " and ".join(row.label for row in best)
        raise UsageError(f"The report has room for one of {labels}. Move the others' runs away.")
    return best[0]
