"""A figure's caption, and saving the two together."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from afakit._storage.files import replacing
from reproduction.claims.wording import listed
from reproduction.results.report import RUN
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
