"""The line in which each built-in thing describes itself."""

import inspect
from collections.abc import Mapping
from typing import Any

from tabqa_bench.contracts.suites import Sources, Suite
from tabqa_bench.loading.registry import Registry


def summary_of(thing: object) -> str:
    """The first line of its docstring."""
    return inspect.cleandoc(thing.__doc__ or "").partition("\n")[0]


def summaries(things: Mapping[str, object]) -> dict[str, str]:
    return {name: summary_of(thing) for name, thing in things.items()}


def built_in(registry: Registry, kind: str) -> dict[str, Any]:
    """The things of one kind that ship with tabqa-bench, by name."""
    plugins = (plugin for plugin in registry.plugins if plugin.is_ours)
    return {name: thing for plugin in plugins for name, thing in plugin.things[kind].items()}


def task_summaries(suites: Mapping[str, Suite], name: str) -> dict[str, str]:
    """By task. A data set is one task of its own name, and is not downloaded to be described."""
    if name not in suites:
        return {}
    if "data" in suites[name].takes:
        return {name: ""}
    return summaries(suites[name].load(Sources()).tasks)
