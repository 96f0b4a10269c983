"""Pictures of single cases: which pixels were bought, and what was predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reproduction.figures.curves import WIDTH
from reproduction.results import Report

HIDDEN = np.array([0.42, 0.6, 0.42])
COLUMNS = 8
ACROSS, DOWN = 1.1, 2.4  # from one case or step to the next, in widths of an image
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

    def draw(self, axes: Axes, left: float, top: float, case: int, step: int) -> None:
        """What was held after ``step`` purchases, and below it the prediction from that."""
        grey = self.images[case][..., None]
        held = (self.bought_at[case] <= step)[..., None]
        seen = np.where(held, grey, 0.75 * HIDDEN + 0.25 * grey).clip(0, 1)
        axes.imshow(seen, extent=(left, left + 1, top + 1, top), interpolation="none")
        title, prediction = f"{held.sum()} px", self.predictions[case, step]
        if self.classes is None or self.labels is None:
            place = (left, left + 1, top + 2.05, top + 1.05)
            filled = prediction.reshape(self.images.shape[1:])
            axes.imshow(filled, "gray", vmin=0, vmax=1, extent=place, interpolation="none")
        else:
            title += f", says {self.classes[prediction.argmax()]}"
            classes = np.arange(len(self.classes))
            colours = np.where(classes == self.labels[case], "black", "#AAAAAA").tolist()
            x, floor = left + (classes + 0.5) / len(classes), top + 2
            heights = np.maximum(0.9 * prediction, 0.015)  # so that every class has a mark
            axes.vlines(x, floor, floor - heights, colours, linewidth=55 / len(classes))
        axes.text(left + 0.5, top - 0.06, title, ha="center", fontsize=8)

    def sheet(self, lines: Sequence[Sequence[tuple[int, int]]]) -> Figure:
        """Each line has pairs of a case and a step. One axes for all is far quicker than many."""
        width, height = ACROSS * COLUMNS, DOWN * len(lines)
        figure, axes = plt.subplots(figsize=(WIDTH, height * WIDTH / width + 0.3))
        for line, cells in enumerate(lines):
            for column, (case, step) in enumerate(cells):
                self.draw(axes, ACROSS * column, DOWN * line, case, step)
        axes.set(xlim=(-0.05, width - 0.05), ylim=(height - 0.3, -0.3))
        axes.set_axis_off()
        return figure


def acquisition_process(cases: ImageCases, shown: range) -> Figure:
    """Fig. 1, 2 and D.1 to D.4: these test cases, at evenly spaced steps up to the stop."""
    lines = []
    for case in shown:
        steps = np.unique(np.linspace(0, cases.rounds[case], COLUMNS).round().astype(int))
        lines.append([(case, step) for step in steps])
    return cases.sheet(lines)


def examples(cases: ImageCases) -> Figure:
    """Fig. 4 and 5: the first test cases, where the policy stopped."""
    stops = list(enumerate(cases.rounds[: 2 * COLUMNS]))
    return cases.sheet([stops[:COLUMNS], stops[COLUMNS:]])


def frequencies(named: dict[str, ImageCases]) -> Figure:
    """Fig. D.5 and D.6: the share of test cases that bought each pixel, a panel per policy."""
    figure, (panels,) = plt.subplots(1, len(named), figsize=(WIDTH, 4.4), squeeze=False)
    for axes, (title, cases) in zip(panels, named.items(), strict=True):
        drawn = axes.imshow(cases.share, "cividis", vmin=0, vmax=1, interpolation="none")
        axes.set_title(title)
        axes.set_axis_off()
    figure.colorbar(drawn, ax=panels, label="Share of test cases that bought the pixel", shrink=0.8)
    return figure
