"""Checking where a result will go before the work, and not after it."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from afakit._storage import arrays as storage


def is_model(path: Path) -> bool:
    try:
        return "model" in storage.read(path, None)[0]
    except ValueError:
        return False


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).lstrip().lower().startswith((b"<!doctype html", b"<html"))


def check_output(
    output: Path, kind: str, is_of_kind: Callable[[Path], bool], *inputs: Path | None
) -> None:
    """Only an empty file, or an earlier one of the same ``kind``, may be replaced."""
    if output.is_dir():
        raise ValueError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise ValueError(f"The folder {output.parent} does not exist.")
    if output.exists():
        if any(path and path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is also an input, and would be overwritten.")
        if not output.is_file() or (output.stat().st_size and not is_of_kind(output)):
            raise ValueError(
                f"{output} exists, and is not {kind}. Choose another name, or delete it first."
            )
        if not os.access(output, os.W_OK):
            raise ValueError(f"{output} cannot be written: it is read-only.")
    try:
        with tempfile.NamedTemporaryFile(dir=output.parent):
            pass
    except OSError as error:
        raise ValueError(f"{output} cannot be written: {error.strerror}.") from None
