"""Models that `tabqa_bench.run` is given as Python objects, and not by name."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Model, Trainable
from tabqa_bench.contracts.queries import Answer, Query
from tabqa_bench.loading.registry import Plugin, is_async
from tabqa_bench.loading.user_modules import ModuleFile

AnswerFunction = Callable[[Query], str | Answer | None]
GivenModel = Model | type[Model] | AnswerFunction


@dataclass(frozen=True, eq=False)
class ModelObject:
    """A model's class or instance, or a function from a query to an answer."""

    given: GivenModel
    row_name: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.given, Model):
            return
        if isinstance(self.given, type):
            if not issubclass(self.given, Model):
                raise UsageError(f"The class {self.label} must be a subclass of tabqa_bench.Model.")
            return
        if not callable(self.given):
            raise UsageError(
                "A model is a name, a subclass or an instance of tabqa_bench.Model, or a function "
                f"from a query to an answer, and not {self.given!r:.80}."
            )
        if is_async(self.given) or not _takes_one_argument(self.given):
            raise UsageError(
                f"{self.label} must take one query and return its answer, without async. "
                "A strategy, which also takes llm, goes in a plugin file."
            )

    @cached_property
    def label(self) -> str:
        return str(self._definition.__name__).strip("<>")

    @cached_property
    def model_class(self) -> type[Model]:
        """Calling it with the model's options gives the model."""
        if isinstance(self.given, type):
            return self.given
        if isinstance(self.given, Model):
            return _class_of_instance(self.given)
        return _class_of_function(self.given)

    @cached_property
    def plugin(self) -> Plugin:
        """Stands in for a plugin's file, so that another name or an edit makes another model.

        It misses what a closure or an instance holds, so no work may be reused on its word.
        """
        definition = self._definition
        parts = vars(definition).values() if isinstance(definition, type) else [definition]
        sources = [self.row_name or ""]
        # Method by method, because a notebook keeps the source of functions, but not of classes.
        for function in filter(inspect.isfunction, parts):
            with suppress(OSError, SyntaxError, TokenError):  # its file is gone, or half edited
                sources.append(inspect.getsource(function))
        file = ModuleFile(Path.cwd() / self.label, ascii(sources).encode())
        return Plugin(self.label, "__main__", file, None, {})

    @property
    def _definition(self) -> Any:
        """The function or the class."""
        given = self.given.func if isinstance(self.given, partial) else self.given
        return given if hasattr(given, "__name__") else type(given)


def _takes_one_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # compiled code need not say what it takes
        pass
    return True


def _class_of_instance(instance: Model) -> type[Model]:
    """Its constructor has no options, since the instance is made already."""

    def new(cls: type) -> Model:
        # One seed's fit must not start from what another's has learnt.
        return deepcopy(instance) if isinstance(instance, Trainable) else instance

    base = next(kind for kind in (LanguageModel, Trainable, Model) if isinstance(instance, kind))
    return type(type(instance).__name__, (base,), {"__new__": new})


def _class_of_function(function: AnswerFunction) -> type[Model]:
    class _Function(Model):
        precision = "unknown"

        def predict(self, queries: Sequence[Query]) -> Iterator[str | Answer | None]:
            for query in queries:
                yield function(query)

    return _Function
