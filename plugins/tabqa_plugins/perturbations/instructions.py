"""Perturbations that change the instruction, or one of its two parts."""

import string
from dataclasses import replace

from tabqa_bench import Instruction, PerturbationContext, Query, UsageError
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
    """The instruction of a question whose prompt differs."""
    return replace(query, instruction=str(_rival(context)))


def mismatched_prompt(query: Query, context: PerturbationContext) -> Query:
    """Another prompt, with the right worked example."""
    return _with(query, _whole(_rival(context)).prompt, _whole(context.instruction).example)


def mismatched_example(query: Query, context: PerturbationContext) -> Query:
    """The right prompt, with the worked example of another."""
    return _with(query, _whole(context.instruction).prompt, _whole(_rival(context)).example)


def paraphrase(query: Query, context: PerturbationContext) -> Query:
    """The prompt in other words, which should cost nothing."""
    own = context.instruction
    if not (own and own.paraphrases):
        raise UsageError("its prompt has no other wording. A task lists them in `paraphrases`.")
    return _with(query, pick(own.paraphrases, context.rng), own.example)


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


def no_prompt(query: Query, context: PerturbationContext) -> Query:
    """The worked example alone."""
    return _with(query, "", _whole(context.instruction).example)


def no_example(query: Query, context: PerturbationContext) -> Query:
    """The prompt alone."""
    return _with(query, _whole(context.instruction).prompt, "")


def _rival(context: PerturbationContext) -> Instruction:
    if not context.rivals:
        raise UsageError("this suite has no task with another prompt.")
    return pick(context.rivals, context.rng)


def _whole(instruction: Instruction | None) -> Instruction:
    if not (instruction and instruction.prompt and instruction.example):
        raise UsageError("it needs an instruction that is made of a prompt and a worked example.")
    return instruction


def _with(query: Query, prompt: str, example: str) -> Query:
    return replace(query, instruction=str(Instruction(prompt, example)))
