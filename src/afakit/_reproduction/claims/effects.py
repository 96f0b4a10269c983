"""The ways in which one method's lead over another is measured. Each gives a bootstrap sample."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._reproduction.claims.bootstrap import RESAMPLES, means, on_curve, scores
from afakit._reproduction.results.report import RUN, Report

TRAINING_BLOCKS = 20


class Effect(NamedTuple):
    sample: np.ndarray
    measure: str

    @property
    def is_measured(self) -> bool:
        """It is not, where the two methods have no cost, α or seed in common."""
        return not np.isnan(self.sample[0])


class _Curve(NamedTuple):
    costs: np.ndarray  # (points, samples)
    scores: np.ndarray


Measure = Callable[[Report, pd.DataFrame, pd.DataFrame], Effect]


def _score(report: Report, row: pd.Series) -> np.ndarray:
    return scores(row.metric, report.arrays(row, "point")[row.metric])


def _by_seed(ours: pd.DataFrame, theirs: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, ...]]:
    for seed in sorted(set(ours.seed) & set(theirs.seed)):
        yield ours[ours.seed == seed], theirs[theirs.seed == seed]


def _not_measured() -> np.ndarray:
    return np.full(RESAMPLES + 1, np.nan)


def _mean(leads: list[np.ndarray]) -> np.ndarray:
    return np.mean(leads, axis=0) if leads else _not_measured()


def _worst(leads: list[np.ndarray]) -> np.ndarray:
    return np.min(leads, axis=0) if leads else _not_measured()


def _returns_by_alpha(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a method was run under several caps at one α, validation rows choose among them."""
    returns = rows[rows.metric == "return"].sort_values("validation_value")
    return returns.drop_duplicates("alpha", keep="last").set_index("alpha").sort_index()


def _return_leads(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[np.ndarray]:
    own, rival = _returns_by_alpha(ours), _returns_by_alpha(theirs)
    shared = own.index.intersection(rival.index)
    return [_score(report, own.loc[alpha]) - _score(report, rival.loc[alpha]) for alpha in shared]


def by_return(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """The objective of eq. 1, averaged over the values of α that both were trained or tuned for."""
    leads = [lead for pair in _by_seed(ours, theirs) for lead in _return_leads(report, *pair)]
    return Effect(_mean(leads), "return at equal α")


def by_worst_seed(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """For data with an official test set, which every seed shares."""
    rival = theirs[theirs.seed == theirs.seed.min()]
    leads = [_mean(_return_leads(report, own, rival)) for _, own in ours.groupby("seed")]
    worst = _worst(leads) if len(leads) > 1 else _not_measured()
    return Effect(worst, "return at equal α, of the worst seed")


def _curve(report: Report, rows: pd.DataFrame, cost_unit: float) -> _Curve:
    """Under hard budgets, or else where the policy stops."""
    rows = rows[rows.metric == rows.headline]
    hard = rows[rows.budget_kind == "hard"]
    points = [row for _, row in (hard if len(hard) else rows).iterrows()]
    costs = [means(report.arrays(row, "point")["cost"]) / cost_unit for row in points]
    return _Curve(np.array(costs), np.array([_score(report, row) for row in points]))


def _leads_over(points: _Curve, curve: _Curve) -> list[np.ndarray]:
    """At each of the points that lies within the curve's range of costs."""
    lowest = curve.costs[:, 0].min() - 1e-4
    highest = curve.costs[:, 0].max() + 1e-4
    return [
        score - on_curve(cost, curve.costs, curve.scores)
        for cost, score in zip(points.costs, points.scores, strict=True)
        if lowest <= cost[0] <= highest
    ]


def _cost_leads(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame, sizes: tuple[float, float] = (1, 1)
) -> list[np.ndarray]:
    leads = []
    for own_rows, rival_rows in _by_seed(ours, theirs):
        own = _curve(report, own_rows, sizes[0])
        rival = _curve(report, rival_rows, sizes[1])
        at_own_points = _leads_over(own, rival)
        at_rival_points = [-lead for lead in _leads_over(rival, own)]
        # A sparse curve is a poor one to interpolate, so its points are preferred.
        if len(own.costs) <= len(rival.costs):
            leads += at_own_points or at_rival_points
        else:
            leads += at_rival_points or at_own_points
    return leads


def _headline(rows: pd.DataFrame) -> str:
    return {"rmse": "log of the RMSE ratio", "f1": "F1"}.get(rows.headline.iloc[0], "accuracy")


def at_equal_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What the papers' figures show. Without a cost in common, the effect is NaN."""
    return Effect(_mean(_cost_leads(report, ours, theirs)), f"{_headline(ours)} at equal mean cost")


def at_worst_budget(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    leads = _cost_leads(report, ours, theirs)
    return Effect(_worst(leads), f"{_headline(ours)} at the least favourable budget")


def against_all_features(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What is lost at our dearest point, against a rival that buys everything."""

    def at_highest_cost(rows: pd.DataFrame) -> np.ndarray:
        rows = rows[rows.metric == rows.headline]
        return _score(report, rows.loc[rows.mean_cost.idxmax()])

    leads = [at_highest_cost(own) - at_highest_cost(rival) for own, rival in _by_seed(ours, theirs)]
    return Effect(_mean(leads), f"{_headline(ours)} at the highest cost of each")


def at_equal_share(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """For two sizes of the same test images."""
    sizes = report.n_groups(ours.dataset.iloc[0]), report.n_groups(theirs.dataset.iloc[0])
    leads = _cost_leads(report, ours, theirs, sizes)
    return Effect(_mean(leads), "accuracy at an equal share of the pixels")


def with_fallback(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """GENEX as its authors run it: free to fall back, at a cost that is a mean."""

    def own_stop(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.budget_kind == "soft"] if rows.method.iloc[0].startswith("genex") else rows

    return at_equal_cost(report, own_stop(ours), own_stop(theirs))


def queries_saved(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    def costs(rows: pd.DataFrame) -> np.ndarray:
        rows = rows[(rows.budget_kind == "soft") & (rows.metric == rows.headline)]
        return _mean([means(report.arrays(row, "point")["cost"]) for _, row in rows.iterrows()])

    return Effect(costs(theirs) - costs(ours), "queries saved per case, over the plans")


def _reward(report: Report, rows: pd.DataFrame) -> np.ndarray:
    rows = rows[rows.metric == "normalised_reward"]
    return _score(report, rows.loc[rows.validation_value.idxmax()])


def by_normalised_reward(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    leads = [_reward(report, own) - _reward(report, rival) for own, rival in _by_seed(ours, theirs)]
    return Effect(_mean(leads), "normalised reward")


def reward_above(level: float) -> Measure:
    def measure(report: Report, ours: pd.DataFrame, _: pd.DataFrame) -> Effect:
        rewards = [_reward(report, own) for _, own in ours.groupby("seed")]
        return Effect(_mean(rewards) - level, f"normalised reward minus {level}")

    return measure


def collapsed(report: Report, ours: pd.DataFrame, _: pd.DataFrame) -> Effect:
    """Our JAFA must buy once before it stops, and has a cap."""
    shares = []
    for _, row in ours[ours.metric == ours.headline].iterrows():
        cost = report.arrays(row, "point")["cost"]
        shares.append(means((cost <= 1) | (cost >= row.budget)))
    return Effect(_mean(shares) - 0.5, "share of cases that buy the least or the most, minus 0.5")


def _training_blocks(report: Report, rows: pd.DataFrame, of: str) -> np.ndarray:
    """Per stretch of training, over α and seeds: the mean return, or minus its mean jump."""
    played = report.training.merge(rows[RUN].drop_duplicates()).dropna(subset="training_return")
    grid = np.linspace(0, 1, 50 * TRAINING_BLOCKS)
    blocks = []
    for _, run in played.groupby(["alpha", "seed"]):
        values = run.training_return
        if of == "smoothness":
            values = -values.diff().abs().bfill()
        progress = run.transitions / run.transitions.max()
        blocks.append(np.interp(grid, progress, values).reshape(TRAINING_BLOCKS, -1).mean(1))
    return np.mean(blocks, axis=0)


def during_training(of: str) -> Measure:
    def measure(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
        lead = _training_blocks(report, ours, of) - _training_blocks(report, theirs, of)
        return Effect(means(lead), f"training {of}; resampled over {TRAINING_BLOCKS} stretches")

    return measure


def quicker(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    def seconds(rows: pd.DataFrame) -> pd.Series:
        jobs = report.jobs[report.jobs.file.isin(rows.file)].set_index(["dataset", "seed"])
        return jobs.seconds - jobs.fit_seconds

    ratios = np.log2(seconds(theirs) / seconds(ours)).to_numpy()
    return Effect(means(ratios), f"log2 of the time ratio; resampled over {len(ratios)} runs")


def better_balanced(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """Only the buckets' sizes are stored, so the two are resampled apart."""

    def balance(rows: pd.DataFrame) -> np.ndarray:
        sizes = report.arrays(rows.iloc[0], "state")["buckets.sizes"].astype(int)
        generator = np.random.default_rng(sizes)
        drawn = generator.multinomial(sizes.sum(), sizes / sizes.sum(), RESAMPLES)
        sample = np.concatenate([sizes[None], drawn])
        return sample.min(1) / sample.max(1)

    return Effect(balance(ours) - balance(theirs), "smallest over largest bucket; unpaired")
