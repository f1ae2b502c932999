"""A perturbation of the question's spelling."""

import re
from dataclasses import replace

from tabqa_bench import PerturbationContext, Query
from tabqa_plugins.perturbations.chance import pick, shuffled

TYPO_RATE = 0.2
# Shorter words carry the logic ("not", "no", "and"), and a slip would make them other words.
_LONG_WORD = re.compile(r"\b[a-z]{5,}\b", re.IGNORECASE)


def typos(query: Query, context: PerturbationContext) -> Query:
    """A slip of the finger in one in five of the question's longer words, and in at least one."""
    rng, question = context.rng, query.question
    words = list(_LONG_WORD.finditer(question))
    chosen = [word for word in words if rng.random() < TYPO_RATE] or shuffled(words, rng)[:1]
    # A slip that spells another word of the table could name another row.
    taken = f"{query.table} {question}".lower()
    for word in reversed(chosen):
        slips = [slip for slip in _slips(word[0]) if slip.lower() not in taken]
        if slips:
            question = question[: word.start()] + pick(slips, rng) + question[word.end() :]
    return replace(query, question=question)


def _slips(word: str) -> list[str]:
    """An inner letter dropped, doubled, or swapped with the next."""
    return [
        word[:at] + middle + word[at + 2 :]
        for at in range(1, len(word) - 2)
        for middle in (word[at + 1], word[at] + word[at : at + 2], word[at + 1] + word[at])
    ]
