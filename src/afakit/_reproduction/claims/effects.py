"""The ways in which one method's lead over another is measured. Each gives a bootstrap sample."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._claims.bootstrap import RESAMPLES, means, on_curve, scores
from afakit._plots.report import Report

TRAINING_BLOCKS = 20


class Effect(NamedTuple):
    sample: np.ndarray
    measure: str


Measure = Callable[[Report, pd.DataFrame, pd.DataFrame], Effect]


def _score(report: Report, row: pd.Series) -> np.ndarray:
    return scores(row.metric, report.arrays(row, "point")[row.metric])


def _by_seed(ours: pd.DataFrame, theirs: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, ...]]:
    for seed in sorted(set(ours.seed) & set(theirs.seed)):
        yield ours[ours.seed == seed], theirs[theirs.seed == seed]


def _mean(leads: list[np.ndarray]) -> np.ndarray:
    return np.mean(leads, axis=0) if leads else np.full(RESAMPLES + 1, np.nan)


def _return_leads(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[np.ndarray]:
    own, rival = (rows[rows.metric == "return"].set_index("alpha") for rows in (ours, theirs))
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
    worst = np.min(leads, axis=0) if len(leads) > 1 else _mean([])
    return Effect(worst, "return at equal α, of the worst seed")


def _curve(report: Report, rows: pd.DataFrame, per: float) -> tuple[np.ndarray, np.ndarray]:
    """The (points, samples) costs and scores: under hard budgets, or else where it stops."""
    rows = rows[rows.metric == rows.headline]
    hard = rows[rows.budget_kind == "hard"]
    points = [row for _, row in (hard if len(hard) else rows).iterrows()]
    costs = [means(report.arrays(row, "point")["cost"]) / per for row in points]
    return np.array(costs), np.array([_score(report, row) for row in points])


def _cost_leads(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame, sizes: tuple[float, float] = (1, 1)
) -> list[np.ndarray]:
    """At each point of either curve that lies within the other's range of costs."""
    leads = []
    for own, rival in _by_seed(ours, theirs):
        first, second = _curve(report, own, sizes[0]), _curve(report, rival, sizes[1])
        # A sparse curve is a poor one to interpolate, so its points are tried first.
        tries = [(1, first, second), (-1, second, first)]
        for sign, points, (costs, values) in sorted(tries, key=lambda entry: len(entry[1][0])):
            low, high = costs[:, 0].min() - 1e-4, costs[:, 0].max() + 1e-4
            found = [
                sign * (value - on_curve(cost, costs, values))
                for cost, value in zip(*points, strict=True)
                if low <= cost[0] <= high
            ]
            if found:
                leads += found
                break
    return leads


def _headline(rows: pd.DataFrame) -> str:
    return {"rmse": "log of the RMSE ratio", "f1": "F1"}.get(rows.headline.iloc[0], "accuracy")


def at_equal_cost(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    """What the papers' figures show. Without a cost in common, the effect is NaN."""
    return Effect(_mean(_cost_leads(report, ours, theirs)), f"{_headline(ours)} at equal mean cost")


def at_worst_budget(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    leads = _cost_leads(report, ours, theirs)
    return Effect(np.min(leads, axis=0), f"{_headline(ours)} at the least favourable budget")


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
    runs = rows[["dataset", "method", "surrogate"]].drop_duplicates()
    played, blocks = report.training.merge(runs).dropna(subset="training_return"), []
    for _, run in played.groupby(["alpha", "seed"]):
        values = (
            run.training_return if of == "return" else -run.training_return.diff().abs().bfill()
        )
        stretched = np.interp(
            np.linspace(0, 1, 50 * TRAINING_BLOCKS), run.transitions / run.transitions.max(), values
        )
        blocks.append(stretched.reshape(TRAINING_BLOCKS, -1).mean(1))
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
        drawn = np.random.default_rng(sizes).multinomial(
            sizes.sum(), sizes / sizes.sum(), RESAMPLES
        )
        sample = np.concatenate([sizes[None], drawn])
        return sample.min(1) / sample.max(1)

    return Effect(balance(ours) - balance(theirs), "smallest over largest bucket; unpaired")
