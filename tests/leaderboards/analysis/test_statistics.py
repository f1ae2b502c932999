from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import simulation
from tabqa_leaderboards.analysis.formulas import Variance, holm
from tabqa_leaderboards.analysis.sheets import change_cell
from tabqa_leaderboards.analysis.statistics import Questions, change, difference, ranks, score, wins


def one_task(tables, each):
    return Questions({"task": (range(tables), [each] * tables)}).mean_of(["task"])


def assert_covers(measured, trials):
    """Coverage of 92% or more, and 5% of false findings at most, give or take the trials' luck."""
    assert measured.pop("false") <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / trials)
    assert all(0.92 <= coverage < 1 for coverage in measured.values()), measured


@pytest.mark.parametrize(
    ("case", "profile"),
    [
        ("Tables differ much", "paper"),
        ("Rare errors, on few tables", "paper"),
        ("3 seeds, sd 0.05", "quick"),
        ("Share of 10 words", "paper"),
        ("Half marks for near misses", "quick"),
    ],
)
def test_intervals_cover_and_equal_models_are_seldom_called_different(case, profile):
    world = (simulation.PROPORTIONS | simulation.MEANS)[case]
    assert_covers(simulation.rates(world, profile, "cross", trials=600), 600)


def test_the_intervals_of_an_overall_score_cover():
    worlds = simulation.OVERALLS["One of them has 10 tables"]
    assert_covers(simulation.overall_rates(worlds, "paper", trials=300), 300)


@pytest.mark.parametrize(
    ("case", "ignored"),
    [
        ("Tables differ much", {"by_table": np.zeros(1)}),
        ("3 seeds, sd 0.05", {"between_seeds": Variance(0.0, 1)}),
    ],
)
def test_the_simulation_finds_an_interval_that_ignores_tables_or_seeds(monkeypatch, case, ignored):
    monkeypatch.setattr(simulation, "score", lambda sample: score(replace(sample, **ignored)))
    assert simulation.rates(simulation.PROPORTIONS[case], "paper", "cross", 60)["score"] < 0.75


def test_the_intervals_of_bleu_cover():
    assert_covers(simulation.bleu_rates(simulation.World(0.6, tables=40), trials=300), 300)


def test_the_jackknife_gives_bleu_the_interval_that_a_bootstrap_over_tables_does():
    rng = np.random.default_rng(0)
    counts = simulation.sentences(rng, rng.beta(6, 4, 400))
    ours = score(one_task(400, 1).sample([simulation.jackknife_sums(counts)]))

    def bleu(tables):
        return simulation.bleu_of({name: each[tables] for name, each in counts.items()})

    theirs = stats.bootstrap([np.arange(400)], bleu, n_resamples=2000, rng=rng)
    assert ours.value == pytest.approx(bleu(np.arange(400)))
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.002)


@pytest.mark.parametrize("right", [0, 1, 1700, 2000])
def test_independent_questions_give_the_exact_binomial_interval(right):
    estimate = score(one_task(2000, 1).sample([np.arange(2000) < right]))
    expected = stats.binomtest(right, 2000).proportion_ci()
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-5)


def test_clustered_questions_give_korn_and_graubards_interval():
    rng = np.random.default_rng(0)
    # The errors are spread evenly enough for the design's degrees of freedom to hold.
    answers = (rng.random((30, 20)) < np.resize([0.6, 0.95], (30, 1))).astype(float)
    clusters = {"groups": np.repeat(range(30), 20)}
    fit = OLS(answers.ravel(), np.ones(600)).fit(cov_type="cluster", cov_kwds=clusters)
    share = answers.mean()
    size = share * (1 - share) / fit.bse[0] ** 2
    size *= (stats.t.ppf(0.975, 599) / stats.t.ppf(0.975, 29)) ** 2
    estimate = score(one_task(30, 20).sample([answers.sum(axis=1)]))
    expected = proportion_confint(share * size, size, method="beta")
    assert size < 300 and (estimate.low, estimate.high) == pytest.approx(expected)


def test_errors_that_fall_on_one_table_say_little_about_other_tables():
    scope = one_task(100, 170)
    clustered = score(scope.sample([np.array([70] + [170] * 99)]))
    scattered = score(scope.sample([np.full(100, 169)]))
    assert clustered.value == scattered.value and clustered.low < 0.95 < 0.99 < scattered.low


def test_partial_marks_get_about_students_interval():
    marks = np.random.default_rng(0).beta(20, 20, 500)
    estimate = score(one_task(500, 1).sample([marks]))
    expected = stats.ttest_1samp(marks, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-4)


def test_a_difference_is_the_paired_t_test_of_tables():
    first, second = np.random.default_rng(0).binomial(500, [[0.5], [0.505]], (2, 60))
    scope = one_task(60, 500)
    estimate = difference(scope.sample([first]), scope.sample([second]))
    expected = stats.ttest_rel(second / 500, first / 500)
    assert estimate.p_value == pytest.approx(expected.pvalue, rel=1e-3)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval(), abs=1e-6)


@pytest.mark.parametrize("gained", range(10))
def test_a_few_disagreements_get_the_verdict_of_mcnemars_exact_test(gained):
    scope = one_task(1000, 1)
    first, second = (scope.sample([np.arange(1000) < 500 + more]) for more in (0, gained))
    is_real = gained > 0 and stats.binomtest(0, gained).pvalue < 0.05
    assert difference(first, second).verdict == ("better" if is_real else "undecided")


def test_where_only_seeds_vary_a_difference_is_welchs_t_test():
    first, second = [0.50, 0.56, 0.59], [0.61, 0.62, 0.66, 0.70, 0.63]
    scope = one_task(100, 1000)
    samples = (scope.sample(np.full(100, 1000 * s) for s in seeds) for seeds in (first, second))
    estimate, expected = difference(*samples), stats.ttest_ind(second, first, equal_var=False)
    assert estimate.p_value == pytest.approx(expected.pvalue, rel=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval(), abs=1e-6)


def test_repeating_each_tables_questions_adds_no_certainty():
    right = np.arange(50) < 40
    once, often = (score(one_task(50, n).sample([right * n])) for n in (1, 200))
    assert often.low <= once.low and once.high <= often.high


def test_a_group_is_the_mean_of_its_tasks_not_of_its_questions():
    questions = Questions({"small": ("ab", [1, 1]), "large": ("ab", [49, 49])})
    assert questions.mean_of(["small", "large"]).sample([np.array([1, 1, 0, 0])]).value == 0.5


def test_a_perfect_score_on_17000_questions_is_above_one_with_202_errors():
    scope = one_task(100, 170)
    perfect = score(scope.sample([np.full(100, 170)]))
    flawed = score(scope.sample([170 - np.bincount(np.arange(202) % 100)]))
    assert flawed.high < 0.9997 < perfect.low


def test_one_table_falls_back_on_its_questions():
    scope = one_task(1, 400)
    estimate = score(scope.sample([np.array([300])]))
    expected = stats.binomtest(300, 400).proportion_ci()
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


def test_holm_is_that_of_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 3
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_a_range_of_ranks_counts_the_models_that_are_better_and_worse():
    # Each model knows what the next one knows, and four questions more. Four are too few to tell.
    scope = one_task(1000, 1)
    samples = [scope.sample([np.arange(1000) < right]) for right in (908, 904, 900, 500)]
    assert ranks(wins(samples)) == [(1, 2), (1, 3), (2, 3), (4, 4)]


@st.composite
def models(draw):
    """The samples of three models and of a perfect one, on any shape of questions."""
    cells = st.dictionaries(st.integers(0, 5), st.integers(1, 30), min_size=1)
    tasks = dict(enumerate(draw(st.lists(cells, min_size=1, max_size=4))))
    questions = Questions({task: (list(n), list(n.values())) for task, n in tasks.items()})
    marks = draw(st.sampled_from([1, 100]))
    counts = st.tuples(*(st.integers(0, n * marks) for n in questions.asked.tolist()))
    answers = counts.map(lambda each: np.array(each) / marks) | st.just(questions.asked * 0.999)
    seeds = st.lists(answers | st.just(questions.asked), min_size=1, max_size=3)
    scope = questions.mean_of(tasks)
    return [*(scope.sample(draw(seeds)) for _ in range(3)), scope.sample([questions.asked])]


@given(models())
def test_intervals_are_in_range_and_have_width(samples):
    own, between = score(samples[0]), difference(*samples[:2])
    assert 0 <= own.low <= own.value <= own.high <= 1 and own.low < own.high
    assert -1 <= between.low <= between.value <= between.high <= 1 and between.low < between.high
    assert (between.p_value < 0.05) == (between.low > 0 or between.high < 0)


@given(models())
def test_a_printed_change_stays_within_what_is_possible(samples):
    cell = change_cell(difference(samples[0], samples[-1]))
    if cell.detail.startswith("±"):
        assert abs(float(cell.text)) + float(cell.detail[1:]) <= 1 + 1e-9
    else:
        assert all(abs(float(end)) <= 1 for end in cell.detail.split(" to "))


@given(models())
def test_no_lower_bound_is_above_that_of_a_perfect_score(samples):
    *others, perfect = map(score, samples)
    assert all(other.low <= perfect.low for other in others)


@given(models())
def test_ranks_use_the_same_test_as_a_single_difference(samples):
    expected = [[difference(b, a).verdict == "better" for b in samples] for a in samples]
    assert wins(samples).tolist() == expected
