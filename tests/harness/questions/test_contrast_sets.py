"""Contrast sets, prompts of a question's own, and groups, in a plugin's suite."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import write_model, write_plugin
from tabqa_bench import ContrastSet, Question
from tabqa_bench.questions.drawing import at_most

SUITE = """
class Ends(Task):
    def questions(self, table, rng):
        first, last = table.rows[0][0], table.rows[-1][0]
        yield ContrastSet([
            Question("Which?", (first,), prompt="Go up."),
            Question("Which?", (last,), prompt="Go up. No, down."),
        ])

def tables(*starts):
    return {str(n): Table(["n"], [[str(n)], [str(n + 1)]]) for n in starts}

class Kit(Suite):
    def load(self, sources):
        return Corpus(tables(1), test=tables(10, 20), tasks={"a": Ends(), "b": Ends()}, OPTIONS)

@hookimpl
def tabqa_suites():
    return {"kit": Kit()}
"""
HALF_OBEYS = """
def predict(self, queries):
    for query in queries:
        obeys = "down" in query.instruction and query.table.rows[0] == ("10",)
        yield query.table.rows[-1 if obeys else 0][0]
"""


def command(options=""):
    plugin = write_plugin(SUITE.replace("OPTIONS", options))
    return *write_model(HALF_OBEYS), *plugin, "--suite", "kit"


def test_consistency_and_obedience_of_a_model_that_obeys_on_one_table_of_two(cli):
    (table,) = cli.tables(*command(), "--perturb", "mismatched")
    control, swapped = table["rows"]
    assert (control["all"]["value"], control["all_consistency"]) == (0.75, 0.5)
    assert (swapped["all"]["value"], swapped["all_obedience"]) == (0.25, 0.75)
    assert cli.records()[0]["instruction"] == "Prompt: Go up. Question: Which? Answer: 1"


def test_a_suites_groups_are_columns_in_natural_order(cli):
    printed = cli.ok(*command('groups={"a": "level 10", "b": "level 2"}')).stdout
    assert 0 < printed.index("level 2") < printed.index("level 10")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('groups={"a": "easy"}', "leave out the task 'b'"),
        ('groups={"a": "easy", "b": "iid"}', "cannot be called 'iid'"),
        ('groups={"a": "x", "b": "x"}, split=Split("a", "b")', "one of split, splits and groups"),
        ('splits={"x": Split("a", "b")}', "split of kit"),
    ],
)
def test_a_suite_that_divides_its_tasks_wrongly_is_refused(cli, options, cause):
    assert cause in cli.error(*command(options))


def test_paraphrase_needs_other_wordings(cli):
    assert "`paraphrases`" in cli.error(*command(), "--perturb", "paraphrase")


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([], "two or more"),
        ([Question("Who?", "b", prompt="x")], "differ in text or in prompt"),
        ([Question("Who?", "A.", prompt="y")], "share an answer"),
        ([Question("Who?", "b")], "to every question or to none"),
        ([Question("Who?", "b", instruction="y")], "not `instruction`"),
    ],
)
def test_a_set_that_is_no_contrast_is_refused(others, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ContrastSet([Question("Who?", "a", prompt="x"), *others])


@given(st.lists(st.text("x", min_size=1, max_size=5), min_size=1), st.integers(1, 30))
def test_a_limit_takes_the_longest_prefix_that_fits_and_at_least_one(batches, most):
    taken = list(at_most(most, batches))
    assert taken == batches[: len(taken)] and taken
    assert len(taken) == 1 or len("".join(taken)) <= most
    assert taken == batches or len("".join(batches[: len(taken) + 1])) > most
