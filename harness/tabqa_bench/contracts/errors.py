"""Expected failures. Each prints as one line; any other exception is a bug and keeps its trace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

CLOSE_ENOUGH = 0.7
MOST_NAMES_LISTED = 25


class TabqaError(Exception):
    """Says what went wrong and what to do. Raised by a model, it stops that run at once."""

    exit_status = 1


class UsageError(TabqaError):
    """The call itself is wrong: a name, an option or an input file."""

    exit_status = 2


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """An error that offers a valid name if one is close, and all of them if they are few."""
    import difflib

    names = list(known)
    parts = [f"Unknown {kind} {name!r}."]
    if close := difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=CLOSE_ENOUGH):
        parts.append(f"Did you mean {close[0]!r}?")
    if not names:
        parts.append("There are none to choose from.")
    elif len(names) <= MOST_NAMES_LISTED:
        parts.append(f"Choose from: {', '.join(names)}.")
    return UsageError(" ".join(parts))


def describe(error: BaseException) -> str:
    """Somebody else's exception on one line."""
    text = " ".join(str(error).split())
    if isinstance(error, TabqaError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def system_error(error: OSError) -> TabqaError:
    """A fault of the surroundings, such as a full disk."""
    if error.errno is None or isinstance(error, ConnectionError):
        return TabqaError(f"Stopped by {describe(error)}")
    return TabqaError(f"Cannot use {error.filename or 'a file or the output'}: {error.strerror}.")


@contextmanager
def blame(culprit: str) -> Iterator[None]:
    """Turn whatever a plugin's code raises into one line that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise blamed(culprit, error) from error


def blamed(culprit: str, error: BaseException) -> TabqaError:
    """The error that `blame` raises."""
    if isinstance(error, TabqaError):
        return type(error)(f"{culprit}: {describe(error)}")
    return TabqaError(f"{culprit}: {describe(error)} (--debug shows where)")
