"""The paper's three models, and any extractive checkpoint, on one span reader."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from tabqa_bench import Answer, Context, Estimate, Example, Model, Query, Trainable, hookimpl
from tabqa_plugins.span.recipe import RECIPES, Recipe
from tabqa_plugins.weights import Weights

if TYPE_CHECKING:
    from tabqa_plugins.span.pace import Pace
    from tabqa_plugins.span.windows import SpanInput

PAPER_SPLIT_EXAMPLES = 155_158
FEWEST_TASK_EXAMPLES = 16


class SpanModel(Model):
    """Answers with the best span of one of the table's cells."""

    reads: tuple[str, ...] = ("question", "table")

    def prompt(self, query: Query) -> "SpanInput":
        """The text around the table."""
        from tabqa_plugins.span.windows import SpanInput

        return SpanInput(f"Question: {query.question},", "Context:", query.table, "")

    def predict(self, queries: Sequence[Query]) -> Iterator[str | Answer | None]:
        return self._reader.answers([self.prompt(query) for query in queries])

    def _open(self, weights: Weights, context: Context) -> None:
        import torch

        from tabqa_plugins.span.reader import SpanReader

        self._reader = SpanReader(weights, context)
        self.min_batch = max(self.min_batch, torch.get_num_threads())  # a question for each core


class Mtm(SpanModel, Trainable):
    """The paper's multi-task model: one DistilBERT for all of a split's training tasks."""

    usual_recipes: ClassVar[Mapping[str, Recipe]] = RECIPES

    def __init__(
        self,
        backbone: str | None = None,
        learning_rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        examples: int | None = None,
        slim: bool | None = None,
    ) -> None:
        given = {
            "learning_rate": learning_rate,
            "epochs": epochs,
            "batch_size": batch_size,
            "examples": examples,
        }
        self._examples = examples
        changes = {name: value for name, value in given.items() if value is not None}
        self._recipes = {
            profile: replace(recipe.for_network(backbone, slim), **changes)  # type: ignore[arg-type]
            for profile, recipe in self.usual_recipes.items()
        }

    @property
    def recipe(self) -> Recipe:
        return self._recipes[self.profile]

    @cached_property
    def backbone(self) -> Weights:
        return Weights(self.recipe.backbone)

    def defaults(self) -> Mapping[str, object]:
        usual, chosen = self.usual_recipes[self.profile], self.recipe
        return asdict(usual) | {
            "examples": None,  # a suite may suggest another number
            "slim": usual.for_network(chosen.backbone, None).slim,
            "learning_rate": usual.for_network(chosen.backbone, chosen.slim).learning_rate,
        }

    def revision(self) -> str:
        return self.backbone.revision

    def training_size(self, available: int, profile: str, suggested: int | None = None) -> int:
        return self._examples or suggested or self._usual_size(available)

    def _usual_size(self, available: int) -> int:
        return self.recipe.examples or available

    def fit(self, examples: Sequence[Example], context: Context) -> None:
        from tabqa_plugins.span.training import fine_tune

        prompts = [self.prompt(example.query) for example in examples]
        answers = [example.answers for example in examples]
        fine_tune(self.backbone, prompts, answers, self.recipe, context)

    def load(self, context: Context) -> None:
        self._open(Weights(str(context.checkpoint)), context)

    _pace: "Pace | None" = None

    def estimate(self, examples: int, questions: int, context: Context) -> Estimate:
        if not (examples or questions):
            return Estimate(0, 0)
        from tabqa_plugins.span.pace import measure_pace

        pace = self._pace = self._pace or measure_pace(
            self.backbone, self.recipe, "instruction" in self.reads, context
        )
        asking = questions * pace.question
        if not examples:
            return Estimate(asking, 0)
        training = pace.slimming + examples * self.recipe.epochs * pace.example
        return Estimate(training + asking, pace.checkpoint_bytes)


class Stm(Mtm):
    """The paper's single-task model: one DistilBERT for each task."""

    per_task = True
    # With so few examples, slimming would take longer than the training that it shortens.
    usual_recipes: ClassVar[Mapping[str, Recipe]] = {
        name: recipe.for_network(None, slim=False) for name, recipe in RECIPES.items()
    }

    def _usual_size(self, available: int) -> int:
        if self.recipe.examples is None:
            return available
        # What the multi-task model sees of this task, so that the two can be compared.
        share = round(self.recipe.examples * available / PAPER_SPLIT_EXAMPLES)
        return max(FEWEST_TASK_EXAMPLES, share)


class InMtm(Mtm):
    """The paper's instruction model: the multi-task model, with each task's instruction."""

    reads = ("question", "table", "instruction")

    def prompt(self, query: Query) -> "SpanInput":
        suffix = query.instruction and f", Instruction: {query.instruction}"
        return super().prompt(query)._replace(suffix=suffix)


class HubQa(SpanModel):
    """Any extractive checkpoint, untrained: hf-qa:NAME, from the Hub or a folder."""

    def __init__(self, name: str) -> None:
        self._weights = Weights(name)

    def revision(self) -> str:
        return self._weights.revision

    def prompt(self, query: Query) -> "SpanInput":
        # Such checkpoints were trained on a bare question and context.
        return super().prompt(query)._replace(question=query.question, lead="")

    def load(self, context: Context) -> None:
        self._open(self._weights, context)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"stm": Stm, "mtm": Mtm, "inmtm": InMtm, "hf-qa": HubQa}
