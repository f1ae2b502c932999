import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulation import CASES, QUESTIONS_PER_TASK, TASKS, World, rates
from tabqa_leaderboards.analysis.statistics import (
    Questions,
    change,
    difference,
    holm,
    pairwise,
    ranks,
    score,
)


def one_task(tables, each):
    return Questions({"task": (range(tables), [each] * tables)}).mean_of(["task"])


@pytest.mark.parametrize("profile", QUESTIONS_PER_TASK)
@pytest.mark.parametrize("case", ["Tables differ much", "Nearly always right", "3 seeds, sd 0.02"])
def test_intervals_cover_and_equal_models_are_seldom_called_different(profile, case):
    both = [rates(World(profile, group, **CASES[case]), trials=1500) for group in TASKS]
    for measured in both:
        assert measured.pop("false") <= 0.06
        assert all(0.93 <= coverage <= 0.98 for coverage in measured.values()), measured


def test_independent_questions_give_wilsons_interval():
    estimate = score(one_task(2000, 1).sample([np.arange(2000) < 1700]))
    expected = stats.binomtest(1700, 2000).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-4)


def test_a_difference_is_the_paired_t_test_of_tables():
    first, second = np.random.default_rng(0).binomial(500, [[0.5], [0.505]], (2, 60))
    scope = one_task(60, 500)
    estimate = difference(scope.sample([first]), scope.sample([second]))
    expected = stats.ttest_rel(second / 500, first / 500)
    assert estimate.p_value == pytest.approx(expected.pvalue, rel=0.1)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval(), abs=2e-4)


def test_repeating_each_tables_questions_adds_no_certainty():
    right = np.arange(50) < 40
    once, often = (score(one_task(50, n).sample([right * n])) for n in (1, 200))
    assert often.high - often.low == pytest.approx(once.high - once.low, abs=0.002)


def test_a_group_is_the_mean_of_its_tasks_not_of_its_questions():
    questions = Questions({"small": ("ab", [1, 1]), "large": ("ab", [49, 49])})
    assert questions.mean_of(["small", "large"]).sample([np.array([1, 1, 0, 0])]).value == 0.5


def test_with_no_errors_each_table_counts_as_one_question():
    estimate = score(one_task(100, 200).sample([np.full(100, 200)]))
    assert (estimate.low, estimate.high) == (pytest.approx(0.962, abs=0.001), 1)


def test_one_table_falls_back_on_its_questions():
    scope = one_task(1, 400)
    estimate = score(scope.sample([np.array([300])]))
    expected = stats.binomtest(300, 400).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-3)
    p_values = [
        difference(scope.sample([np.array([300])]), scope.sample([np.array([other])])).p_value
        for other in (310, 360)
    ]
    assert p_values[0] > 0.3 and p_values[1] < 0.001


def test_tasks_of_one_question_each_still_have_a_spread():
    questions = Questions({task: ([task], [1]) for task in range(100)})
    estimate = score(questions.mean_of(range(100)).sample([np.arange(100) < 50]))
    assert (estimate.low, estimate.high) == pytest.approx((0.40, 0.60), abs=0.005)


def test_seeds_that_agree_add_nothing_and_seeds_that_differ_widen():
    scope, rng = one_task(100, 100), np.random.default_rng(0)
    answers = rng.binomial(100, 0.8, 100)
    assert vars(score(scope.sample([answers] * 3))) == pytest.approx(
        vars(score(scope.sample([answers])))
    )
    unsteady = score(scope.sample(rng.binomial(100, [[0.7], [0.8], [0.9]], (3, 100))))
    assert unsteady.low < 0.7 and unsteady.high > 0.9


def test_a_change_is_paired_by_seed():
    controls = np.random.default_rng(0).binomial(100, [[0.5], [0.7], [0.9]], (3, 100))
    scope = one_task(100, 100)
    before, after = scope.sample(controls), scope.sample(controls - 2)
    assert change(after.less(before)).p_value < 0.001 < 0.5 < difference(before, after).p_value


def test_two_seeds_tell_a_floor_from_a_good_model():
    scope, rng = one_task(100, 4), np.random.default_rng(0)
    good = scope.sample([rng.binomial(4, 0.9, 100)])
    floor = scope.sample(rng.binomial(4, [[0.15], [0.25]], (2, 100)))
    assert difference(floor, good).p_value < 1e-4


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_ten_equal_models_seldom_get_more_than_one_rank():
    scope, rng = one_task(100, 4), np.random.default_rng(0)
    boards = ([scope.sample([row]) for row in rng.binomial(4, 0.8, (10, 100))] for _ in range(400))
    split = [max(ranks(sorted(board, key=lambda one: -one.value))) > 1 for board in boards]
    assert np.mean(split) <= 0.06


@st.composite
def models(draw):
    """Three models' samples on any shape of questions."""
    cells = st.dictionaries(st.integers(0, 5), st.integers(1, 30), min_size=1)
    tasks = dict(enumerate(draw(st.lists(cells, min_size=1, max_size=4))))
    questions = Questions({task: (list(n), list(n.values())) for task, n in tasks.items()})
    answers = st.tuples(*(st.integers(0, n) for n in questions.asked.tolist())).map(np.array)
    seeds = st.lists(answers | st.just(questions.asked), min_size=1, max_size=3)
    return [questions.mean_of(tasks).sample(draw(seeds)) for _ in range(3)]


@given(models())
def test_intervals_are_in_range_and_have_width(samples):
    own, between = score(samples[0]), difference(*samples[:2])
    assert 0 <= own.low <= own.value <= own.high <= 1 and own.low < own.high
    assert -1 <= between.low <= between.value <= between.high <= 1 and between.low < between.high
    assert (between.p_value < 0.05) == (between.low > 0 or between.high < 0)


@given(models())
def test_ranks_use_the_same_test_as_a_single_difference(samples):
    pairs = [(0, 1), (0, 2), (1, 2)]
    expected = [difference(samples[b], samples[a]).p_value for a, b in pairs]
    assert pairwise(samples) == pytest.approx(expected, rel=1e-6)
