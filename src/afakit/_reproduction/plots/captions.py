"""A figure's caption, and saving the two together."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from afakit._core.files import replacing
from afakit._reproduction.claims.wording import listed
from afakit._reproduction.results.report import RUN
from afakit._reproduction.specs.fitting import NONE
from afakit._reproduction.specs.report import Looks

LETTERS_PER_INCH = 15.5
LINE_HEIGHT = 0.14  # inches
ENCODERS = {
    "flat": "a perceptron",
    "set_transformer": "a set transformer",
    "set_lstm": "a set LSTM",
    "summed": "a sum over features",
}


def _encoders(rows: pd.DataFrame, looks: Looks) -> str:
    methods = rows[rows.encoder != NONE].groupby("encoder").method.unique()
    if len(methods) == 1:
        return f" Every agent's encoder is {ENCODERS.get(methods.index[0], methods.index[0])}."
    return "".join(
        f" The encoder of {listed(looks.of(name).label for name in names)} is "
        f"{ENCODERS.get(encoder, encoder)}."
        for encoder, names in methods.items()
    )


def what_was_measured(rows: pd.DataFrame, looks: Looks) -> str:
    sizes = rows.groupby(rows.dataset.map(looks.title), sort=False).n_test.min()
    data = ", ".join(f"{name} ({size:,} test cases)" for name, size in sizes.items())
    used = sorted(set(rows.surrogate) & looks.surrogates.keys())
    surrogates = ", ".join(looks.surrogates[name] for name in used) or "none"
    seeds = rows.groupby(RUN).seed.nunique()
    count = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
    said = f"Data: {data}. Surrogates: {surrogates}. Seeds per method: {count}."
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
