"""Self-contained HTML pages, from the files in ``templates``. Jinja escapes every value."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

# How every page starts, which tells it from a user's own. See templates/page.html.
OPENING = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;"""

_templates = Environment(
    loader=PackageLoader("afakit._reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """Fill a template in. The page runs no script but the files ``scripts``, in that order."""
    folder = files("afakit._reports") / "templates"
    code = "".join((folder / script).read_text("utf-8") for script in scripts)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _templates.get_template(template).render(values, script=Markup(code), digest=digest)


def is_own_page(path: Path) -> bool:
    """Whether afakit wrote the file."""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING
