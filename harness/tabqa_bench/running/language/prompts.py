"""A query as text."""

from collections.abc import Sequence
from dataclasses import replace

from tabqa_bench.contracts.queries import Example, Query
from tabqa_bench.contracts.table_formats import TableFormat
from tabqa_bench.loading.prompt_template import PromptTemplate


def prompt_text(query: Query, request: str, template: PromptTemplate | None) -> str:
    """The table comes first, so that questions on one table share the start of their prompts.

    Nothing here states the task: that is for the instruction, which may be perturbed.
    """
    if template:
        return template.render(
            table=query.table_text,
            passages="\n\n".join(query.passages),
            instruction=query.instruction,
            question=query.question,
            request=request,
        )
    asking = f"Now answer this question about the table.\nQuestion: {query.question}\n{request}"
    return f"{_context(query)}\n\n{asking}"


def shots_text(shots: Sequence[Example], table_format: TableFormat | None) -> str:
    """What goes before the first message of a call."""
    examples = (
        f"Example {number}\n{_context(in_format(shot.query, table_format))}\n\n"
        f"Question: {shot.query.question}\nAnswer: {shot.answers[0]}\n\n"
        for number, shot in enumerate(shots, 1)
    )
    return (
        "".join([*examples, "End of the examples, which show only the final answers.\n\n"])
        if shots
        else ""
    )


def in_format(query: Query, table_format: TableFormat | None) -> Query:
    """Unless a perturbation has given it one."""
    if query.table_format or not table_format:
        return query
    return replace(query, table_format=table_format)


def _context(query: Query) -> str:
    parts = [f"Table:\n{query.table_text}", *query.passages]
    if query.instruction.strip():
        parts.append(f"Instruction: {query.instruction}")
    return "\n\n".join(parts)
