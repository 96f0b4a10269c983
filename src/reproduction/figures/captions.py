"""A figure's caption, and saving the two together."""

import io
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from afakit._storage.files import replacing
from reproduction.claims.wording import listed, span
from reproduction.figures.curves import WIDTH
from reproduction.results import RUN
from reproduction.specs.fitting import NONE
from reproduction.specs.report import Looks

LETTERS_PER_LINE = 130
LINE_HEIGHT = 0.17  # inches
DPI = 110


def on_seeds(rows: pd.DataFrame) -> str:
    seeds = rows.groupby(RUN).seed.nunique()
    if seeds.max() == 1:
        return "One seed."
    return f"Bold lines are means of {span(seeds)} seeds, bands their range, faint lines one seed."


def on_surrogates(rows: pd.DataFrame, looks: Looks) -> str:
    """Those in the arms, and then any outside them."""
    named = rows[rows.surrogate.isin(list(looks.surrogates))]
    parts = [
        listed(looks.surrogates[name] for name in own.surrogate.unique())
        for _, own in named.groupby(named.arm == NONE)
    ]
    heading = "Surrogate" if named.surrogate.nunique() == 1 else "Surrogates"
    return f"{heading}: {'; for the other methods, '.join(parts)}." if parts else ""


def lines_of(caption: str) -> list[str]:
    return textwrap.wrap(" ".join(caption.split()), LETTERS_PER_LINE)


def _pixels(figure: Figure) -> np.ndarray:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="rgba", dpi=DPI)
    return np.frombuffer(drawn.getvalue(), np.uint8).reshape(-1, int(WIDTH * DPI), 4)[..., :3]


def save_with_caption(figure: Figure, caption: str, path: Path, pdf: Path) -> None:
    """The picture has the caption below the plot. The PDF is the plot alone, for a paper."""
    lines = lines_of(caption)
    # Laying a figure out takes longer than drawing it, and each save would do it again.
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    with plt.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        below = Figure((WIDTH, LINE_HEIGHT * (len(lines) + 1)))
    below.text(0.01, 0.5, "\n".join(lines), va="center", fontsize=9, color="#333333")
    picture = Image.fromarray(np.concatenate([_pixels(figure), _pixels(below)]))
    # A palette makes the file a third of the size.
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    with replacing(path) as temporary:
        picture.save(temporary, "png")
    with replacing(pdf) as temporary:
        figure.savefig(temporary, format="pdf", metadata={"CreationDate": None})
