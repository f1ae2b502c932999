"""The scoring rules of TAT-QA, HiTab and FeTaQA, on invented answers."""

import pytest
import sacrebleu
from made_data_sets import FETAQA, scored, write

from tabqa_tasks.datasets.hitab_accuracy import hitab_accuracy
from tabqa_tasks.datasets.tatqa_scores import answer_text, tatqa_exact_match, tatqa_f1


@pytest.mark.parametrize(
    ("prediction", "spans", "scale", "exact", "f1"),
    [
        ("1200.5 Million.", ["$1,200.5"], "million", 1, 1),
        ("1,200,500 thousand", ["$1,200.5"], "million", 1, 1),
        ("1200.5", ["$1,200.5"], "million", 0, 0),
        ("12.3456 percent", ["12.35"], "percent", 1, 1),
        ("12.35%", ["12.35"], "percent", 1, 1),
        ("0.1235", ["12.35"], "percent", 1, 1),
        ("12.35", ["12.35"], "percent", 0, 0),
        ("-134 thousand", ["(134)"], "thousand", 1, 1),
        ("1234", ["(1,234)"], "", 1, 1),
        (".5", ["0.5"], "", 0, 0),
        ("0", ["0"], "", 1, 1),
        ("7 | 5 million", ["5", "7"], "million", 1, 1),
        ("5 million|7 million", ["5", "7"], "million", 1, 1),
        ("5|7 million", ["$5 million", "$7 million"], "", 1, 1),
        ("5 million", ["5", "7"], "million", 0, 0.67),
        ("$(2.5) million", ["$(2.5) million"], "", 1, 1),
        ("-2.5", ["$(2.5) million"], "", 1, 1),
        ("The straight-line method.", ["straightline method"], "", 1, 1),
        ("method", ["straight line method"], "", 0, 0.5),
        ("", ["-"], "", 0, 0),
        ("9" * 5000, ["9"], "", 0, 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_rules_of_tatqa(prediction, spans, scale, exact, f1):
    answers = (answer_text(spans, scale),)
    assert (tatqa_exact_match(prediction, answers), tatqa_f1(prediction, answers)) == (exact, f1)


def test_a_calculated_number_has_no_partial_credit():
    assert tatqa_f1("5|6", ("5",), "number") == 0
    assert tatqa_f1("5|6", ("5",), "text") == 0.67


@pytest.mark.parametrize(
    ("prediction", "answer", "score"),
    [
        ("1,200.0", "1200", 1),
        ("52.1%", "52.1", 1),
        ("0.521", "52.1", 0),
        ("(5)", "5", 1),
        ("$5", "5", 0),
        ("0.333333", "0.33333", 1),
        ("0.33", "0.33333", 0),
        ("QUÉBEC.", "quebec", 1),
        ("a | 2", "a|2", 1),
        ("2|a", "a|2", 0),
        ("a", "a|2", 0),
        ("", "0", 0),
    ],
)
def test_the_rules_of_hitab(prediction, answer, score):
    assert hitab_accuracy(prediction, (answer,)) == score


@pytest.mark.parametrize(
    "said", [["Ada Vale made Low Tide.", "It rained."], ["in 1999 Ada made", ""]]
)
def test_bleu_is_that_of_the_whole_corpus(cli, said):
    right = [FETAQA["answer"], "It rained for the whole of May."]
    examples = [{**FETAQA, "feta_id": at, "answer": text} for at, text in enumerate(right)]
    write("copy", {"data/fetaQA-v1_test.jsonl": examples})
    bleu = scored(cli, "fetaqa", dict(enumerate(said)), data="copy")["fetaqa_bleu"]
    assert 0 < bleu == round(sacrebleu.corpus_bleu(said, [right]).score, 2)
