"""Settings of the docs site, which ``./run docs`` builds with Sphinx.

The site's source folder is the whole repository. So the README is its front page, and a relative
link leads to the same page as on a git host.
"""

import inspect
import re
import sys
from pathlib import Path

from pygments.lexers import TextLexer

import afakit

ROOT = Path(__file__).parents[1]
TIERS = [path.stem for path in ROOT.glob("config/tiers/*.yaml")]

project = "afakit"
release = afakit.__version__
sys.path.append(str(ROOT / "docs"))
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "tutorial_pages"]

root_doc = "README"
include_patterns = [
    "*.md",
    "benchmarks/README.md",
    "docs/*.md",
    "docs/tutorials/*.md",
    "docs/api/*.rst",
    "results/published/*.md",
]
# Sphinx walks every folder that is not excluded, and these can be huge.
exclude_patterns = [".*", "build", "data", "logs", *(f"results/{tier}" for tier in TIERS)]
myst_heading_anchors = 4  # so that page.md#a-heading works as on a git host
smartquotes = False  # so that "auto" and --budget can be copied

default_role = "py:obj"  # `name` in a docstring links to that name, if it is public
autodoc_default_options = {
    "members": True,
    # Show what a class inherits from afakit's private bases, but not from these.
    "inherited-members": "BaseEstimator, BaseModel, Env, Module, tuple",
    # The first three are scikit-learn's. The class's own docstring lists the last.
    "exclude-members": "get_metadata_routing, set_fit_request, set_score_request, settings_type",
}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
add_module_names = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # a list, like the parameters
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"afakit {release}"
html_copy_source = False
html_show_copyright = False


def toctree(pages, *options):
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def add_navigation(app, page, source):
    """Append the site's menus, which a git host would show as raw text if the pages held them."""
    if page == "README":
        # The rows of its tables of pages. A page that they lack is then a warning.
        rows = re.findall(r"^\|[^|]+\| \[(.+?)\]\((\S+)\.md\)", source[0], re.MULTILINE)
        manual = [f"{title} <{path}>" for title, path in rows]
        source[0] += toctree([*manual, "The published run <results/published/README>"], ":hidden:")
    elif page == "docs/api":
        source[0] += toctree(["api/*"], ":glob:", ":maxdepth: 2")
    elif page == "docs/performance":
        source[0] += toctree(["../benchmarks/README"], ":hidden:")
    elif page == "docs/tutorials":
        source[0] += toctree(["tutorials/*"], ":glob:", ":hidden:")
    elif page == "results/published/README":
        others = sorted({path.stem for path in ROOT.glob("results/published/*.md")} - {"README"})
        source[0] += toctree(others, ":hidden:")


def unlink_folders(app, page, source):
    """A git host can show a folder, and the site cannot."""

    def text_or_link(link):
        is_folder = ((ROOT / page).parent / link["target"]).is_dir()
        return link["text"] if is_folder else link[0]

    source[0] = re.sub(r"\[(?P<text>[^][]+)\]\((?P<target>[\w./-]+)\)", text_or_link, source[0])


def skip_attributes(app, kind, name, member, skip, options):
    """A class's own docstring lists its attributes."""
    if inspect.isclass(member) or inspect.isroutine(member) or isinstance(member, property):
        return None  # Sphinx decides
    return True


def keep_properties_whole(app, kind, name, member, options, lines):
    """Napoleon takes all before a property's first colon for its type. Give it an empty one."""
    if kind == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.add_lexer("csv", TextLexer)  # Pygments has none
    app.connect("source-read", add_navigation)
    app.connect("source-read", unlink_folders)
    app.connect("autodoc-skip-member", skip_attributes)
    app.connect("autodoc-process-docstring", keep_properties_whole, priority=0)
