"""Options that several commands share, and their way into the library's records."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from tabqa_bench.cli.commands import command_line
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.suites import Sources
from tabqa_bench.questions.selection import Selection
from tabqa_bench.running.request import Request, Setup

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
Values = dict[str, Any]
PATH = click.Path(path_type=Path, readable=False)
SEED = click.IntRange(0, 2**31 - 1)
FORMATS = ("rich", "json", "csv", "md", "latex", "html")


def _pairs(_: click.Context, option: click.Parameter, texts: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"{text!r} is not of the form {option.metavar}.")
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"{key} is given twice.")
    return pairs


def _all(*options: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


plugin_option = click.option(
    "--plugin", "plugins", multiple=True, type=PATH, metavar="FILE.py", help="Load a plugin file."
)
model_options = click.option(
    "-M",
    "options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_pairs,
    help="An option of the model; `list models` shows them.",
)
perturb_option = click.option(
    "--perturb",
    "perturbations",
    multiple=True,
    metavar="NAME",
    help="Also ask under this perturbation, or group: paper, formats or layout. Repeatable.",
)
seeds_option = click.option(
    "--seed",
    "seeds",
    multiple=True,
    type=SEED,
    default=Request.seeds,
    show_default=True,
    metavar="N",
    help="Moves training and perturbations, never the test questions. Repeatable.",
)
seed_option = click.option(
    "--seed", type=SEED, default=Request.seeds[0], metavar="N", help="Of the perturbations."
)
shown_perturbation_option = click.option(
    "--perturb", default=CONTROL, metavar="NAME", help="Use this, and not the control."
)
suites_option = click.option(
    "--suite",
    "suites",
    multiple=True,
    default=Selection.suites,
    show_default=True,
    metavar="NAME",
    help="`list suites` shows the names.",
)
out_option = click.option(
    "--out", type=PATH, default=Setup.out, show_default=True, metavar="DIR", help="For results."
)
reading_options = _all(
    click.option("--encoding", metavar="NAME", help="Of your files, such as cp1250."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=_pairs,
        help="Say what a column of your file holds, such as diagnosis=Illness or question=query.",
    ),
    click.option(
        "--separator",
        metavar="CHARACTERS",
        help="What divides a list in a cell of your file, such as ';', or none.",
    ),
    click.option(
        "--finding-weights",
        metavar="drop|keep",
        help="What to do with a number after a finding in your file, as in 'fever (0.61)'.",
    ),
)
size_options = _all(
    click.option(
        "--profile",
        default=Selection.profile,
        show_default=True,
        metavar="quick|paper",
        help="quick suits a laptop; paper is the paper's recipe, for a GPU.",
    ),
    click.option("--limit", type=int, metavar="N", help="Test questions per task."),
    click.option("--dev", is_flag=True, help="Test on the development tables, for tuning."),
)
question_options = _all(
    suites_option,
    click.option(
        "--split",
        "splits",
        multiple=True,
        default=Selection.splits,
        show_default=True,
        metavar="NAME",
    ),
    click.option("--task", "tasks", multiple=True, metavar="NAME", help="Test only these tasks."),
    size_options,
    click.option("--tables", type=PATH, metavar="FILE", help="Test on your own tables."),
    click.option("--train-tables", type=PATH, metavar="FILE", help="Train on your own tables too."),
    click.option("--train-suite", metavar="NAME", help="Train on this suite, not the tested one."),
    click.option("--train-data", type=PATH, metavar="FILE", help="Train on your own questions."),
    click.option("--data", type=PATH, help="Your questions for qa, or a local copy of a data set."),
    reading_options,
    click.option(
        "--answers",
        metavar="any|all",
        help="Whether any of a question's listed answers is right, or all are needed.",
    ),
    click.option("--metric", metavar="NAME", help="Rank by this, and not by the suite's metric."),
    plugin_option,
)


def format_option(*formats: str) -> Callable[[Decorated], Decorated]:
    """`--format`, with the formats that a command has; all of them if none is named."""
    choice = click.Choice(formats or FORMATS)
    return click.option(
        "--format", "output_format", type=choice, default=FORMATS[0], help="How to print it."
    )


setup_options = _all(
    click.option(
        "--device", default=Setup.device, help="cuda, cuda:N, mps or cpu; by default the best."
    ),
    click.option(
        "--precision", default=Setup.precision, help="fp32, bf16 or fp16; by default the fastest."
    ),
    click.option("--dry-run", is_flag=True, help="List the jobs, and what they would take."),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option(
        "--resume", is_flag=True, help="Reuse earlier work by a model without a revision."
    ),
    click.option(
        "--workers", type=int, metavar="N", help="Share the work among N local processes."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Share the work on a Dask cluster."),
)


def selection_of(values: Values) -> Selection:
    """The questions that the command's options chose."""
    return Selection(
        **_fields_of(Selection, values), sources=Sources(**_fields_of(Sources, values))
    )


def request_of(values: Values) -> Request:
    """What the command's options ask to have run."""
    return Request(**_fields_of(Request, values), selection=selection_of(values))


def setup_of(values: Values) -> Setup:
    """What `setup_options`, `--out` and `--plugin` chose."""
    return Setup(**_fields_of(Setup, values), cache=not values["no_cache"], command=command_line())


def _fields_of(record: Any, values: Values) -> Values:
    return {field.name: values[field.name] for field in fields(record) if field.name in values}
