"""How each run is drawn, and the legend that names it."""

from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import FillStyleType

from reproduction.specs.fitting import AUTO, NONE
from reproduction.specs.report import Looks

Style = dict[str, Any]  # Matplotlib's arguments for a line
Styles = dict[tuple[str, str], Style]  # by method and surrogate
Stroke = tuple[str | tuple[int, tuple[int, ...]], FillStyleType]

MIXTURE = "mixture"  # stands for whichever kind each data set has
SOLID: Stroke = ("-", "full")
DASHED: Stroke = ("--", "none")
DOTTED: Stroke = (":", "left")
# A colour and a marker are a method. A line and a filling tell its surrogates apart.
STROKES: dict[str, Stroke] = {
    NONE: SOLID,
    AUTO: SOLID,
    "acflow": SOLID,
    "partial_vae": ("-.", "bottom"),
    MIXTURE: DASHED,
    "categorical_mixture": DASHED,
    "gaussian_mixture": DOTTED,
    "image_mixture": ((0, (7, 2)), "right"),
}
OTHER_STROKE: Stroke = ((0, (3, 1, 1, 1, 1, 1)), "top")


def stroked(style: Style, stroke: Stroke) -> Style:
    linestyle, fillstyle = stroke
    return style | {"linestyle": linestyle, "fillstyle": fillstyle}


def _kinds(rows: pd.DataFrame) -> dict[str, str]:
    """Of one method's surrogates. Mixtures share a legend entry unless two meet on a data set."""
    mixtures = rows[rows.surrogate.str.endswith(f"_{MIXTURE}")]
    meet = (mixtures.groupby("dataset").surrogate.nunique() > 1).any()
    shared = set() if meet else set(mixtures.surrogate)
    return {name: MIXTURE if name in shared else name for name in rows.surrogate}


def styles_of(rows: pd.DataFrame, looks: Looks, *, plain: bool = False) -> Styles:
    """For a whole figure. ``plain`` labels name a surrogate only where a method has several."""
    styles = {}
    for method, own in rows.groupby("method"):
        look = looks.of(method)
        kinds = _kinds(own)
        has_several = len(set(kinds.values())) > 1
        for surrogate, kind in kinds.items():
            remark = MIXTURE if kind == MIXTURE else looks.surrogates.get(surrogate)
            style = {
                "label": looks.label_with(method, remark if has_several or not plain else None),
                "color": look.colour,
                "marker": look.marker,
                "markersize": 7 if look.marker == "*" else 5,
                "linewidth": 1.2,
            }
            stroke = STROKES.get(kind, OTHER_STROKE) if has_several else SOLID
            styles[method, surrogate] = stroked(style, stroke)
    return styles


def draw_level(axes: Axes, level: float, method: str, looks: Looks) -> None:
    """For a method that buys everything. It has one name, whatever its surrogate."""
    look = looks.of(method)
    axes.axhline(level, color=look.colour, linestyle=":", linewidth=1, label=look.label)


def add_legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
    figure.legend(
        entries.values(), entries.keys(), loc="outside right center", fontsize=8, handlelength=3.5
    )
