"""What a published report was made from, and on what."""

import importlib.metadata
import os
import platform
import subprocess
from pathlib import Path

from afakit._storage.files import sha256

SOURCES = ("Snakefile", "workflow", "config", "src", "notebooks")


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):  # a source archive has no repository
        return None
    return done.stdout.strip()


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def provenance(
    tier: str, source_hashes: dict[str, tuple[str, ...]], prepared: list[Path]
) -> dict[str, object]:
    changes = _git("status", "--porcelain", "--", *SOURCES)
    packages = {package.name: package.version for package in importlib.metadata.distributions()}
    return {
        "tier": tier,
        "commit": _git("rev-parse", "HEAD"),
        "uncommitted_changes": None if changes is None else bool(changes),
        "hardware": {
            "processor": _processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
            "system": f"{platform.system()} {platform.machine()}",
        },
        "python": platform.python_version(),
        "packages": dict(sorted(packages.items())),
        "accepted_source_hashes": source_hashes,
        "prepared_data_hashes": {path.name: sha256(path) for path in prepared},
    }
