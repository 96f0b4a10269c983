"""Where the categories of a column lie on its scale."""

from collections.abc import Sequence

import numpy as np

from afakit._preprocessing.columns import Column
from afakit._preprocessing.scaling import KNOTS, Scaler, standardised

# The rest is the normal score, which keeps apart the categories that have the same effect.
EFFECT_SHARE = 0.8


def with_categories_spaced(
    scaler: Scaler, columns: Sequence[Column], x: np.ndarray, target: np.ndarray
) -> Scaler:
    """Categories lie as far apart as their effects do, which is what a linear model assumes.

    ``x`` and the (rows, k) ``target`` are the training rows'.
    """
    raw, scaled = scaler.raw.copy(), scaler.scaled.copy()
    for place, column in enumerate(columns):
        categories = len(column.levels or ())
        codes = x[:, place]
        if not 2 < categories <= KNOTS or column.is_ordered or column.is_crowded(codes):
            continue
        knots = np.arange(KNOTS).clip(max=categories - 1)
        effects = standardised(
            knots[None], column.effects(codes, target)[None, knots], x[:, [place]]
        )
        scores = np.interp(knots, scaler.raw[place], scaler.scaled[place])
        raw[place] = knots
        scaled[place] = EFFECT_SHARE * effects.scaled[0] + (1 - EFFECT_SHARE) * scores
    return Scaler(raw, scaled)
