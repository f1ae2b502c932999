"""The built-in perturbations."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import (
    ROW_LOOKUP,
    Diagnosis,
    Instruction,
    PerturbationContext,
    Query,
    Table,
    UsageError,
)
from tabqa_plugins import perturbations

TABLE = Table.of_diagnoses(
    [
        Diagnosis("Hepatitis", ("fever", "Gout"), ("jaundice",)),
        Diagnosis("Hepatitis A", ("fever", "nausea"), ()),
        Diagnosis("Gout", ("painful joints", "chills"), ("swelling", "redness")),
    ]
)
QUERY = Query("I have painful joints but not nausea, what is wrong?", TABLE, "Prompt: own")


def perturbed(name, seed, keeps_answers=ROW_LOOKUP):
    own, rival = Instruction("own", "Own example", ("reworded",)), Instruction("other", "Example")
    context = PerturbationContext(Random(seed), (rival,), (), keeps_answers, own)
    return perturbations.tabqa_perturbations()[name](QUERY, context)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("mismatched", "Prompt: other Example"),
        ("mismatched_prompt", "Prompt: other Own example"),
        ("mismatched_example", "Prompt: own Example"),
        ("no_prompt", "Own example"),
        ("no_example", "Prompt: own"),
        ("paraphrase", "Prompt: reworded Own example"),
        ("repeat", r"([A-Z])\1{4}"),
        ("random_string", "[a-z]{10}"),
        ("random_words", "[a-z]+( [a-z]+){3}"),
        ("no_instruction", ""),
    ],
)
def test_instruction_perturbations_change_the_instruction_alone(name, pattern):
    query = perturbed(name, 0)
    assert re.fullmatch(pattern, query.instruction)
    assert (query.question, query.table) == (QUERY.question, TABLE)


@pytest.mark.parametrize("name", ["shuffle_rows", "shuffle_findings", "swap_columns"])
def test_table_perturbations_keep_every_rows_findings(name):
    def content(table):
        return {
            (row.name, frozenset(row.symptoms), frozenset(row.signs)) for row in table.diagnoses
        }

    tables = {perturbed(name, seed).table for seed in range(20)}
    assert len(tables) > 2 and all(content(table) == content(TABLE) for table in tables)
    with pytest.raises(UsageError, match="arranged"):
        perturbed(name, 0, keeps_answers=())


@given(st.integers())
def test_typos_change_the_question_but_not_its_logic(seed):
    question = perturbed("typos", seed).question
    assert question != QUERY.question and " but not " in question
    assert len(question.split()) == len(QUERY.question.split())
