"""Putting text and data into an HTML template, where neither can become markup."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tabqa_bench import printable

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), check_circular=False).encode


def script_json(data: object) -> str:
    """ASCII JSON for a script element. Without a `<`, no text in it can end the element."""
    return _encode(data).replace("<", "\\u003c")


def fill(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("tabqa_leaderboards.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    loader = environment.loader
    assert loader
    # Scripts and styles are copied as they are: Jinja would read their braces.
    environment.globals["source"] = lambda name: Markup(loader.get_source(environment, name)[0])
    environment.filters["script_json"] = lambda data: Markup(script_json(data))
    return environment.get_template(template).render(values)
