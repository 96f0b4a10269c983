"""What we found in the figures whose point no claim of the ledger measures."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import entr

from reproduction.claims.comparisons import against_the_strongest
from reproduction.claims.wording import ARMS, finding, listed, where
from reproduction.figures.images import ImageCases
from reproduction.figures.shown import AGENT, Shown, as_compared, as_peers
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
    setting = f"At α = {row.alpha:g}" if pd.notna(row.alpha) else "Under a hard budget"
    return (
        f"{setting}, in its first seed, {_label(shown, row)} buys {row.mean_cost:.1f} "
        f"of {pixels} pixels on average, for {_score(row.metric, row.value)}."
    )


def where_it_stops(shown: Shown, _: pd.DataFrame) -> list[str]:
    sentences = [_stop(shown, AGENT)]
    row = shown.example(AGENT)
    if row.task == "classification":
        sentences.append(f"It then gives its answer a mean probability of {row.confidence:.2f}.")
    return sentences


def _predictions_after(cases: ImageCases, purchases: int) -> tuple[np.ndarray, np.ndarray]:
    """Each case's step, which is its last if it stopped sooner, and its prediction there."""
    steps = np.minimum(cases.rounds, purchases)
    return steps, cases.predictions[np.arange(len(steps)), steps]


def _entropy_after(cases: ImageCases, purchases: int) -> float:
    return float(entr(_predictions_after(cases, purchases)[1]).sum(1).mean())


def _rmse_after(cases: ImageCases, purchases: int) -> float:
    """Over the pixels that are still hidden."""
    steps, predictions = _predictions_after(cases, purchases)
    errors = predictions.reshape(cases.images.shape) - cases.images
    return float(np.sqrt(np.mean(errors[cases.bought_at > steps[:, None, None]] ** 2)))


def against_greedy(shown: Shown, _: pd.DataFrame) -> list[str]:
    sentences = [_stop(shown, AGENT), _stop(shown, "greedy")]
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    cases = [ImageCases.load(shown.report, row) for row in rows]
    purchases = max(int(min(row.mean_cost for row in rows)), 1)
    if rows[0].task == "classification":
        agent, greedy = (_entropy_after(own, purchases) for own in cases)
        surer = "surer" if agent < greedy else "no surer"
        sentences.append(
            f"By purchase {purchases}, GSMRL is {surer} than greedy: on the first "
            f"{len(cases[0].rounds)} test images, the mean entropy of its "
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


def adaptivity(shown: Shown, _: pd.DataFrame) -> list[str]:
    """The mean over each run's seeds and operating points."""
    rows = as_compared(shown.all_rows).dropna(subset="adaptivity")
    sentences = []
    for arm, own in rows.groupby("arm", sort=False):
        means = own.groupby(["method", "surrogate"], sort=False).adaptivity.mean()
        found = listed(f"{mean:.2f} for {shown.looks.label(*run)}" for run, mean in means.items())
        sentences.append(f"{ARMS[arm]}: the adaptivity is {found}.")
    return [*sentences, _stop(shown, AGENT)]


def favourite_pixels(shown: Shown, rows: pd.DataFrame) -> list[str]:
    sentences = []
    for _, row in rows.iterrows():
        share = ImageCases.load(shown.report, row).share
        always, never = (share == 1).sum(), (share == 0).sum()
        sentences.append(
            f"Of the {share.size} pixels, {_label(shown, row)} buys {always} for every image, "
            f"{share.size - always - never} for some, and {never} for none."
        )
    return sentences


def at_highest_cost(shown: Shown, rows: pd.DataFrame) -> list[str]:
    """Each method at its highest cost, for a figure on which this tier judges no claim."""
    sentences = []
    for (dataset, _, *run), own in rows.groupby(RUN, sort=False):
        last = own.loc[own.groupby("seed").mean_cost.idxmax(), ["value", "mean_cost"]].mean()
        sentences.append(
            f"On {where(own.iloc[0], shown.looks)}, {shown.looks.label(*run)} reaches "
            f"{_score(own.metric.iloc[0], last.value)} for {last.mean_cost:.1f} "
            f"{shown.units[dataset]}."
        )
    return sentences


def best_peers(shown: Shown, _: pd.DataFrame) -> list[str]:
    rows = against_the_strongest(shown.report, as_peers(shown.all_rows))
    return [finding(row, shown.looks) for row in rows.itertuples()]


def spread_of_seeds(shown: Shown, rows: pd.DataFrame) -> list[str]:
    sentences = []
    for alpha, own in rows[rows.method == AGENT].groupby("alpha"):
        sentences.append(
            f"At α = {alpha:g}, GSMRL's seeds score {own.value.min():.3f} to "
            f"{own.value.max():.3f}, for {own.mean_cost.min():.1f} to {own.mean_cost.max():.1f} "
            f"{shown.unit}."
        )
    return sentences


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
            f"queries at the chosen threshold, in the mean over seeds. It has {never} if no case "
            f"falls back, and {always} if every case does."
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
