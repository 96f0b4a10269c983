"""The ways to measure one method's lead over another, and the verdict that a lead gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from afakit._stats.bootstrap import (
    NOT_MEASURED,
    RESAMPLES,
    Interval,
    means,
    over_cases_and_seeds,
    over_runs,
    scores,
    worst,
)
from reproduction.results import Report

COST_ROUNDING = 1e-4
MIN_COST = 1e-9  # of a point at which anything was bought
GRID = 200  # points at which a learning curve is read

Samples = list[np.ndarray]
PointLeads = dict[tuple[str, int], np.ndarray]  # by whose point it is, and which of theirs


@dataclass(frozen=True)
class Quantity:
    """What an effect is a difference in."""

    metric: str  # `wording.SCALES` gives some of these a unit. Any other is shown as it is
    phrase: str = "{}"  # what is said of it, around the metric's name
    at_equal_cost: bool = False


RETURN = Quantity("return", "{} at equal α")
VALIDATION_RETURN = Quantity("validation return", "{}, averaged over training")


def verdict(interval: Interval, above: float = 0.0, below: float = math.inf) -> str:
    """On the claim that the effect lies between these two."""
    if above < interval.low and interval.high < below:
        return "holds"
    if interval.high < above or below < interval.low:
        return "fails"
    return "inconclusive"


class Effect(NamedTuple):
    interval: Interval  # not measured where the two have no cost, α or seed in common
    quantity: Quantity
    curves_cross: bool = False

    def judged(self, above: float = 0.0, below: float = math.inf) -> tuple[str, bool]:
        """The verdict, and whether crossing curves qualify it."""
        found = verdict(self.interval, above, below)
        crossing = self.curves_cross and (above, below) == (0.0, math.inf)
        # Where each method is clearly ahead somewhere, a mean lead only shows where the points lie.
        # A mean deficit still refutes a claim to lead, so "fails" stands.
        return "inconclusive" if crossing and found == "holds" else found, crossing


class _Curve(NamedTuple):
    costs: np.ndarray  # (points, samples)
    scores: np.ndarray


class _Leads(NamedTuple):
    """Of one curve over another, in one seed."""

    counted: Samples  # those whose mean is the effect
    at_every_point: PointLeads


Measure = Callable[[Report, pd.DataFrame, pd.DataFrame], Effect]
Pair = tuple[pd.DataFrame, pd.DataFrame]


def _score(report: Report, row: pd.Series) -> np.ndarray:
    return scores(row.metric, report.arrays(row, "point")[row.metric], report.units(row))


def _cost(report: Report, row: pd.Series) -> np.ndarray:
    return means(report.arrays(row, "point")["cost"], report.units(row))


def _headlines(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.metric == rows.headline]


def _headline(rows: pd.DataFrame, phrase: str) -> Quantity:
    return Quantity(rows.headline.iloc[0], phrase)


def _headline_at_equal_cost(rows: pd.DataFrame) -> Quantity:
    return Quantity(rows.headline.iloc[0], "{} at equal mean cost", at_equal_cost=True)


def _test_the_same_cases(report: Report, runs: list[pd.DataFrame]) -> bool:
    units = [np.sort(report.units(rows.iloc[0])) for rows in runs]
    return all(np.array_equal(units[0], other) for other in units[1:])


def seed_pairs(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Pair]:
    """The rows of both, seed by seed.

    A method with one seed meets every seed of the other, if all of them test the same cases.
    """
    own = dict(list(ours.groupby("seed")))
    rival = dict(list(theirs.groupby("seed")))
    has_one_seed = min(len(own), len(rival)) == 1
    if has_one_seed and _test_the_same_cases(report, [*own.values(), *rival.values()]):
        return [(first, second) for first in own.values() for second in rival.values()]
    return [(own[seed], rival[seed]) for seed in sorted(own.keys() & rival.keys())]


def _mean_by_seed(leads: list[Samples]) -> Samples:
    """Nothing, unless every seed has a lead: leaving seeds out would pick among them."""
    return [np.mean(of_seed, axis=0) for of_seed in leads] if all(leads) else []


# The return


def _returns_by_alpha(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a method was run under several caps at one α, validation rows choose among them."""
    returns = rows[rows.metric == "return"].sort_values("validation_value")
    return returns.drop_duplicates("alpha", keep="last").set_index("alpha").sort_index()


def _return_leads(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Samples:
    own, rival = _returns_by_alpha(ours), _returns_by_alpha(theirs)
    shared = own.index.intersection(rival.index)
    return [_score(report, own.loc[alpha]) - _score(report, rival.loc[alpha]) for alpha in shared]


def _return_by_seed(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Samples:
    pairs = seed_pairs(report, ours, theirs)
    leads = [_return_leads(report, *pair) for pair in pairs]
    return _mean_by_seed(leads)


def by_return(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The objective of eq. 1, averaged over the values of α that both were trained or tuned for."""
    return Effect(over_cases_and_seeds(_return_by_seed(report, ours, theirs)), RETURN)


# Quality at equal cost


def _curve_points(rows: pd.DataFrame) -> pd.DataFrame:
    """Under hard budgets, or else where the policy stops."""
    rows = _headlines(rows)
    hard = rows[rows.budget_kind == "hard"]
    return hard if len(hard) else rows


def _curve(report: Report, rows: pd.DataFrame, cost_unit: float) -> _Curve:
    points = [row for _, row in _curve_points(rows).iterrows()]
    costs = [_cost(report, row) / cost_unit for row in points]
    return _Curve(np.array(costs), np.array([_score(report, row) for row in points]))


def _on_curve(cost: np.ndarray, costs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sample of a curve's value at ``cost``, from the (points, samples) of the curve."""
    order = costs.argsort(0)
    sorted_costs = np.take_along_axis(costs, order, 0).T
    sorted_values = np.take_along_axis(values, order, 0).T
    resamples = zip(cost, sorted_costs, sorted_values, strict=True)
    return np.array([np.interp(*resample) for resample in resamples])


def _leads_over(points: _Curve, curve: _Curve) -> dict[int, np.ndarray]:
    """At each of the points that lies within the curve's range of costs."""
    # All methods tie where nothing is bought, so such points would only shrink the mean lead.
    lowest = max(curve.costs[:, 0].min() - COST_ROUNDING, MIN_COST)
    highest = curve.costs[:, 0].max() + COST_ROUNDING
    return {
        number: score - _on_curve(cost, curve.costs, curve.scores)
        for number, (cost, score) in enumerate(zip(points.costs, points.scores, strict=True))
        if lowest <= cost[0] <= highest
    }


def _cost_leads(own: _Curve, rival: _Curve) -> _Leads:
    at_own_points = {("own", point): lead for point, lead in _leads_over(own, rival).items()}
    at_rival_points = {("rival", point): -lead for point, lead in _leads_over(rival, own).items()}
    at_every_point = at_own_points | at_rival_points
    # A straight line between points understates a curve, and a sparse one most. So the sparser
    # curve's points are preferred, and equally sparse curves are treated alike.
    if len(own.costs) < len(rival.costs):
        counted = at_own_points or at_rival_points
    elif len(own.costs) > len(rival.costs):
        counted = at_rival_points or at_own_points
    else:
        counted = at_every_point
    return _Leads(list(counted.values()), at_every_point)


def _leads_at_points(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame, sizes: tuple[float, float] = (1, 1)
) -> list[_Leads]:
    """One for each seed."""
    return [
        _cost_leads(_curve(report, own, sizes[0]), _curve(report, rival, sizes[1]))
        for own, rival in seed_pairs(report, ours, theirs)
    ]


def _mean_over_points(leads: list[_Leads]) -> Samples:
    return _mean_by_seed([of_seed.counted for of_seed in leads])


def _curves_cross(leads: list[_Leads]) -> bool:
    """Whether one point's interval lies above zero and another's below, on either curve."""
    by_seed = [of_seed.at_every_point for of_seed in leads]
    fewest_seeds = min(2, len(by_seed))  # one seed of several would hide their spread
    verdicts = set()
    for point in set().union(*by_seed):
        # In some seeds, a point may lie beyond the other curve's costs.
        samples = [of_seed[point] for of_seed in by_seed if point in of_seed]
        if len(samples) >= fewest_seeds:
            verdicts.add(verdict(over_cases_and_seeds(samples)))
    return {"holds", "fails"} <= verdicts


def _effect_along_curves(leads: list[_Leads], quantity: Quantity) -> Effect:
    interval = over_cases_and_seeds(_mean_over_points(leads))
    return Effect(interval, quantity, _curves_cross(leads))


def at_equal_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    leads = _leads_at_points(report, ours, theirs)
    return _effect_along_curves(leads, _headline_at_equal_cost(ours))


def _share_a_cost(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    own, rival = _curve_points(ours).validation_cost, _curve_points(theirs).validation_cost
    lowest = max(own.min(), rival.min())
    highest = min(own.max(), rival.max())
    return bool(highest >= max(lowest - COST_ROUNDING, MIN_COST))


def meet_in_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    """On validation rows, so that no test result chooses a claim's measure."""
    return all(_share_a_cost(*pair) for pair in seed_pairs(report, ours, theirs))


def as_in_the_figures(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """Quality at equal cost, which the paper plots. Curves with no cost in common meet in eq. 1."""
    measure = at_equal_cost if meet_in_cost(report, ours, theirs) else by_return
    return measure(report, ours, theirs)


def by_worst_seed(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    if meet_in_cost(report, ours, theirs):
        at_points = _leads_at_points(report, ours, theirs)
        leads = _mean_over_points(at_points)
        curves_cross = any(_curves_cross([of_seed]) for of_seed in at_points)
        quantity = _headline_at_equal_cost(ours)
    else:
        leads = _return_by_seed(report, ours, theirs)
        curves_cross = False
        quantity = RETURN
    interval = NOT_MEASURED
    if len(leads) > 1:
        interval = worst(over_cases_and_seeds([lead]) for lead in leads)._replace(seeds=len(leads))
    return Effect(
        interval, replace(quantity, phrase=quantity.phrase + ", of the worst seed"), curves_cross
    )


def at_worst_budget(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    by_budget = [at_equal_cost(report, own, theirs).interval for _, own in ours.groupby("budget")]
    return Effect(worst(by_budget), _headline(ours, "{} at the least favourable budget"))


def at_equal_share(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """For two sizes of the same test images."""
    sizes = report.n_groups(ours.dataset.iloc[0]), report.n_groups(theirs.dataset.iloc[0])
    leads = _leads_at_points(report, ours, theirs, sizes)
    return _effect_along_curves(leads, _headline(ours, "{} at an equal share of the pixels"))


# One number for each method and seed


def _difference(
    report: Report,
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    of: Callable[[Report, pd.DataFrame], np.ndarray],
) -> Interval:
    pairs = seed_pairs(report, ours, theirs)
    return over_cases_and_seeds([of(report, own) - of(report, rival) for own, rival in pairs])


def _at_highest_cost(report: Report, rows: pd.DataFrame) -> np.ndarray:
    rows = _headlines(rows)
    return _score(report, rows.loc[rows.mean_cost.idxmax()])


def against_all_features(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What is lost at our most expensive point, against a rival that buys everything."""
    interval = _difference(report, ours, theirs, _at_highest_cost)
    return Effect(interval, _headline(ours, "{} at the highest cost of each"))


def _reward(report: Report, rows: pd.DataFrame) -> np.ndarray:
    """At the point that validation rows choose."""
    rows = rows[rows.metric == "normalised_reward"]
    return _score(report, rows.loc[rows.validation_value.idxmax()])


def by_normalised_reward(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    return Effect(_difference(report, ours, theirs, _reward), Quantity("normalised reward"))


def reward_above(level: float) -> Measure:
    def measure(report: Report, ours: pd.DataFrame, _: pd.DataFrame) -> Effect:
        leads = [_reward(report, own) - level for _, own in ours.groupby("seed")]
        return Effect(over_cases_and_seeds(leads), Quantity(f"normalised reward minus {level}"))

    return measure


def rival_collapses(report: Report, _: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """Our JAFA must buy once before it stops, and has a cap."""

    def extreme_share(row: pd.Series) -> np.ndarray:
        cost = report.arrays(row, "point")["cost"]
        return means((cost <= 1) | (cost >= row.budget), report.units(row))

    leads = [
        [extreme_share(row) - 0.5 for _, row in of_seed.iterrows()]
        for _, of_seed in _headlines(theirs).groupby("seed")
    ]
    quantity = Quantity("share", "{} of cases that buy the least or the most, minus 0.5")
    return Effect(over_cases_and_seeds(_mean_by_seed(leads)), quantity)


# Training itself: its curves, its time and its buckets


def _mean_validation_return(updates: pd.DataFrame, transitions: float) -> float:
    checks = updates.dropna(subset="validation_return")
    grid = np.linspace(0, transitions, GRID)
    return float(np.interp(grid, checks.transitions, checks.validation_return).mean())


def _smoothness(updates: pd.DataFrame, transitions: float) -> float:
    returns = updates[updates.transitions <= transitions].training_return.dropna()
    return -float(returns.diff().abs().mean())


def _lead_by_seed(
    report: Report,
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    of: Callable[[pd.DataFrame, float], float],
) -> Interval:
    """At the values of α, and over the transitions, that both were trained for."""

    def runs(rows: pd.DataFrame) -> dict[tuple[int, int, float], pd.DataFrame]:
        updates = report.training[report.training.file.isin(rows.file)]
        return dict(list(updates.groupby(["seed", "fold", "alpha"])))

    own, rival = runs(ours), runs(theirs)
    leads: dict[int, list[float]] = {}
    for run in sorted(own.keys() & rival.keys()):
        seed = run[0]
        transitions = min(own[run].transitions.max(), rival[run].transitions.max())
        lead = of(own[run], transitions) - of(rival[run], transitions)
        leads.setdefault(seed, []).append(lead)
    return over_runs([float(np.mean(of_seed)) for of_seed in leads.values()])


def learns_sooner(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    interval = _lead_by_seed(report, ours, theirs, _mean_validation_return)
    return Effect(interval, VALIDATION_RETURN)


def learns_more_smoothly(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    interval = _lead_by_seed(report, ours, theirs, _smoothness)
    return Effect(interval, Quantity("fall in the mean jump of the training return"))


def quicker(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    def scoring_seconds(rows: pd.DataFrame) -> pd.Series:
        jobs = report.jobs[report.jobs.file.isin(rows.file)].set_index(["dataset", "seed"])
        return jobs.seconds - jobs.fit_seconds

    ratios = np.log2(scoring_seconds(theirs) / scoring_seconds(ours)).dropna()
    return Effect(over_runs(ratios.tolist()), Quantity("speed", "{}, over runs"))


def effective_buckets(sizes: np.ndarray) -> np.ndarray:
    """So many equal buckets have the entropy of these (..., buckets). One bucket is the worst."""
    shares = sizes / sizes.sum(-1, keepdims=True)
    return np.exp(entr(shares).sum(-1))


def better_balanced(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """Only the buckets' sizes are stored, so the two are resampled apart."""
    generator = np.random.default_rng(0)

    def sample(state: dict[str, np.ndarray]) -> np.ndarray:
        sizes = state["buckets.sizes"].astype(int)
        drawn = generator.multinomial(sizes.sum(), sizes / sizes.sum(), RESAMPLES)
        return effective_buckets(np.concatenate([sizes[None], drawn]))

    def balance(rows: pd.DataFrame) -> np.ndarray:
        return np.mean([sample(state) for state in report.states(rows.iloc[0])], axis=0)

    leads = [balance(own) - balance(rival) for own, rival in seed_pairs(report, ours, theirs)]
    return Effect(over_cases_and_seeds(leads), Quantity("effective number of buckets; unpaired"))
