"""Leads that are measured on training, and not on test cases: curves, time and buckets."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import entr

from reproduction.claims.bootstrap import RESAMPLES
from reproduction.claims.effects import VALIDATION_RETURN, Effect, seed_pairs
from reproduction.claims.intervals import Interval, over_cases_and_seeds, over_runs
from reproduction.results.report import Report

GRID = 200  # points at which a learning curve is read
LOG_TIME = "log2 of the ratio of scoring times"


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
    return Effect(interval, "fall in the mean jump of the training return")


def quicker(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> Effect:
    def scoring_seconds(rows: pd.DataFrame) -> pd.Series:
        jobs = report.jobs[report.jobs.file.isin(rows.file)].set_index(["dataset", "seed"])
        return jobs.seconds - jobs.fit_seconds

    ratios = np.log2(scoring_seconds(theirs) / scoring_seconds(ours)).dropna()
    return Effect(over_runs(ratios.tolist()), f"{LOG_TIME}, over runs")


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
    return Effect(over_cases_and_seeds(leads), "effective number of buckets; unpaired")
