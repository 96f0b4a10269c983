"""The ways to measure one method's lead over another, each with a 95% interval.

Two methods meet seed by seed, on the test cases that both were scored on. Every measure changes
only its sign when they change places.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from afakit._stats.bootstrap import Interval, over_cases_and_seeds, over_runs, scores
from reproduction.results import RUN, Report

COST_ROUNDING = 1e-4
MIN_COST = 1e-9  # of a point at which anything was bought
GRID = 200  # points at which a learning curve is read

Samples = list[np.ndarray]


class Effect(NamedTuple):
    interval: Interval  # not measured where the two have no cost, α or seed in common
    metric: str  # what it is a difference in


Measure = Callable[[Report, pd.DataFrame, pd.DataFrame], Effect]


class Scored(NamedTuple):
    """One method's rows of one seed, and the cases on which it is compared."""

    report: Report
    rows: pd.DataFrame
    units: np.ndarray

    def sample(self, row: pd.Series, name: str) -> np.ndarray:
        """The bootstrap sample of a metric, in which higher is better, or of the cost."""
        units = self.report.units(row)
        shared = np.isin(units, self.units)
        metric = name.removeprefix("control_")
        return scores(metric, self.report.tally(row, name)[shared], units[shared])


def _seed_pairs(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame
) -> list[tuple[Scored, Scored]]:
    pairs = []
    for seed in sorted(set(ours.seed) & set(theirs.seed)):
        own, rival = ours[ours.seed == seed], theirs[theirs.seed == seed]
        units = np.intersect1d(report.units(own.iloc[0]), report.units(rival.iloc[0]))
        pairs.append((Scored(report, own, units), Scored(report, rival, units)))
    return pairs


def _mean_lead(
    report: Report,
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    leads_of: Callable[[Scored, Scored], Samples],
) -> Interval:
    """Not measured unless every seed has a lead: leaving seeds out would pick among them."""
    leads = [leads_of(*pair) for pair in _seed_pairs(report, ours, theirs)]
    return over_cases_and_seeds([np.mean(one, axis=0) for one in leads] if all(leads) else [])


def _headlines(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.metric == rows.headline]


def preferring(budget_kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Each run's points of this kind, or all its points if it has none of them."""
    is_kind = rows.budget_kind == budget_kind
    has_kind = is_kind.groupby([rows[column] for column in RUN]).transform("any")
    return rows[is_kind | ~has_kind]


# Quality at equal cost


class _Curve(NamedTuple):
    costs: np.ndarray  # (points, samples)
    scores: np.ndarray

    @classmethod
    def of(cls, scored: Scored) -> "_Curve":
        points = [row for _, row in _headlines(scored.rows).iterrows()]
        costs = np.array([scored.sample(row, "cost") for row in points])
        return cls(costs, np.array([scored.sample(row, row.metric) for row in points]))

    def at(self, cost: np.ndarray) -> np.ndarray:
        """The sample of its score at a sample of a cost. Points of one cost count as their mean."""
        order = self.costs.argsort(0)
        costs = np.take_along_axis(self.costs, order, 0)
        values = np.take_along_axis(self.scores, order, 0)
        is_tied = np.abs(costs[:, None] - costs) <= COST_ROUNDING
        values = (is_tied * values).sum(1) / is_tied.sum(1)
        shares = (cost - costs[:-1]) / np.maximum(np.diff(costs, axis=0), MIN_COST)
        return values[0] + (shares.clip(0, 1) * np.diff(values, axis=0)).sum(0)

    def leads_over(self, other: "_Curve") -> Samples:
        """At each of its points that lies within the other's range of costs."""
        # All methods tie where nothing is bought, so such points would only shrink the mean lead.
        lowest = max(other.costs[:, 0].min() - COST_ROUNDING, MIN_COST)
        highest = other.costs[:, 0].max() + COST_ROUNDING
        points = zip(self.costs, self.scores, strict=True)
        return [score - other.at(cost) for cost, score in points if lowest <= cost[0] <= highest]


def _cost_leads(ours: Scored, theirs: Scored) -> Samples:
    own, rival = _Curve.of(ours), _Curve.of(theirs)
    at_own_points = own.leads_over(rival)
    at_rival_points = [-lead for lead in rival.leads_over(own)]
    # A straight line between points understates a curve, and a sparse one most. So the sparser
    # curve's points are preferred, and equally sparse curves are treated alike.
    if len(own.costs) < len(rival.costs):
        return at_own_points or at_rival_points
    if len(own.costs) > len(rival.costs):
        return at_rival_points or at_own_points
    return at_own_points + at_rival_points


def along_curves(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The mean lead in the headline metric, at equal mean cost."""
    return Effect(_mean_lead(report, ours, theirs, _cost_leads), ours.headline.iloc[0])


def _returns_by_alpha(scored: Scored) -> dict[float, np.ndarray]:
    """Where a method was run under several caps at one α, validation rows choose among them."""
    returns = scored.rows[scored.rows.metric == "return"].sort_values("validation_value")
    return {row.alpha: scored.sample(row, "return") for _, row in returns.iterrows()}


def by_return(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The objective of eq. 1, averaged over the values of α that both were trained or tuned for."""

    def leads(*pair: Scored) -> Samples:
        own, rival = map(_returns_by_alpha, pair)
        return [own[alpha] - rival[alpha] for alpha in sorted(own.keys() & rival.keys())]

    return Effect(_mean_lead(report, ours, theirs, leads), "return")


def at_equal_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What the papers plot. Curves that share no cost in some seed meet in the return instead."""
    effect = along_curves(report, ours, theirs)
    if effect.interval.is_measured:
        return effect
    instead = by_return(report, ours, theirs)
    return instead if instead.interval.is_measured else effect


# One number for each method and seed


def _difference(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame, of: Callable[[Scored], np.ndarray]
) -> Interval:
    return _mean_lead(report, ours, theirs, lambda own, rival: [of(own) - of(rival)])


def at_highest_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What is lost against a rival that buys everything."""

    def score(scored: Scored) -> np.ndarray:
        rows = _headlines(scored.rows)
        return scored.sample(rows.loc[rows.mean_cost.idxmax()], rows.metric.iloc[0])

    return Effect(_difference(report, ours, theirs, score), ours.headline.iloc[0])


def best_rewards(rows: pd.DataFrame) -> pd.DataFrame:
    """For each seed, the point with the highest normalised reward on validation rows."""
    rewards = rows[rows.metric == "normalised_reward"]
    return rewards.loc[rewards.groupby("seed").validation_value.idxmax()]


def normalised_reward(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    def reward(scored: Scored) -> np.ndarray:
        return scored.sample(best_rewards(scored.rows).iloc[0], "normalised_reward")

    return Effect(_difference(report, ours, theirs, reward), "normalised_reward")


def lead_over_control(report: Report, run: pd.DataFrame) -> Interval:
    """The lead over random order at the same spend, with the method's own predictor.

    Hard budgets are preferred, since under them only the order can earn a lead, and not the stop.
    A point at which every case bought nothing or everything cannot differ from its control.
    """
    points = _headlines(preferring("hard", run))
    points = points[points.validation_bought_part > 0]

    def leads(scored: Scored, _: Scored) -> Samples:
        return [
            scored.sample(row, row.metric) - scored.sample(row, f"control_{row.metric}")
            for _, row in scored.rows.iterrows()
        ]

    return _mean_lead(report, points, points, leads)


# Training itself, which has no test cases. These intervals are over seeds alone.


def _over_seeds(ours: pd.Series, theirs: pd.Series) -> Interval:
    """From values whose index starts with the seed, where both have one."""
    return over_runs((ours - theirs).dropna().groupby(level=0).mean().tolist())


def learning_curve(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The validation return, averaged over training, at the values of α that both have."""

    def mean_return(checks: pd.DataFrame) -> float:
        played = checks.transitions.to_numpy(float)
        grid = np.linspace(0, played.max(), GRID)
        return float(np.interp(grid, played, checks.validation_return).mean())

    def areas(rows: pd.DataFrame) -> pd.Series:
        updates = report.training[report.training.file.isin(rows.file)]
        runs = updates.dropna(subset="validation_return").groupby(["seed", "fold", "alpha"])
        return runs[["transitions", "validation_return"]].apply(mean_return)

    return Effect(_over_seeds(areas(ours), areas(theirs)), "validation_return")


def effective_buckets(sizes: list[int]) -> float:
    """So many equal buckets have the entropy of these. One bucket is the worst."""
    return float(np.exp(entr(np.divide(sizes, sum(sizes))).sum()))


def bucket_balance(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The log of the ratio of the effective numbers of buckets."""

    def log_buckets(row: pd.Series) -> float:
        folds = report.manifest(row)["buckets"]
        return float(np.mean([np.log(effective_buckets(fold["sizes"])) for fold in folds]))

    own, rival = (
        rows.drop_duplicates("seed").set_index("seed").apply(log_buckets, axis=1)
        for rows in (ours, theirs)
    )
    return Effect(_over_seeds(own, rival), "buckets")


MEASURES: dict[str, Measure] = {
    measure.__name__: measure
    for measure in (at_equal_cost, normalised_reward, learning_curve, bucket_balance)
}
