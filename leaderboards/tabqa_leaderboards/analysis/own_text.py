"""Keeping the text of a user's own files off a page that is to be published."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tabqa_bench import ALL, Run, Tally
from tabqa_leaderboards.analysis.descriptions import Descriptions
from tabqa_leaderboards.analysis.naming import natural

_OUR_GROUPS = frozenset({ALL, "iid", "cross"})


def asks_own_questions(run: Run, descriptions: Descriptions) -> bool:
    """Whether its tables or questions are from the user's file, or from a plugin."""
    return bool(run.info.test_file or _own_tasks(run, descriptions))


def has_own_text(run: Run, descriptions: Descriptions) -> bool:
    """A model that was trained on the user's file, or shown examples from it, may repeat it."""
    info = run.info
    suite = (info.training_suite or "").partition(", split ")[0]
    trained_on_own = suite and suite not in descriptions.suites
    return bool(info.training_file or trained_on_own) or asks_own_questions(run, descriptions)


def without_own_names(runs: Sequence[Run], descriptions: Descriptions) -> list[Run]:
    """The runs, with numbers in place of the names of the tested files and of what is in them."""
    # A copy that is named after its suite counts as that suite in the overall score.
    names = (run.info.test_file for run in runs if run.info.test_file != run.info.suite)
    files = numbered("own file", filter(None, names))
    own_runs = (run for run in runs if run.info.test_file)
    written = (name for run in own_runs for name in _own_perturbations(run, descriptions))
    perturbations = numbered("perturbation", written)
    masked = []
    for run in runs:
        info = run.info
        if info.test_file in files and info.test_file != info.suite:
            run = replace(run, info=replace(info, test_file=files[info.test_file]))
        if own := _own_tasks(run, descriptions):
            tasks = numbered("task", own)
            groups = numbered("group", {tally.group for tally in run.tallies} - _OUR_GROUPS)
            run = replace(run, tallies=tuple(_renamed(t, tasks, groups) for t in run.tallies))
        if info.test_file and _own_perturbations(run, descriptions):
            run = _with_perturbations_renamed(run, perturbations)
        masked.append(run)
    return masked


def _own_tasks(run: Run, descriptions: Descriptions) -> set[str]:
    ours = descriptions.tasks_of(run.info.suite)
    return {tally.task for tally in run.tallies if tally.task not in ours}


def _own_perturbations(run: Run, descriptions: Descriptions) -> list[str]:
    """A file of questions may hold its own, under any name."""
    return [name for name in run.info.perturbations[1:] if not descriptions.of_perturbation(name)]


def _with_perturbations_renamed(run: Run, names: dict[str, str]) -> Run:
    versions = run.info.perturbation_fingerprints
    info = replace(
        run.info,
        perturbations=[names.get(name, name) for name in run.info.perturbations],
        perturbation_fingerprints={names.get(name, name): versions[name] for name in versions},
    )
    tallies = (
        replace(tally, perturbation=names.get(tally.perturbation, tally.perturbation))
        for tally in run.tallies
    )
    return replace(run, info=info, tallies=tuple(tallies))


def numbered(noun: str, names: Iterable[str]) -> dict[str, str]:
    """In the order in which the other formats print the names."""
    in_order = sorted(set(names), key=lambda name: (natural(name), name))
    return {name: f"{noun} {number}" for number, name in enumerate(in_order, 1)}


def _renamed(tally: Tally, tasks: dict[str, str], groups: dict[str, str]) -> Tally:
    return replace(
        tally,
        task=tasks.get(tally.task, tally.task),
        group=groups.get(tally.group, tally.group),
        pooled={groups.get(group, group): each for group, each in tally.pooled.items()},
        control=tally.control and _renamed(tally.control, tasks, groups),
    )
