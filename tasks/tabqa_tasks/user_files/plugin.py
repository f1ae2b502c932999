"""The `qa` suite."""

from pathlib import Path
from typing import Any

from tabqa_bench import Corpus, Sources, Suite, UsageError, hookimpl


class OwnQuestions(Suite):
    """Your own questions and tables, from the file that --data names."""

    takes = ("data", "encoding", "columns", "separator", "finding_weights", "answers")

    def load(self, sources: Sources) -> Corpus:
        from tabqa_tasks.user_files.qa import QuestionFile

        if sources.data is None:
            raise UsageError("it needs --data FILE, with questions, their tables and answers.")
        return QuestionFile(sources.data, sources).corpus()

    def records(self, path: Path, encoding: str | None) -> tuple[Any, Any]:
        """The source and the records of a file in any format. `score` reads predictions so."""
        from tabqa_tasks.user_files.files import UserFile
        from tabqa_tasks.user_files.grids import Options

        return UserFile(path, Options(Sources(encoding=encoding)), "JSONL").records()


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {"qa": OwnQuestions()}
