"""What every command does alike: its checks on the call, its errors and its exit status."""

import io
import os
import re
import signal
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import click

from tabqa_bench.contracts.errors import TabqaError, system_error
from tabqa_bench.messages import say

INTERRUPTED = 130
_FOLDERS_OF_A_PATH = re.compile(r"(?:^|(?<=[=:]))(?:/(?!/)|[A-Za-z]:\\).*[/\\](?=.)")


class Command(click.Command):
    """Takes `--debug`, and refuses a repeat that click would drop in silence."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params.append(
            click.Option(
                ["--debug"],
                is_flag=True,
                expose_value=False,
                callback=_note_debug,
                help="Show the traceback of an error.",
            )
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.setdefault("arguments", list(args))
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise click.UsageError(f"{option.opts[0]} is given {times} times. Give it once.")
        return super().parse_args(ctx, args)


class MainGroup(Command, click.Group):
    """Turns expected failures into one line each."""

    def main(self, *args: Any, **settings: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected table is a UTF-8 file, whatever the locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        # A scheduler ends a job with SIGTERM, and the work should be kept as after Ctrl-C.
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().main(*args, **settings)
        except OSError as error:  # such as --help on a full disk
            sys.exit(_fail(system_error(error)))
        finally:
            signal.signal(signal.SIGTERM, earlier)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
            raise
        except click.UsageError as error:
            say(f"Error: {error.format_message()}")
            ctx.exit(error.exit_code)
        except (TabqaError, OSError) as error:
            if ctx.meta.get("debug"):
                raise
            ctx.exit(_fail(system_error(error) if isinstance(error, OSError) else error))
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


def command_line() -> list[str] | None:
    """The call, to be stored. A run is made to be shared, so the user's folders are left out."""
    context = click.get_current_context(silent=True)
    if context is None or not isinstance(context.command, Command):
        return None  # the call came from Python
    arguments = context.meta["arguments"]
    return ["tabqa-bench", *(_FOLDERS_OF_A_PATH.sub(".../", word) for word in arguments)]


def _note_debug(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    ctx.meta["debug"] = ctx.meta.get("debug") or value


def _fail(error: TabqaError) -> int:
    say(f"Error: {error}")
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try to write the rest as it exits, and print a traceback.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return error.exit_status
