"""The `qa` suite."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabqa_bench import Corpus, Sources, Suite, UsageError, hookimpl


class OwnQuestions(Suite):
    """Your own questions and tables, from the file that --data names."""

    takes = ("data", "encoding", "columns", "separator", "answers")

    def load(self, sources: Sources) -> Corpus:
        from tabqa_tasks.user_files.qa import qa_corpus

        if sources.data is None:
            raise UsageError("it needs --data FILE, with questions, their tables and answers.")
        return qa_corpus(sources.data, sources)

    def records(self, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
        """Those of a file in any format, each with its place. `score` reads predictions so."""
        from tabqa_tasks.user_files.files import read_records
        from tabqa_tasks.user_files.grids import Options

        source, records = read_records(path, Options(Sources()))
        return ((f"{source.unit} {number}", record) for number, record in records)


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {"qa": OwnQuestions()}
