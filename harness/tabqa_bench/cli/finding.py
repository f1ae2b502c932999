"""The options by which `compare` and `show` choose among runs that have one name."""

from typing import TYPE_CHECKING

import click

from tabqa_bench.cli import options

if TYPE_CHECKING:
    from tabqa_leaderboards.analysis.lookup import Finder

_FIELDS = ("suite", "split", "profile")


def finding_options(command: options.Decorated) -> options.Decorated:
    command = click.option(
        "--results",
        "folders",
        multiple=True,
        metavar="DIR",
        type=options.PATH,
        help="Look names up in this folder, and not in results. Repeatable.",
    )(command)
    command = click.option(
        "--seed", "seeds", multiple=True, type=options.SEED, metavar="N", help="Only this seed."
    )(command)
    for name in reversed(_FIELDS):
        command = click.option(f"--{name}", multiple=True, help=f"Only this {name}.")(command)
    return command


def finder_of(values: options.Values) -> "Finder":
    from tabqa_leaderboards.analysis.lookup import Finder

    return Finder(values["folders"], {name: values[name] for name in _FIELDS}, values["seeds"])
