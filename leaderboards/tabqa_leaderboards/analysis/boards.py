"""Sorting runs into boards, one for each question set and metric, with a row for each model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tabqa_bench import ALL, CONSISTENCY, CONTROL, OBEDIENCE, Run, Tally
from tabqa_leaderboards.analysis import matching
from tabqa_leaderboards.analysis.labels import label_rows
from tabqa_leaderboards.analysis.naming import grouped, is_reference, label_of, natural, setting
from tabqa_leaderboards.analysis.rows import ModelRow, RunScores, Subset
from tabqa_leaderboards.analysis.statistics import Array, Questions, Scope


class Board:
    """The runs that may be ranked together."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.messages: list[str] = []
        """What was passed over, and why."""
        # The commonest shape is the true one, so that a damaged run cannot exclude the others.
        controls = ([t for t in run.tallies if t.perturbation == CONTROL] for run in runs)
        shapes = grouped(controls, lambda tallies: frozenset(map(_shape, tallies)))
        tallies = max(shapes.values(), key=lambda same: len(same) if same[0] else 0)[0]
        named = {tally.task: tally for tally in tallies or runs[0].tallies}
        newest_first = matching.newest_first(runs)
        self.info = newest_first[0].info
        self.name = setting(self.info)
        self.tasks = {task: named[task] for task in sorted(named, key=natural)}
        """A tally of each task, for its group and its tables."""
        cells = {name: (tally.tables, tally.asked) for name, tally in self.tasks.items()}
        self.questions = Questions(cells, self.info.average)
        members = grouped(self.tasks, lambda task: self.tasks[task].group)
        self.groups = {name: members[name] for name in sorted(members, key=_group_order)}
        scoped = {ALL: list(self.tasks)} | self.groups
        self.scopes = {name: self.questions.mean_of(tasks, name) for name, tasks in scoped.items()}
        versions = {pair for run in runs for pair in run.info.perturbation_fingerprints.items()}
        by_name = grouped(versions, lambda pair: pair[0])
        self._edited = {name for name, same in by_name.items() if len(same) > 1}
        self._metric_versions: dict[str, str] = {}
        for run in newest_first:
            self._metric_versions = run.info.metric_fingerprints | self._metric_versions
        rows = [self.row_of(same) for same in matching.by_model(runs)]
        self.rows = _without_repeats([row for row in rows if row.seeds])

    @property
    def has_groups(self) -> bool:
        """Whether its tasks are divided: by a split into `iid` and `cross`, or by the suite."""
        return ALL not in self.groups

    @cached_property
    def task_scopes(self) -> dict[str, Scope]:
        return {task: self.questions.mean_of([task]) for task in self.tasks}

    def task_values(self, row: ModelRow) -> dict[str, float]:
        """Each task's score without its interval, which takes far longer to work out."""
        sums = np.mean([scores.sums for scores in row.under()], axis=0)
        starts = [cells[0] for cells in self.questions.cells.values()]
        means = np.add.reduceat(sums, starts) / np.add.reduceat(self.questions.asked, starts)
        return dict(zip(self.tasks, means.clip(0, 1).round(12).tolist(), strict=True))

    @cached_property
    def metrics(self) -> set[str]:
        """The names of all metrics that any row has."""
        scores = (each for row in self.rows for each in next(iter(row.seeds.values())).values())
        return {
            name for each in scores for tally in each.tallies.values() for name in tally.metrics
        }

    @cached_property
    def contrast_figures(self) -> set[str]:
        """Those of `metrics` that contrast sets give, and no plugin's metric of the same name."""
        return self.metrics.intersection((CONSISTENCY, OBEDIENCE)).difference(self._metric_versions)

    def metric(
        self, row: ModelRow, name: str, group: str, perturbation: str = CONTROL
    ) -> float | None:
        """Any metric's mean over seeds, if each was scored by the newest version of it."""
        seeds = row.under(perturbation)
        versions = {scores.run.info.metric_fingerprints.get(name) for scores in seeds}
        mean = float(np.mean([scores.metric(name, self.scopes[group]) for scores in seeds]))
        mean = round(mean, 12)
        return None if np.isnan(mean) or versions != {self._metric_versions.get(name)} else mean

    def scores_of(self, run: Run) -> dict[str, RunScores]:
        """By perturbation; none, and a message, if the run does not fit the board."""
        found = {}
        try:
            for name, same in grouped(run.tallies, lambda tally: tally.perturbation).items():
                scores = (
                    _on_subset(run, same) if same[0].control else _scores(run, same, self.tasks)
                )
                found[self._perturbation_label(run, name)] = scores
            return {CONTROL: found[CONTROL]} | found
        except (KeyError, ValueError):
            self.messages.append(f"{run.path} is damaged: its scores do not fit its question set.")
            return {}

    def row_of(self, runs: Sequence[Run]) -> ModelRow:
        """From one model's runs, the newest first."""
        current = matching.with_newest_weights(runs)
        paths = {run.path for run in current}
        self.messages += [
            f"Passed over {run.path}: {runs[0].path} is newer, and may have other weights. Without "
            "a revision(), only seeds from one command are averaged. Run them again in one, "
            "with --resume only if the model has not changed."
            if run.info.weights_ids
            else f"Passed over {run.path}: {run.info.model} has given other answers since."
            for run in runs
            if run.path not in paths
        ]
        seeds = {}
        for seed, same in sorted(grouped(current, lambda run: run.info.seed).items()):
            if whole := list(filter(None, map(self.scores_of, same))):
                seeds[seed] = self._merged(whole)
        self._drop_other_subsets(seeds)
        name = next((run.info.name for run in current if run.info.name), None)
        return ModelRow(label_of(runs[0].info), seeds, is_reference(runs[0]), name)

    def _drop_other_subsets(self, seeds: dict[int, dict[str, RunScores]]) -> None:
        """Seeds are averaged only on the same questions."""
        first_shapes: dict[str, object] = {}
        for seed in seeds.values():
            for name, scores in list(seed.items()):
                shape = [(t.task, t.tables, t.asked) for t in scores.tallies.values() if t.control]
                if first_shapes.setdefault(name, shape) != shape:
                    del seed[name]
                    self.messages.append(
                        f"Passed over {name} in {scores.run.path}: it left out other questions "
                        "than under another seed."
                    )

    def _merged(self, runs: list[dict[str, RunScores]]) -> dict[str, RunScores]:
        """The newest scores for each perturbation, from runs of one model and seed."""
        merged: dict[str, RunScores] = {}
        for run in runs:
            for name, scores in run.items():
                newest = merged.setdefault(name, scores)
                if not np.array_equal(newest.sums, scores.sums):
                    part = "" if name == CONTROL else f"{name} in "
                    self.messages.append(
                        f"Passed over {part}{scores.run.path}: {newest.run.path} has other scores "
                        "for the same model and seed, and is newer."
                    )
                    if name == CONTROL:
                        break  # its perturbations would be paired with another control
        return merged

    def _perturbation_label(self, run: Run, name: str) -> str:
        """A perturbation and its edit are never averaged, nor shown in one column."""
        version = run.info.perturbation_fingerprints.get(name)
        return f"{name} #{version[:6]}" if version and name in self._edited else name


def boards_of(runs: Iterable[Run]) -> list[Board]:
    """A board for each question set and way of scoring it, in a fixed order."""
    boards = []
    by_questions = grouped(matching.without_rescored(runs), matching.questions_key)
    question_sets = [
        [Board(same) for _, same in sorted(grouped(same_questions, matching.scoring_key).items())]
        for _, same_questions in sorted(by_questions.items())
    ]
    # The same questions may go by several names, as in a file and its copy.
    uses = Counter(name for each in question_sets for name in {board.name for board in each})
    for by_scoring in question_sets:
        boards += by_scoring
        for board in by_scoring:
            info = board.info
            if uses[board.name] > 1:
                board.name += f" #{info.questions_fingerprint[:6]}"
            if len(by_scoring) > 1:
                board.name += f", {info.metric} #{info.metric_fingerprints[info.metric][:6]}"
        if len(by_scoring) > 1:
            boards[-1].messages.append(
                f"Some runs on {setting(boards[-1].info)} were scored or averaged in another way "
                "than the rest, so they are ranked apart. If the metric was edited, score the "
                f"older runs again: {matching.SCORE_AGAIN}. Otherwise, run them again."
            )
    for alike in grouped(boards, lambda board: (setting(board.info), *board.tasks)).values():
        if len(metrics := {board.info.metric for board in alike}) > 1:
            alike[-1].messages.append(
                f"The runs on {setting(alike[0].info)} are ranked by different metrics: "
                f"{', '.join(sorted(metrics))}. If the suite's was changed, run the older ones "
                "again, which reuses their cached answers."
            )
    label_rows([board.rows for board in boards])
    return boards


def _scores(run: Run, same: Sequence[Tally], like: dict[str, Tally]) -> RunScores:
    """In the order of the cells of `like`. Raises `KeyError` or `ValueError` if they differ."""
    tallies = {tally.task: tally for tally in same}
    if len(same) != len(like):
        raise ValueError
    sums = _aligned(tallies, like)
    asked = np.concatenate([tally.asked for tally in like.values()])
    if run.info.scoring != "whole_run" and ((sums < 0) | (sums > asked + 1e-6)).any():
        raise ValueError
    pools = {group for tally in same for group in tally.pooled}
    return RunScores(run, tallies, sums, {group: _aligned(tallies, like, group) for group in pools})


def _on_subset(run: Run, same: Sequence[Tally]) -> RunScores:
    like = {tally.task: tally for tally in sorted(same, key=lambda tally: natural(tally.task))}
    cells = {task: (tally.tables, tally.asked) for task, tally in like.items()}
    control = _scores(run, [tally.control for tally in same if tally.control], like)
    subset = Subset(Questions(cells, run.info.average), control)
    return replace(_scores(run, same, like), subset=subset)


def _aligned(tallies: dict[str, Tally], order: dict[str, Tally], group: str = "") -> Array:
    sums: list[float] = []
    for task, like in order.items():
        tally = tallies[task]
        own = tally.pooled.get(group, tally).scores
        if (tally.tables, tally.asked) != (like.tables, like.asked):
            if len(tally.tables) != len(like.tables):
                raise ValueError
            cells = dict(zip(zip(tally.tables, tally.asked, strict=True), own, strict=True))
            own = [cells[cell] for cell in zip(like.tables, like.asked, strict=True)]
        sums += own
    return np.array(sums)


def _group_order(group: str) -> tuple[bool, str]:
    return group != "iid", natural(group)


def _shape(tally: Tally) -> tuple[str, str, int, int]:
    return tally.task, tally.group, len(tally.tables), sum(tally.asked)


def _without_repeats(rows: list[ModelRow]) -> list[ModelRow]:
    """Drop each row all of whose results the user has made again with the same model."""

    def results(row: ModelRow) -> set[tuple[object, ...]]:
        return {
            (name, scores.sums.tobytes())
            for seed in row.seeds.values()
            for name, scores in seed.items()
        }

    def answers(row: ModelRow) -> set[tuple[int, str]]:
        return {(run.info.seed, run.info.answers_fingerprint) for run in row.runs}

    def repeats(later: ModelRow, row: ModelRow) -> bool:
        # Format 1 has no fingerprint of the answers themselves.
        by_scores_alone = row.reference or row.info.format < later.info.format
        same_answers = by_scores_alone or answers(row) <= answers(later)
        same_row = same_answers and row.given_name in (None, later.given_name)
        return not later.reference and same_row and results(row) <= results(later)

    kept: list[ModelRow] = []
    for same in grouped(rows, lambda row: label_of(replace(row.info, name=None))).values():
        same.sort(key=lambda row: (not row.reference, row.info.recency), reverse=True)
        kept += [r for at, r in enumerate(same) if not any(repeats(s, r) for s in same[:at])]
    return kept
