"""What `rowreader` and `tfidf` share: both learn to pick a row of a diagnosis table."""

from collections.abc import Mapping, Sequence

from tabqa_bench import Example, Table, Trainable, UsageError, normalize

EXAMPLES = {"quick": 4_000, "paper": 20_000}


class RowPicker(Trainable):
    """Reads a question and a diagnosis table, and answers with a row's name."""

    reads = ("question", "table")
    needs_diagnoses = True

    def __init__(self, examples: int | None = None) -> None:
        if examples is not None and examples < 1:
            raise UsageError(f"examples must be at least 1, not {examples}.")
        self.examples = examples

    def defaults(self) -> Mapping[str, object]:
        return {"examples": EXAMPLES[self.profile]}

    def training_size(self, available: int, profile: str) -> int:
        return min(available, self.examples or EXAMPLES[profile])


def answer_rows(examples: Sequence[Example]) -> list[list[int]]:
    """For each example, the rows that are right."""
    if not examples:
        raise UsageError("it has no examples to train on.")
    right = []
    for example in examples:
        answers = set(map(normalize, example.answers))
        rows = enumerate(example.query.table.diagnoses)
        right.append([number for number, row in rows if normalize(row.name) in answers])
        if not right[-1]:
            raise UsageError(
                "it picks a diagnosis, but no answer to the training question "
                f"{example.query.question!r} is a diagnosis in its table."
            )
    return right


def best_row(table: Table, scores: Sequence[float]) -> str | None:
    """The diagnosis with the top score. A tie goes by name, so that row order never matters."""
    names = (row.name for row in table.diagnoses)
    return max(zip(scores, names, strict=True), default=(0, None))[1]
