"""Where things go: results to standard output or to a file, and all else to standard error.

Nothing slow is imported here, so that help is instant.
"""

import io
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from afakit._reports.plain_text import printable as printable


def tell(message: Any) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Bad input ends in one line and exit code 1. A warning is one line too."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow locale must not lose the whole result
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else error
            tell(f"Error: {cause}")
            raise typer.Exit(1) from None
        except (ValueError, FloatingPointError) as error:
            tell(f"Error: {error}")
            raise typer.Exit(1) from None


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from afakit._training.optimiser import on_progress

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1)

        def show(what: str, share: float) -> None:
            bar.update(task, description=f"{title} {what}", completed=min(share, 0.99))

        token = on_progress.set(show)
        try:
            yield
            bar.update(task, description=title, completed=1)
        finally:
            on_progress.reset(token)


def check_model_output(output: Path, *inputs: Path | None) -> None:
    """Raise ``ValueError`` unless a model may be saved there. Call it before the work."""
    _check_output(output, "a saved model", _is_model, inputs)


def check_page_output(output: Path, *inputs: Path | None) -> None:
    """Likewise for an HTML page."""
    from afakit._reports.pages import is_own_page

    _check_output(output, "a page that afakit wrote", is_own_page, inputs)


def _is_model(path: Path) -> bool:
    from afakit._storage import arrays as storage

    try:
        return "model" in storage.read(path, None)[0]
    except ValueError:
        return False


def _check_output(
    output: Path, kind: str, is_of_kind: Callable[[Path], bool], inputs: tuple[Path | None, ...]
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
