"""The prompt that every language model is given."""

from dataclasses import replace

from tabqa_bench import Query, TableFormat

# It says nothing of the task: that is for the instruction, which may ask for a sign or a count.
REQUEST = "Reply with the answer only."


def prompt(query: Query, table_format: TableFormat) -> str:
    """The table comes first, so that questions on one table share the start of their prompts."""
    parts = [
        opening(query, table_format),
        *query.passages,
        f"Instruction: {query.instruction}" if query.instruction.strip() else "",
        "Now answer this question about the table.\n"
        f"Question: {query.question}\n{REQUEST}\nAnswer:",
    ]
    return "\n\n".join(filter(None, parts))


def opening(query: Query, table_format: TableFormat) -> str:
    """The part of a prompt that is the table: in the query's format if it has one."""
    return f"Table:\n{replace(query, table_format=query.table_format or table_format).table_text}"
