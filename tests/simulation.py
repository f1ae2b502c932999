"""Made-up models with known true scores, to measure how often the statistics are wrong.

Run this file for the table in docs/statistics.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tabqa_leaderboards.analysis.statistics import ALPHA, Questions, change, difference, score

TABLES = 100
QUESTIONS_PER_TASK = {"quick": 20, "paper": 1000}
TASKS = {"iid": 17, "cross": 5}


@dataclass(frozen=True)
class World:
    """An answer is right if a sum of normal effects, of variance 1, is under a threshold."""

    profile: str
    group: str
    accuracy: float
    table: float = 0.15
    """The share of the variance that comes from the table; half of it is common to all models."""
    seeds: int = 1
    seed_spread: float = 0.0
    """The standard deviation of a seed's effect."""


def rates(world, trials, gap=0.05, seed=0):
    """How often intervals cover a score and a difference, and equal models are called different."""
    rng = np.random.default_rng(seed)
    size, tasks = QUESTIONS_PER_TASK[world.profile], TASKS[world.group]
    # As the harness asks them: spread over as many tables as possible.
    asked = (np.resize(rng.permutation(TABLES), size) for _ in range(tasks))
    cells = [np.unique(tables, return_counts=True) for tables in asked]
    questions = Questions({task: (ids.tolist(), n) for task, (ids, n) in enumerate(cells)})
    scope = questions.mean_of(range(tasks))
    task_of = np.repeat(np.arange(tasks), [len(ids) for ids, _ in cells])
    hardness = np.linspace(-0.3, 0.3, tasks)
    noise = np.sqrt(1 - world.table - world.seed_spread**2)

    def truth(accuracy):
        return ndtr(ndtri(accuracy) + hardness).mean()

    def model(accuracy, common):
        tables = common + rng.normal(0, np.sqrt(world.table / 2), TABLES)
        level = ndtri(accuracy) + hardness[task_of] + tables[questions.table]
        seeds = rng.normal(0, world.seed_spread, (world.seeds, 1))
        return scope.sample(rng.binomial(questions.asked, ndtr((level + seeds) / noise)))

    best, gain = truth(world.accuracy), truth(world.accuracy) - truth(world.accuracy - gap)
    outcomes = []
    for _ in range(trials):
        common = rng.normal(0, np.sqrt(world.table / 2), TABLES)
        one, equal = model(world.accuracy, common), model(world.accuracy, common)
        worse = model(world.accuracy - gap, common)
        own, between, within = score(one), difference(worse, one), change(one.less(worse))
        outcomes.append(
            (
                own.low <= best <= own.high,
                between.low <= gain <= between.high,
                within.low <= gain <= within.high,
                difference(one, equal).p_value < ALPHA,
            )
        )
    names = ("score", "difference", "change", "false")
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


CASES = {
    "Near chance": {"accuracy": 0.2},
    "Independent questions": {"accuracy": 0.9, "table": 0.0},
    "Tables differ much": {"accuracy": 0.9, "table": 0.4},
    "Nearly always right": {"accuracy": 0.97},
    "3 seeds, alike": {"accuracy": 0.9, "seeds": 3},
    "3 seeds, sd 0.02": {"accuracy": 0.9, "seeds": 3, "seed_spread": 0.12},
    "3 seeds, sd 0.05": {"accuracy": 0.9, "seeds": 3, "seed_spread": 0.3},
    "5 seeds, sd 0.03": {"accuracy": 0.8, "seeds": 5, "seed_spread": 0.1},
}
HARD_CASES = {
    "2 seeds, sd 0.02": {"accuracy": 0.9, "seeds": 2, "seed_spread": 0.12},
    "Rare errors, on few tables": {"accuracy": 0.97, "table": 0.5},
}


if __name__ == "__main__":
    print("| Case | Profile | Score | Difference | Change | Equal, called different |")
    print("| --- " * 6 + "|")
    for name, case in (CASES | HARD_CASES).items():
        for profile in QUESTIONS_PER_TASK:
            both = [rates(World(profile, group, **case), 5000, seed=1) for group in TASKS]
            cells = (" / ".join(f"{100 * one[key]:.1f}" for one in both) for key in both[0])
            print(f"| {name} | {profile} | {' | '.join(cells)} |", flush=True)
