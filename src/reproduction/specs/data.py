"""The jobs that fetch and prepare data."""

from typing import Literal

from pydantic import PositiveInt

from afakit._core.settings import Settings
from afakit._preprocessing.split import Fold
from afakit.datasets._catalogue import RemoteFile, Source

TaskName = Literal["classification", "regression", "reconstruction"]


class DownloadSpec(Settings):
    file: RemoteFile
    reader: str


class FreeStart(Settings):
    """Each row starts with one of ``pool`` random sets of ``size`` groups, at no charge."""

    size: PositiveInt
    pool: PositiveInt


class PrepareSpec(Settings):
    source: Source  # without its remote files, which are the job's inputs
    path_hashes: tuple[tuple[str, str], ...]  # the name and SHA-256 of each of the user's own files
    task: TaskName
    balanced: bool
    free: FreeStart | None
    training_rows: int | None
    max_rounds: int | None
    seed: int
    fold: Fold | None
