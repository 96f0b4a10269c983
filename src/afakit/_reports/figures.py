"""The figures of a model's report. Each panel is narrow enough to be read on a phone."""

import base64
import io
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._reports.assessment import (
    EVERYTHING,
    MODEL,
    OBSERVED,
    OWN_STOP,
    SUGGESTED,
    Curves,
    Scored,
)
from afakit._reports.summary import Measure
from afakit._reports.wording import amount
from afakit._stats import intervals
from afakit._tables.schema import Schema

PANEL_WIDTH = 3.8  # inches. At a phone's 358 pixels, text of 9 points is then 12 pixels high
BLUE, ORANGE = "#0072B2", "#E69F00"
OTHER_COLOURS = ("#777777", "#BBBBBB", "#009E73", "#56B4E9")
LINE = {"marker": "o", "markersize": 2.5}
POINT = {"linestyle": "none", "zorder": 4, "clip_on": False}
HOLLOW = POINT | {"marker": "D", "markersize": 8, "fillstyle": "none", "markeredgewidth": 1.5}
LOOKS: dict[str, dict[str, Any]] = {
    MODEL: LINE | {"color": BLUE, "zorder": 3},
    OWN_STOP: POINT | {"color": BLUE, "marker": "*", "markersize": 12},
    OBSERVED: HOLLOW | {"color": "#CC79A7", "marker": "s"},
}


class Picture(Figure):
    """A figure that a notebook shows, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return _png(self, dpi=110)


def _png(figure: Figure, dpi: int) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


def in_base64(figure: Figure) -> str:
    return base64.b64encode(_png(figure, dpi=200)).decode()


def _looks(found: Curves, rival: str) -> dict[str, dict[str, Any]]:
    """The rival stands out among the baselines. One that has a single point is a diamond."""
    looks, colours = dict(LOOKS), cycle(OTHER_COLOURS)
    for role in found:
        if role not in (*looks, SUGGESTED, EVERYTHING):
            shape = HOLLOW if len(found[role]) == 1 else LINE | {"linewidth": 1}
            looks[role] = shape | {"color": ORANGE if role == rival else next(colours)}
    return looks


def _draw(
    axes: Axes, role: str, curve: list[Scored], measure: Measure, look: dict[str, Any]
) -> None:
    by_spend = {scored.spend: measure.estimate(scored) for scored in curve}
    spends, estimates = zip(*sorted(by_spend.items()), strict=True)
    values = [estimate.value for estimate in estimates]
    # A slope would credit a policy with part of a purchase that it cannot yet afford.
    axes.plot(spends, values, label=role, drawstyle="steps-post", **look)
    low, high = np.array([found.interval or (found.value,) * 2 for found in estimates]).T
    if len(spends) == 1:
        axes.vlines(spends, low, high, color=look["color"])
    elif look["color"] in (BLUE, ORANGE):
        axes.fill_between(spends, low, high, step="post", color=look["color"], alpha=0.16, lw=0)


def quality_against_spend(
    found: Curves, shown: Sequence[Measure], rival: str, figure: Figure | None = None
) -> Figure:
    """A panel for each measure, side by side."""
    if figure is None:
        figure = Picture(figsize=(PANEL_WIDTH * len(shown), 3.9))
    figure.set_layout_engine("constrained")
    looks = _looks(found, rival)
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, measure in zip(panels, shown, strict=True):
        for role in sorted(found, key=lambda role: role not in (MODEL, OWN_STOP, rival)):
            first = found[role][0]
            if role == EVERYTHING:
                label, value = f"{role} ({amount(first.spend)})", measure.estimate(first).value
                axes.axhline(value or 0.0, color="black", linestyle=":", lw=1, label=label)
            elif role == SUGGESTED:
                axes.axvline(first.spend, color=BLUE, linestyle="--", lw=0.8, label=role)
            else:
                _draw(axes, role, found[role], measure, looks[role])
        axes.set(xlabel="Mean spend per case", ylabel=measure.label)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=2 * len(shown))
    return figure


def _bins(predicted: np.ndarray) -> list[np.ndarray]:
    """Masks of about equal size. Ties stay together, since a file may be sorted by its answers."""
    n_bins = min(max(len(predicted) // 20, 1), 10)
    n_lower = np.sort(predicted).searchsorted(predicted)
    bin_of = n_lower * n_bins // len(predicted)
    return [bin_of == number for number in np.unique(bin_of)]


def calibration(schema: Schema, scored: Scored) -> Figure:
    """Cases in groups, by confidence or by predicted value."""
    figure = Figure(figsize=(PANEL_WIDTH, 3.2))
    axes = figure.subplots()
    if scored.probabilities is not None:
        predicted = scored.probabilities.max(1)
        actual = scored.probabilities.argmax(1) == scored.truth
        unit = scored.unit
        axes.set(xlabel="Mean probability of the likeliest class", ylabel="Share in that class")
    else:
        present = ~np.isnan(scored.truth)
        predicted, actual = scored.answer[present], scored.truth[present]
        unit = scored.unit[present.nonzero()[0]]
        scale = "" if schema.problem.task.supervised else " (column's range = 1)"
        axes.set(xlabel=f"Mean prediction{scale}", ylabel=f"Mean true value{scale}")
    if len(predicted):
        bins = _bins(predicted)
        x = np.array([predicted[cases].mean() for cases in bins])
        mean = intervals.share if actual.dtype == bool else intervals.mean
        means = [mean(actual[cases], unit[cases]) for cases in bins]
        y = np.array([found.value for found in means])
        low, high = np.array([found.interval for found in means]).T
        axes.errorbar(x, y, [y - low, high - y], marker="o", color=BLUE, label="This model")
        ends = [min(x[0], low.min()), max(x[-1], high.max())]
        axes.plot(ends, ends, color="#777777", linestyle=":", label="Perfect calibration")
        axes.legend()
    return figure
