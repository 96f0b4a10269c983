"""A case as a client sends it, read cell by cell so that nothing else can change its meaning."""

import functools
import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._model.advice import UNAVAILABLE
from afakit._preprocessing.names import Names
from afakit._tables.cells import Cells
from afakit._tables.schema import Schema

MAX_CELL_CHARACTERS = 200
# Clients send a case's earlier cells again at each step, and reading one takes longer than its
# share of a batched step. So the latest single cells are remembered.
REMEMBERED_CELLS = 20_000


class CellError(ValueError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class Cell(NamedTuple):
    value: Any  # a number or a category; NaN or None if it was not measured
    scaled: np.ndarray  # the column's features
    warnings: tuple[str, ...]


class ReadCase(NamedTuple):
    x: np.ndarray  # (features,)
    values: np.ndarray  # (columns,) of objects
    unavailable: np.ndarray  # (columns,)
    warnings: list[str]
    others: dict[str, str]  # for the log: the ID, the true answers, and the ignored columns


class Reader:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        targets = [name for name in schema.target_names if name not in schema.names]
        self.id_name = "case_id"
        while self.id_name in Names([*schema.names.names, *targets]):
            self.id_name = f"_{self.id_name}"
        self.names = Names([*schema.names.names, *targets, self.id_name])
        self._places = {name: place for place, name in enumerate(self.names.names)}
        self._spans = [schema.span(place) for place in range(len(schema.columns))]
        self._is_feature = [*~schema.is_ignored, *[False] * (len(targets) + 1)]
        self.cell = functools.lru_cache(REMEMBERED_CELLS, typed=True)(self._cell)

    def _cell(self, place: int, given: str | float | bool) -> Cell:
        is_number = type(given) in (int, float) and self.schema.columns[place].levels is None
        rows = np.array([given], dtype=float if is_number else object)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            (value,) = self.schema.read_cells({place: Cells(self.names.names[place], rows)})
            _, scaled = self.schema.cell(place, value)
        said = (str(each.message) for each in caught if each.category is UserWarning)
        return Cell(value.tolist()[0], scaled.numpy(), tuple(said))

    def _place(self, name: str) -> int:
        if name in self._places:
            return self._places[name]
        return self.names.position(name[:MAX_CELL_CHARACTERS])

    def read(self, cells: Mapping[str, Any]) -> ReadCase:
        """Raises `CellError`. A cell that is absent or null is not measured yet."""
        columns = len(self.schema.columns)
        x = np.full(self.schema.problem.n_features, np.nan, np.float32)
        case = ReadCase(x, np.full(columns, np.nan, object), np.zeros(columns, bool), [], {})
        seen = set()
        for name, given in cells.items():
            try:
                place = self._place(name)
                if place in seen:
                    raise ValueError(f"The column {self.names.names[place]!r} is given twice.")
                seen.add(place)
                if given is not None:
                    self._record(case, place, _checked(name, given))
            except ValueError as error:
                raise CellError(name[:MAX_CELL_CHARACTERS], str(error)) from None
        return case

    def _record(self, case: ReadCase, place: int, given: str | float | bool) -> None:
        if not self._is_feature[place]:
            if not pd.isna(given):
                case.others[self.names.names[place]] = str(given)
        elif isinstance(given, str) and given.strip() == UNAVAILABLE:
            case.unavailable[place] = True
        else:
            case.values[place], case.x[self._spans[place]], said = self.cell(place, given)
            case.warnings.extend(said)


def _checked(name: str, given: Any) -> str | float | bool:
    if isinstance(given, str):
        if len(given) > MAX_CELL_CHARACTERS:
            raise ValueError(
                f"Column {name!r}: a cell holds {MAX_CELL_CHARACTERS} characters at most."
            )
        if not given.isascii() and any("\ud800" <= letter <= "\udfff" for letter in given):
            raise ValueError(f"Column {name!r}: the text is not valid Unicode.")
    elif not isinstance(given, int | float):
        raise ValueError(f"Column {name!r}: a cell must be a number, text, true, false or null.")
    elif isinstance(given, int) and given.bit_length() > 1000:
        return math.inf  # as it would be in a file
    return given
