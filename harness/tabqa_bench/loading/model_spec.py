"""A model as the user named it: its class and its options."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from numbers import Integral
from pathlib import Path
from typing import Any

from tabqa_bench.contracts.errors import TabqaError, UsageError, blame, unknown_name
from tabqa_bench.contracts.language_models import LanguageModel, Strategy, is_brief
from tabqa_bench.contracts.models import Model, Trainable
from tabqa_bench.contracts.queries import QUERY_FIELDS
from tabqa_bench.contracts.text import texts_of
from tabqa_bench.loading.model_objects import ModelObject
from tabqa_bench.loading.options import (
    accepts,
    convert_options,
    option_names,
    option_parameters,
    path_from,
    refuse_secrets,
)
from tabqa_bench.loading.prompting import PROMPTING_OPTIONS, Prompting
from tabqa_bench.loading.registry import Plugin, Registry


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """Makes instances of a model, and answers questions about it without loading it."""

    registry: Registry
    label: str
    """As typed, such as `hf:google/flan-t5-small`."""
    option_texts: Mapping[str, str]
    profile: str
    given: ModelObject | None = None
    """If it came as a Python object. Such a model's work is never kept, nor sent to workers."""

    @cached_property
    def name(self) -> str:
        return _registered_name(self.registry, self.label)

    @cached_property
    def model_class(self) -> type[Model]:
        return class_of(self.registry, self.given or self.label)

    @property
    def plugin(self) -> Plugin:
        if self.given:
            return self.given.plugin
        return self.registry.provider("model", self.name)

    @property
    def plugins(self) -> list[Plugin]:
        """The model's, and for a language model its strategy's."""
        if self.prompting is None:
            return [self.plugin]
        return [self.plugin, self.registry.provider("strategy", self.prompting.strategy)]

    @property
    def home(self) -> Plugin:
        """The plugin whose folder holds the user's modules, if any does."""
        return next((plugin for plugin in self.plugins if not plugin.is_ours), self.plugin)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The constructor's."""
        model = self.model_class
        others = self._prompting_texts.keys() - option_parameters(model).keys()
        texts = {name: text for name, text in self.option_texts.items() if name not in others}
        with self.blame():
            return convert_options(model, self.label[len(self.name) + 1 :], texts)

    @cached_property
    def prompting(self) -> Prompting | None:
        """`None` unless it is a language model."""
        if not self._is_language_model:
            return None
        with self.blame():
            return Prompting(**convert_options(Prompting, "", self._prompting_texts))

    @cached_property
    def strategy(self) -> Strategy:
        """A language model's."""
        assert self.prompting
        strategy: Strategy = self.registry.get("strategy", self.prompting.strategy)
        return strategy

    @property
    def shot_count(self) -> int:
        """0 unless it is a language model."""
        return self.prompting.shots if self.prompting else 0

    @property
    def runs_elsewhere(self) -> bool:
        return isinstance(self.sample, LanguageModel) and self.sample.runs_elsewhere

    @cached_property
    def back_end(self) -> "ModelSpec":
        """A language model, apart from how it is prompted."""
        kept = {*self.arguments, "revision"}
        return replace(self, option_texts={n: t for n, t in self.option_texts.items() if n in kept})

    @cached_property
    def choices(self) -> dict[str, Any]:
        """The arguments and settings that could change an answer, less the defaults, as JSON."""
        model = self.sample
        parameters = option_parameters(type(model))
        prompting = self.prompting.choices() if self.prompting else {}
        with self.blame():
            defaults = {name: parameter.default for name, parameter in parameters.items()}
            resolved = model.defaults()
            values = {
                name: value
                for name, value in sorted(self.arguments.items())
                if name not in texts_of(model.transport_options)
                and not any(name in each and value == each[name] for each in (defaults, resolved))
            }
            if isinstance(model, LanguageModel) and "max_tokens" in prompting:
                usual = model.usual_settings(is_brief(self.strategy))
                if prompting["max_tokens"] == usual.get("max_tokens"):
                    del prompting["max_tokens"]
            refuse_secrets(settings := model.settings())
        plain = str | int | float | None
        own = {n: v if isinstance(v, plain) else str(v) for n, v in {**values, **settings}.items()}
        return prompting | own

    @property
    def options(self) -> dict[str, Any]:
        """The choices that the label does not already show."""
        after_colon = self.arguments.keys() - self.option_texts.keys()
        return {name: value for name, value in self.choices.items() if name not in after_colon}

    @property
    def restated_defaults(self) -> dict[str, str]:
        """The options that were given at their default, if that is one word: no path or prompt."""
        others = {*self.choices, *texts_of(self.sample.transport_options), "price"}
        words = {
            n: text for n, text in self.option_texts.items() if re.fullmatch(r"[\w.+-]+", text)
        }
        return {name: text for name, text in words.items() if name not in others}

    def blame(self) -> AbstractContextManager[None]:
        """A context in which errors name this model."""
        return blame(f"Model {self.label}")

    def check(self) -> None:
        """Construct the model, so that whatever is wrong with its options shows."""
        _ = self.reads, self.choices, self.plugins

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
            model = self.model_class(**arguments)
            model.profile = self.profile
        return model

    def create_unchanged(self) -> Model:
        """A fresh instance that is about to read its weights, which must be those in the key."""
        model = self.create()
        with self.blame():
            if self._revision_of(model) != self.revision:
                raise TabqaError("its revision() has changed since the run began. Run it again.")
        return model

    @cached_property
    def sample(self) -> Model:
        """An instance that is never loaded."""
        return self.create()

    @cached_property
    def reads(self) -> tuple[str, ...]:
        sample = self.sample
        if isinstance(sample, LanguageModel):
            return QUERY_FIELDS  # the strategy reads them, and not the back end
        with self.blame():
            return declared_reads(sample)

    @cached_property
    def revision(self) -> str | None:
        """The model's own word on what else its answers depend on. This may use the network."""
        sample = self.sample
        with self.blame():
            return self._revision_of(sample)

    def _revision_of(self, model: Model) -> str | None:
        if self.given:
            return None  # its own would leave out its source and its state, which we cannot see
        revision = model.revision()
        if not isinstance(revision, str | None):
            raise TabqaError(f"revision() must return text or None, not {revision!r}.")
        if self.prompting and self.prompting.revision:
            return " ".join(filter(None, (revision, self.prompting.revision)))
        return revision

    @property
    def _is_language_model(self) -> bool:
        return issubclass(self.model_class, LanguageModel)

    @property
    def _prompting_texts(self) -> dict[str, str]:
        names = PROMPTING_OPTIONS if self._is_language_model else ()
        return {name: text for name, text in self.option_texts.items() if name in names}


def class_of(registry: Registry, model: str | ModelObject) -> type[Model]:
    """Refuses a name that no plugin provides."""
    if isinstance(model, ModelObject):
        return model.model_class
    registered: type[Model] = registry.get("model", _registered_name(registry, model))
    return registered


def check_options(
    registry: Registry, models: Sequence[str | ModelObject], options: Iterable[str]
) -> None:
    """Refuse an option that none of the models takes."""
    classes = [class_of(registry, model) for model in models]
    for option in options:
        if not any(accepts(model, _own_name(model, option)) for model in classes):
            known = {name: None for model in classes for name in option_names(model)}
            labels = dict.fromkeys(map(_label, models))
            raise unknown_name(f"option of {' or '.join(labels)}:", option, known)


def located_in(folder: Path, registry: Registry, model: str | ModelObject) -> str | ModelObject:
    """The model, with a relative path after the colon of its name starting in `folder`."""
    if isinstance(model, ModelObject):
        return model
    name, model_class = _registered_name(registry, model), class_of(registry, model)
    argument, first = model[len(name) + 1 :], next(iter(option_parameters(model_class)), None)
    if not (argument and first):
        return model
    return f"{name}:{path_from(folder, model_class, first, argument)}"


def resolve_model(
    registry: Registry,
    model: str | ModelObject,
    options: Mapping[str, str],
    profile: str,
    folders: Mapping[str, Path] | None = None,
) -> ModelSpec:
    """The model, with those of the options that it takes.

    `folders` says, by option, where a relative path starts if not in the working directory.
    """
    model_class = class_of(registry, model)
    taken: dict[str, str] = {}
    for option, text in options.items():
        name = _own_name(model_class, option)
        if folders and option in folders:
            text = path_from(folders[option], model_class, name, text)
        if accepts(model_class, name) and taken.setdefault(name, text) != text:
            raise UsageError(f"{name} is given twice, under two names.")
    given = model if isinstance(model, ModelObject) else None
    return ModelSpec(registry, _label(model), taken, profile, given)


def declared_reads(model: Model) -> tuple[str, ...]:
    """A model's `reads`, checked and in one order."""
    declared = texts_of(model.reads)
    for name in declared:
        if name not in QUERY_FIELDS:
            raise unknown_name("field in `reads`", name, QUERY_FIELDS)
    return tuple(name for name in QUERY_FIELDS if name in declared)


def _label(model: str | ModelObject) -> str:
    return model.label if isinstance(model, ModelObject) else model


def _own_name(model: type[Model], option: str) -> str:
    return dict(model.option_synonyms).get(option, option)


def _registered_name(registry: Registry, label: str) -> str:
    return label if label in registry.names("model") else label.partition(":")[0]
