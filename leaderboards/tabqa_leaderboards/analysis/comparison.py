"""The paired difference of two models, on the questions or the suites that they share."""

from collections.abc import Iterator, Sequence
from typing import Any

from tabqa_bench import ALL, CONTROL, Run, UsageError
from tabqa_leaderboards.analysis import by_suite, captions
from tabqa_leaderboards.analysis.lookup import Entry, Finder, Named, Rivals
from tabqa_leaderboards.analysis.matching import SCORE_AGAIN, questions_key, scoring_key
from tabqa_leaderboards.analysis.naming import (
    capitalised,
    grouped,
    is_reference,
    metric_name,
    model_of,
    public_options,
    setting,
)
from tabqa_leaderboards.analysis.overall import MeanOfSuites
from tabqa_leaderboards.analysis.pairing import Pair, Shared, shared_questions
from tabqa_leaderboards.analysis.sheets import (
    Report,
    Sheet,
    SheetCell,
    add_holm,
    change_cell,
    column,
    judge_together,
    legend,
    p_cell,
    plain,
    score_cell,
    signed_range,
)
from tabqa_leaderboards.analysis.standings import paired_samples
from tabqa_leaderboards.analysis.statistics import Difference, Evidence, difference, score

_VERDICTS = {
    "better": "B is better",
    "worse": "A is better",
    "undecided": "A and B cannot be told apart",
}
_FIGURES = (column("a", "A"), column("b", "B"), column("difference", "B minus A"), column("p"))


def compare(
    finder: Finder, a: Named, b: Named, perturbation: str, listed: int | None
) -> tuple[Report, Difference]:
    """B less A. `listed` limits the questions shown on which they disagree."""
    if perturbation == CONTROL and (rivals := finder.across_suites(a, b)):
        return _across_suites(rivals)
    return _on_one_suite(*finder.pair(a, b), perturbation, listed)


def _across_suites(rivals: Rivals) -> tuple[Report, Difference]:
    """The test that the overall ranks count, and under it the one that each suite's ranks do."""
    mean = MeanOfSuites(rivals.columns)
    cells, test = _tested(mean.evidence(rivals.a), mean.evidence(rivals.b))
    rows = [{"suite": SheetCell(by_suite.OVERALL)} | cells]
    for suite, a, b in zip(*rivals, strict=True):
        rows.append({"suite": plain(suite.name)} | _tested(*paired_samples(suite.board, a, b))[0])
    add_holm(row["difference"] for row in rows[1:])
    sheet = Sheet(
        by_suite.title(rivals.columns),
        [column("suite", names=True), *_FIGURES],
        [row | {"p": p_cell(row["difference"].value["p_value"])} for row in rows],
        breaks={1},
        records=rows,
    )
    sides = {"A": rivals.a, "B": rivals.b}
    every = [*rivals.a, *rivals.b]
    notes = [
        *(
            captions.ONE_TABLE if suite.board.scopes[ALL].one_table else captions.INTERVALS
            for suite in rivals.columns
        ),
        by_suite.overall_column(rivals.columns).note,
        *(by_suite.suite_column(suite).note for suite in rivals.columns),
        "To see tasks and single questions, choose one with --suite or --split.",
        *(note for own in sides.values() for note in by_suite.cautions(own)),
        *legend([sheet]),
        *captions.cautions([row.info for row in every]),
    ]
    report = Report([sheet], list(dict.fromkeys(notes)))
    report.data = _outcome(test) | {"suites": [suite.name for suite in rivals.columns]}
    for side, own in sides.items():
        cell = by_suite.model_cell(own)
        sheet.notes.append(f"{side}: {cell.text}{cell.aside}")
        report.data[side.lower()] = {"name": cell.text, "reference": own[0].reference}
    sheet.notes.append(_conclusion(test))
    report.data |= {"rows": sheet.data(), "notes": report.notes}
    return report, test


def _on_one_suite(
    a: Entry, b: Entry, perturbation: str, listed: int | None
) -> tuple[Report, Difference]:
    sides = {"A": a.under(perturbation), "B": b.under(perturbation)}
    _check_alike(sides["A"], sides["B"], perturbation)
    shared = shared_questions(sides["A"], sides["B"], perturbation)
    scores, test = _scores(shared, sides["A"][0], perturbation)
    only = {side: _only_right(shared.pairs or [], side) for side in (0, 1)}
    notes = [
        *shared.notes,
        *_notes(sides, shared, perturbation),
        *legend([scores]),
        *captions.cautions([runs[0].info for runs in sides.values()]),
    ]
    data = _outcome(test) | {
        "questions": int(shared.questions.asked.sum()),
        "perturbation": perturbation,
        "metric": sides["A"][0].info.metric,
        "a": _described(a.label, sides["A"]),
        "b": _described(b.label, sides["B"]),
        "rows": scores.data(),
        "only_a_right": None if shared.pairs is None else list(map(_missed, only[0])),
        "only_b_right": None if shared.pairs is None else list(map(_missed, only[1])),
        "notes": notes,
    }
    scores.notes = [
        f"A: {_named(a.label, sides['A'])}",
        f"B: {_named(b.label, sides['B'])}",
        _conclusion(test),
    ]
    lists = [_disagreements(only[side], side, listed) for side in only if only[side]]
    return Report([scores, *lists], notes, data), test


def _check_alike(these: Sequence[Run], those: Sequence[Run], perturbation: str) -> None:
    a, b = these[0], those[0]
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
    versions = {run.info.perturbation_fingerprints.get(perturbation) for run in (*these, *those)}
    if len(versions - {None}) > 1 and questions_key(a) == questions_key(b):
        raise UsageError(f"The perturbation {perturbation!r} was edited between the runs.")


def _notes(sides: dict[str, list[Run]], shared: Shared, perturbation: str) -> Iterator[str]:
    for name, runs in sides.items():
        if is_reference(runs[0]):
            yield f"{name} is a reference run that ships with tabqa-bench."
        tallies = (t for run in runs for t in run.tallies if t.perturbation == perturbation)
        if errors := sum(tally.errors for tally in tallies):
            yield f"{name} failed on {captions.count(errors, 'question')}; those count as wrong."
    yield captions.ONE_TABLE if shared.one_table else captions.INTERVALS
    if any(len(runs) > 1 for runs in sides.values()):
        listed = " The questions listed are those of the lowest seed." if shared.pairs else ""
        yield f"Seeds are averaged, and the test allows for their spread.{listed}"
    if len(shared.groups) > 1:
        yield "p (Holm) allows for the number of groups and tasks. The first row stands alone."


def _scores(shared: Shared, run: Run, perturbation: str) -> tuple[Sheet, Difference]:
    """The table, and the test of its first row, which is over all tasks."""
    members = grouped(shared.groups, shared.groups.__getitem__)
    parts: list[tuple[str | None, str, list[str]]] = [(None, ALL, list(shared.groups))]
    if len(members) > 1:
        parts += [(None, name, members[name]) for name in sorted(members, reverse=True)]
    breaks = {len(parts)}
    if len(shared.groups) > 1:
        parts += [(task, group, [task]) for task, group in shared.groups.items()]
    rows, tests = [], []
    for task, group, tasks in parts:
        scope = shared.questions.mean_of(tasks, "" if task else group)
        cells, test = _tested(*map(scope.sample, shared.sums(scope)))
        rows.append({"task": SheetCell(task or "mean", task), "group": plain(group)} | cells)
        tests.append(test)
    # The overall difference is the question asked; the rest are corrected for their number.
    judge_together([rows[0]["difference"]])
    judge_together(row["difference"] for row in rows[1:])
    sheet = Sheet("", [], rows, breaks=breaks, records=[dict(row) for row in rows])
    for row in rows:
        figures = row["difference"].value
        row |= {"p": p_cell(figures["p_value"]), "p_holm": p_cell(figures["p_holm"])}
    sheet.columns = [*captions.naming_columns(ALL not in members), *_FIGURES]
    if rows[1:]:
        sheet.columns.append(column("p_holm", "p (Holm)"))
    size = captions.count(int(shared.questions.asked.sum()), "question")
    condition = "" if perturbation == CONTROL else f" under {perturbation}"
    averaged = captions.averaged(shared.questions, run.info)
    sheet.title = f"{capitalised(metric_name(run.info))}{condition} on {size}{averaged}"
    return sheet, tests[0]


def _tested(a: Evidence, b: Evidence) -> tuple[dict[str, SheetCell], Difference]:
    test = difference(a, b)
    cells = {"a": score_cell(score(a), interval=False), "b": score_cell(score(b), interval=False)}
    for cell in cells.values():
        del cell.value["seen"]
    return cells | {"difference": change_cell(test)}, test


def _outcome(test: Difference) -> dict[str, Any]:
    return {
        "difference": test.value,
        "p_value": test.p_value,
        "low": test.low,
        "high": test.high,
        "verdict": test.verdict,
    }


def _conclusion(test: Difference) -> str:
    p_value = "< 0.001" if test.p_value < 0.001 else f"= {test.p_value:.3f}"
    return (
        f"{_VERDICTS[test.verdict]}: B minus A is {test.value:+.3f}, 95% interval "
        f"{signed_range(test)}, p {p_value}."
    )


def _named(label: str, runs: Sequence[Run]) -> str:
    run = runs[0]
    name = f"{label} (ref)" if is_reference(run) else label
    if len(runs) > 1:
        return f"{name}, {len(runs)} seeds ({setting(run.info)})"
    return f"{name}, seed {run.info.seed} ({setting(run.info)}), {run.path.name}"


def _described(label: str, runs: Sequence[Run]) -> dict[str, Any]:
    """`path` and `seed` are those of the lowest seed."""
    run = runs[0]
    training = ("train_perturbation", "training_file", "training_suite", "seed")
    names = (*training, "suite", "test_file", "split", "profile", "part")
    return {
        "name": label,
        "path": str(run.path),
        "reference": is_reference(run),
        "model": model_of(run.info),
        "options": public_options(run.info),
        "seeds": [each.info.seed for each in runs],
    } | {name: getattr(run.info, name) for name in names}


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
