"""Perturbations that replace the whole instruction."""

import string
from dataclasses import replace

from tabqa_bench import PerturbationContext, Query, UsageError
from tabqa_plugins.perturbations.chance import pick, shuffled

# Everyday words that say nothing of medicine or tables.
WORDS = (  # noqa: SIM905
    "apple autumn basket bicycle blue bridge button bye candle castle cloud copper dance desert "
    "east engine forest friday garden guitar harbour hello island jacket kettle ladder lemon "
    "letter market mirror mountain music north ocean orange paper pencil piano planet pocket "
    "rabbit river seven silver spoon station summer ticket tiger train umbrella valley village "
    "west window winter yellow you"
).split()


def mismatched(query: Query, context: PerturbationContext) -> Query:
    """The instruction of a task whose prompt differs."""
    if not context.instructions:
        raise UsageError("this suite has no task with another prompt.")
    return replace(query, instruction=pick(context.instructions, context.rng))


def repeat(query: Query, context: PerturbationContext) -> Query:
    """One letter repeated, like AAAAA, as the instruction."""
    return replace(query, instruction=pick(string.ascii_uppercase, context.rng) * 5)


def random_string(query: Query, context: PerturbationContext) -> Query:
    """Ten random letters as the instruction."""
    letters = (pick(string.ascii_lowercase, context.rng) for _ in range(10))
    return replace(query, instruction="".join(letters))


def random_words(query: Query, context: PerturbationContext) -> Query:
    """Four unrelated words as the instruction."""
    return replace(query, instruction=" ".join(shuffled(WORDS, context.rng)[:4]))


def no_instruction(query: Query, context: PerturbationContext) -> Query:
    """No instruction at all."""
    return replace(query, instruction="")
