"""Finding the questions that two models share, and how each did on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tabqa_bench import CONTROL, Prediction, Run, TabqaError, UsageError
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.matching import questions_key
from tabqa_leaderboards.analysis.naming import grouped, natural
from tabqa_leaderboards.analysis.records import summed, under
from tabqa_leaderboards.analysis.statistics import Array, Questions, Scope

Pair = tuple[Prediction, Prediction]


@dataclass
class Shared:
    """The questions that two models have in common."""

    questions: Questions
    groups: dict[str, str]
    """By task."""
    sums: Callable[[Scope], tuple[list[Array], list[Array]]]
    """For each model and each of its seeds, the scores added up by cell."""
    one_table: bool
    pairs: list[Pair] | None = None
    """The answers of each model's lowest seed. `None` if a run holds scores only."""
    notes: list[str] = field(default_factory=list)


def shared_questions(a: Sequence[Run], b: Sequence[Run], perturbation: str) -> Shared:
    """Each model has a run for each seed. One question set is tested as its leaderboard is."""
    runs = [*a, *b]
    is_one_set = len({(questions_key(run), _shape(run, perturbation)) for run in runs}) == 1
    if is_one_set or not _have_scores_by_question(runs):
        return _from_tallies(a, b, perturbation)
    if len(runs) > 2:
        raise UsageError(
            f"The models were asked different questions ({_how(a[0], b[0], 'split')}), so only "
            "single runs can be compared. Choose one seed with --seed."
        )
    return _from_predictions(a[0], b[0], perturbation)


def by_question(seeds: Sequence[Run], perturbation: str) -> tuple[Questions, list[Array]] | None:
    """Each seed's scores with a cell for each question, which is how one table's are paired."""
    if not _have_scores_by_question(seeds):
        return None
    scores = []
    for run in seeds:
        records = sorted(under(run, perturbation), key=lambda r: (natural(r["task"]), r["id"]))
        tasks = grouped(records, lambda record: record["task"])
        scores.append(np.array([record["score"] for same in tasks.values() for record in same]))
    cells = {task: ([r["id"] for r in same], [1] * len(same)) for task, same in tasks.items()}
    return Questions(cells, seeds[0].info.average), scores


def _have_scores_by_question(runs: Sequence[Run]) -> bool:
    return all(run.has_predictions and run.info.scoring == "question" for run in runs)


def _shape(run: Run, perturbation: str) -> frozenset[tuple[str, str, int]]:
    tallies = (tally for tally in run.tallies if tally.perturbation == perturbation)
    return frozenset(
        (t.task, *cell) for t in tallies for cell in zip(t.tables, t.asked, strict=True)
    )


def _from_tallies(a: Sequence[Run], b: Sequence[Run], perturbation: str) -> Shared:
    bare = next((run for run in (a[0], b[0]) if not run.has_predictions), None)
    if a[0].info.questions_fingerprint != b[0].info.questions_fingerprint:
        why = f"{a[0].info.metric} is not kept by question"
        raise UsageError(
            f"The runs have different question sets ({_how(a[0], b[0], 'split')}), and "
            f"{f'{bare.path} holds scores only' if bare else why}, so any questions that they "
            "share cannot be picked out."
        )
    board = Board(a[:1])
    found = [[board.scores_of(run) for run in seeds] for seeds in (a, b)]
    if board.messages:
        raise TabqaError(board.messages[0])
    if len({_shape(run, perturbation) for run in (*a, *b)}) > 1:
        raise UsageError(f"{perturbation} left out other questions in each of the runs.")
    first, second = ([scores[perturbation] for scores in seeds] for seeds in found)
    questions = first[0].subset.questions if first[0].subset else board.questions
    shared = Shared(
        questions,
        {task: tally.group for task, tally in board.tasks.items() if task in first[0].tallies},
        lambda scope: ([s.sums_in(scope) for s in first], [s.sums_in(scope) for s in second]),
        one_table=questions.table_count == 1,
    )
    if bare:
        shared.notes = [f"{bare.path.name} holds scores only, so single questions are not listed."]
        return shared
    theirs = {record["id"]: record for record in under(b[0], perturbation)}
    shared.pairs = [(r, theirs[r["id"]]) for r in under(a[0], perturbation) if r["id"] in theirs]
    if shared.one_table:
        these, those = by_question(a, perturbation), by_question(b, perturbation)
        if these and those:
            shared.questions, shared.sums = these[0], lambda _: (these[1], those[1])
    return shared


def _from_predictions(a: Run, b: Run, perturbation: str) -> Shared:
    # An id from a user's file may be reused for another question, so the content must agree too.
    # That is read from the control, as a perturbation changes it differently for each seed.
    def by_content(run: Run) -> dict[tuple[str, ...], Prediction]:
        controls = under(run, CONTROL)
        asked = controls if perturbation == CONTROL else under(run, perturbation)
        by_id = {record["id"]: record for record in asked}
        return {
            (r["id"], r["task"], r["question"], r["table_digest"], r["answer"]): by_id[r["id"]]
            for r in controls
            if r["id"] in by_id
        }

    ours, theirs = by_content(a), by_content(b)
    pairs = [(record, theirs[key]) for key, record in ours.items() if key in theirs]
    if not pairs:
        raise UsageError(f"The runs share no questions: {_how(a, b)}.")
    by_task = grouped(pairs, lambda pair: pair[0]["task"])
    tasks = {task: by_task[task] for task in sorted(by_task, key=natural)}
    one_table = len({first["table"] for first, _ in pairs}) == 1
    # Within one table the questions themselves can be paired.
    cells = {
        task: summed(
            [(r["id"] if one_table else r["table"], r["score"], s["score"]) for r, s in same]
        )
        for task, same in tasks.items()
    }
    questions = Questions(
        {task: (ids, counts[0]) for task, (ids, counts) in cells.items()}, a.info.average
    )
    sums = [np.concatenate([counts[side] for _, counts in cells.values()]) for side in (1, 2)]
    groups = {
        task: _group(same[0][0]["group"], same[0][1]["group"]) for task, same in tasks.items()
    }
    shared = Shared(questions, groups, lambda _: ([sums[0]], [sums[1]]), one_table, pairs)
    if len(pairs) < max(len(ours), len(theirs)):
        shared.notes.append(
            f"Compared on the {captions.count(len(pairs), 'question')} that the runs share, of "
            f"{len(ours):,} in A and {len(theirs):,} in B: {_how(a, b)}."
        )
    return shared


def _how(a: Run, b: Run, *more: str) -> str:
    """The settings in which the runs' questions differ."""
    values = {
        name: [getattr(run.info, name) or "none" for run in (a, b)]
        for name in ("suite", "part", "profile", "limit", "test_file", *more)
    }
    reasons = [f"{name} {x} in A and {y} in B" for name, (x, y) in values.items() if x != y]
    tasks = [{tally.task for tally in run.tallies} for run in (a, b)]
    if tasks[0] != tasks[1] and a.info.suite == b.info.suite:
        reasons.append("they test different tasks")
    return "; ".join(reasons) or "their tables or question files differ"


def _group(first: str, second: str) -> str:
    """Another split may hold the task out."""
    return first if first == second else f"{first}/{second}"
