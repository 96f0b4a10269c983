"""The data sets of the reproduction, with their prices. See docs/data.md."""

from afakit._preprocessing.dataset import Dataset
from afakit.datasets._loading import load

__all__ = ["Dataset", "load"]
