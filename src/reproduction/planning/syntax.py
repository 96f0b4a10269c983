"""What a piece of Python does and imports, whatever its comments, docstrings and layout."""

import ast
import hashlib
from collections.abc import Iterator
from typing import NamedTuple

# Fields that say how something was written, or that follow from where it stands.
IGNORED_FIELDS = ("ctx", "kind", "type_comment", "type_ignores")


class Import(NamedTuple):
    module: str  # with its leading dots, if it is relative
    names: tuple[str, ...] = ()  # those of ``from module import ...``


class Code(NamedTuple):
    fingerprint: str
    imports: tuple[Import, ...]


# By the SHA-256 of the source. A run hands these to its jobs, which then need parse nothing.
ANALYSED: dict[str, Code] = {}


def _does_nothing(node: object) -> bool:
    """A docstring, or the ``pass`` that may stand in its place."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return isinstance(node.value.value, str)
    return isinstance(node, ast.Pass)


def _pieces(string: ast.JoinedStr) -> list[object]:
    """An f-string's parts, with text in single letters: Python 3.12 divides it up differently."""
    pieces: list[object] = []
    for part in string.values:
        pieces += str(part.value) if isinstance(part, ast.Constant) else [part]
    return pieces


def _written_out(node: object) -> str:
    """Like `ast.dump`, but the same in every version of Python."""
    if isinstance(node, list):
        return f"[{','.join(_written_out(item) for item in node if not _does_nothing(item))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.JoinedStr):
        return f"f{_written_out(_pieces(node))}"
    # Newer versions add fields, which are empty in code that older ones can read.
    fields = [
        f"{name}={_written_out(value)}"
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and name not in IGNORED_FIELDS
    ]
    return f"{type(node).__name__}({','.join(fields)})"


def _imports(node: ast.AST) -> Iterator[Import]:
    """At any depth of nesting."""
    if isinstance(node, ast.Import):
        yield from (Import(alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield Import(module, tuple(alias.name for alias in node.names))
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # an expression holds no statement
            yield from _imports(child)


def analysed(source: bytes | str, file: str) -> Code:
    digest = hashlib.sha256(source.encode() if isinstance(source, str) else source).hexdigest()
    if digest not in ANALYSED:
        ANALYSED[digest] = _analyse(source, file)
    return ANALYSED[digest]


def _analyse(source: bytes | str, file: str) -> Code:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise ValueError(f"{file} is not valid Python: {error.msg}, line {error.lineno}.") from None
    fingerprint = hashlib.sha256(_written_out(tree).encode()).hexdigest()
    return Code(fingerprint, tuple(_imports(tree)))
