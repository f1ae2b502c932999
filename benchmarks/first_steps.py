"""A plugin with the start of the paper's multi-task training, for machines that cannot finish it.

    tabqa-bench run --plugin benchmarks/first_steps.py --model mtm_first_steps -M steps=500 \
        --profile paper --limit 100

The examples, their order and the learning rate are those of the whole run, which is cut short.
Each step's loss is printed.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any
from unittest.mock import patch

from tabqa_bench import Context, Example, Model, hookimpl
from tabqa_plugins.span import Mtm


class MtmFirstSteps(Mtm):
    """`mtm`, stopped after some steps."""

    def __init__(self, steps: int = 500) -> None:
        super().__init__()
        self._steps = steps

    def fit(self, examples: Sequence[Example], context: Context) -> None:
        from tabqa_plugins.span import training

        all_steps, plain_step = training.resumable_steps, training.Learner.step

        def first_steps(*arguments: Any) -> Any:
            # By number, since a fit that was interrupted does not start at 0.
            return takewhile(lambda step: step < self._steps, all_steps(*arguments))

        def printed_step(*arguments: Any) -> Any:
            loss = plain_step(*arguments)
            print(f"step loss {loss.item():.4f}", flush=True)
            return loss

        with (
            patch.object(training, "resumable_steps", first_steps),
            patch.object(training.Learner, "step", printed_step),
        ):
            super().fit(examples, context)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"mtm_first_steps": MtmFirstSteps}
