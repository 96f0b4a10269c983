"""The IDX format of MNIST and Fashion-MNIST."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from afakit._preprocessing.dataset import Dataset, grouped, numbered


def read_idx(path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is cut short or is not a gzip file.") from error
    if len(content) < 4 or content[:3] != b"\0\0\x08":
        raise ValueError(f"{path} is not an IDX file of unsigned bytes.")
    header = 4 + 4 * content[3]
    shape = [int.from_bytes(content[start : start + 4]) for start in range(4, header, 4)]
    if len(content) != header + math.prod(shape):
        raise ValueError(f"{path} does not hold the {shape} values that its header promises.")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)


def read_images(
    files: list[Path], *, side: int | None = None, patch: int = 1, pixels: list[int] | None = None
) -> Dataset:
    """From training images and labels, then test ones. Each square ``patch`` is one group.

    With ``pixels``, it is a table of only those.
    """
    train_images, train_labels, test_images, test_labels = map(read_idx, files)
    images = torch.from_numpy(np.concatenate([train_images, test_images]))[:, None].float() / 255
    if side:
        images = torch.nn.functional.interpolate(
            images, (side, side), mode="bilinear", antialias=True
        )
    height, width = images.shape[2:]
    row, column = np.indices((height, width)).reshape(2, -1) // patch
    names = numbered("pixel", height * width)
    patches = grouped(names, row * math.ceil(width / patch) + column, "patch")
    x = pd.DataFrame(images.flatten(1).numpy(), columns=names)
    y = np.concatenate([train_labels, test_labels])
    is_test = np.arange(len(images)) >= len(train_images)
    if pixels is not None:
        return Dataset(x.iloc[:, pixels], y, is_test=is_test)
    return Dataset(
        X=x,
        y=y,
        feature_groups=patches if patch > 1 else None,
        image_shape=(height, width),
        is_test=is_test,
    )


READER = read_images
