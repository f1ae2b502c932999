"""The `rowreader` model: embed each distinct finding once, and read only the question."""

from collections.abc import Iterator, Mapping, Sequence

from tabqa_bench import Context, Example, Model, Query, UsageError, hookimpl
from tabqa_plugins.rows.row_picker import RowPicker, best_row
from tabqa_plugins.weights import Weights


class RowReader(RowPicker):
    """Find the phrases in a question, and match them to findings with a sentence encoder."""

    precision = "fp32"

    def __init__(
        self,
        backbone: str = "sentence-transformers/all-mpnet-base-v2",
        examples: int | None = None,
        epochs: int = 2,
    ) -> None:
        super().__init__(examples)
        if epochs < 1:
            raise UsageError(f"epochs must be at least 1, not {epochs}.")
        self.weights = Weights(backbone)
        self.epochs = epochs

    def revision(self) -> str:
        return self.weights.revision

    def fit(self, examples: Sequence[Example], context: Context) -> None:
        from tabqa_plugins.rows.rowreader.training import train

        train(self.weights, examples, self.epochs, context).save(context.checkpoint)

    def load(self, context: Context) -> None:
        from tabqa_plugins.rows.rowreader.reader import Reader

        self.reader = Reader(self.weights, context.device)
        self.reader.load(context.checkpoint)

    def predict(self, queries: Sequence[Query]) -> Iterator[str | None]:
        for query, scores in zip(queries, self.reader.scores(queries), strict=True):
            yield best_row(query.table, scores)


@hookimpl
def tabqa_models() -> Mapping[str, type[Model]]:
    return {"rowreader": RowReader}
