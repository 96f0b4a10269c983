"""A figure's caption, and saving the two together."""

import io
import textwrap
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from afakit._core.files import replacing
from afakit._reproduction.results.report import RUN
from afakit._reproduction.specs.fitting import NONE
from afakit._reproduction.specs.report import Looks

LETTERS_PER_INCH = 15.5


def _encoders(rows: pd.DataFrame, looks: Looks) -> str:
    methods = rows[rows.encoder != NONE].groupby("encoder").method.unique()
    if len(methods) == 1:
        return f" Every agent's encoder is {methods.index[0]}."
    return "".join(
        f" The encoder is {encoder} for: {'; '.join(looks.of(name).label for name in names)}."
        for encoder, names in methods.items()
    )


def what_was_measured(rows: pd.DataFrame, looks: Looks) -> str:
    sizes = rows.groupby("dataset", sort=False).n_test.min()
    data = ", ".join(f"{name} ({size:,} test cases)" for name, size in sizes.items())
    used = sorted(set(rows.surrogate) & looks.surrogates.keys())
    surrogates = ", ".join(looks.surrogates[name] for name in used) or "none"
    seeds = rows.groupby(RUN).seed.nunique()
    count = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
    said = f"Data: {data}. Surrogates: {surrogates}. Seeds per method: {count}."
    return said + _encoders(rows, looks)


def save_with_caption(figure: Figure, caption: str, path: Path) -> None:
    lines = textwrap.fill(caption, int(LETTERS_PER_INCH * figure.get_figwidth()))
    figure.supxlabel(lines, x=0.01, ha="left", fontsize=8, color="#444444")
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=120)
    # A palette makes the file a third of the size.
    picture = Image.open(drawn).convert("RGB")
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    with replacing(path) as temporary:
        picture.save(temporary, "png")
