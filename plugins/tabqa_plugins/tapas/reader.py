"""Asking the pipeline one question at a time, about a whole table or not at all."""

import pandas as pd

from tabqa_bench import Answer, Table, cell_text
from tabqa_plugins.tapas.aggregation import aggregate
from tabqa_plugins.tapas.checkpoint import open_pipeline
from tabqa_plugins.weights import Weights

# The tokenizer turns this into the token for an empty cell. Of "" it makes no token at all.
BLANK = "n/a"


class CellSelector:
    """A checkpoint, ready to answer."""

    def __init__(self, weights: Weights, device: str) -> None:
        self._pipeline = open_pipeline(weights, device)
        self._tokenizer = tokenizer = self._pipeline.tokenizer
        config = self._pipeline.model.config
        _, column_ids, row_ids, *_ = config.type_vocab_sizes
        # Past its own limits the model raises nothing: it merges the last rows, or columns, in one.
        # Row 0 is the header, and column 0 the question.
        self._most = {
            "rows": min(config.max_num_rows, row_ids, tokenizer.max_row_id) - 1,
            "columns": min(config.max_num_columns, column_ids, tokenizer.max_column_id) - 1,
            "tokens": min(config.max_position_embeddings, tokenizer.model_max_length),
        }

    def answer(self, question: str, table: Table) -> Answer:
        grid = [
            [cell_text(cell).strip() or BLANK for cell in row]
            for row in (table.columns, *table.rows)
        ]
        if fault := self._misfit(question, grid):
            return Answer(None, error=fault)
        frame = pd.DataFrame(grid[1:], columns=grid[0], dtype=object)
        # By default, the pipeline shortens cells and drops rows until the table fits.
        inputs = self._pipeline.preprocess({"table": frame, "query": question}, truncation=False)
        outputs = self._pipeline.forward(inputs)
        if any(logits.isnan().any() for logits in outputs["outputs"].values()):
            return Answer(None, error="The logits are not numbers.")
        found = self._pipeline.postprocess(outputs)
        cells = [cell_text(table.rows[row][column]) for row, column in found["coordinates"]]
        text = aggregate(found.get("aggregator", "NONE"), cells)
        reason = "It selected no cell." if text is None else None
        return Answer(text, raw=found["answer"], reason=reason)

    def _misfit(self, question: str, grid: list[list[str]]) -> str | None:
        """Why the model could not be shown all of the question and the table, if it could not."""
        tokenizer = self._tokenizer
        asked = len(tokenizer.tokenize(question))
        # The tokenizer would put an empty question in its place.
        if (
            not (tokenizer.min_question_length or 0)
            <= asked
            <= (tokenizer.max_question_length or asked)
        ):
            return f"The checkpoint's tokenizer skips a question of {asked} tokens."
        cells = sum(len(tokenizer.tokenize(cell)) for row in grid for cell in row)
        # Two tokens more mark where the question starts and ends.
        sizes = {"rows": len(grid) - 1, "columns": len(grid[0]), "tokens": asked + 2 + cells}
        for unit, size in sizes.items():
            if size > self._most[unit]:
                return (
                    f"The table does not fit: it takes {size:,} {unit}, "
                    f"and this checkpoint reads {self._most[unit]:,}."
                )
        return None
