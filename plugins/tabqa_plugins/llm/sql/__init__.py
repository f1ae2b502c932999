"""The `sql` strategy: the model writes a query, and its result on the table is the answer."""

import re
from dataclasses import replace

from tabqa_bench import Answer, Llm, Message, Query
from tabqa_plugins.llm.sql.tables import SqlTable, sql_table

TRIES = 2
_BLOCK = re.compile(r"```(?:\w*sql\w*\b|\w*(?=\n))?(.*?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_WITH = r"with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\s*\("
# The likeliest first. "With" and "select" also occur in sentences.
_STATEMENTS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.DOTALL)
    for pattern in (
        rf"`((?:{_WITH}|select\s)[^`]*)`",
        rf"((?:\b{_WITH}|^[ \t]*select\s).*?)(?:\n\n|</\w+>|\Z)",
        r"(\b(?-i:SELECT)\s.*?)(?:\n\n|</\w+>|\Z)",
    )
]


async def sql(query: Query, llm: Llm) -> str | Answer:
    """Ask for an SQLite query on the table t, and answer with its result."""
    from tabqa_plugins.llm.sql.sandbox import QueryError, run_query

    table = sql_table(query.table)
    prompt = llm.prompt(replace(query, table=table.shown), _request(table))
    messages = [Message(role="user", content=prompt)]
    for _ in range(TRIES):
        reply = await llm(messages)
        try:
            if not (statement := _statement_in(reply)):
                raise QueryError("there is no SELECT statement in the reply")
            return await run_query(table, statement)
        except QueryError as error:
            failure = str(error)
        again = f"That failed: {failure}. Reply with a corrected query only, in a ```sql block."
        messages += [
            Message(role="assistant", content=reply or "(none)"),
            Message(role="user", content=again),
        ]
    return Answer(None, reason=f"the second query failed too: {failure}")


def _request(table: SqlTable) -> str:
    shown, rows = len(table.shown.rows), len(table.rows)
    part = f"It has {rows:,} rows, of which you saw the first {shown}. " if shown < rows else ""
    return (
        f"The table is in SQLite:\nCREATE TABLE t ({', '.join(table.columns)});\n"
        f"{part}Its rows are in order of rowid. "
        "Write one SELECT statement whose result is the answer and nothing else. "
        "Reply with the query only, in a ```sql block."
    )


def _statement_in(reply: str) -> str | None:
    """That of the last block of code which has one; or else the first outside any block."""
    for block in reversed(_BLOCK.findall(reply)):
        if re.search(r"\bselect\b", block, re.IGNORECASE):
            return str(block).strip()
    found = (pattern.search(reply) for pattern in _STATEMENTS)
    return next((match[1].strip() for match in found if match), None)
