"""Pictures of single cases: which pixels were bought, and what was predicted."""

from dataclasses import dataclass
from typing import Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reproduction.results import Report

HIDDEN = np.array([0.0, 0.62, 0.45])
KEY = "Green pixels were not bought; the image shows through for the reader only."


@dataclass(frozen=True)
class ImageCases:
    """The first test cases of one result."""

    images: np.ndarray  # (cases, height, width)
    labels: np.ndarray | None  # this and `classes` are None for reconstruction
    bought_at: np.ndarray  # (cases, height, width)
    rounds: np.ndarray  # (cases,)
    predictions: np.ndarray  # (cases, steps, outputs)
    classes: list[str] | None
    share: np.ndarray  # (height, width) of all the test cases, those that bought each pixel

    @classmethod
    def load(cls, report: Report, row: pd.Series) -> Self:
        manifest, arrays = report.manifest(row), report.arrays(row)
        shape = manifest["image_shape"]
        return cls(
            arrays["images"].reshape(-1, *shape),
            arrays.get("labels"),
            arrays["bought_at"].reshape(-1, *shape),
            arrays["rounds"],
            arrays["predictions"].clip(0, 1),
            manifest["classes"],
            arrays["buyers"].reshape(shape) / row.n_test,
        )

    def draw(self, column: np.ndarray, case: int, step: int) -> None:
        """Fill two axes: what was held after ``step`` purchases, and the prediction from it."""
        above, below = column
        grey = self.images[case][..., None]
        held = (self.bought_at[case] <= step)[..., None]
        above.imshow(np.where(held, grey, 0.75 * HIDDEN + 0.25 * grey).clip(0, 1))
        above.set_title(f"{held.sum()} px", fontsize=8)
        above.set_axis_off()
        self._draw_prediction(below, case, self.predictions[case, step])

    def _draw_prediction(self, axes: Axes, case: int, prediction: np.ndarray) -> None:
        if self.classes is None or self.labels is None:
            axes.imshow(prediction.reshape(self.images.shape[1:]), cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
            return
        places = np.arange(len(self.classes))
        colours = np.where(places == self.labels[case], "#D55E00", "#777777")
        axes.bar(places, prediction, color=colours)
        first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        axes.set(ylim=(0, 1), yticks=[0, 1] if first else [], ylabel="P(class)" if first else "")
        axes.set_xticks(places, self.classes, fontsize=6)


def _grid(pairs: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure, axes = plt.subplots(2 * pairs, columns, figsize=(1.25 * columns, 2.3 * pairs + 0.5))
    return figure, axes.reshape(pairs, 2, columns)


def acquisition_process(cases: ImageCases, shown: range, columns: int = 8) -> Figure:
    """Fig. 1, 2 and D.1 to D.4: these test cases, at evenly spaced steps up to the stop."""
    figure, axes = _grid(len(shown), columns)
    for pair, case in zip(axes, shown, strict=True):
        steps = np.unique(np.linspace(0, cases.rounds[case], columns).round().astype(int))
        for column, step in enumerate(steps):
            cases.draw(pair[:, column], case, step)
        for unused in pair[:, len(steps) :].flat:
            unused.set_axis_off()
    return figure


def examples(cases: ImageCases, columns: int = 8) -> Figure:
    """Fig. 4 and 5: the first test cases, where the policy stopped."""
    figure, axes = _grid(2, columns)
    for case in range(2 * columns):
        cases.draw(axes[case // columns, :, case % columns], case, cases.rounds[case])
    return figure


def frequencies(named: dict[str, ImageCases]) -> Figure:
    """Fig. D.5 and D.6: the share of test cases that bought each pixel, a panel per policy."""
    figure, (panels,) = plt.subplots(1, len(named), figsize=(9, 4.8), squeeze=False)
    for axes, (title, cases) in zip(panels, named.items(), strict=True):
        drawn = axes.imshow(cases.share, cmap="cividis", vmin=0, vmax=1)
        axes.set(title=title, xlabel="Pixel column", ylabel="Pixel row")
    figure.colorbar(drawn, ax=panels, label="Share of test cases that bought the pixel", shrink=0.8)
    return figure
