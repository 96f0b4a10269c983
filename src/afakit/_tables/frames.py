"""Whatever table a Python user passes, as a pandas frame with its names and its gaps."""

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
    """None unless its columns have names, as in pandas, polars, pyarrow or a structured array."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, np.ndarray) and table.dtype.names:
        return pd.DataFrame({name: unmasked(table[name]) for name in table.dtype.names})
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return pd.DataFrame({name: _as_pandas(frame[name]) for name in frame.columns})
    return table.to_pandas() if hasattr(table, "column_names") else None  # such as a RecordBatch


def unmasked(values: Any) -> Any:
    """NaN for what a NumPy mask hides."""
    if not np.ma.is_masked(values):
        return values
    return values.astype(float if values.dtype.kind in "iuf" else object).filled(np.nan)


def as_frame(table: Any) -> pd.DataFrame:
    """An array's columns are named by their positions, and ``attrs["is_array"]`` says so."""
    frame = from_any_frame(table)
    if frame is None:
        if isinstance(table, list | tuple):
            table = np.array(list(map(unmasked, table)), dtype=object)
        frame = pd.DataFrame(check_array(unmasked(table), dtype=None, ensure_all_finite=False))
        frame.attrs["is_array"] = True
    if frame.empty:
        raise ValueError(
            f"X has {len(frame)} samples and {frame.shape[1]} features. "
            "It needs at least one of each."
        )
    return frame
