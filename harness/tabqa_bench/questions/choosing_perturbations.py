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


def perturbations_for(
    questions: QuestionSet,
    typed: Sequence[str],
    seed: int,
    check_table: TableCheck = lambda name, table: None,
) -> tuple[str, ...]:
    """The control, then the others. One that does not suit is refused, or left out of its group."""
    chosen, refusals = [CONTROL], []
    for name, is_named in expanded(questions.registry, typed).items():
        try:
            _try_out(questions, name, seed, check_table)
            chosen.append(name)
        except UsageError as error:
            if is_named:
                raise
            refusals.append(error)
            say(f"Leaving {name} out on {questions.suite_name}: {str(error).partition(': ')[2]}")
    if refusals and len(chosen) == 1:
        raise UsageError(f"None of these perturbations suits {questions.suite_name}.")
    return tuple(chosen)


def _try_out(questions: QuestionSet, name: str, seed: int, check_table: TableCheck) -> None:
    """A perturbation that does not suit a task refuses its first question."""
    firsts = list(perturbed(questions, questions.items(1), [name], seed))
    asked = (
        firsts[0] if firsts else next(perturbed(questions, questions.items(), [name], seed), None)
    )
    if asked is None:
        raise UsageError(f"Perturbation {name}: it could change the answer of every question.")
    check_table(name, asked.query.table)
