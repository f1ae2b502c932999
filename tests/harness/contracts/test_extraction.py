"""How a language model's text becomes an answer."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import extract_answer

untagged = st.text(st.sampled_from("ab .:*\n</>"))
names = st.from_regex(r"[A-Z][a-z]{2,8}( [a-z0-9]{1,5}){0,2}", fullmatch=True)
REASONING = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought\n", "<channel|>"),
]
MARKS = [
    "Answer: {}",
    "**Final answer:** {}",
    "**Answer**: **{}**",
    "**Answer: {}**",
    "### Final Answer\n\n{}",
    "Answer:\n```\n{}\n```",
    "\\boxed{{{}}}",
    "Answer: $\\boxed{{\\text{{{}}}}}$",
    "Final answer:\n\\[\n\\boxed{{{}}}\n\\]",
    "<answer>{}</answer>",
    "<answer>\nThe answer is {}\n</answer>",
    '```json\n{{"why": "Row 1", "answer": "{}"}}\n```',
]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" Gout\n", "Gout"),
        ("Flu? No.\n</think>\nGout", "Gout"),
        ("<think>Flu <think> Cold</think> Mumps</think>Gout", "Gout"),
        ("<think>Flu</think>Gout<think>or Cold", "Gout"),
        ("analysisNot flu.assistantfinalGout", "Gout"),
        ("<|channel|>final<|message|>Gout<|return|>", "Gout"),
        ("Row 2 lacks it. Answer: Gout", "Gout"),
        ("So the final answer is: **Gout**.", "Gout"),
        ("Answer: Gout\nWhy: the answer is in row 1.", "Gout"),
        ("Answer:\n- Chile\n- **Peru**\n\nBoth have it.", "Chile|Peru"),
        ("Therefore, Answer: 7", "7"),
        ("### ✅ Answer: Gout", "Gout"),
        ("* Answer: HLA*", "HLA*"),
        ("*Answer: Gout*", "Gout"),
        ("Answer: $7$", "7"),
        ("Answer: \\(7\\).", "7"),
        ("Answer: $7 and $8", "$7 and $8"),
        ("Final Answer: The final answer is 7. I hope it is correct.", "7"),
        ("The answer is **Gout**, because row 3 fits.", "Gout"),
        ("The answer is **Gout**, or flu.", "**Gout**, or flu"),
        ("52.1.", "52.1"),
        ("Acme Inc.", "Acme Inc."),
        ("Answer: Let us see.\nThe answer is 3", "3"),
        ("Gout\nThe answer is based on row 3.", "Gout\nThe answer is based on row 3."),
        ('{"answer": "Gout", "why": "Hm. Final answer: row 3"}', "Gout"),
        ("Answer: **Italy** | **Spain**", "Italy|Spain"),
        ("It is <|begin_of_box|>Gout<|end_of_box|>.", "Gout"),
        ("<|START_THINKING|>Flu<|END_THINKING|><|START_RESPONSE|>Gout<|END_RESPONSE|>", "Gout"),
        ("Answer: 7\n\nThe answer is the sum of rows 1 and 2.", "7"),
        ("\\boxed{7}\nSo the answer is 7 goals in total.", "7"),
        ("<answer>7</answer> The answer is an integer.", "7"),
        ("Answer: Flu\nNo, the correct answer is Gout.", "Gout"),
        ("Answer: Gout\n(Answer: from row 2)", "Gout"),
        ('Answer: 5\n"Answer:" is the label', "5"),
        ("Answer: 7\nTo verify, answer: yes", "7"),
        ("The answer is in 1990.", "in 1990"),
        ("Answer: - 5", "- 5"),
        ("Answer: 1. FC Köln", "1. FC Köln"),
        ('{"answer": ["Chile", 1.50, true]}', "Chile|1.50|true"),
        ("\\boxed{\\$1{,}200}", "$1,200"),
        ("\\boxed{\\frac{1}{2}}", "\\frac{1}{2}"),
        ("**Gout** or **Flu**", "**Gout** or **Flu**"),
        ("It is Gout.\n\nRow 2 has both.", "It is Gout.\n\nRow 2 has both."),
        ("Answering machine", "Answering machine"),
        ("Love: The Answer", "Love: The Answer"),
        ("Answer", "Answer"),
        ("Final Answer", "Final Answer"),
        ("Answer: Answer", "Answer"),
        ("HLA-B*27", "HLA-B*27"),
        ("*", "*"),
        ("", None),
        ("It may be Gout.\nAnswer:", None),
        ('{"answer": null}', None),
        ("<think>Gout</think> ", None),
        ("<think>Answer: Gout", None),
    ],
)
def test_what_is_taken(reply, answer):
    assert extract_answer(reply) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("He won.\nThe answer is that he lost too.", "He won.\nThe answer is that he lost too."),
        ("<think>Hm.</think>He won.\n\nThen he left.", "He won.\n\nThen he left."),
        ("Row 1 has it.\nAnswer: He won.\nThen he left.", "He won.\nThen he left."),
        ("<answer>He won.\nThen he left.</answer>", "He won.\nThen he left."),
    ],
)
def test_free_text_stays_whole(reply, answer):
    assert extract_answer(reply, "free_text") == answer


@given(untagged, untagged, untagged, st.sampled_from(REASONING))
def test_reasoning_never_changes_the_answer(before, thought, after, marks):
    opening, closing = marks
    assert extract_answer(f"{before}{opening}{thought}{closing}{after}") == extract_answer(
        before + after
    )
    assert extract_answer(f"{before}{opening}{thought}") == extract_answer(before)
    assert extract_answer(f"{thought}{closing}{after}") == extract_answer(after)


@pytest.mark.parametrize("last", MARKS)
@given(st.sampled_from(MARKS), names, names)
def test_the_last_marked_answer_counts(last, first, earlier, later):
    reply = f"{first.format(earlier)}\nNo, wait.\n\n{last.format(later)}\n\nThat is all."
    assert extract_answer(reply) == later


@pytest.mark.parametrize(
    "piece", ["\\boxed{", "Answer: ", "Answer:\n", "<answer>", "*", "`", " ", "\n", '"answer": [']
)
def test_a_model_that_repeats_itself_without_end_is_still_read(piece):
    assert extract_answer(f"{piece * 20_000}\n<answer>Gout</answer>") == "Gout"


def test_score_reads_replies_as_a_run_does(cli):
    table = {"columns": ["Price"], "rows": [["7"]]}
    replies = {"a": "Row 1.\nAnswer: $7", "b": "7", "c": "<think>7"}
    questions = [{"id": id, "question": id, "table": table, "answer": "7"} for id in replies]
    lines = [{"id": id, "prediction": reply} for id, reply in replies.items()]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, questions)))
    Path("p.jsonl").write_text("\n".join(map(json.dumps, lines)))
    printed = cli.ok("score", "p.jsonl", "--name", "m", "--suite", "qa", "--data", "q.jsonl").stdout
    assert [(r["prediction"], r["correct"], r.get("raw")) for r in cli.records()] == [
        ("$7", True, replies["a"]),
        ("7", True, None),
        (None, False, replies["c"]),
    ]
    assert "empty: replies with no answer" in printed
