"""`tabqa-bench runs`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.finding import finding_options
from tabqa_bench.cli.stored_runs import StoredRuns
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.text import printable
from tabqa_bench.messages import say
from tabqa_bench.results.reading import Run
from tabqa_bench.results.run_folder import amend_run, check_row_name, delete_run


class _ListingGroup(click.Group):
    """Whatever is not one of its commands goes to `list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ListingGroup)
def runs() -> None:
    """List stored runs, or delete or rename some.

    A NAME is a run's folder, or a row's name exactly as `runs` prints it. That stands for all the
    row's runs, unless --suite, --split, --profile or --seed chooses among them.

    \b
    Examples:
      tabqa-bench runs
      tabqa-bench runs ../colleague/results --suite wtq
      tabqa-bench runs rename overlap "Word overlap"
      tabqa-bench runs delete "Llama strategy=sql" --suite tatqa
    """


@runs.command("list", cls=Command)
@click.argument("more_folders", metavar="[DIR]...", nargs=-1, type=options.PATH)
@finding_options
def list_runs(more_folders: tuple[Path, ...], **values: Any) -> None:
    """List the runs in each DIR (default: results), row by row."""
    for folder in more_folders:
        if str(folder) in runs.commands and not folder.exists():
            raise UsageError(f"Put {folder} before its options: tabqa-bench runs {folder} ...")
    stored = StoredRuns(values | {"folders": (*values["folders"], *more_folders)})
    for problem in stored.problems:
        say(problem)
    if not stored.runs:
        raise TabqaError("There is no run to list.")
    _print_listing(stored, stored.runs)


@runs.command(cls=Command)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@finding_options
def delete(names: tuple[str, ...], yes: bool, **values: Any) -> None:
    """Delete runs for good, after listing them and asking. Cached work stays."""
    stored = StoredRuns(values)
    chosen = stored.named(names)
    _print_listing(stored, chosen)
    if not (yes or _agrees(f"Delete {_counted(chosen)} for good?")):
        raise TabqaError("Nothing was deleted. --yes deletes without asking.")
    for run in chosen:
        if not delete_run(run):
            say(f"The folder {run.path} stays, for the other files that are in it.")
    say(f"Deleted {_counted(chosen)}.")


@runs.command(cls=Command)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.argument("new_name")
@finding_options
def rename(names: tuple[str, ...], new_name: str, **values: Any) -> None:
    """Change the name of a row in the leaderboard. The folders of its runs keep their names."""
    check_row_name(new_name)
    stored = StoredRuns(values)
    if stored.folders_called(new_name):  # as when a shell's * stands last
        raise UsageError(f"{new_name} is a run's folder. End the command with the new name.")
    chosen = _without_links(stored.whole_rows(stored.named(names)))
    renamed = [amend_run(run, name=new_name) for run in chosen]
    _print_listing(StoredRuns(values), renamed)
    say(f"Renamed {_counted(renamed)}.")


def _without_links(chosen: Sequence[Run]) -> list[Run]:
    """A link may lead to somebody else's run, which is changed only if it was chosen itself."""
    own = [run for run in chosen if not run.path.is_symlink()]
    own_paths = {run.path.resolve() for run in own}
    for run in chosen:
        if (target := run.path.resolve()) not in own_paths:
            raise UsageError(
                f"{run.path} is a link to {target}, so nothing was renamed. Rename the run in its "
                "own folder, with --results, or put a copy in the link's place."
            )
    return own


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:  # as in a script, where nobody can answer
        say("")
        return False


def _counted(chosen: Sequence[Run]) -> str:
    return "1 run" if len(chosen) == 1 else f"{len(chosen):,} runs"


def _print_listing(stored: StoredRuns, listed: Sequence[Run]) -> None:
    """Not as a table, which would break a folder's name that the user needs to copy."""
    is_one_folder = len({run.path.parent for run in listed}) == 1
    lines: dict[str, list[tuple[str, ...]]] = {}
    for run in sorted(
        listed, key=lambda run: (stored.row_of(run), run.info.suite, run.info.recency)
    ):
        info = run.info
        folder = printable(run.path.name if is_one_folder else str(run.path))
        made = info.created[:16].replace("T", " ")
        cells = f"  {folder}", str(info.seed), f"{info.predictions:,}", made
        lines.setdefault(stored.row_of(run), []).append(cells)
    header = "row, and its runs", "seed", "asked", "made (UTC)"
    every = [header, *(cells for same in lines.values() for cells in same)]
    widths = [max(map(len, column)) for column in zip(*every, strict=True)]

    def aligned(cells: Sequence[str]) -> str:
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    click.echo(aligned(header))
    for row, same in lines.items():
        click.secho(printable(row), bold=True)
        click.echo("\n".join(map(aligned, same)))
