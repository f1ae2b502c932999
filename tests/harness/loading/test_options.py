"""`-M` options: their spellings, and those that must never be stored."""

from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import write_model
from tabqa_bench import UsageError
from tabqa_bench.loading.options import convert_options

TAKES_ANYTHING = """
def __init__(self, **options): pass
def predict(self, queries): return [None] * len(queries)
"""


def converted(kind, text):
    class Takes:
        def __init__(self, value: kind): ...

    return convert_options(Takes, "", {"value": text})["value"]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (int, "1_000", 1000),
        (int, "+3", 3),
        (float, ".5", 0.5),
        (float, "5e-5", 5e-5),
        (float, "2", 2.0),
        (bool, "Yes", True),
        (bool, "0", False),
        (int | None, "None", None),
        (str, "none", "none"),
        (str | int, "3", "3"),
        (int | str, "3", 3),
        (Literal[1, 2], "2", 2),
        (Literal["1", "a"], "1", "1"),
        (Path | None, "~/x", Path.home() / "x"),
    ],
)
def test_spellings(kind, text, value):
    assert repr(converted(kind, text)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text"), [(int, "1.5"), (int, "true"), (bool, "2"), (float, "inf"), (list, "a")]
)
def test_a_value_of_another_type_is_refused(kind, text):
    with pytest.raises(UsageError, match="value must be"):
        converted(kind, text)


@given(
    st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False) | st.booleans()
)
def test_what_python_prints_reads_back(value):
    assert converted(type(value), str(value)) == value


@pytest.mark.parametrize(
    "option",
    [
        *(
            f"{name}=s3cret"
            for name in ("secret_key", "access_key", "github_token", "hf_api_token")
        ),
        *(f"{name}=s3cret" for name in ("apiKey", "OPENAI_KEY", "db-password", "client_secret")),
        "url=http://localhost/v1?api_key=s3cret",
        "openaikey=s3cret",
        "database=postgres://me:s3cret@localhost/db",
    ],
)
def test_a_secret_is_never_stored_or_shown(cli, option):
    line = cli.error(*write_model(TAKES_ANYTHING), "-M", option, status=2)
    assert "environment" in line and "s3cret" not in line and not Path("results").exists()


def test_a_secret_among_the_settings_is_refused_too(cli):
    call = write_model(f"{TAKES_ANYTHING}def settings(self): return {{'token': 's3cret'}}")
    assert "s3cret" not in cli.error(*call, status=2)


def test_tokens_of_text_and_keys_of_fields_are_no_secrets(cli):
    names = (
        "max_tokens",
        "eos_token",
        "pad_token_id",
        "sort_key",
        "key_env",
        "monkey",
        "tokenizer",
    )
    cli.ok(*write_model(TAKES_ANYTHING), *(f"-M{name}=x" for name in names), "--limit", 1)
    assert cli.runs()[0].info.options == dict.fromkeys(names, "x")
