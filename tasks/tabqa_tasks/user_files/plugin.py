"""The `qa` suite."""

from tabqa_bench import Corpus, Sources, Suite, UsageError, hookimpl


class OwnQuestions(Suite):
    """Your own questions and tables, from the JSONL file that --data names."""

    takes = ("data", "encoding")

    def load(self, sources: Sources) -> Corpus:
        from tabqa_tasks.user_files.qa import qa_corpus

        if sources.data is None:
            raise UsageError(
                "it needs --data FILE: JSONL with a question, a table and an answer a line."
            )
        return qa_corpus(sources.data, sources.encoding)


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {"qa": OwnQuestions()}
