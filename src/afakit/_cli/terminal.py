"""Messages and progress. Results go to standard output, and all else to standard error."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer


def printable(value: Any) -> str:
    """A user's text, without the characters that would steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(value))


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
