"""`tabqa-bench list`."""

from pathlib import Path
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_table
from tabqa_bench.contracts.errors import unknown_name
from tabqa_bench.contracts.suites import Split, Suite


@click.command("list", cls=Command)
@click.argument("kind", required=False)
@options.plugin_option
def listing(kind: str | None, plugins: tuple[Path, ...]) -> None:
    """Show what is installed, and who provides it.

    KIND is models, strategies, tasks, splits, suites, perturbations or metrics.
    """
    from tabqa_bench.loading.registry import PLURALS, open_registry

    kinds = [each for each, plural in PLURALS.items() if kind in (None, each, plural)]
    if kind and not kinds:
        raise unknown_name("kind", kind, PLURALS.values())
    with open_registry(plugins) as registry:
        tables = {
            each: [
                (name, _description(thing), plugin.label.partition(" (")[0])
                for plugin in registry.plugins
                for name, thing in plugin.things[each].items()
            ]
            for each in kinds
        }
    for each, rows in tables.items():
        print_table((each, "description", "from"), rows)


def _description(thing: Any) -> str:
    from tabqa_bench.loading.descriptions import summary_of
    from tabqa_bench.loading.options import option_names

    if isinstance(thing, Split):
        return f"Trains on {len(thing.train)} tasks; cross tasks: {', '.join(thing.cross)}"
    summary = summary_of(thing)
    if isinstance(thing, Suite):
        facts = {"Size": thing.size, "Licence": thing.licence, "Cite": thing.citation}
        return " ".join([summary, *(f"{name}: {text}." for name, text in facts.items() if text)])
    if group := getattr(thing, "group", None):
        return f"{summary} Group: {group}."
    names = option_names(thing) if isinstance(thing, type) else []
    return f"{summary} -M: {', '.join(names)}" if names else summary
