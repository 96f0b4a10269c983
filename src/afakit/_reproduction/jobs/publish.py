"""Copy a finished report to a small folder that can be committed."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from afakit._experiments.index_page import index_page
from afakit._experiments.provenance import provenance

MOST_BYTES = 15_000_000


def _assemble(spec: dict[str, Any], folder: Path) -> None:
    report = Path(spec["folder"])
    copies = {name: [report / name] for name in ("curves.csv", "jobs.csv")}
    for name in spec["notebooks"]:
        copies[f"notebooks/{name}.ipynb"] = [report / f"{name}.ipynb"]
        for made in sorted(report.glob(f"figures/{name}/*")):
            place = {".png": "figures/", ".csv": "tables/"}[made.suffix] * (made.stem != "claims")
            copies.setdefault(place + made.name, []).append(made)
    for place, (source, *others) in copies.items():
        if others:
            raise ValueError(f"Two notebooks write {source.name}.")
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / place)
    about = provenance(spec["tier"], spec["sources"], spec["prepared"])
    (folder / "provenance.json").write_text(json.dumps(about, indent=1) + "\n", "utf-8")
    (folder / "README.md").write_text(index_page(folder, spec["tier"], spec["notebooks"]), "utf-8")


def check(folder: Path) -> None:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if (size := sum(path.stat().st_size for path in files)) > MOST_BYTES:
        raise ValueError(f"The report has {size / 1e6:.1f} MB. The limit is {MOST_BYTES / 1e6:g}.")
    # A path of one part, such as /app, can occur by chance in an encoded picture.
    local = [f"{p}/" for p in (Path.cwd(), Path.home(), Path(sys.prefix)) if len(p.parts) > 2]
    for path in files:
        if path.suffix != ".png" and any(place in path.read_text("utf-8") for place in local):
            raise ValueError(f"{path.name} holds a path of this machine, perhaps in a warning.")


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    target = Path(spec["to"])
    index = target / "README.md"
    ours = index.is_file() and index.read_text("utf-8").startswith("# Results of the ")
    if any(target.glob("*")) and not ours:
        raise ValueError(f"{target} holds other files. Publishing would replace them.")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        _assemble(spec, fresh := Path(scratch, "fresh"))
        check(fresh)
        target.rename(Path(scratch, "old"))
        fresh.rename(target)
    output.touch()
