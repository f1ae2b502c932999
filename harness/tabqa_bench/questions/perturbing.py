"""Applying perturbations. The result depends on nothing but the item, the name and the seed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from inspect import signature
from random import Random
from typing import NamedTuple, cast

from tabqa_bench.contracts.errors import TabqaError, UsageError, blame, blamed
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.perturbations import (
    CONTROL,
    CouldChangeAnswer,
    Perturbation,
    PerturbationContext,
)
from tabqa_bench.contracts.queries import Query
from tabqa_bench.contracts.table_formats import TABLE_WRITERS
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.options import convert_text, declared_type
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.question_set import Item, QuestionSet


class Asked(NamedTuple):
    """An item under a perturbation."""

    item: Item
    perturbation: str
    query: Query


def perturbation_named(registry: Registry, name: str) -> Perturbation:
    """With its argument, if the name has one after a colon."""
    if name in registry.names("perturbation") or ":" not in name:
        return cast(Perturbation, registry.get("perturbation", name))
    bare, _, text = name.partition(":")
    function = registry.get("perturbation", bare)
    further = list(signature(function, eval_str=True).parameters.values())[2:]
    with blame(f"Perturbation {bare}"):
        if not further:
            raise UsageError(f"it takes nothing after a colon, but got {text!r}.")
        value = convert_text(further[0].name, text, declared_type(function, further[0]))
    return partial(function, **{further[0].name: value})


def perturbed(
    questions: QuestionSet,
    items: Iterable[Item],
    names: Sequence[str],
    seed: int,
    *,
    training: bool = False,
) -> Iterator[Asked]:
    """Each item under each perturbation that keeps its answer. In training, none is left out."""
    corpus = questions.corpus
    # Under --dev, not even a borrowed row comes from a test table.
    tables = tuple((corpus.train if training else {**corpus.dev, **questions.tables}).values())
    written = {} if training else corpus.perturbed
    applied = (name for name in names if name != CONTROL and name not in written)
    functions = {name: perturbation_named(questions.registry, name) for name in applied}
    keeps_answers = cache(questions.keeps_answers)
    for item in items:
        keeps = None
        for name in names:
            if name == CONTROL:
                yield Asked(item, name, item.query)
                continue
            if name in written:
                if query := written[name].get(item.id):
                    yield Asked(item, name, query)
                continue
            rng = Random(f"{seed} {name} {item.id}".encode(errors="surrogatepass"))
            parts = None
            if item.question.instruction is None:
                parts = questions.instructions(item.task).of(item.question)
            rule = keeps_answers(item.task)
            try:
                if keeps is None:
                    keeps = rule(item.question, item.query.table) if callable(rule) else rule
                context = PerturbationContext(rng, questions.rivals(item), tables, keeps, parts)
                query = _checked(functions[name](item.query, context))
            except (Exception, SystemExit) as error:
                if not (isinstance(error, CouldChangeAnswer) and callable(rule)):
                    raise blamed(f"Perturbation {name}, on task {item.task}", error) from error
                if not training:
                    continue
                query = item.query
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
