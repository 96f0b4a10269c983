"""What a plan must know of a notebook, which is a script in jupytext's percent format."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from afakit._core.settings import unknown_name
from reproduction.planning.keys import key
from reproduction.planning.syntax import Import, analysed

NOTEBOOKS = Path("notebooks")
CELL_START = re.compile(r"^(?=# %%(?: |$))", re.MULTILINE)
MAGIC = re.compile(r"^\s*# ?[%!].*", re.MULTILINE)  # jupytext turns these comments into commands


@dataclass(frozen=True)
class Notebook:
    fingerprint: str  # covers its prose, which is shown, and not its code's comments
    imports: tuple[Import, ...]
    parameters: frozenset[str]
    strings: frozenset[str]  # those in its code, among them the names of its figures


def read_notebook(name: str) -> Notebook:
    path = NOTEBOOKS / f"{name}.py"
    if not path.is_file():
        raise unknown_name("notebook", name, (other.stem for other in NOTEBOOKS.glob("*.py")))
    text = path.read_text("utf-8")
    imports = analysed(text, str(path)).imports

    parts: list[object] = []
    parameters: set[str] = set()
    strings: set[str] = set()
    for cell in CELL_START.split(text):
        header = cell.partition("\n")[0]
        if re.search(r"\[(markdown|md|raw)\]", header):
            parts.append(cell.strip())
            continue
        nodes = list(ast.walk(ast.parse(cell)))
        constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
        cell_strings = sorted(value for value in constants if isinstance(value, str))
        strings.update(cell_strings)
        # The strings count too, since one that stands alone is no docstring here: it is displayed.
        parts += [analysed(cell, str(path)).fingerprint, cell_strings, MAGIC.findall(cell)]
        if '"parameters"' in header:
            names = [node for node in nodes if isinstance(node, ast.Name)]
            parameters.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return Notebook(key(parts), imports, frozenset(parameters), frozenset(strings))
