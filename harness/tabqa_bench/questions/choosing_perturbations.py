"""From what the user typed after `--perturb` to the perturbations that a run has."""

from collections.abc import Callable, Sequence

from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.registry import Registry
from tabqa_bench.messages import say
from tabqa_bench.questions.perturbing import perturbation_named, perturbed
from tabqa_bench.questions.question_set import QuestionSet

TableCheck = Callable[[str, Table], None]
"""Takes a perturbation's name and a table that it made. Raises if the model cannot read that."""
Refusals = dict[str, UsageError | None]
"""By perturbation: why it does not suit, or `None` if it does."""


def expanded(registry: Registry, typed: Sequence[str]) -> dict[str, bool]:
    """Each perturbation, with whether it was named itself and not through its group.

    Their order does not depend on the call's.
    """
    known = registry.names("perturbation")
    groups: dict[str, list[str]] = {}
    for plugin in registry.plugins:
        for name, function in plugin.things["perturbation"].items():
            if group := getattr(function, "group", None):
                groups.setdefault(group, []).append(name)
    named: dict[str, bool] = {}
    for text in typed:
        for name in [text] if text in known else map(str.strip, text.split(",")):
            if name in groups and name not in known:
                named = dict.fromkeys(groups[name], False) | named
            elif name not in known and name.partition(":")[0] not in (*known, CONTROL):
                raise unknown_name("perturbation", name, [*groups, *known])
            elif name != CONTROL:
                perturbation_named(registry, name)
                named[name] = True

    def place(name: str) -> tuple[int, str]:
        return known.index(name if name in known else name.partition(":")[0]), name

    return {name: named[name] for name in sorted(named, key=place)}


def perturbations_for(questions: QuestionSet, typed: Sequence[str], seed: int) -> tuple[str, ...]:
    """The control, then the others. One that does not suit is refused, or left out of its group."""
    refusals = tried_out(questions, typed, seed)
    refuse_unsuitable(questions.registry, typed, [refusals])
    for name, refusal in refusals.items():
        if refusal:
            say(leaving_out(name, questions, refusal))
    return suitable(refusals)


def tried_out(
    questions: QuestionSet,
    typed: Sequence[str],
    seed: int,
    check_table: TableCheck = lambda name, table: None,
) -> Refusals:
    """Try each perturbation on the first questions. Those that the suite has written all pass."""
    refusals: Refusals = dict.fromkeys(questions.corpus.perturbed)
    for name in expanded(questions.registry, typed):
        if name in questions.corpus.perturbed:
            raise UsageError(
                f"The file already has its questions under {name}; leave it out of --perturb."
            )
        try:
            _try_out(questions, name, seed, check_table)
            refusals[name] = None
        except UsageError as error:
            refusals[name] = error
    return refusals


def suitable(refusals: Refusals) -> tuple[str, ...]:
    """The control, and the perturbations that were not refused."""
    return CONTROL, *(name for name, refusal in refusals.items() if refusal is None)


def refuse_unsuitable(registry: Registry, typed: Sequence[str], trials: Sequence[Refusals]) -> None:
    """Raise if a perturbation that was named itself passed no trial, or if none at all did."""
    passed = {name for refusals in trials for name in suitable(refusals)}
    wanted = expanded(registry, typed)
    errors = {name: error for refusals in trials for name, error in refusals.items() if error}
    for name, is_named in wanted.items():
        if is_named and name not in passed:
            raise errors[name]
    if wanted and passed.isdisjoint(wanted):
        raise UsageError(f"None of these perturbations suits. {errors[next(iter(wanted))]}")


def leaving_out(what: str, questions: QuestionSet, refusal: UsageError) -> str:
    """The message for a perturbation or a model that does not suit a suite."""
    return f"Leaving {what} out on {questions.suite_name}: {str(refusal).partition(': ')[2]}"


def _try_out(questions: QuestionSet, name: str, seed: int, check_table: TableCheck) -> None:
    """A perturbation that does not suit a task refuses its first question."""
    firsts = list(perturbed(questions, questions.items(1), [name], seed))
    asked = (
        firsts[0] if firsts else next(perturbed(questions, questions.items(), [name], seed), None)
    )
    if asked is None:
        raise UsageError(f"Perturbation {name}: it could change the answer of every question.")
    check_table(name, asked.query.table)
