"""The built-in ways of asking a language model."""

from tabqa_bench import Llm, Query, Strategy, hookimpl
from tabqa_plugins.llm.sql import sql

# A request says how to reply. What to reply with is for the suite's instruction to say.
ANSWER_ONLY = "Reply with the answer only.\nAnswer:"
THINK_FIRST = 'Think step by step. Then give the answer alone on a last line, after "Answer:".'


async def direct(query: Query, llm: Llm) -> str:
    """Ask for the answer alone."""
    return await llm(llm.prompt(query, ANSWER_ONLY))


direct.brief = True  # type: ignore[attr-defined]


async def cot(query: Query, llm: Llm) -> str:
    """Chain of thought: ask for the reasoning, and then the answer."""
    return await llm(llm.prompt(query, THINK_FIRST))


@hookimpl
def tabqa_strategies() -> dict[str, Strategy]:
    return {"direct": direct, "cot": cot, "sql": sql}
