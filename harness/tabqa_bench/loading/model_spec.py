"""A model as the user named it: its class and its options."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from numbers import Integral
from typing import Any

from tabqa_bench.contracts.errors import TabqaError, UsageError, blame, unknown_name
from tabqa_bench.contracts.models import Model, Trainable
from tabqa_bench.contracts.queries import QUERY_FIELDS
from tabqa_bench.contracts.text import texts_of
from tabqa_bench.loading.options import accepts, convert_options, option_parameters, refuse_secrets
from tabqa_bench.loading.registry import Plugin, Registry


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """Makes instances of a model, and answers questions about it without loading it."""

    registry: Registry
    label: str
    """As typed, such as `hf:google/flan-t5-small`."""
    option_texts: Mapping[str, str]
    profile: str

    @cached_property
    def name(self) -> str:
        return _registered_name(self.registry, self.label)

    @property
    def plugin(self) -> Plugin:
        return self.registry.provider("model", self.name)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The constructor's."""
        model = self.registry.get("model", self.name)
        with self.blame():
            return convert_options(model, self.label[len(self.name) + 1 :], self.option_texts)

    @cached_property
    def choices(self) -> dict[str, Any]:
        """The arguments and settings that could change an answer, less the defaults, as JSON."""
        model = self.sample
        parameters = option_parameters(type(model))
        with self.blame():
            defaults = {name: parameter.default for name, parameter in parameters.items()}
            resolved = model.defaults()
            values = {
                name: value
                for name, value in sorted(self.arguments.items())
                if name not in texts_of(model.transport_options)
                and not any(name in each and value == each[name] for each in (defaults, resolved))
            }
            refuse_secrets(settings := model.settings())
        plain = str | int | float | None
        return {n: v if isinstance(v, plain) else str(v) for n, v in {**values, **settings}.items()}

    @property
    def options(self) -> dict[str, Any]:
        """The choices that the label does not already show."""
        after_colon = self.arguments.keys() - self.option_texts.keys()
        return {name: value for name, value in self.choices.items() if name not in after_colon}

    def blame(self) -> AbstractContextManager[None]:
        """A context in which errors name this model."""
        return blame(f"Model {self.label}")

    def check(self) -> None:
        """Construct the model, so that whatever is wrong with its options shows."""
        _ = self.reads, self.choices

    def examples_wanted(self, available: int, suggested: int | None = None) -> int:
        """What a trainable model asks for. Offered none, it could not show that it wants any."""
        assert isinstance(self.sample, Trainable)
        with self.blame():
            size = self.sample.training_size
            advice = {"suggested": suggested} if "suggested" in signature(size).parameters else {}
            wanted = size(available or 1, self.profile, **advice)
            if not isinstance(wanted, Integral) or wanted < 0:
                raise TabqaError(f"training_size() must return 0 or more, not {wanted!r}.")
        return int(wanted)

    def create(self) -> Model:
        """A fresh instance."""
        arguments = self.arguments
        with self.blame():
            model: Model = self.registry.get("model", self.name)(**arguments)
            model.profile = self.profile
        return model

    def create_unchanged(self) -> Model:
        """A fresh instance that is about to read its weights, which must be those in the key."""
        model = self.create()
        with self.blame():
            if model.revision() != self.revision:
                raise TabqaError("its revision() has changed since the run began. Run it again.")
        return model

    @cached_property
    def sample(self) -> Model:
        """An instance that is never loaded."""
        return self.create()

    @cached_property
    def reads(self) -> tuple[str, ...]:
        sample = self.sample
        with self.blame():
            return declared_reads(sample)

    @cached_property
    def revision(self) -> str | None:
        """The model's own word on what else its answers depend on. This may use the network."""
        sample = self.sample
        with self.blame():
            revision = sample.revision()
            if not isinstance(revision, str | None):
                raise TabqaError(f"revision() must return text or None, not {revision!r}.")
        return revision


def resolve_models(
    registry: Registry, labels: Sequence[str], options: Mapping[str, str], profile: str
) -> list[ModelSpec]:
    """Check the names. Of several models, an option goes to each that takes it."""
    if not labels:
        raise UsageError("Name a model with --model. `tabqa-bench list models` shows them.")
    classes = {label: registry.get("model", _registered_name(registry, label)) for label in labels}
    for option in options:
        if not any(accepts(model, option) for model in classes.values()):
            known = {name: None for model in classes.values() for name in option_parameters(model)}
            raise unknown_name(f"option of {' or '.join(classes)}:", option, known)
    specs = []
    for label, model in classes.items():
        taken = {name: text for name, text in options.items() if accepts(model, name)}
        specs.append(ModelSpec(registry, label, taken, profile))
    return specs


def declared_reads(model: Model) -> tuple[str, ...]:
    """A model's `reads`, checked and in one order."""
    declared = texts_of(model.reads)
    for name in declared:
        if name not in QUERY_FIELDS:
            raise unknown_name("field in `reads`", name, QUERY_FIELDS)
    return tuple(name for name in QUERY_FIELDS if name in declared)


def _registered_name(registry: Registry, label: str) -> str:
    return label if label in registry.names("model") else label.partition(":")[0]
