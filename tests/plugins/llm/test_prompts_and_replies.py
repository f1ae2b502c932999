"""The prompt that language models are given, and how their text becomes an answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Query, Table
from tabqa_plugins.llm.generated import line_is_complete, to_answer
from tabqa_plugins.llm.prompts import opening, prompt

untagged = st.text(st.sampled_from("ab .:*\n</>"))


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (" Gout\n", "Gout"),
        ("<think>Flu? No.</think>\n\nGout", "Gout"),
        ("<THINK>Flu</THINK>Gout", "Gout"),
        ("Flu? No.\n</think>\nGout", "Gout"),
        ("<think>Flu <think> Cold</think> Mumps</think>Gout", "Gout"),
        ("<think>Flu</think>Gout<think>or Cold", "Gout"),
        ("Answer: Gout", "Gout"),
        ("**Final answer:** Gout", "Gout"),
        ("**Answer**: **Gout**.", "Gout."),
        ("**Answer: Gout**", "Gout"),
        ("**Gout** or **Flu**", "**Gout** or **Flu**"),
        ("It is Gout.\n\nRow 2 has both.", "It is Gout.\n\nRow 2 has both."),
        ("Answering machine", "Answering machine"),
        ("HLA-B*27", "HLA-B*27"),
        ("*", "*"),
    ],
)
def test_reduction(raw, text):
    answer = to_answer(raw)
    assert (answer.text, answer.raw, answer.reason) == (text, raw, None)


@pytest.mark.parametrize(
    ("raw", "cut_off", "reason"),
    [
        ("", False, "empty"),
        ("<think>Gout</think> ", False, "empty"),
        ("<think>It is Gout", False, "never closed"),
        ("<think>It is Gout", True, "token limit"),
    ],
)
def test_no_answer_has_its_reason(raw, cut_off, reason):
    answer = to_answer(raw, cut_off=cut_off)
    assert (answer.text, answer.raw, answer.error) == (None, raw, None)
    assert reason in answer.reason


@given(untagged, untagged, untagged, st.booleans())
def test_reasoning_never_changes_the_answer(before, thought, after, one_line):
    def text(raw):
        return to_answer(raw, one_line=one_line).text

    assert text(f"{before}<think>{thought}</think>{after}") == text(before + after)
    assert text(f"{before}<think>{thought}") == text(before)
    assert text(f"{thought}</think>{after}") == text(after)


@given(untagged, untagged)
def test_stopping_at_a_complete_line_loses_nothing(start, rest):
    start += "a\n"
    assert line_is_complete(start)
    assert to_answer(start, one_line=True).text == to_answer(start + rest, one_line=True).text


@pytest.mark.parametrize("raw", ["", "\n\n", " Gout", "<think>a\nb", "<think>a</think>\n\nGout"])
def test_a_line_is_not_complete_before_the_answer_ends(raw):
    assert not line_is_complete(raw)


def test_a_prompt_for_another_table_asks_for_no_diagnosis_and_has_no_empty_instruction():
    table = Table(["Year"], [["1999"]])
    text = prompt(Query("When?", table, ""), "paper")
    assert text.startswith(opening(Query("", table, ""), "paper"))
    assert "When?" in text
    assert "diagnosis" not in text.lower()
    assert "Instruction" not in text
    assert "Instruction: Count." in prompt(Query("When?", table, "Count."), "paper")
