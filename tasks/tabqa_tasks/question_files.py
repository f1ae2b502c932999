"""The suites whose questions come from the user's files: `wtq` and `qa`."""

from pathlib import Path

from tabqa_bench import Corpus, Metric, Sources, Suite, UsageError, hookimpl


class WikiTableQuestions(Suite):
    """The WikiTableQuestions test set, from the folder that --data names."""

    takes = ("data",)

    def load(self, sources: Sources) -> Corpus:
        from tabqa_tasks.datasets.wtq import wtq_corpus
        from tabqa_tasks.diagnosis.bundled import biotabqa_corpus

        data = _data(sources, "wtq", "FOLDER, a copy of github.com/ppasupat/WikiTableQuestions")
        return wtq_corpus(biotabqa_corpus(), data)


class OwnQuestions(Suite):
    """Your own questions and tables, from the JSONL file that --data names."""

    takes = ("data", "encoding")

    def load(self, sources: Sources) -> Corpus:
        from tabqa_tasks.diagnosis.bundled import biotabqa_corpus
        from tabqa_tasks.user_files.qa import qa_corpus

        data = _data(sources, "qa", "FILE: JSONL with a question, a table and an answer a line")
        return qa_corpus(biotabqa_corpus(), data, sources.encoding)


def wtq_accuracy(prediction: str, answers: tuple[str, ...]) -> float:
    """The official WikiTableQuestions accuracy: the same set of texts, numbers and dates."""
    from tabqa_tasks.datasets.wtq_accuracy import accuracy

    return accuracy(prediction, answers)


wtq_accuracy.suite_only = True  # type: ignore[attr-defined]


def _data(sources: Sources, suite: str, expected: str) -> Path:
    if sources.data is None:
        raise UsageError(f"The {suite} suite needs --data {expected}.")
    return sources.data


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {"wtq": WikiTableQuestions(), "qa": OwnQuestions()}


@hookimpl
def tabqa_metrics() -> dict[str, Metric]:
    return {"wtq_accuracy": wtq_accuracy}
