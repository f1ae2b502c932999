"""`hf:NAME`: a causal or sequence-to-sequence model from the Hugging Face Hub or a folder."""

from collections.abc import Iterable, Sequence
from typing import Literal

from tabqa_bench import Answer, Context, Model, Query, TableFormat, UsageError, hookimpl
from tabqa_plugins.weights import Weights

BATCH_SIZE = 16


class HubModel(Model):
    """A causal or sequence-to-sequence language model, from the Hub or a folder: hf:NAME."""

    def __init__(
        self,
        name: str,
        mode: Literal["generate", "choice"] = "generate",
        table_format: TableFormat = "paper",
        max_new_tokens: int | None = None,
        max_length: int | None = None,
        precision: Literal["fp32", "bf16", "fp16"] = "fp32",
        batch_size: int | None = None,
    ) -> None:
        sizes = {
            "max_new_tokens": max_new_tokens,
            "max_length": max_length,
            "batch_size": batch_size,
        }
        for option, size in sizes.items():
            if size is not None and size < 1:
                raise UsageError(f"{option} must be at least 1, not {size}.")
        self.weights = Weights(name)
        self.needs_diagnoses = self.choose = mode == "choice"
        self.table_format = table_format
        self.max_new_tokens = max_new_tokens
        self.max_length = max_length
        self.precision: str = precision
        # In half precision, a batch's shape changes the rounding enough to change answers.
        self.min_batch = batch_size or (BATCH_SIZE if precision == "fp32" else 1)
        if precision == "fp32" or self.min_batch == 1:
            self.transport_options = ("batch_size",)

    def revision(self) -> str:
        return self.weights.revision

    def load(self, context: Context) -> None:
        from tabqa_plugins.llm.hf.answering import Answerer
        from tabqa_plugins.llm.hf.loading import load_network
        from tabqa_plugins.llm.hf.tokens import Tokens

        network = load_network(self.weights, context.device, self.precision)
        self.answerer = Answerer(
            network,
            Tokens(self.weights, network, self.table_format),
            batch_size=self.min_batch,
            max_new_tokens=self.max_new_tokens,
            max_length=self.max_length,
        )

    def predict(self, queries: Sequence[Query]) -> Iterable[Answer]:
        return self.answerer.choose(queries) if self.choose else self.answerer.generate(queries)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"hf": HubModel}
