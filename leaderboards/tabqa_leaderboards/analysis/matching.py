"""Which runs may be ranked together, and which of them are seeds of one model."""

from collections.abc import Iterable, Sequence

from tabqa_bench import Run
from tabqa_leaderboards.analysis.naming import grouped, is_reference, questions_profile

SCORE_AGAIN = (
    "tabqa-bench score RUN_FOLDER --out ITS_PARENT, with the metric's --plugin if it has one"
)


def questions_key(run: Run) -> tuple[str, ...]:
    """Equal for runs that were asked the same questions."""
    info = run.info
    # Format 1 called the only split of a suite "1".
    profile, split = questions_profile(info) or "", info.split or "1"
    return info.suite, profile, info.part, split, info.questions_fingerprint


def scoring_key(run: Run) -> tuple[str, ...]:
    """Equal for runs that were scored alike."""
    info = run.info
    has_one_task = len({tally.task for tally in run.tallies}) == 1
    return info.metric, info.metric_fingerprints[info.metric], "" if has_one_task else info.average


def newest_first(runs: Iterable[Run]) -> list[Run]:
    """A run that was scored again stands just before the one that it was made from."""
    return sorted(runs, key=lambda run: run.info.recency, reverse=True)


def without_rescored(runs: Iterable[Run]) -> list[Run]:
    """Leave out each run whose answers have since been scored by another version of the metric."""

    def answers(run: Run) -> tuple[object, ...]:
        info = run.info
        which = info.model_fingerprint, info.answers_fingerprint, *info.perturbations
        return questions_key(run), is_reference(run), which

    kept = []
    for same in grouped(runs, answers).values():
        latest = scoring_key(newest_first(same)[0])
        kept += [run for run in same if scoring_key(run) == latest]
    return kept


def by_model(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs of each model, the newest first. Other code or libraries make another model."""
    families = grouped(newest_first(runs), lambda r: (is_reference(r), r.info.family_fingerprint))
    models = []
    for family in families.values():
        versions: list[list[Run]] = []
        for run in family:
            alike = (same for same in versions if all(run.info.has_same_code(r.info) for r in same))
            if (same := next(alike, None)) is None:
                versions.append(same := [])
            same.append(run)
        models += versions
    return models


def with_newest_weights(runs: Sequence[Run]) -> list[Run]:
    """Of one model's runs, newest first, those that had the weights which the newest had."""
    newest = runs[0].info
    if newest.revision is not None:
        return list(runs)
    return _linked_to_newest(runs) if newest.weights_ids else _since_last_change(runs)


def _linked_to_newest(runs: Sequence[Run]) -> list[Run]:
    """One command, `--resume`, or the same answers under one seed show the same weights."""

    def signs(run: Run) -> set[object]:
        return {*run.info.weights_ids, (run.info.seed, run.info.answers_fingerprint)}

    known = signs(runs[0])
    while True:
        linked = [run for run in runs if not known.isdisjoint(signs(run))]
        if known == (known := known.union(*map(signs, linked))):
            return linked


def _since_last_change(runs: Sequence[Run]) -> list[Run]:
    """Only the user's name for the model ties these, until a seed comes with other answers."""
    kept: list[Run] = []
    answers: dict[int, str] = {}
    for run in reversed(runs):
        info = run.info
        if answers.setdefault(info.seed, info.answers_fingerprint) != info.answers_fingerprint:
            kept, answers = [], {info.seed: info.answers_fingerprint}
        kept.insert(0, run)
    return kept
