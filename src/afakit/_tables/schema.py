"""The bridge between a user's columns and a problem's features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.problem import Problem
from afakit._core.tasks import Regression, has_several_targets
from afakit._preprocessing.names import Names
from afakit._preprocessing.transform import Scaler, side_by_side
from afakit._tables.cells import Cells
from afakit._tables.columns import Column
from afakit._tables.reading import Reading, read_columns, read_frame


@dataclass(frozen=True)
class Target:
    """How the target is written in a file."""

    reading: Reading
    spellings: tuple[str, ...] | None = None  # of the classes, if they were read from a file
    positive: int | None = None  # the number of the class that was named as the positive one
    names: tuple[str, ...] = ()  # of its columns, if they are known


@dataclass(frozen=True)
class Schema:
    problem: Problem
    columns: tuple[Column, ...]
    scaler: Scaler
    classes: np.ndarray | None  # in the user's own type
    target: Target
    # The least and the greatest value of each numeric target in training. Old files hold none.
    target_range: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    subject: str | None = None  # the column that said whose row it is, if one did
    by_position: bool = False  # a frame's names are not looked at, as an array has none
    currency: str = ""  # the sign on the prices, if the price list had one

    @cached_property
    def names(self) -> Names:
        return Names((column.name for column in self.columns), "feature")

    @cached_property
    def first_feature(self) -> np.ndarray:
        """(columns,) where each one's features start. They need not be in the columns' order."""
        starts = {name: place for place, name in [*enumerate(self.problem.feature_names)][::-1]}
        return np.array([starts[column.name] for column in self.columns])

    @cached_property
    def group_of_column(self) -> np.ndarray:
        return np.array(self.problem.group_of)[self.first_feature]

    @cached_property
    def is_ignored(self) -> np.ndarray:
        """(columns,) those that were empty in training, or identifiers."""
        return np.array([column.reading.kind == "ignored" for column in self.columns])

    def span(self, place: int) -> slice:
        """The features of one column."""
        return slice(
            self.first_feature[place], self.first_feature[place] + self.columns[place].width
        )

    def whole_groups(self, per_column: np.ndarray) -> np.ndarray:
        """(rows, groups): where the (rows, columns) mask holds for all of a group's columns."""
        lacking = np.zeros((self.problem.n_groups, len(per_column)), bool)
        np.logical_or.at(lacking, self.group_of_column, ~per_column.T)
        return ~lacking.T

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Cells as a user wrote them, in the model's column order, to numbers and categories."""
        readings = [column.reading for column in self.columns]
        return read_frame(readings, frame, warn=self._warns_of_ranges)

    def read_cells(self, by_place: dict[int, Cells]) -> list[np.ndarray]:
        readings = [self.columns[place].reading for place in by_place]
        return read_columns(readings, list(by_place.values()), warn=self._warns_of_ranges)

    @property
    def _warns_of_ranges(self) -> bool:
        """A pixel's own range says little: the border of an image is nearly always blank."""
        return self.problem.image_shape is None

    def features(self, values: pd.DataFrame) -> Tensor:
        """From what `read` returned."""
        places = self.first_feature.argsort()
        parts = (self.columns[place].encode(values.iloc[:, place].to_numpy()) for place in places)
        return torch.as_tensor(self.scaler(side_by_side(parts)))

    def cell(self, place: int, value: np.ndarray) -> tuple[slice, Tensor]:
        """The features that one value of one column sets, once it has been read."""
        span = self.span(place)
        scaler = Scaler(self.scaler.raw[span], self.scaler.scaled[span])
        return span, torch.as_tensor(scaler(self.columns[place].encode(value)))[0]

    def spelled(self, answers: np.ndarray) -> np.ndarray:
        """Labels as the training file spelled them. Other answers stay as they are."""
        if self.classes is None or self.target.spellings is None:
            return answers
        return np.array(self.target.spellings, dtype=object)[self.classes.searchsorted(answers)]

    @property
    def target_names(self) -> list[str]:
        """Those that the model was not told are numbered. Reconstruction has none."""
        task = self.problem.task
        if self.target.names or not task.supervised:
            return list(self.target.names)
        if not has_several_targets(task):
            return ["target"]
        return [f"target {number + 1}" for number in range(task.n_outputs)]

    def targets(self, standardised: np.ndarray) -> np.ndarray:
        """(rows, targets) in their own units, and within their range in training."""
        assert isinstance(self.problem.task, Regression)
        values = self.problem.task.in_own_units(standardised)
        return values if self.target_range is None else values.clip(*self.target_range)

    def rows(self, prediction: Tensor, held: pd.DataFrame | None = None) -> np.ndarray:
        """Completed rows. The ``held`` cells are returned exactly as they came."""
        outputs = prediction.double().cpu().numpy()
        # Reconstruction scales linearly. An indicator keeps its score, so that the likeliest wins.
        low, high = self.scaler.raw.T
        raw = low + outputs.clip(0, 1) * (high - low)
        rows = np.column_stack(
            [column.decode(raw[:, self.span(place)]) for place, column in enumerate(self.columns)]
        )
        if held is None:
            return rows
        return np.where(held.isna(), rows, held.to_numpy(object)).astype(rows.dtype)
