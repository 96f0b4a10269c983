"""Stored results: telling whole ones from damaged ones, and keeping them in DVC.

Beside each job's output stands a JSON file with the SHA-256 of every file that the job wrote.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from afakit._storage.files import replacing, sha256, write_text

SUFFIX = ".checksums"


def checksum_file(output: Path) -> Path:
    return output.with_name(output.name + SUFFIX)


def write_checksums(output: Path, temporary: Path, others: Iterable[Path] = ()) -> None:
    """Call it before ``temporary`` becomes ``output``, so that no output is ever without them."""
    checksums = {output.as_posix(): sha256(temporary)}
    checksums |= {path.as_posix(): sha256(path) for path in others}
    write_text(checksum_file(output), json.dumps(checksums, indent=1) + "\n")


def _recorded(output: Path) -> dict[str, object]:
    """Empty if the checksums are themselves missing or unreadable."""
    try:
        checksums = json.loads(checksum_file(output).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return checksums if isinstance(checksums, dict) else {}


def damaged_files(output: Path) -> list[Path]:
    """Those of a job's files that are missing, or are no longer what the job wrote."""
    recorded = _recorded(output)
    if output.as_posix() not in recorded:
        return [output]
    files = {Path(name): checksum for name, checksum in recorded.items()}
    return [
        path for path, checksum in files.items() if not path.is_file() or sha256(path) != checksum
    ]


def outputs_in(folder: Path) -> Iterator[Path]:
    """Every output that has checksums, those of earlier settings included."""
    for path in sorted(folder.rglob(f"*{SUFFIX}")):
        yield path.with_name(path.name.removesuffix(SUFFIX))


def discard(output: Path) -> None:
    output.unlink(missing_ok=True)
    checksum_file(output).unlink(missing_ok=True)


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
