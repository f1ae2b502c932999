"""The paired difference of two runs, on the questions that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabqa_bench import ALL, CONTROL, Prediction, Run, TabqaError, UsageError
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.formulas import ALPHA
from tabqa_leaderboards.analysis.matching import SCORE_AGAIN, questions_key, scoring_key
from tabqa_leaderboards.analysis.naming import (
    grouped,
    is_reference,
    label_of,
    metric_name,
    natural,
    setting,
)
from tabqa_leaderboards.analysis.records import summed, under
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
    score_cell,
)
from tabqa_leaderboards.analysis.statistics import Array, Questions, Scope, difference, score

Pair = tuple[Prediction, Prediction]


@dataclass
class Shared:
    """The questions that two runs have in common, and how each run did on them."""

    questions: Questions
    groups: dict[str, str]
    """By task."""
    sums: Callable[[Scope], list[Array]]
    """Each run's scores, added up by cell."""
    one_table: bool
    pairs: list[Pair] | None = None
    """`None` if a run holds scores only."""
    notes: list[str] = field(default_factory=list)


def compare(a: Run, b: Run, perturbation: str, listed: int | None) -> Report:
    """B less A. `listed` limits the questions shown on which they disagree."""
    if a.info.metric != b.info.metric:
        raise UsageError(
            f"The runs share no scores: {a.path} is scored by {a.info.metric}, "
            f"and {b.path} by {b.info.metric}."
        )
    if scoring_key(a) != scoring_key(b):
        raise UsageError(
            f"The runs were not scored and averaged alike. If {a.info.metric} was edited between "
            f"them, score the older one again: {SCORE_AGAIN}. Otherwise, run it again."
        )
    # Other question sets give other fingerprints, which then say nothing about an edit.
    versions = {run.info.perturbation_fingerprints.get(perturbation) for run in (a, b)} - {None}
    if len(versions) > 1 and questions_key(a) == questions_key(b):
        raise UsageError(f"The perturbation {perturbation!r} was edited between the two runs.")
    whole = a.has_predictions and b.has_predictions
    if whole and a.info.scoring == "question":
        shared = _from_predictions(a, b, perturbation)
    else:
        shared = _from_tallies(a, b, perturbation)
    scores = _scores(shared, metric_name(a.info), perturbation)
    overall = scores.rows[0]["difference"].value
    only = {side: _only_right(shared.pairs or [], side) for side in (0, 1)}
    errors = [sum(t.errors for t in r.tallies if t.perturbation == perturbation) for r in (a, b)]
    notes = [
        *shared.notes,
        *(
            f"{name} is a reference run that ships with tabqa-bench."
            for name, run in zip("AB", (a, b), strict=True)
            if is_reference(run)
        ),
        *(
            f"{name} failed on {captions.count(number, 'question')}; those count as wrong."
            for name, number in zip("AB", errors, strict=True)
            if number
        ),
        captions.ONE_TABLE if shared.one_table else captions.INTERVALS,
        "The test is of these two runs; leaderboard also allows for the spread between seeds.",
        *legend([scores]),
        *captions.cautions([a.info, b.info]),
    ]
    data = {
        "difference": overall["value"],
        "p_value": overall["p_value"],
        "low": overall["low"],
        "high": overall["high"],
        "questions": int(shared.questions.asked.sum()),
        "perturbation": perturbation,
        "metric": a.info.metric,
        "a": _described(a),
        "b": _described(b),
        "rows": scores.data(),
        "only_a_right": list(map(_missed, only[0])) if whole else None,
        "only_b_right": list(map(_missed, only[1])) if whole else None,
        "notes": notes,
    }
    scores.notes = [
        *(f"{name}: {_named(run)}" for name, run in zip("AB", (a, b), strict=True)),
        _conclusion(overall),
    ]
    lists = [_disagreements(only[side], side, listed) for side in only if only[side]]
    return Report([scores, *lists], notes, data)


def _from_tallies(a: Run, b: Run, perturbation: str) -> Shared:
    bare = next((run for run in (a, b) if not run.has_predictions), None)
    if a.info.questions_fingerprint != b.info.questions_fingerprint:
        why = (
            f"{bare.path} holds scores only" if bare else f"{a.info.metric} is not kept by question"
        )
        raise UsageError(
            f"The runs have different question sets ({_how(a, b, 'split')}), and {why}, so any "
            "questions that they share cannot be picked out."
        )
    for run in (a, b):
        captions.check_perturbation(run, perturbation)
    board = Board([a])
    both = [board.scores_of(run) for run in (a, b)]
    if board.messages:
        raise TabqaError(board.messages[0])
    first, second = (scores[perturbation] for scores in both)
    shapes = ({t.task: (t.tables, t.asked) for t in s.tallies.values()} for s in (first, second))
    if (first.subset or second.subset) and next(shapes) != next(shapes):
        raise UsageError(f"{perturbation} left out other questions in each of the runs.")
    questions = first.subset.questions if first.subset else board.questions
    shared = Shared(
        questions,
        {task: tally.group for task, tally in board.tasks.items() if task in first.tallies},
        lambda scope: [scores.sums_in(scope) for scores in (first, second)],
        one_table=questions.table_count == 1,
    )
    if bare:
        shared.notes = [f"{bare.path.name} holds scores only, so single questions are not listed."]
    else:
        shared.pairs = list(zip(under(a, perturbation), under(b, perturbation), strict=True))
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
    shared = Shared(questions, groups, lambda _: sums, one_table, pairs)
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


def _scores(shared: Shared, metric: str, perturbation: str) -> Sheet:
    members = grouped(shared.groups, shared.groups.__getitem__)
    parts: list[tuple[str | None, str, list[str]]] = [(None, ALL, list(shared.groups))]
    if len(members) > 1:
        parts += [(None, name, members[name]) for name in sorted(members, reverse=True)]
    breaks = {len(parts)}
    if len(shared.groups) > 1:
        parts += [(task, group, [task]) for task, group in shared.groups.items()]
    rows = []
    for task, group, tasks in parts:
        scope = shared.questions.mean_of(tasks, "" if task else group)
        first, second = (scope.sample([sums]) for sums in shared.sums(scope))
        rows.append(
            {
                "task": SheetCell(task or "mean", task),
                "group": plain(group),
                "a": score_cell(score(first), interval=False),
                "b": score_cell(score(second), interval=False),
                "difference": change_cell(difference(first, second)),
            }
        )
        for side in "ab":
            del rows[-1][side].value["seen"]
    # The overall difference is the question asked; the rest are corrected for their number.
    judge_together([rows[0]["difference"]])
    judge_together(row["difference"] for row in rows[1:])
    sheet = Sheet("", [], rows, breaks=breaks, records=[dict(row) for row in rows])
    for row in rows:
        test = row["difference"].value
        row |= {"p": p_cell(test["p_value"]), "p_holm": p_cell(test["p_holm"])}
    sheet.columns = captions.naming_columns(ALL not in members)
    headings = {"a": "A", "b": "B", "difference": "B minus A", "p": "p", "p_holm": "p (Holm)"}
    sheet.columns += [column(key, heading) for key, heading in headings.items()]
    size = captions.count(int(shared.questions.asked.sum()), "question")
    condition = "" if perturbation == CONTROL else f" under {perturbation}"
    sheet.title = f"{metric.capitalize()}{condition} on {size}"
    return sheet


def _conclusion(test: dict[str, float]) -> str:
    winner = "B is better" if test["value"] > 0 else "A is better"
    verdict = winner if test["p_value"] < ALPHA else "The runs cannot be told apart"
    p_value = "< 0.001" if test["p_value"] < 0.001 else f"= {test['p_value']:.3f}"
    return (
        f"{verdict}: B minus A is {test['value']:+.3f}, 95% interval {test['low']:+.3f} to "
        f"{test['high']:+.3f}, p {p_value}."
    )


def _named(run: Run) -> str:
    info = run.info
    label = f"{label_of(info)} (ref)" if is_reference(run) else label_of(info)
    return f"{label}, seed {info.seed} ({setting(info)}), {run.path.name}"


def _described(run: Run) -> dict[str, Any]:
    model = ("model", "options", "train_perturbation", "training_file", "training_suite", "seed")
    names = (*model, "suite", "test_file", "split", "profile", "part")
    return {"path": str(run.path), "reference": is_reference(run)} | {
        name: getattr(run.info, name) for name in names
    }


def _only_right(pairs: Sequence[Pair], side: int) -> list[Pair]:
    return [pair for pair in pairs if pair[side]["correct"] and not pair[1 - side]["correct"]]


def _missed(pair: Pair) -> dict[str, Any]:
    first, second = pair
    record = dict(first)
    question = {key: record[key] for key in ("id", "task", "table", "question", "answer")}
    return question | {"a": first["prediction"], "b": second["prediction"]}


def _disagreements(pairs: Sequence[Pair], side: int, listed: int | None) -> Sheet:
    right, wrong = "AB"[side], "BA"[side]
    rows = []
    for pair in pairs[:listed]:
        miss = pair[1 - side]
        texts = {"task": miss["task"], "question": miss["question"], "answer": miss["answer"]}
        said = "(no answer)" if miss["prediction"] is None else miss["prediction"]
        rows.append({key: plain(text) for key, text in (texts | {"said": said}).items()})
    columns = [column(key, names=True) for key in ("task", "question", "answer")]
    columns.append(column("said", f"{wrong} said", names=True))
    title = f"{captions.count(len(pairs), 'question')} that only {right} gets right"
    more = [f"{len(pairs) - len(rows):,} more; --all lists them."] if len(rows) < len(pairs) else []
    return Sheet(title, columns, rows, notes=more)
