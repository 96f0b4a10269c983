"""Whatever table a Python user passes, as a pandas frame."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array


def _as_pandas(series: nw.Series[Any]) -> pd.Series:
    """Without pyarrow, which the libraries' own conversions need."""
    if series.dtype.is_integer() or series.dtype.is_float():
        return pd.Series(series.to_numpy())
    is_categorical = isinstance(series.dtype, nw.Categorical | nw.Enum)
    return pd.Series(series.to_list(), dtype="category" if is_categorical else object)


def from_any_frame(table: Any) -> pd.DataFrame | None:
    """None unless it is a data frame, of pandas, polars, pyarrow or another such library."""
    if isinstance(table, pd.DataFrame):
        return table
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    return pd.DataFrame({name: _as_pandas(frame[name]) for name in frame.columns})


def as_frame(table: Any) -> pd.DataFrame:
    """An array's columns are named by their positions."""
    frame = from_any_frame(table)
    if frame is None:
        rows = np.array(table, dtype=object) if isinstance(table, list | tuple) else table
        frame = pd.DataFrame(check_array(rows, dtype=None, ensure_all_finite=False))
    if frame.empty:
        raise ValueError(
            f"X has {len(frame)} samples and {frame.shape[1]} features. "
            "It needs at least one of each."
        )
    return frame
