"""Made-up models with known true scores, to measure how often the statistics are wrong.

Run this file for the tables in docs/statistics.md, or name some of them:
proportions, means, bleu, overall, ranks.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy.special import ndtr, ndtri

from tabqa_bench import ALL
from tabqa_bench.results.metrics import CheckedMetric
from tabqa_leaderboards.analysis.overall import MeanOfSuites, SuiteColumn
from tabqa_leaderboards.analysis.statistics import (
    Questions,
    change,
    difference,
    ranks,
    score,
    wins,
)
from tabqa_tasks.datasets.fetaqa_bleu import CorpusBleu

TRIALS = 2000
QUESTIONS_PER_TASK = {"quick": 20, "paper": 1000}
TASKS = {"iid": 17, "cross": 5}
GAP = 0.05
"""How much less accurate the worse model of a pair is."""
BLEU = CheckedMetric("bleu", CorpusBleu())
LONGEST_SENTENCE = 30


@dataclass(frozen=True)
class World:
    """An answer is right if a sum of normal effects, of variance 1, is under a threshold."""

    accuracy: float
    table: float = 0.15
    """The share of the variance that comes from the table; half of it is common to all models."""
    tables: int = 100
    seeds: int = 1
    seed_spread: float = 0.0
    """The standard deviation of a seed's effect."""
    near_miss: float = 0.0
    """An answer that is over the threshold by less than this gets half marks."""
    words: int = 1
    """An answer has this many parts, each right or wrong, and scores the share that are right."""

    def table_effects(self, rng, size):
        return rng.normal(0, np.sqrt(self.table / 2), size)

    def seed_effects(self, rng):
        return rng.normal(0, self.seed_spread, (self.seeds, 1))

    def chance(self, level):
        """Of being right, given the threshold and the effects of the table and the seed."""
        return ndtr(level / np.sqrt(1 - self.table - self.seed_spread**2))


def rates(world, profile, group, trials, seed=0):
    """For a metric that scores each question, on the tasks of one of BioTabQA's groups."""
    rng = np.random.default_rng(seed)
    suite = _suite(world, profile, group, rng)
    return _measured(world, suite.truth, suite.model, rng, trials)


def _suite(world, profile, group, rng, first_table=0):
    """Its questions, as a board has them, with a model's true score and a way to draw answers."""
    size, tasks = QUESTIONS_PER_TASK[profile], TASKS[group]
    # As the harness asks them: spread over as many tables as possible.
    asked = (np.resize(rng.permutation(world.tables), size) for _ in range(tasks))
    cells = [np.unique(tables, return_counts=True) for tables in asked]
    numbered = (((ids + first_table).tolist(), n) for ids, n in cells)
    questions = Questions(dict(enumerate(numbered)))
    scope = questions.mean_of(range(tasks))
    task_of = np.repeat(np.arange(tasks), [len(ids) for ids, _ in cells])
    hardness = np.linspace(-0.3, 0.3, tasks)

    def truth(accuracy):
        level = ndtri(accuracy) + hardness
        return (ndtr(level) + ndtr(level + world.near_miss)).mean() / 2

    def model(accuracy, common):
        tables = common + world.table_effects(rng, world.tables)
        level = ndtri(accuracy) + hardness[task_of] + tables[questions.table]
        level = level + world.seed_effects(rng)
        parts, full = questions.asked * world.words, world.chance(level)
        marks = rng.binomial(parts, full)
        if world.near_miss:
            near = (world.chance(level + world.near_miss) - full) / np.maximum(1 - full, 1e-12)
            marks = marks + rng.binomial(parts - marks, near) / 2
        return scope.sample(marks / world.words)

    return SimpleNamespace(questions=questions, scopes={ALL: scope}, truth=truth, model=model)


def overall_rates(worlds, profile, trials, seed=0):
    """For the mean of a suite from each world. The suites have no table in common."""
    rng = np.random.default_rng(seed)
    suites = [_suite(w, profile, "cross", rng, 1000 * at) for at, w in enumerate(worlds)]
    mean = MeanOfSuites([SuiteColumn("", suite, 1 / len(suites)) for suite in suites])

    def truth(gap):
        return np.mean([s.truth(w.accuracy - gap) for s, w in zip(suites, worlds, strict=True)])

    def model(gap, commons):
        rows = []
        for suite, world, common in zip(suites, worlds, commons, strict=True):
            sample = suite.model(world.accuracy - gap, common)
            rows.append(SimpleNamespace(seeds=range(world.seeds), sample=lambda _, s=sample: s))
        return mean.evidence(rows)

    best, gain = truth(0), truth(0) - truth(GAP)
    outcomes = []
    for _ in range(trials):
        commons = [world.table_effects(rng, world.tables) for world in worlds]
        one, equal, worse = (model(gap, commons) for gap in (0, 0, GAP))
        own, between = score(one), difference(worse, one)
        is_false = difference(one, equal).verdict != "undecided"
        outcomes.append(
            (own.low <= best <= own.high, between.low <= gain <= between.high, is_false)
        )
    names = ("score", "difference", "false")
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


def bleu_rates(world, trials, seed=0):
    """For BLEU, with one sentence for each table, as in FeTaQA. `accuracy` is that of a word."""
    rng = np.random.default_rng(seed)
    scope = Questions({"task": (range(world.tables), [1] * world.tables)}).mean_of(["task"])

    def model(accuracy, common):
        level = ndtri(accuracy) + common + world.table_effects(rng, world.tables)
        seeds = [
            sentences(rng, chances) for chances in world.chance(level + world.seed_effects(rng))
        ]
        return scope.sample(map(jackknife_sums, seeds))

    def truth(accuracy):
        return _true_bleu(World(accuracy, world.table, seed_spread=world.seed_spread))

    return _measured(world, truth, model, rng, trials)


def sentences(rng, chances):
    """BLEU's counts for a sentence at each chance that a word is the reference's."""
    reference = rng.integers(8, LONGEST_SENTENCE - 4, len(chances))
    length = reference + rng.integers(-4, 5, len(chances))
    right = rng.random((len(chances), LONGEST_SENTENCE)) < chances[:, None]
    right &= np.arange(LONGEST_SENTENCE) < np.minimum(length, reference)[:, None]
    counts = {"length": length, "reference length": reference}
    for n in range(1, 5):
        counts |= {f"right {n}": right.sum(axis=1), f"said {n}": length - n + 1}
        right = right[:, 1:] & right[:, :-1]
    return counts


def jackknife_sums(counts):
    """What a run stores for these sentences, made by the harness's own code."""
    rows = zip(*(column.tolist() for column in counts.values()), strict=True)
    return np.array(BLEU.sums([Counter([tuple(zip(counts, row, strict=True))]) for row in rows]))


def bleu_of(counts):
    return CorpusBleu().score(Counter({name: int(each.sum()) for name, each in counts.items()}))


@cache
def _true_bleu(world):
    """On 200,000 sentences, and as a mean over all seeds by Gauss-Hermite quadrature."""
    rng = np.random.default_rng(0)
    points, weights = np.polynomial.hermite_e.hermegauss(5 if world.seed_spread else 1)
    level = ndtri(world.accuracy) + rng.normal(0, np.sqrt(world.table), 200_000)
    scores = [bleu_of(sentences(rng, world.chance(level + p * world.seed_spread))) for p in points]
    return np.average(scores, weights=weights)


def _measured(world, truth, model, rng, trials):
    """How often intervals cover a score and a difference, and equal models are called different."""
    best = truth(world.accuracy)
    gain = best - truth(world.accuracy - GAP)
    outcomes = []
    for _ in range(trials):
        common = world.table_effects(rng, world.tables)
        one, equal = model(world.accuracy, common), model(world.accuracy, common)
        worse = model(world.accuracy - GAP, common)
        own, between, within = score(one), difference(worse, one), change(one.less(worse))
        outcomes.append(
            (
                own.low <= best <= own.high,
                between.low <= gain <= between.high,
                within.low <= gain <= within.high,
                difference(one, equal).verdict != "undecided",
            )
        )
    names = ("score", "difference", "change", "false")
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


def rank_rate(models, step, trials, seed=0):
    """How often a model's range of ranks holds its true rank, if each is `step` below the last."""
    rng = np.random.default_rng(seed)
    scope = Questions({"task": (range(100), [4] * 100)}).mean_of(["task"])
    accuracies = 0.9 - step * np.arange(models)
    true_ranks = [1 + (accuracies > own).sum() for own in accuracies]
    held = []
    for _ in range(trials):
        answers = rng.binomial(4, accuracies[:, None], (models, 100))
        ranges = ranks(wins([scope.sample([row]) for row in answers]))
        held += [r.best <= true <= r.worst for r, true in zip(ranges, true_ranks, strict=True)]
    return np.mean(held)


PROPORTIONS = {
    "Near chance": World(0.2),
    "Independent questions": World(0.9, table=0.0),
    "Tables differ much": World(0.9, table=0.4),
    "Nearly always right": World(0.97),
    "Rare errors, on few tables": World(0.97, table=0.5),
    "Very rare errors": World(0.995, table=0.4),
    "10 tables": World(0.8, tables=10),
    "2 seeds, sd 0.02": World(0.9, seeds=2, seed_spread=0.12),
    "3 seeds, alike": World(0.9, seeds=3),
    "3 seeds, sd 0.02": World(0.9, seeds=3, seed_spread=0.12),
    "3 seeds, sd 0.05": World(0.9, seeds=3, seed_spread=0.3),
    "5 seeds, sd 0.03": World(0.8, seeds=5, seed_spread=0.1),
    "3 seeds near 1, sd 0.02": World(0.97, seeds=3, seed_spread=0.3),
    "3 seeds near 1, sd 0.04": World(0.97, seeds=3, seed_spread=0.5),
}
MEANS = {
    "Half marks for near misses": World(0.6, near_miss=0.7),
    "Half marks, nearly always right": World(0.95, table=0.4, near_miss=0.7),
    "Share of 10 words": World(0.5, words=10),
    "Share of 10 words, nearly all right": World(0.97, table=0.4, words=10),
    "Half marks, 3 seeds": World(0.6, near_miss=0.7, seeds=3, seed_spread=0.12),
}
BLEUS = {
    "BLEU 0.05, 50 sentences": World(0.25, tables=50),
    "BLEU 0.3, 50 sentences": World(0.6, tables=50),
    "BLEU 0.3, 200 sentences": World(0.6, tables=200),
    "BLEU 0.3, 50 sentences, 3 seeds": World(0.6, tables=50, seeds=3, seed_spread=0.12),
}
OVERALLS = {
    "Three suites": (World(0.9), World(0.6), World(0.2)),
    "One of them has 10 tables": (World(0.9), World(0.6, tables=10), World(0.2)),
    "One of them has 3 seeds": (World(0.9), World(0.6, seeds=3, seed_spread=0.12), World(0.2)),
}
_FIGURES = ("Score", "Difference", "Change", "Equal, called different")


def _print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def _print_head(*headings):
    print()
    _print_row(*headings)
    _print_row(*["---"] * len(headings))


def _percentages(results):
    return [" / ".join(f"{100 * one[key]:.1f}" for one in results) for key in results[0]]


def main(wanted):
    for kind, cases in {"proportions": PROPORTIONS, "means": MEANS}.items():
        if kind in wanted:
            _print_head("Case", "Profile", *_FIGURES)
            for name, world in cases.items():
                for profile in QUESTIONS_PER_TASK:
                    both = [rates(world, profile, group, TRIALS, seed=1) for group in TASKS]
                    _print_row(name, profile, *_percentages(both))
    if "bleu" in wanted:
        _print_head("Case", *_FIGURES)
        for name, world in BLEUS.items():
            _print_row(name, *_percentages([bleu_rates(world, TRIALS, seed=1)]))
    if "overall" in wanted:
        _print_head("Case", *(name for name in _FIGURES if name != "Change"))
        for name, worlds in OVERALLS.items():
            both = [overall_rates(worlds, each, TRIALS, seed=1) for each in QUESTIONS_PER_TASK]
            _print_row(name, *_percentages(both))
    if "ranks" in wanted:
        _print_head("Models", "0.02 apart", "0.005 apart", "All equal")
        for models in (2, 5, 10):
            held = (rank_rate(models, step, TRIALS, seed=1) for step in (0.02, 0.005, 0))
            _print_row(str(models), *(f"{100 * rate:.1f}" for rate in held))


if __name__ == "__main__":
    main(sys.argv[1:] or ("proportions", "means", "bleu", "overall", "ranks"))
