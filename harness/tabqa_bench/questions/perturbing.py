"""Applying perturbations. The result depends on nothing but the item, the name and the seed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

from tabqa_bench.contracts.errors import TabqaError, blamed
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.perturbations import CONTROL, PerturbationContext
from tabqa_bench.contracts.queries import Query
from tabqa_bench.contracts.table_formats import TABLE_WRITERS
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.question_set import Item, QuestionSet


class Asked(NamedTuple):
    """An item under a perturbation."""

    item: Item
    perturbation: str
    query: Query


def with_control(registry: Registry, perturbations: Sequence[str]) -> tuple[str, ...]:
    """The control, then these perturbations in an order that does not depend on the call's."""
    wanted = set(perturbations) - {CONTROL}
    for name in wanted:
        registry.provider("perturbation", name)
    return (CONTROL, *(name for name in registry.names("perturbation") if name in wanted))


def perturbed(
    questions: QuestionSet,
    items: Iterable[Item],
    names: Sequence[str],
    seed: int,
    *,
    training: bool = False,
) -> Iterator[Asked]:
    """Each item under each perturbation."""
    corpus = questions.corpus
    # Under --dev, not even a borrowed row comes from a test table.
    tables = tuple((corpus.train if training else {**corpus.dev, **questions.tables}).values())
    functions = {n: questions.registry.get("perturbation", n) for n in names if n != CONTROL}
    keeps_answers = cache(questions.keeps_answers)
    for item in items:
        for name in names:
            if name == CONTROL:
                yield Asked(item, name, item.query)
                continue
            rng = Random(f"{seed} {name} {item.id}".encode(errors="surrogatepass"))
            parts = None
            if item.question.instruction is None:
                parts = questions.instructions(item.task).of(item.question)
            rivals, keeps = questions.rivals(item), keeps_answers(item.task)
            context = PerturbationContext(rng, rivals, tables, keeps, parts)
            try:
                query = _checked(functions[name](item.query, context))
            except (Exception, SystemExit) as error:
                raise blamed(f"Perturbation {name}, on task {item.task}", error) from error
            yield Asked(item, name, query)


def swapped_answers(asked: Asked) -> tuple[str, ...]:
    """What a sibling's prompt asks for, if the perturbation has put it in place of the item's."""
    item, _, query = asked
    if not item.siblings or replace(query, instruction=item.query.instruction) != item.query:
        return ()
    # One prompt may start with another, so the longest that fits is the one that was given.
    for question in sorted((item.question, *item.siblings), key=lambda q: -len(q.prompt or "")):
        if question.prompt and query.instruction.startswith(str(Instruction(question.prompt))):
            return () if question is item.question else question.answers
    return ()


def _checked(query: object) -> Query:
    match query:
        case Query(question=str(), table=Table(), instruction=str(), passages=tuple() | list()):
            if query.table_format in (None, *TABLE_WRITERS):
                return query
            raise TabqaError(f"table_format must be one of: {', '.join(TABLE_WRITERS)}.")
    raise TabqaError(f"it must return a Query of text, Table and text, not {query!r:.80}.")
