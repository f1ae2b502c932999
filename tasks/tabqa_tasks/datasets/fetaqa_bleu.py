"""The metric of FeTaQA."""

from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

from tabqa_bench import WholeRunMetric

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU

_ORDERS = (1, 2, 3, 4)


class CorpusBleu(WholeRunMetric):
    """Corpus BLEU, by sacrebleu with its defaults, from 0 to 1."""

    suite_only = True
    revision = "1"

    def counts(self, prediction: str, answers: tuple[str, ...]) -> dict[str, float]:
        one = _bleu().corpus_score([prediction], [[answer] for answer in answers])
        return {
            "length": one.sys_len,
            "reference length": one.ref_len,
            **{f"right {n}": count for n, count in zip(_ORDERS, one.counts, strict=True)},
            **{f"said {n}": count for n, count in zip(_ORDERS, one.totals, strict=True)},
        }

    def score(self, totals: Counter[str]) -> float:
        whole = _bleu().compute_bleu(
            correct=[totals[f"right {n}"] for n in _ORDERS],
            total=[totals[f"said {n}"] for n in _ORDERS],
            sys_len=totals["length"],
            ref_len=totals["reference length"],
            smooth_method="exp",  # the default of corpus_score, but not of compute_bleu
        )
        return float(whole.score) / 100


@cache
def _bleu() -> "BLEU":
    from sacrebleu.metrics.bleu import BLEU

    return BLEU()
