"""TAPAS checkpoints, which select cells and may count, add or average them."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from tabqa_bench import Answer, Context, Model, Query, UsageError, hookimpl
from tabqa_plugins.weights import Weights


class Tapas(Model):
    """A TAPAS checkpoint as it is: tapas:NAME, from the Hub or a folder."""

    reads = ("question", "table")
    # The pipeline hands its logits to NumPy, which has no bf16.
    precision = "fp32"

    def __init__(self, name: str) -> None:
        self._weights = Weights(name)

    def revision(self) -> str:
        return self._weights.revision

    def load(self, context: Context) -> None:
        if find_spec("pandas") is None:
            raise UsageError(
                "it needs pandas. In a clone of tabqa-bench, run: pip install '.[tapas]'"
            )
        from tabqa_plugins.tapas.reader import CellSelector

        self._selector = CellSelector(self._weights, context.device)

    def predict(self, queries: Sequence[Query]) -> Iterator[Answer]:
        return (self._selector.answer(query.question, query.table) for query in queries)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"tapas": Tapas}
