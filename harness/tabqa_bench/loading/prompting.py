"""The `-M` options that every language model has, besides those of its constructor."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.table_formats import TableFormat
from tabqa_bench.contracts.text import short_hash
from tabqa_bench.loading.prompt_template import PromptTemplate

VOTING_TEMPERATURE = 0.7


class Price(NamedTuple):
    """Dollars for a million tokens."""

    prompt: float
    completion: float

    def of(self, prompt_tokens: int, completion_tokens: int) -> float:
        """In dollars."""
        return (prompt_tokens * self.prompt + completion_tokens * self.completion) / 1e6


@dataclass(frozen=True)
class Prompting:
    """How a back end is asked."""

    strategy: str = "direct"
    shots: int = 0
    votes: int = 1
    prompt: Path | None = None
    system: str | None = None
    table_format: TableFormat = "paper"
    temperature: float | None = None
    max_tokens: int | None = None
    extra: dict[str, Any] | None = None
    revision: str | None = None
    price: str | None = None

    def __post_init__(self) -> None:
        for name, least in {"shots": 0, "votes": 1, "temperature": 0, "max_tokens": 1}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise UsageError(f"{name} must be at least {least}, not {value}.")
        if self.votes > 1 and self.temperature == 0:
            raise UsageError("at temperature 0 all votes would be alike. Leave one of them out.")
        for name in ("model", "messages", "stream", "n"):
            if name in (self.extra or {}):
                raise UsageError(f"extra cannot set {name!r}.")
        _ = self.dollars, self.template

    @property
    def usual_temperature(self) -> float:
        return VOTING_TEMPERATURE if self.votes > 1 else 0.0

    @cached_property
    def template(self) -> PromptTemplate | None:
        if self.prompt is None:
            return None
        return PromptTemplate(self.prompt, needs_request=self.strategy != Prompting.strategy)

    @cached_property
    def dollars(self) -> Price | None:
        """The price, as numbers."""
        if self.price is None:
            return None
        try:
            parts = [float(part.strip("$[]() ")) for part in self.price.split(",")]
        except ValueError:
            parts = []
        if len(parts) != 2 or not all(0 <= part < math.inf for part in parts):
            raise UsageError(
                "price must be the dollars for a million tokens in and for a million out, "
                f"such as price=0.15,0.60, and not {self.price!r}."
            )
        return Price(*parts)

    def choices(self) -> dict[str, Any]:
        """The options that could change an answer, less the defaults."""
        chosen = {
            each.name: value
            for each in fields(self)
            if (value := getattr(self, each.name)) not in (each.default, "", {})
        }
        chosen.pop("price", None)
        if self.temperature == self.usual_temperature:
            del chosen["temperature"]
        if self.prompt and self.template:
            chosen["prompt"] = f"{self.prompt.name}#{short_hash(self.template.source)[:8]}"
        return chosen


PROMPTING_OPTIONS = tuple(each.name for each in fields(Prompting))
