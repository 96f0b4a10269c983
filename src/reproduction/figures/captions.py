"""What stands below a plot, its verdicts' effects and its caption, and saving them together."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from afakit._storage.files import replacing
from reproduction.claims.wording import FLAG, compared, listed, scale_of, where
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


def _span(counts: pd.Series) -> str:
    return " to ".join(f"{count:,.0f}" for count in sorted({counts.min(), counts.max()}))


def what_was_measured(rows: pd.DataFrame, looks: Looks) -> str:
    sizes = rows.groupby(rows.dataset.map(looks.title), sort=False).n_test
    data = ", ".join(f"{name} ({_span(own)} test cases)" for name, own in sizes)
    used = sorted(set(rows.surrogate) & looks.surrogates.keys())
    names = ", ".join(looks.surrogates[name] for name in used)
    surrogates = f" Surrogates: {names}." if used else ""
    said = f"Data: {data}.{surrogates} Seeds: {_span(rows.groupby(RUN).seed.nunique())}."
    if len(played := rows.transitions.dropna()):
        said += f" Agents play {_span(played)} transitions."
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


def save_with_caption(figures: Sequence[Figure], caption: str, path: Path, pdf: Path) -> None:
    """One picture of equally wide figures, each below the last, and of the caption.

    In the PDF each is a page, so that a paper can include the plot alone.
    """
    below = _caption_figure(caption, figures[0].get_figwidth())
    parts = [np.asarray(_picture(figure)) for figure in [*figures, below]]
    picture = Image.fromarray(np.concatenate(parts))
    # A palette makes the file a third of the size.
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    with replacing(path) as temporary:
        picture.save(temporary, "png")
    with replacing(pdf) as temporary, PdfPages(temporary, metadata={"CreationDate": None}) as pages:
        for figure in [*figures, below]:
            pages.savefig(figure, dpi=300)


GREEN, RED, GREY = "#117733", "#CC3311", "#444444"
COLOURS = {"reproduced": GREEN, "better": GREEN, "contradicted": RED, "worse": RED}
ROW_HEIGHT = 0.2  # inches
AXIS_HEIGHT = 0.55
TITLE_HEIGHT = 0.5


def effects_key(claims: pd.DataFrame) -> str:
    key = "Each effect has its 95% interval."
    if claims.margin.notna().any():
        key += " The band is the margin, within which a difference does not matter."
    return f"{key} † means that {FLAG}." if claims.rival_no_better_than_random.any() else key


def _draw_metric(axes: Axes, rows: pd.DataFrame, metric: str, looks: Looks) -> None:
    scale = scale_of(metric)
    names = []
    for place, row in enumerate(rows.itertuples()):
        colour = COLOURS.get(row.verdict, GREY)
        axes.plot([scale.of(row.low), scale.of(row.high)], [place, place], color=colour)
        axes.plot(scale.of(row.effect), place, "o", color=colour, markersize=4)
        if pd.notna(row.margin):
            band = [scale.of(-row.margin), scale.of(row.margin)]
            axes.fill_between(band, place - 0.5, place + 0.5, color="#E6E6E6", linewidth=0)
        label = row.verdict * (row.verdict != NONE) + " †" * row.rival_no_better_than_random
        beside = axes.get_yaxis_transform()
        axes.text(1.01, place, label, color=colour, fontsize=8, va="center", transform=beside)
        names.append(f"{compared(row, looks)}: {where(row, looks)}")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=scale.name)
    axes.xaxis.set_major_locator(MaxNLocator(6))


def plot_effects(claims: pd.DataFrame, looks: Looks, width: float) -> Figure:
    """A panel for each metric, from rows of the ledger that were measured."""
    metrics = claims.groupby("metric", sort=False)
    sizes = metrics.size().tolist()
    height = ROW_HEIGHT * sum(sizes) + AXIS_HEIGHT * len(sizes) + TITLE_HEIGHT
    figure, grid = plt.subplots(
        len(sizes), figsize=(width, height), height_ratios=sizes, squeeze=False
    )
    for axes, (metric, rows) in zip(grid.flat, metrics, strict=True):
        _draw_metric(axes, rows, metric, looks)
    grid[0, 0].set_title("\nThe effects")
    return figure
