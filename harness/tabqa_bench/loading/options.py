"""A model's constructor as the schema of its `-M` options."""

import inspect
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.loading.prompting import PROMPTING_OPTIONS, Prompting

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: 'a JSON object, such as {"top_p": 0.9}',
}
_DOTTED_PATH = re.compile(r"\.\.?[/\\].")

_SECRET_NAME = re.compile(
    r"(.*_)?(.*api|.*ai|access|auth|secret|private)?"
    r"(keys?|token|secrets?|passw(or)?d|passphrase|credentials?|auth|authorization|bearer)"
    r"(_?(id|value|\d+))?"
)
# A token is also a piece of text, and a key also names a field.
_INNOCENT_NAME = re.compile(
    r"(.*_)?(bos|cls|end|eos|mask|max|pad|sep|special|start|stop|unk)_token(_id)?"
    r"|(.*_)?(answer|cache|column|id|input|join|label|output|primary|row|sort|text)_keys?"
)
_ADDRESS_WITH_SECRET = re.compile(
    r"://([^/@\s]*:[^/@\s]*@|\S*[?&][\w-]*(key|token|secret|password|sig(nature)?)=)", re.IGNORECASE
)


def option_parameters(model: type) -> dict[str, inspect.Parameter]:
    """The options that a model's constructor names."""
    parameters = inspect.signature(model).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def option_names(model: type) -> list[str]:
    """Those of the constructor, and for a language model those of prompting."""
    common = PROMPTING_OPTIONS if issubclass(model, LanguageModel) else ()
    return list(dict.fromkeys([*option_parameters(model), *common]))


def accepts(model: type, option: str) -> bool:
    """Whether the model takes this option."""
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(model).parameters.values())
    return takes_any or option in option_names(model)


def path_from(folder: Path, model: type, option: str, text: str) -> str:
    """The text of an option. If it is a relative path, it now starts in `folder`."""
    if folder.resolve() == Path().resolve() or text.startswith("~") or Path(text).is_absolute():
        return text
    # A checkpoint is text, since it may be a name on the Hub. A server's model is only a name.
    is_local = option in option_parameters(model) and not getattr(model, "runs_elsewhere", False)
    if not (_takes_path(model, option, text) or (is_local and _DOTTED_PATH.match(text))):
        return text
    # As the user would type it here, since it is stored with the results, which people share.
    try:
        path = os.path.relpath(folder.resolve() / text)
    except ValueError:  # it is on another drive
        return str(folder / text)
    # With a dot, so that a folder which is missing is not taken for a name on the Hub.
    return path if _DOTTED_PATH.match(path) else f"./{path}"


def _takes_path(model: type, option: str, text: str) -> bool:
    """Whether the model would read the text of this option as a path."""
    for schema in (model, Prompting) if issubclass(model, LanguageModel) else (model,):
        if parameter := option_parameters(schema).get(option):
            with suppress(UsageError, NameError):  # these are reported as the model is made
                value = convert_text(option, text, declared_type(schema, parameter))
                return isinstance(value, Path)
    return False


def convert_options(model: type, argument: str, options: Mapping[str, str]) -> dict[str, Any]:
    """The constructor's arguments, given the text after `name:` and the `-M` options."""
    parameters = option_parameters(model)
    first = next(iter(parameters), None)
    texts = dict(options)
    if argument:
        if first is None:
            raise UsageError(f"it takes nothing after a colon, but got {argument!r}.")
        if texts.setdefault(first, argument) != argument:
            raise UsageError(f"{first} is given both after the colon and with -M.")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in texts:
            colon = "after a colon or " if name == first else ""
            raise UsageError(f"it needs its {name}, {colon}as -M {name}=VALUE.")
    values = {}
    for name, text in texts.items():
        kind = declared_type(model, parameters[name]) if name in parameters else str
        values[name] = convert_text(name, text, kind)
    refuse_secrets(values)
    return values


def refuse_secrets(values: Mapping[str, object]) -> None:
    """Options and settings are stored with the results, which people share."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            refuse_secrets(value)
        if not isinstance(value, str):
            continue
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
        named_so = _SECRET_NAME.fullmatch(words) and not _INNOCENT_NAME.fullmatch(words)
        if named_so or _ADDRESS_WITH_SECRET.search(value):
            raise UsageError(
                f"{name} looks like a secret, and options are stored with the results. "
                "Read it from the environment, or if it is no secret, give it another name."
            )


def declared_type(model: Any, parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        has_type = isinstance(parameter.default, bool | int | float)
        return type(parameter.default) if has_type else str
    if isinstance(parameter.annotation, str):
        # One at a time, since another parameter's type may be imported for type checkers only.
        return eval(parameter.annotation, inspect.unwrap(model.__init__).__globals__)
    return parameter.annotation


def convert_text(name: str, text: str, kind: Any) -> Any:
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if NoneType in kinds and text.lower() == "none":
        return None
    kinds = tuple(each for each in kinds if each is not NoneType)
    for each in kinds:
        if each is Path:
            return Path(text).expanduser()
        for read in _READINGS:
            with suppress(KeyError, ValueError, TypeError, msgspec.MsgspecError):
                return msgspec.convert(read(text), each)
    if get_origin(kinds[-1]) is Literal:
        raise unknown_name(name, text, map(str, get_args(kinds[-1])))
    expected = (
        _DESCRIPTIONS.get(get_origin(kinds[-1]) or kinds[-1])
        or f"of the type {inspect.formatannotation(kind)}"
    )
    raise UsageError(f"{name} must be {expected}, not {text!r}.")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


# Python's spellings of numbers, which are more than JSON's: 1_000, +3, .5.
_READINGS: tuple[Callable[[str], object], ...] = (
    str,
    int,
    _finite,
    lambda text: _BOOLEANS[text.lower()],
    partial(msgspec.json.decode, type=dict),
)
