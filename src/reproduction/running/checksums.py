"""Telling a whole result from a damaged one.

Beside each job's output stands a JSON file with the SHA-256 of every file that the job wrote.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from afakit._storage.files import sha256, write_text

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
