"""Reading a study file: `run`'s options in TOML, with a table under `models` for each named row."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from tabqa_bench.cli.run_options import Settings, may_differ_between_runs, parameter_by_key, setting
from tabqa_bench.contracts.errors import UsageError, blame, unknown_name
from tabqa_bench.loading.prompting import PROMPTING_OPTIONS
from tabqa_bench.results.run_folder import check_row_name

ROWS = "models"
MOST_BYTES = 1_000_000


class Study(NamedTuple):
    """What a study file says."""

    folder: Path
    """Where its relative paths start."""
    top: Settings
    rows: dict[str, Settings]
    """By name."""


def read_study(path: Path) -> Study:
    """Every key is checked here, whether or not the call goes on to use it."""
    document = _document(path)
    with blame(str(path)):
        tables = document.pop(ROWS, {})
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise UsageError(
                'under models, each row is a table of its own, headed [models."Its name"]. '
                'For rows without names, write model = ["a", "b"] at the top.'
            )
        top = _settings(document, path.parent, in_row=False)
    rows = {}
    for name, table in tables.items():
        with blame(f"{path}, row {name!r}"):
            rows[name] = _row(name, table, path.parent)
    return Study(path.parent, top, rows)


def _document(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is too long for a study: over {MOST_BYTES:,} bytes.")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read the study {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    try:
        # As decimals, so that revision = 1.10 is not revision 1.1.
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_advice(text, error)}") from error


def _advice(text: str, error: Exception) -> str:
    """For the mistakes that the parser's own words leave a user guessing at."""
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    character = line[int(place[2]) - 1 :][:1]
    if not character.isascii():
        return f" The character there is {unicodedata.name(character, ascii(character)).lower()}."
    if "\\" in line:
        return " Put a path with backslashes in single quotes."
    return " Text needs quotes." if character.isalpha() and "Invalid value" in str(error) else ""


def _row(name: str, table: Mapping[str, Any], folder: Path) -> Settings:
    check_row_name(name)
    if "model" not in table:
        for key, value in table.items():
            if isinstance(value, dict) and "model" in value:
                raise UsageError(f'a name with a dot needs quotes: [models."{name}.{key}"]')
    settings = _settings(table, folder, in_row=True)
    if len(settings.get("models", ())) != 1:
        raise UsageError('a row needs one model, such as model = "overlap".')
    return settings | {"name": name}


def _settings(table: Mapping[str, Any], folder: Path, *, in_row: bool) -> Settings:
    settings: Settings = {}
    for typed, value in table.items():
        key = typed.replace("-", "_")
        _check_key(key, in_row)
        name = str(parameter_by_key()[key].name)
        if name in settings:
            raise UsageError(f"{key} is given twice, once with - and once with _.")
        settings[name] = setting(key, value, folder)
    return settings


def _check_key(key: str, in_row: bool) -> None:
    known = parameter_by_key()
    if key == "config":
        raise UsageError("a study cannot name another with config.")
    if key not in known:
        error = unknown_name("key", key, known if in_row else [*known, ROWS])
        if key in PROMPTING_OPTIONS or "Did you mean" not in str(error):
            raise UsageError(
                f"Unknown key {key!r}. The keys are the options of `tabqa-bench run --help`. "
                f"An option of a model goes under options: options = {{ {key} = ... }}"
            )
        raise error
    if in_row and key == "name":
        raise UsageError("its heading is its name, so leave out the key name.")
    if in_row and not may_differ_between_runs(known[key]):
        raise UsageError(f"{key} holds for the whole study. Move it above the first row.")
