"""What the result files hold. The types are checked whenever a file is read."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from tabqa_bench.contracts.calls import Message
from tabqa_bench.contracts.suites import Average

FORMAT = 2
INFO_FILE = "run.json"
SCORES_FILE = "scores.jsonl"
PREDICTIONS_FILE = "predictions.jsonl"
TABLES_FILE = "tables.jsonl"

CONSISTENCY = "consistency"
"""The share of contrast sets in which every answer is right."""
OBEDIENCE = "obedience"
"""The share of answers that are right for the prompt which a perturbation swapped in."""

Count = Annotated[int, Meta(ge=0, le=10**15)]
Amount = Annotated[float, Meta(ge=-1e15, le=1e15)]
Share = Annotated[float, Meta(ge=0, le=1)]


class CallRecord(TypedDict):
    """One call to a language model, exactly as it was made."""

    messages: list[Message]
    settings: dict[str, Any]
    reply: NotRequired[str]
    """Absent if the call failed."""
    ending: NotRequired[str]
    """`finished`, `cut off` or `refused`."""


class Prediction(TypedDict):
    """A line of `predictions.jsonl`: one question under one perturbation."""

    id: str
    task: str
    group: str
    table: str
    perturbation: str
    question: str
    """As the model saw it, so a perturbation may have changed it."""
    answer: str
    prediction: str | None
    correct: bool
    """Whether the ranking metric gives it full marks."""
    score: Share
    """That metric's value; 0 or 1 as `correct` is, unless the run's `scoring` is `question`."""
    table_digest: str
    """The key in `tables.jsonl` of the table as the model saw it."""
    rows: Count
    answer_row: NotRequired[Count]
    """From 1: the row that the answer names, in tables whose rows have names."""
    predicted_row: NotRequired[Count]
    """Likewise for the prediction."""
    answers: NotRequired[list[str]]
    """All that count as right, where there are several."""
    kind: NotRequired[str]
    """Of the answer, unless it is `text`."""
    labels: NotRequired[list[str]]
    passages: NotRequired[list[str]]
    metadata: NotRequired[dict[str, Any]]
    contrast_set: NotRequired[str]
    """The same for all the questions of one."""
    swapped_answers: NotRequired[list[str]]
    """Those of the question whose prompt a perturbation gave to this one."""
    instruction: NotRequired[str]
    """As the model saw it; absent if the model does not read instructions."""
    table_text: NotRequired[str]
    """If a perturbation chose how the table is written."""
    raw: NotRequired[str]
    reason: NotRequired[str]
    error: NotRequired[str]
    calls: NotRequired[list[CallRecord]]
    prompt_tokens: NotRequired[Count]
    """Of all its calls, whether or not their replies were cached."""
    completion_tokens: NotRequired[Count]
    seconds: NotRequired[Amount]
    """The latencies of its calls, added up."""


@dataclass(frozen=True)
class Cost:
    """What a language model took to answer the questions under the control."""

    median_seconds: Amount
    tokens_per_question: Amount | None = None
    """`None` unless the back end counted the tokens of every call."""
    dollars: Amount | None = None
    price: tuple[Amount, Amount] | None = None
    """Dollars for a million tokens, in and out."""


@dataclass(frozen=True)
class Pooled:
    """A task's part in whole-run metrics that are added up over several tasks."""

    scores: list[Amount]
    metrics: dict[str, Share]


@dataclass(frozen=True)
class Pairs:
    """How a task's answers under a perturbation compare with the control's."""

    changed: Count
    right_before: Count
    right_both: Count


@dataclass(frozen=True)
class Tally:
    """A line of `scores.jsonl`: one task under one perturbation, counted table by table."""

    perturbation: str
    task: str
    group: str
    """`iid` or `cross`. If the suite has no split, a group of its own, or `all`."""
    seen: bool
    """Whether the model that answered was trained on this task."""
    tables: list[str]
    """A hash of each table's id, which may be the user's own text."""
    asked: list[Annotated[int, Meta(ge=1, le=10**15)]]
    correct: list[Count]
    errors: Count
    metrics: dict[str, Share]
    """Each metric's value on the task, and `CONSISTENCY` and `OBEDIENCE` where they apply."""
    scores: list[Amount]
    """The ranking metric, added up over each table's questions. A whole-run metric has no such
    sums, and gets the jackknife's pseudo-values: they have its value and its variance."""
    pooled: dict[str, Pooled] = field(default_factory=dict)
    """By group, and for `all`, if the suite averages over questions and has a whole-run metric."""
    unanswered: dict[str, Count] = field(default_factory=dict)
    """How many questions have no answer, for each of the reasons in `UNANSWERED`."""
    pairs: Pairs | None = None
    """`None` for the control."""
    control: "Tally | None" = None
    """The control on the same questions, if the perturbation left any of the run's out."""


@dataclass(frozen=True, kw_only=True)
class RunInfo:
    """The content of `run.json`."""

    format: int = FORMAT
    """As stored. An earlier format is migrated as it is read."""
    finished: bool = True
    created: str
    """ISO 8601, in UTC."""
    rescored: str | None = None
    """When `score` made this run from a stored one, whose `created` it keeps."""
    command: list[str] | None = None
    """The command line, without the folders of absolute paths. `None` from Python."""
    commit: str | None = None
    """The git commit of tabqa-bench that made the run. The reference runs record it."""

    name: str | None = None
    """The user's name for the model's row, from `--name` or a study. No fingerprint covers it."""
    model: str
    options: dict[str, Any] = field(default_factory=dict)
    """The model's settings, and the `-M` options that are neither defaults nor about transport."""
    restated_defaults: dict[str, str] = field(default_factory=dict)
    """The `-M` options that were given at their default, as in a sweep. Only labels use them."""
    revision: str | None = None
    reads: list[str]
    seed: int
    train_perturbation: str | None = None
    training_suite: str | None = None
    """Unless the model was trained on the suite that it is tested on, or not at all."""
    training_file: str | None = None
    """The name of `--train-tables` or `--train-data`, if the model was trained on it."""

    suite: str
    suite_revision: str | None = None
    licence: str | None = None
    citation: str | None = None
    split: str | None
    """`None` if the suite has no choice of splits."""
    profile: str | None
    """`None` if it makes no difference to the questions or to the model."""
    sized_by_profile: bool
    """Whether the profile is part of the question set, and not only of the model."""
    part: Literal["test", "dev"]
    limit: int | None
    test_file: str | None = None
    """The name, without its folder, of the user's `--tables` or `--data`, unless that is a true
    copy of a published data set."""
    perturbations: list[str]
    """The control first."""
    metric: str
    """The one that ranks."""
    scoring: Literal["question", "whole_run", "estimated"] = "question"
    """`estimated`: format 1 kept a fractional metric's means, but not its sums by table."""
    average: Average = "tasks"

    model_fingerprint: str
    family_fingerprint: str
    """The model's fingerprint without the seed."""
    code: dict[str, str] = field(default_factory=dict)
    """A hash of our code, and of each library and user's module that was imported for the work."""
    weights_ids: list[str] = field(default_factory=list)
    """For a model without a revision: runs that share one of these had the same weights."""
    questions_fingerprint: str
    answers_fingerprint: str
    """Of the predictions under the control."""
    perturbation_fingerprints: dict[str, str]
    """Of what each perturbation does, whatever the seed. An edited one gets another."""
    metric_fingerprints: dict[str, str]

    predictions: Count
    correct: Count
    errors: Count
    training_examples: Count = 0
    examples_left_out: Count = 0
    """Those of them that the model said it could not learn from."""
    train_seconds: Amount | None = None
    """`None` if nothing is trained. Cached work reports the time that it first took."""
    questions_per_second: Amount | None = None
    usage: dict[str, int] = field(default_factory=dict)
    cost: Cost | None = None
    device: str = "unknown"
    processor: str = "unknown"
    precision: str = "unknown"
    rounds_by_batch: bool = False
    """Whether an answer may depend, through rounding, on the other questions of its batch."""
    versions: dict[str, str] = field(default_factory=dict)
    """Of Python, tabqa-bench, the libraries that did the work, and the other plugins."""

    @property
    def recency(self) -> tuple[str, str]:
        """Sorts a run after those that it supersedes."""
        return self.created, self.rescored or ""

    def has_same_code(self, other: "RunInfo") -> bool:
        """Whether all that both runs imported was the same in both."""
        return all(other.code.get(name, digest) == digest for name, digest in self.code.items())
