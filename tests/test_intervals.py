"""Intervals over cases, subjects and seeds, and the measures of a lead, on known effects."""

import numpy as np
import pandas as pd
import pytest
from made_up import CASES, FLAT, NOISE, RISING, MadeUp, point
from scipy import stats

from afakit._stats import bootstrap
from afakit._stats.bootstrap import means, over_cases_and_seeds, scores
from afakit._stats.standard_errors import standard_error, t_margin
from reproduction.claims import measures
from reproduction.claims.comparisons import comparisons
from reproduction.claims.ledger import verdict

ROWS = np.arange(CASES)


@pytest.fixture
def results(tmp_path):
    return MadeUp(tmp_path)


def test_standard_errors_are_scipys_and_copies_of_a_subjects_row_do_not_shrink_them():
    values = NOISE[:12]
    assert standard_error(values) == pytest.approx(stats.sem(values))
    assert standard_error(values.repeat(5), ROWS[:12].repeat(5)) == pytest.approx(stats.sem(values))
    high = stats.ttest_1samp(values, 0).confidence_interval().high
    assert t_margin(values) == pytest.approx(high - values.mean())


@pytest.mark.parametrize("cases", [900, 10_000])
def test_the_interval_of_a_mean_is_the_normal_one(cases):
    values = np.sort(np.random.default_rng(0).normal(size=cases))  # no order may narrow it
    interval = over_cases_and_seeds([means(values, np.arange(cases))])
    margin = 1.96 * values.std() / cases**0.5
    assert interval.effect == pytest.approx(values.mean(), abs=1e-5)
    assert interval.high - interval.effect == pytest.approx(margin, rel=0.12)
    assert interval.effect - interval.low == pytest.approx(margin, rel=0.12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("subjects", "rows_each", "seeds", "seed_spread"),
    [
        (300, 1, 5, 0.3),
        (300, 1, 3, 0.3),
        (300, 1, 3, 0.06),
        (300, 1, 2, 0.3),
        (300, 1, 3, 0.0),
        (12, 6, 1, 0.0),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(subjects, rows_each, seeds, seed_spread):
    """Every seed tests the same subjects, whose rows are alike. The true lead is zero."""
    generator = np.random.default_rng(0)
    units = np.arange(subjects).repeat(rows_each)
    covered = []
    for _ in range(400):
        of_case = generator.normal(size=subjects)[units]
        noise = generator.normal(scale=0.3, size=(seeds, len(units)))
        leads = of_case + noise + generator.normal(scale=seed_spread, size=(seeds, 1))
        interval = over_cases_and_seeds([means(lead, units) for lead in leads])
        covered.append(interval.low < 0 < interval.high)
    assert 0.925 <= np.mean(covered) <= 0.995


class Simulated:
    """In place of a report: right answers of two methods, whose true curves are one straight line.

    Training moves a whole curve up or down, and each point along the line.
    """

    def __init__(self, generator, seeds, cases, seed_spread, resplit):
        population = generator.random((3, 5 * cases))  # how hard a case is for both, and for each
        self.cases, rows = {}, []
        units = np.arange(cases)
        for seed in range(seeds):
            units = generator.permutation(5 * cases)[:cases] if resplit else units
            for method in (1, 2):
                luck = generator.normal(scale=seed_spread)
                for cost in np.array([3, 6, 9, 12]) + generator.normal(scale=0.5, size=4):
                    whose = generator.choice([0, method], cases)
                    right = population[whose, units] < 0.6 + 0.02 * cost + luck
                    columns = {"accuracy": right, "cost": generator.poisson(cost, cases)}
                    self.cases[len(rows)] = units, columns
                    rows.append({"method": method, "seed": seed})
        self.curves = pd.DataFrame(rows).assign(metric="accuracy", headline="accuracy")

    def units(self, row):
        return self.cases[row.name][0]

    def tally(self, row, name):
        values = self.cases[row.name][1][name]
        return np.stack([values, np.ones(len(values))], axis=1)


def coverage(repeats, seeds, cases, seed_spread, resplit):
    generator = np.random.default_rng(0)
    covered = []
    for _ in range(repeats):
        report = Simulated(generator, seeds, cases, seed_spread, resplit)
        ours, theirs = (rows for _, rows in report.curves.groupby("method"))
        interval = measures.along_curves(report, ours, theirs).interval
        covered.append(interval.low < 0 < interval.high)
    return np.mean(covered)


@pytest.mark.slow
@pytest.mark.parametrize(("seed_spread", "resplit"), [(0.0, False), (0.03, False), (0.03, True)])
def test_the_lead_of_one_curve_over_another_is_covered(monkeypatch, seed_spread, resplit):
    weights = bootstrap._weights()[:101]
    monkeypatch.setattr(bootstrap, "_weights", lambda: weights)
    assert coverage(100, 5, 500, seed_spread, resplit) >= 0.89  # three standard errors below 95%


@pytest.mark.parametrize(
    ("cases_won", "expected"), [(1, "undecided"), (3, "undecided"), (6, "reproduced")]
)
def test_a_lead_on_three_cases_or_fewer_decides_nothing(cases_won, expected):
    """The two methods tie on all the others."""
    cases = np.arange(300)
    lead = (cases < cases_won).astype(float)
    assert verdict(over_cases_and_seeds([means(lead, cases)]), 0) == expected
    assert verdict(over_cases_and_seeds([means(-lead, cases)]), 0) == expected.replace(
        "reproduced", "contradicted"
    )


def test_half_the_rmse_is_a_lead_of_log_two():
    small, large = (np.stack([(k * NOISE) ** 2, np.ones(CASES)], axis=1) for k in (1, 2))
    lead = scores("rmse", small, ROWS) - scores("rmse", large, ROWS)
    assert lead == pytest.approx(np.log(2), abs=1e-4)


def test_pairing_cancels_shared_noise_and_only_shared_prices_count(results):
    for method, by_alpha in {
        "a": {0.1: 0.5, 0.2: 0.3, 0.3: 9},
        "b": {0.1: 0.49, 0.2: 0.27},
    }.items():
        for alpha, value in by_alpha.items():
            results.agent(method, value, alpha=alpha)
    assert results.interval(measures.by_return)[:3] == pytest.approx([0.02] * 3, abs=2e-3)


def test_curves_are_compared_between_points_and_never_beyond_them(results):
    results.curve("b", {2: 0.5, 4: 0.7, 8: 0.9})
    results.curve("a", {20: 0.0})
    assert not results.interval(measures.at_equal_cost).is_measured
    results.curve("a", {3: 0.65})
    assert results.interval(measures.at_equal_cost).effect == pytest.approx(0.05, abs=1e-4)


def test_two_sparse_samples_of_one_curve_give_neither_a_lead(results):
    results.curve("a", {1: 0.0, 3: 0.8})
    results.curve("b", {2: 0.5, 4: 0.9})
    # Each has one point a tenth above the other's straight line.
    assert results.interval(measures.at_equal_cost).effect == pytest.approx(0, abs=1e-4)


def test_points_that_buy_nothing_do_not_shrink_a_lead(results):
    for alpha, (cost, ours, theirs) in enumerate([(4, 0.9, 0.7), (0, 0.5, 0.5), (0, 0.5, 0.5)], 1):
        results.agent("a", ours, cost, alpha=alpha)
        results.agent("b", theirs, cost, alpha=alpha)
    assert results.interval(measures.at_equal_cost).effect == pytest.approx(0.2, abs=1e-4)


def test_curves_that_meet_only_where_nothing_is_bought_are_compared_in_the_return(results):
    results.agent("a", 0.9, 4, alpha=0.1)
    results.agent("a", 0.5, 0, alpha=0.2)
    results.agent("b", 0.5, 0, alpha=0.1)
    report = results.report()
    effect = measures.at_equal_cost(report, report.rows(method="a"), report.rows(method="b"))
    assert effect.metric == "return"


def test_agents_with_no_cost_in_common_meet_in_the_return(results):
    results.agent("a", 0.8, cost=5)
    results.agent("b", 0.5, cost=2)
    report = results.report()
    effect = measures.at_equal_cost(report, report.rows(method="a"), report.rows(method="b"))
    assert effect.metric == "return"
    assert effect.interval.effect == pytest.approx(0.3, abs=1e-4)


def test_learning_curves_are_compared_over_seeds(results):
    for seed in range(3):
        results.agent("a", 0.5, seed=seed, curve=FLAT)
        results.agent("b", 0.5, seed=seed, curve=RISING)
        sooner = results.interval(measures.learning_curve)
        assert sooner.is_measured == (seed > 0)
    assert sooner.effect == pytest.approx((np.sum(FLAT) - np.sum(RISING)) / 8, abs=0.005)


def test_one_bucket_is_the_worst_balance(results):
    for seed in range(2):
        results.run("a", point(), buckets=[500, 500, 1000], seed=seed)
        results.run("b", point(), buckets=[2000], seed=seed)
    assert results.interval(measures.bucket_balance).effect == pytest.approx(np.log(8**0.5))


def test_points_of_one_cost_count_as_their_mean(results):
    """As where an agent fills its cap at several values of α."""
    for alpha, (cost, value) in enumerate([(2, 0.3), (4, 0.9), (4, 0.5)], 1):
        results.agent("b", value, cost, alpha=alpha)
    results.curve("a", {3: 0.6})
    assert results.interval(measures.at_equal_cost).effect == pytest.approx(0.1, abs=1e-4)


def test_a_newcomer_is_compared_with_every_other_run_on_its_data_set(results):
    results.run("a", point(0.7), point(kind="soft", alpha=0.1, mean_return=-0.5))
    results.run("greedy", point(0.6), surrogate="acflow")
    results.run("greedy", point(0.9), surrogate="gaussian_mixture")
    results.run("all_features", point(0.95, 30, kind="all"))
    # Two caps at one alpha, of which validation rows prefer the first.
    results.run("capped", point(0, 8, alpha=0.1, mean_return=-0.8, validation_shift=1))
    results.run("capped", point(0, 9, alpha=0.1, mean_return=-0.1))
    results.run("far", point(0, 9))
    results.run("elsewhere", point(), dataset="other")
    table = comparisons(results.report(), ["a", "not_in_this_tier"])
    assert table.rival.tolist() == ["all_features", "capped", "far", "greedy", "greedy"]
    expected = [-0.25, 0.3, np.nan, 0.1, -0.2]
    assert table.effect.tolist() == pytest.approx(expected, 1e-3, nan_ok=True)
    assert table.verdict.tolist() == ["worse", "better", "not measured", "better", "worse"]
