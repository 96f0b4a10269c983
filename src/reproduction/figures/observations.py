"""What we found in the figures whose point no claim of the ledger measures."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import entr

from reproduction.claims.wording import listed
from reproduction.figures.curves import over_seeds
from reproduction.figures.drawings import AGENT
from reproduction.figures.images import ImageCases
from reproduction.figures.shown import Shown
from reproduction.results import RUN

METRICS = {"accuracy": "an accuracy", "f1": "an F1", "rmse": "an RMSE", "auroc": "an AUROC"}

Observe = Callable[[Shown, pd.DataFrame], list[str]]  # from the rows that the figure shows


def _score(metric: str, value: float) -> str:
    return f"{METRICS.get(metric, metric)} of {value:.3f}"


def _label(shown: Shown, row: pd.Series) -> str:
    return shown.looks.label(row.method, row.surrogate)


def _stop(shown: Shown, method: str) -> str:
    row = shown.example(method)
    pixels = shown.report.n_groups(row.dataset)
    return (
        f"At α = {row.alpha:g}, in its first seed, {_label(shown, row)} buys {row.mean_cost:.1f} "
        f"of {pixels} pixels on average, for {_score(row.metric, row.value)}."
    )


def where_it_stops(shown: Shown, _: pd.DataFrame) -> list[str]:
    sentences = [_stop(shown, AGENT)]
    row = shown.example(AGENT)
    if row.task == "classification":
        confidence = shown.report.confidence(row).mean()
        sentences.append(f"It then gives its answer a mean probability of {confidence:.2f}.")
    return sentences


def _steps_after(cases: ImageCases, purchases: int) -> np.ndarray:
    """An agent's trace ends where it stops. Greedy's goes on beyond its tuned stop."""
    return np.where(cases.bought_at <= purchases, cases.bought_at, 0).max(axis=(1, 2))


def _entropy_after(cases: ImageCases, purchases: int) -> float:
    steps = _steps_after(cases, purchases)
    return float(entr(cases.predictions[np.arange(len(steps)), steps]).sum(1).mean())


def _rmse_after(cases: ImageCases, purchases: int) -> float:
    """Over the pixels that are still hidden. A result keeps the inpaintings of a few cases only."""
    kept = np.arange(len(cases.predictions))
    steps = _steps_after(cases, purchases)[kept]
    images = cases.images[kept]
    errors = cases.predictions[kept, steps].reshape(images.shape) - images
    is_hidden = cases.bought_at[kept] > steps[:, None, None]
    return float(np.sqrt(np.mean(errors[is_hidden] ** 2)))


def against_greedy(shown: Shown, _: pd.DataFrame) -> list[str]:
    sentences = [_stop(shown, AGENT), _stop(shown, "greedy")]
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    cases = [ImageCases.load(shown.report, row) for row in rows]
    purchases = max(int(min(row.mean_cost for row in rows)), 1)
    if rows[0].task == "classification":
        agent, greedy = (_entropy_after(own, purchases) for own in cases)
        surer = "surer" if agent < greedy else "no surer"
        sentences.append(
            f"By purchase {purchases}, GSMRL is {surer} than greedy: the mean entropy of its "
            f"prediction is {agent:.2f} nats, against {greedy:.2f}."
        )
    else:
        agent, greedy = (_rmse_after(own, purchases) for own in cases)
        nearer = "nearer" if agent < greedy else "no nearer"
        sentences.append(
            f"By purchase {purchases}, GSMRL's inpainting is {nearer} the truth than greedy's: "
            f"on the hidden pixels of the first {len(cases[0].predictions)} test images, "
            f"its RMSE is {agent:.3f}, against {greedy:.3f}."
        )
    return sentences


def _share_in_one_order(bought: np.ndarray) -> float:
    """Of the (cases, pixels), the cases that hold just the most popular pixels, however many."""
    rank = np.argsort(np.argsort(-bought.sum(0), kind="stable"))
    leading = rank < bought.sum(1, keepdims=True)
    return float((bought == leading).all(1).mean())


def distinct_subsets(shown: Shown, _: pd.DataFrame) -> list[str]:
    """Sets also differ where only the stop does, so this says how far one order explains them."""
    images = ImageCases.load(shown.report, shown.example(AGENT)).bought
    bought = images.reshape(len(images), -1)
    subsets = len(np.unique(bought, axis=0))
    chosen = "the same pixels" if subsets == 1 else f"{subsets:,} different sets of pixels"
    share = _share_in_one_order(bought)
    sentences = [
        f"For {len(bought):,} test images, GSMRL buys {chosen}.",
        f"For {share:.0%} of the images, it buys what one fixed order would have bought with the "
        "same number of pixels.",
    ]
    if share > 0.5:
        sentences.append("So most images get no pixels of their own, which goes against the claim.")
    return [*sentences, _stop(shown, AGENT)]


def favourite_pixels(shown: Shown, rows: pd.DataFrame) -> list[str]:
    sentences = []
    for _, row in rows.iterrows():
        share = ImageCases.load(shown.report, row).bought.mean(0)
        always, never = (share == 1).sum(), (share == 0).sum()
        sentences.append(
            f"Of the {share.size} pixels, {_label(shown, row)} buys {always} for every image, "
            f"{share.size - always - never} for some, and {never} for none."
        )
    return sentences


def at_highest_cost(shown: Shown, rows: pd.DataFrame) -> list[str]:
    """Each method at its highest cost, for a figure on which this tier judges no claim."""
    sentences = []
    for (dataset, *run), own in rows.groupby(RUN, sort=False):
        last = over_seeds(own).iloc[-1]
        sentences.append(
            f"On {shown.looks.title(dataset)}, {shown.looks.label(*run)} reaches "
            f"{_score(own.metric.iloc[0], last.value)} for {last.mean_cost:.1f} "
            f"{shown.units[dataset]}."
        )
    return sentences


def last_checks(shown: Shown, rows: pd.DataFrame) -> list[str]:
    """Where each agent's validation curve ends, as a mean over its seeds."""
    training = shown.report.training
    checks = training[training.file.isin(rows.file)].dropna(subset="validation_return")
    last = checks.sort_values("transitions").groupby(["file", "fold"]).tail(1)
    ends = last.groupby(["alpha", "method"])[["transitions", "validation_return"]].mean()
    return [
        f"At α = {end.alpha:g}, {shown.looks.of(str(end.method)).label} ends with a validation "
        f"return of {end.validation_return:.2f}, after {end.transitions:,.0f} transitions."
        for end in ends.reset_index().itertuples()
    ]


def fallbacks(shown: Shown, rows: pd.DataFrame) -> list[str]:
    """For the plan with the largest budget."""
    sentences = []
    for dataset, own in rows[rows.budget_kind == "soft"].groupby("dataset", sort=False):
        means = own[own.budget == own.budget.max()].groupby("method")[["value", "mean_cost"]].mean()
        never, chosen, always = (
            f"{means.value[method]:.3f} for {means.mean_cost[method]:.1f}"
            for method in ("genex_no_fallback", "genex", "genex_always")
        )
        sentences.append(
            f"On {shown.looks.title(dataset)}, the largest plan has an accuracy of {chosen} "
            f"queries at the chosen threshold. It has {never} if no case falls back, and {always} "
            "if every case does."
        )
    return sentences


def by_rounds(shown: Shown, rows: pd.DataFrame) -> list[str]:
    sentences = []
    for run, own in rows.groupby(["method", "surrogate"], sort=False):
        scores = listed(
            f"{value:.3f} in {rounds} {'order' if rounds == 1 else 'orders'}"
            for rounds, value in own.groupby("max_rounds").value.mean().items()
        )
        sentences.append(
            f"{shown.looks.label(*run)} has {METRICS[own.metric.iloc[0]]} of {scores}."
        )
    return sentences
