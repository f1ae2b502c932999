"""Running a model's query in a process of its own, whose time and memory can be bounded."""

import asyncio
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from tabqa_bench import ITEM_SEPARATOR
from tabqa_plugins.llm.sql.tables import SqlTable

SECONDS = 5


class QueryError(Exception):
    """The query is at fault. The model is told this text."""


async def run_query(table: SqlTable, statement: str) -> str:
    """The values of the result, row by row, as a list answer."""
    job = {"columns": table.columns, "rows": table.rows, "statement": statement, "seconds": SECONDS}
    script = Path(__file__).with_name("sandboxed.py")
    pipe = asyncio.subprocess.PIPE
    async with _free_cores():
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-I", "-S", script, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            output, errors = await child.communicate(json.dumps(job).encode())
        finally:
            with suppress(ProcessLookupError):
                child.kill()
    if errors.startswith(b"Timeout"):
        raise QueryError(f"it ran for more than {SECONDS} seconds")
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"SQLite could not run: {cause or child.returncode}")
    result = json.loads(output)
    if "error" in result:
        raise QueryError(result["error"])
    return ITEM_SEPARATOR.join(result["values"])


@cache
def _free_cores() -> asyncio.Semaphore:
    """A query's seconds should be its own, and not spent waiting for a core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return asyncio.Semaphore(cores or 1)
