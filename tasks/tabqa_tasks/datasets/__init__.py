"""Public data sets, a module each: where it is and how to read it. Scorers have their own."""

from tabqa_bench import Metric, Suite, hookimpl
from tabqa_tasks.datasets.aitqa import AitQa
from tabqa_tasks.datasets.fetaqa import FeTaQa
from tabqa_tasks.datasets.fetaqa_bleu import CorpusBleu
from tabqa_tasks.datasets.hitab import CorrectedHiTab, HiTab
from tabqa_tasks.datasets.hitab_accuracy import hitab_accuracy
from tabqa_tasks.datasets.scitab import SciTab
from tabqa_tasks.datasets.scitab_macro_f1 import MacroF1
from tabqa_tasks.datasets.tabfact import TabFact
from tabqa_tasks.datasets.tatqa import TatQa
from tabqa_tasks.datasets.tatqa_scores import tatqa_exact_match, tatqa_f1
from tabqa_tasks.datasets.wtq import WikiTableQuestions
from tabqa_tasks.datasets.wtq_accuracy import wtq_accuracy


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    suites = (WikiTableQuestions, TabFact, TatQa, HiTab, CorrectedHiTab, AitQa, FeTaQa, SciTab)
    return {suite.name: suite() for suite in suites}


@hookimpl
def tabqa_metrics() -> dict[str, Metric]:
    return {
        "wtq_accuracy": wtq_accuracy,
        "tatqa_exact_match": tatqa_exact_match,
        "tatqa_f1": tatqa_f1,
        "hitab_accuracy": hitab_accuracy,
        "fetaqa_bleu": CorpusBleu(),
        "scitab_macro_f1": MacroF1(),
    }
