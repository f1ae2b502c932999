"""The figures that the BioTabQA paper printed. They were measured on other tables than ours."""

import csv
from collections.abc import Collection, Iterable, Sized
from pathlib import Path
from statistics import fmean

from tabqa_bench import CONTROL, RunInfo
from tabqa_leaderboards.analysis.sheets import SheetCell

MODELS = {"stm": "STM", "mtm": "MTM", "inmtm": "In-MTM"}
SPLITS = ("1", "2", "3")
MEANINGLESS = ("repeat", "random_string", "random_words")
FEW_EXAMPLES = ("1", "15", "21")
MANY_EXAMPLES = ("5", "13")
GROUP_SIZES = {"iid": 17, "cross": 5}
QUESTIONS_PER_TASK = 1000
NOTE = (
    "paper: as printed by Luo et al. (2022), measured on other tables, so not ranked with or "
    "tested against these results."
)
STATISTICS_NOTE = (
    "paper: its Table {}, as printed, on other tables. It does not name its unit of length, and a "
    "question of 240 or 254, or a table of 18 or 19, looks like a misprint."
)
LEFT_OUT = (
    "The paper's figures stand only beside biotabqa's own tables and splits, and its means only "
    "beside whole groups of tasks."
)


class Published:
    """Each method gives an empty cell where the paper has no figure."""

    def __init__(self) -> None:
        self._tasks = {row["task"]: row for row in read_data("table3.csv")}
        self._means = {(row["split"], row["group"]): row for row in read_data("means.csv")}
        self._perturbed = {row["task"]: row for row in read_data("table5.csv")}

    def task(self, model: str, split: str, task: str) -> SheetCell:
        key = model if model == "stm" else f"split{split}_{model}"
        return _cell(self._tasks.get(task, {}).get(key))

    def mean(self, model: str, split: str, group: str, tasks: Collection[str]) -> SheetCell:
        """Empty unless the tasks that were run are the whole group."""
        if not is_whole(group, tasks):
            return SheetCell()
        if (model, group) == ("stm", "cross"):
            # Figure 2 draws this mean, but Table 3 prints only the cells behind it.
            return _cell(f"{fmean(float(self._tasks[task][model]) for task in tasks):.2f}")
        return _cell(self._means.get((split, group), {}).get(model))

    def line(
        self, split: str, task: str | None, group: str, tasks: Collection[str]
    ) -> dict[str, SheetCell]:
        """Each model's figure for the task or, without one, for the group."""
        return {
            m: self.task(m, split, task) if task else self.mean(m, split, group, tasks)
            for m in MODELS
        }

    def perturbed(self, task: str, perturbation: str) -> SheetCell:
        """In-MTM on split 1."""
        key = "correct" if perturbation == CONTROL else perturbation
        return _cell(self._perturbed.get(task, {}).get(key))

    def examples(self, task: str) -> int | None:
        """The size of the task's training set."""
        return int(self._tasks[task]["train_examples"]) if task in self._tasks else None


def printed_statistics(split: str) -> tuple[str, dict[str, dict[str, float]]]:
    """The number of the table that describes the split, and its figures by part and name."""
    rows = [row for row in read_data("statistics.csv") if row["split"] == split]
    return rows[0]["table"], {
        row["part"]: {name: float(row[name]) for name in list(row)[3:]} for row in rows
    }


def covers(infos: Iterable[RunInfo]) -> bool:
    """Whether the paper's figures may stand beside all these runs."""
    return all(i.suite == "biotabqa" and i.split in SPLITS and not has_files(i) for i in infos)


def has_files(info: RunInfo) -> bool:
    """Whether the run was tested or trained on other data than the suite's own."""
    return bool(info.test_file or info.training_file or info.training_suite)


def is_whole(group: str, tasks: Sized) -> bool:
    return len(tasks) == GROUP_SIZES.get(group)


def read_data(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / "data" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _cell(text: str | None) -> SheetCell:
    return SheetCell(text, {"value": float(text)}) if text else SheetCell()
