"""The pipeline's dealings with DVC: restoring missing results, and recording new ones."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from afakit._storage.files import replacing
from reproduction.running.checksums import checksum_file, damaged_files, discard


def _dvc(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "dvc", *arguments], check=True)


def allow_dvc_without_git() -> None:
    """A source archive has no repository, and DVC must be told so."""
    if not Path(".git").exists() and not Path(".dvc/config.local").exists():
        _dvc("config", "--local", "core.no_scm", "true")


def restore(outputs: Iterable[Path]) -> list[Path]:
    """Copy what is missing out of DVC's cache or remote. What neither has whole is left missing."""
    missing = [output for output in outputs if not output.exists()]
    if not missing or not Path("dvc.lock").exists():
        return []
    from dvc.api import DVCFileSystem  # slow to import, and seldom needed

    stored = DVCFileSystem(str(Path.cwd()))
    return [output for output in missing if _restore_one(stored, output)]


def _restore_one(stored: Any, output: Path) -> bool:
    from dvc.exceptions import DvcException

    files = {f"/{path.as_posix()}": path for path in (checksum_file(output), output)}
    try:
        if not all(map(stored.isfile, files)):
            return False
        for name, path in files.items():
            with replacing(path) as temporary:
                stored.get_file(name, str(temporary))
    except (OSError, KeyError, DvcException):  # listed in dvc.lock, but in no cache within reach
        discard(output)
        return False
    if not damaged_files(output):
        return True

    discard(output)
    # DVC trusts what its cache holds, and would keep the bad copy in place of a good one.
    for name in files:
        cached = stored.repo.cache.local.oid_to_path(stored.info(name)["dvc_info"]["md5"])
        Path(cached).unlink(missing_ok=True)
    return False


def record(tier: str) -> None:
    """Put a finished tier in DVC's cache. Under ``dvc repro``, DVC does that itself."""
    if "DVC_STAGE" not in os.environ:
        _dvc("commit", "--force", "--quiet", tier)
