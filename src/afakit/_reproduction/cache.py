"""The pipeline's two dealings with DVC: restoring missing results, and recording new ones."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from afakit._files import replacing


def _dvc(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "dvc", *arguments], check=True)


def allow_dvc_without_git() -> None:
    """A source archive has no repository, and DVC must be told so."""
    if not Path(".git").exists() and not Path(".dvc/config.local").exists():
        _dvc("config", "--local", "core.no_scm", "true")


def restore(outputs: Iterable[str]) -> int:
    """Copy what is missing out of DVC's cache or remote. What neither has will be computed."""
    missing = [output for output in outputs if not Path(output).exists()]
    if not missing or not Path("dvc.lock").exists():
        return 0
    from dvc.api import DVCFileSystem  # slow to import, and seldom needed
    from dvc.exceptions import DvcException

    files, restored = DVCFileSystem(str(Path.cwd())), 0
    for output in missing:
        try:
            if files.isfile(f"/{output}"):
                with replacing(Path(output)) as temporary:
                    files.get_file(f"/{output}", str(temporary))
                restored += 1
        except (OSError, KeyError, DvcException):
            continue
    return restored


def record(tier: str) -> None:
    """Put a finished tier in DVC's cache. Under ``dvc repro``, DVC does that itself."""
    if "DVC_STAGE" not in os.environ:
        _dvc("commit", "--force", "--quiet", tier)
