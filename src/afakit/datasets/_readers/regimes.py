"""A synthetic task for batch acquisition: the free features say which others matter."""

from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset, numbered

REGIMES = 4
MARKERS = 12


def regimes(files: list[Path], *, rows: int) -> Dataset:
    """Free: markers of the regime, and two dials. For sale: three signals per regime, two waves.

    The label is the sign of the sum of the regime's own signals and the waves. Each wave is a
    nonlinear function of the dials, so it can be generated instead of bought.
    """
    rng = np.random.default_rng(0)
    regime = rng.integers(REGIMES, size=rows)
    dials = rng.normal(size=(rows, 2))
    markers = regime[:, None] == np.arange(MARKERS) % REGIMES
    angle = 2 * np.arctan2(*dials.T)
    waves = np.hypot(*dials.T)[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
    signals = rng.normal(size=(rows, REGIMES, 3))
    y = signals[np.arange(rows), regime].sum(1) + waves.sum(1) > 0
    names = (
        numbered("marker", MARKERS)
        + numbered("dial", 2)
        + numbered("signal", 3 * REGIMES)
        + numbered("wave", 2)
    )
    x = np.column_stack([markers, dials, signals.reshape(rows, -1), waves])
    costs = {name: float(name.startswith(("signal", "wave"))) for name in names}
    return Dataset(pd.DataFrame(x, columns=names), y.astype(int), costs=costs)


READER = regimes
