"""The built-in metrics."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Diagnosis, Table
from tabqa_plugins.metrics import exact_match, f1, row_accuracy

TABLE = Table.of_diagnoses(
    [
        Diagnosis("Hepatitis", ("fever", "Gout"), ("jaundice",)),
        Diagnosis("Hepatitis A", ("fever", "nausea"), ()),
        Diagnosis("Gout", ("painful joints", "chills"), ("swelling", "redness")),
    ]
)


@pytest.mark.parametrize(
    ("prediction", "answer", "right"),
    [
        ("  hepatitis   a. ", "Hepatitis A", True),
        ('"Gout."', "Gout", True),
        ("“Gout”.", "Gout", True),
        ("Me\u0301nie\u0300re", "Ménière", True),
        ("Ehlers - Danlos ( type 1 )", "Ehlers-Danlos (type\u00a01)", True),
        ("Hepatitis", "Hepatitis A", False),
        ("CD4+", "CD4-", False),
        ("Meniere", "Ménière", False),
        ("the gout", "Gout", False),
        ("type 1 2", "type 12", False),
        ("-$1,200.50", "$-1200.5", True),
        (".5", "0.50", True),
        ("7%", "$7", False),
        ("€7", "$7", False),
        ("1, 200", "1200", False),
        ("0,500", "500", False),
        ("1½", "11/2", False),
        ("1½", "1 1/2", True),
        ("10²", "10^2", True),
        ("km²", "km2", True),
        ("1990—95", "1990-95", True),
        ("12345678901234567890123456789012", "12345678901234567890123456789013", False),
        ("", "Gout", False),
    ],
)
def test_exact_match(prediction, answer, right):
    assert exact_match(prediction, ("other", answer)) == right


def test_f1_counts_shared_words():
    assert f1("It is Hepatitis A.", ("Gout", "Hepatitis A")) == pytest.approx(2 / 3)
    assert f1("CD4+", ("CD4-",)) == f1("", ("Gout",)) == 0


@pytest.mark.parametrize(
    ("prediction", "answer", "right"),
    [
        ("The diagnosis is **hepatitis A**, I think.", "Hepatitis A", 1),
        ("The diagnosis is hepatitis A.", "Hepatitis", 0),
        ("Hepatitis A or Gout", "Gout", 0),
        ("Hepatitis A, or plain hepatitis", "Hepatitis A", 0),
        ("gouty arthritis", "Gout", 0),
        ("3", "3", None),
    ],
)
def test_row_accuracy(prediction, answer, right):
    assert row_accuracy(prediction, (answer,), TABLE) == right


@pytest.mark.parametrize(
    ("prediction", "answer", "kind", "right"),
    [
        ("peru | Chile.", "Chile|Peru", "list", True),
        ("Chile", "Chile|Peru", "list", False),
        ("Chile|Peru|Peru", "Chile|Peru", "list", False),
        ("Peru|Chile", "Chile|Peru", "text", False),
        ("1,200.50", "1200.5", "number", True),
        ("1,2", "12", "number", False),
        ("-5", "5", "number", False),
        ("007", "7", "text", False),
        ("07", "7", "number", True),
        ("$2.0|1,000", "1000|2", "list", True),
        ("$2|3", "€2|3", "list", False),
    ],
)
def test_exact_match_of_each_kind(prediction, answer, kind, right):
    assert exact_match(prediction, (answer,), kind) == right


@given(st.lists(st.sampled_from(["Hepatitis", "A", "Gout", "or"]), min_size=1))
def test_row_accuracy_is_the_same_however_often_a_reply_repeats_itself(words):
    once = " ".join(words)
    for answer in ("Hepatitis", "Hepatitis A", "Gout"):
        repeated = row_accuracy(" or ".join([once] * 500), (answer,), TABLE)
        assert repeated == row_accuracy(once, (answer,), TABLE)


@pytest.mark.parametrize(
    ("prediction", "answer", "kind", "score"),
    [
        ("5", "-5", "number", 0),
        ("-5", "5", "text", 0),
        ("$5", "5%", "text", 0),
        ("5.3", "3.5", "text", 0),
        ("1,200 people", "1200.0 souls", "text", 1 / 2),
        ("1990-1995", "1995", "text", 2 / 3),
        ("5.1", "1.5", "number", 0),
        ("not entailed", "entailed", "label", 0),
        ("New Delhi|Old York", "New York|Old Delhi", "list", 0),
        ("Old Delhi", "New York|Old Delhi", "list", 2 / 3),
    ],
)
def test_f1_of_each_kind(prediction, answer, kind, score):
    assert f1(prediction, (answer,), kind) == pytest.approx(score)
