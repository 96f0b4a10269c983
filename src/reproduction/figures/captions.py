"""What stands below a plot, its verdicts' effects and its caption, and saving them together."""

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from afakit._storage.files import replacing
from reproduction.claims.measures import Quantity
from reproduction.claims.wording import datasets_of, listed, scale_of, shown_name
from reproduction.results import RUN
from reproduction.specs.fitting import NONE
from reproduction.specs.report import Looks

LETTERS_PER_INCH = 15.5
LINE_HEIGHT = 0.14  # inches
ENCODERS = {
    "flat": "a perceptron",
    "set_transformer": "a set transformer",
    "set_lstm": "a set LSTM",
    "summed": "a sum over features",
}


def _encoders(rows: pd.DataFrame, looks: Looks) -> str:
    agents = rows[rows.encoder != NONE]
    if agents.encoder.nunique() == 1:
        encoder = agents.encoder.iloc[0]
        return f" Every agent's encoder is {ENCODERS.get(encoder, encoder)}."
    sentences = []
    for method, own in agents.groupby("method", sort=False):
        datasets = own.groupby("encoder").dataset.unique()
        kinds = [ENCODERS.get(encoder, encoder) for encoder in datasets.index]
        if len(kinds) > 1:
            places = [listed(map(looks.title, names)) for names in datasets]
            kinds = [f"{kind} on {place}" for kind, place in zip(kinds, places, strict=True)]
        sentences.append(f" The encoder of {looks.of(method).label} is {listed(kinds)}.")
    return "".join(sentences)


def what_was_measured(rows: pd.DataFrame, looks: Looks) -> str:
    sizes = rows.groupby(rows.dataset.map(looks.title), sort=False).n_test.min()
    data = ", ".join(f"{name} ({size:,} test cases)" for name, size in sizes.items())
    used = sorted(set(rows.surrogate) & looks.surrogates.keys())
    names = ", ".join(looks.surrogates[name] for name in used)
    surrogates = f" Surrogates: {names}." if used else ""
    seeds = rows.groupby(RUN).seed.nunique()
    count = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
    said = f"Data: {data}.{surrogates} Seeds per method: {count}."
    return said + _encoders(rows, looks)


def _picture(figure: Figure) -> Image.Image:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=120)
    return Image.open(drawn).convert("RGB")


def _caption_figure(caption: str, width: float) -> Figure:
    lines = textwrap.wrap(caption, int(LETTERS_PER_INCH * width))
    figure = Figure((width, LINE_HEIGHT * (len(lines) + 1)))
    figure.set_layout_engine("none")
    figure.text(0.01, 0.5, "\n".join(lines), va="center", fontsize=8, color="#444444")
    return figure


def save_with_caption(figures: Sequence[Figure], caption: str, path: Path) -> None:
    """One picture of equally wide figures, each below the last, and of the caption."""
    below = _caption_figure(caption, figures[0].get_figwidth())
    parts = [np.asarray(_picture(figure)) for figure in [*figures, below]]
    picture = Image.fromarray(np.concatenate(parts))
    # A palette makes the file a third of the size.
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    with replacing(path) as temporary:
        picture.save(temporary, "png")


COLOURS = {"holds": "#117733", "fails": "#CC3311", "inconclusive": "#444444", "untested": "#999999"}
ROW_HEIGHT = 0.2  # inches
AXIS_HEIGHT = 0.55
TITLE_HEIGHT = 0.5
EFFECTS_KEY = (
    "A tested claim holds if the whole 95% interval of its effect lies in the shaded part, unless "
    "the curves cross."
)


def _draw_measure(axes: Axes, rows: pd.DataFrame, quantity: Quantity, looks: Looks) -> None:
    scale = scale_of(quantity)
    names = []
    for place, row in enumerate(rows.itertuples()):
        colour = COLOURS[row.verdict]
        axes.plot([scale.of(row.low), scale.of(row.high)], [place, place], color=colour)
        axes.plot(scale.of(row.effect), place, "o", color=colour, markersize=4)
        beside = axes.get_yaxis_transform()
        label = f"{row.verdict} (curves cross)" if row.curves_cross else row.verdict
        axes.text(1.01, place, label, color=colour, fontsize=8, va="center", transform=beside)
        names.append(f"{row.claim}: {datasets_of(row, looks)}")

    no_effect = scale.of(0)
    axes.axvline(no_effect, color="black", linewidth=0.6)
    bounds = [scale.of(bound) for bound in {*rows.above, *rows.below} if math.isfinite(bound)]
    ends = [no_effect, *bounds, *map(scale.of, rows.low), *map(scale.of, rows.high)]
    pad = 0.06 * (max(ends) - min(ends)) or 1
    left, right = min(ends) - pad, max(ends) + pad
    for place, row in enumerate(rows.itertuples()):
        end = scale.of(row.below) if math.isfinite(row.below) else right
        claimed = [scale.of(row.above), end]
        axes.fill_between(claimed, place - 0.5, place + 0.5, color="#DCEFDC", linewidth=0)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(xlim=(left, right), ylim=(len(names) - 0.5, -0.5), xlabel=shown_name(quantity))
    axes.xaxis.set_major_locator(MaxNLocator(6))


def plot_effects(claims: pd.DataFrame, looks: Looks, width: float) -> Figure:
    """A panel for each measure, from rows of the ledger that were measured."""
    measures = claims.groupby("quantity", sort=False)
    sizes = measures.size().tolist()
    height = ROW_HEIGHT * sum(sizes) + AXIS_HEIGHT * len(sizes) + TITLE_HEIGHT
    figure, grid = plt.subplots(
        len(sizes), figsize=(width, height), height_ratios=sizes, squeeze=False
    )
    for axes, (quantity, rows) in zip(grid.flat, measures, strict=True):
        _draw_measure(axes, rows, quantity, looks)
    grid[0, 0].set_title("\nThe effect behind each verdict")
    return figure
