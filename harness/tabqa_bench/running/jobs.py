"""A job is one run. It has a variant of its model for each checkpoint that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.keys import back_end_key, examples_digest, model_key, query_key
from tabqa_bench.cache.reuse import Cache
from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Trainable
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.queries import Example, Query
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.questions.perturbing import Asked, perturbed
from tabqa_bench.questions.question_set import Item, QuestionSet
from tabqa_bench.questions.training import Training
from tabqa_bench.running.garbage import collecting_seldom
from tabqa_bench.running.language.conversation import Script

# These bound memory, however many questions a run has and however large its tables are.
QUERIES_PER_CHUNK = 25_000
NEW_CELLS_PER_CHUNK = 100_000


@dataclass(frozen=True, eq=False)
class Variant:
    """A model with its seed and its training: the owner of one cache entry."""

    spec: ModelSpec
    title: str
    seed: int
    precision: str
    entry: CacheEntry
    training: Training | None = None
    examples_digest: str | None = None
    example_count: int = 0
    back_end_entry: CacheEntry | None = None
    """Where a language model keeps its replies."""
    shots: tuple[Example, ...] = ()

    def script(self, model: LanguageModel) -> Script:
        """How to ask this instance of a language model."""
        assert self.spec.prompting
        return Script(model, self.spec.strategy, self.spec.prompting, self.shots, self.seed)

    @property
    def entries(self) -> list[CacheEntry]:
        return [self.entry, self.back_end_entry] if self.back_end_entry else [self.entry]

    def examples(self) -> list[Example]:
        """The training examples, as the model sees them."""
        drawn = self.training.examples() if self.training else ()
        return [Example(each.query.view(self.spec.reads), each.answers) for each in drawn]


@dataclass(frozen=True, eq=False)
class Job:
    """A model and a seed on a question set, under the control and each perturbation."""

    spec: ModelSpec
    questions: QuestionSet
    seed: int
    perturbations: tuple[str, ...]
    train_perturbation: str | None
    device: str
    precision: str
    cache: Cache
    title: str
    """For messages: its name or its model, with what sets it apart in a sweep."""
    name: str | None = None
    """Of its row in a leaderboard."""

    @cached_property
    def model_key(self) -> str:
        return model_key(self.spec, self.precision, self.device)

    @cached_property
    def variant_by_task(self) -> dict[str, Variant]:
        """This asks the model for its revision, and claims its entries in the cache."""
        model, title, tasks = self.spec.sample, self.title, self.questions.tasks
        if isinstance(model, LanguageModel):
            return dict.fromkeys(tasks, self._prompted())
        if not isinstance(model, Trainable):
            entry = self.cache.entry(self.spec, self.model_key, self.seed, None)
            return dict.fromkeys(tasks, Variant(self.spec, title, self.seed, self.precision, entry))
        if model.per_task:
            return {task: self._trained(f"{title}, task {task}", (task,)) for task in tasks}
        return dict.fromkeys(tasks, self._trained(title, self.questions.trains_on.training_tasks))

    @cached_property
    def variants(self) -> list[Variant]:
        return list({variant.entry: variant for variant in self.variant_by_task.values()}.values())

    @cached_property
    def shot_source(self) -> Training | None:
        """The examples of which a language model's shots are the first."""
        if not self.spec.shot_count:
            return None
        source = self.questions.trains_on
        return Training(source, source.training_tasks, self.seed, None, self.train_perturbation)

    @cached_property
    def shots(self) -> tuple[Example, ...]:
        wanted = self.spec.shot_count
        shots = tuple(islice(self.shot_source.examples(), wanted)) if self.shot_source else ()
        if len(shots) < wanted:
            raise UsageError(f"shots={wanted}, but the training part has only {len(shots)}.")
        return shots

    @cached_property
    def shots_digest(self) -> str | None:
        return examples_digest(self.shots, self.spec.reads)[0] if self.shots else None

    def items(self) -> Iterator[Item]:
        """The test questions, from the cache where they are there."""
        with collecting_seldom():
            self.cache.draw(self.questions)
        return self.questions.items()

    def chunks(self) -> Iterator[list[Asked]]:
        """Every question under every perturbation, a bounded number at a time."""
        rest = perturbed(self.questions, self.items(), self.perturbations, self.seed)
        first = next(rest, None)
        while first:
            with collecting_seldom():
                chunk, first = _chunk_from(first, rest)
            yield chunk

    def by_variant(
        self, chunk: Sequence[Asked]
    ) -> tuple[list[bytes], dict[Variant, dict[bytes, Query]]]:
        """Each query's key, and the distinct queries that each variant has to answer."""
        keys, reads = [], self.spec.reads
        groups: dict[Variant, dict[bytes, Query]] = {}
        for item, _, query in chunk:
            keys.append(key := query_key(query, reads))
            groups.setdefault(self.variant_by_task[item.task], {})[key] = query
        return keys, groups

    def _prompted(self) -> Variant:
        spec, seed, digest = self.spec, self.seed, self.shots_digest
        key = back_end_key(spec, self.precision, self.device)
        return Variant(
            spec,
            f"{self.title} on {self.questions.suite_name}",
            seed,
            self.precision,
            self.cache.entry(spec, self.model_key, seed, digest),
            examples_digest=digest,
            back_end_entry=self.cache.back_end_entry(spec, key, seed),
            shots=self.shots,
        )

    def _trained(self, title: str, tasks: tuple[str, ...]) -> Variant:
        training = Training(
            self.questions.trains_on, tasks, self.seed, None, self.train_perturbation
        )
        wanted = self.spec.examples_wanted(training.available, training.suggested)
        training = replace(training, size=min(wanted, training.available))
        digest, count = self.cache.examples_digest(self.spec, self.model_key, training)
        if wanted and not count:
            raise UsageError(f"The training part gives no examples for {', '.join(tasks)}.")
        entry = self.cache.entry(self.spec, self.model_key, self.seed, digest)
        return Variant(self.spec, title, self.seed, self.precision, entry, training, digest, count)


def _chunk_from(first: Asked, rest: Iterator[Asked]) -> tuple[list[Asked], Asked | None]:
    """A chunk, and what the next one starts with."""
    chunk, new_cells = [first], 0
    for asked in rest:
        is_full = len(chunk) >= QUERIES_PER_CHUNK or new_cells >= NEW_CELLS_PER_CHUNK
        # Whole items, so that perturbations which look alike to the model are asked once.
        if is_full and asked.perturbation == CONTROL:
            return chunk, asked
        chunk.append(asked)
        if (table := asked.query.table) is not asked.item.query.table:
            new_cells += len(table.rows) * len(table.columns)
    return chunk, None
