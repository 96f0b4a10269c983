"""What a job's key covers, and what it ignores."""

import sys
from graphlib import TopologicalSorter

import pytest
from projects import ROOT, append, copy_folders

from reproduction.planning.keys import Sources
from reproduction.planning.notebooks import read_notebook
from reproduction.planning.outside import import_outside
from reproduction.planning.plan import load_plan
from reproduction.planning.syntax import analysed

CODE = """
import math
class Box:
    def area(self, side: float = 1, *, unit=None, **more) -> str:
        return f"{math.pow(side, 2):>{more['width']}.2f} " f"{unit!r}²"
"""


def fingerprint(code):
    return analysed(code, "code.py").fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import math", '"""A docstring."""\n\n# A comment.\nimport math  # Another.'),
        ("class Box:", 'class Box:\n    """A docstring."""\n'),
        ("-> str:", '-> str:\n        """A docstring."""'),
        ("(self, side", "(\n        self,\n        side"),
        ('" f"', ""),
    ],
)
def test_comments_docstrings_and_layout_are_not_code(old, new):
    assert old in CODE
    assert fingerprint(CODE.replace(old, new)) == fingerprint(CODE)


@pytest.mark.parametrize(
    ("old", "new"),
    [("= 1", "= 1.0"), ("=None", "=0"), ("!r", ""), (".2f", ".3f"), ("*, ", ""), ("²", "")],
)
def test_the_smallest_edit_of_code_is_noticed(old, new):
    assert fingerprint(CODE.replace(old, new)) != fingerprint(CODE)


def test_a_fingerprint_is_the_same_in_every_version_of_python():
    """Python 3.11, 3.12 and 3.13 all give this one, so they can share results."""
    assert fingerprint(CODE).startswith("78b33a7a2b223db9")


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """A method that is written as a package, with a helper beside it."""
    files = {
        "lab/__init__.py": "from .inner import policy\n",
        "lab/inner/__init__.py": "SCALE = 1\n",
        "lab/inner/policy.py": (
            "import numpy, json\nfrom . import near\nfrom ..far import value\n"
            "from afakit.policies._static import StaticOrder\n"
            "def later():\n    import lab_helper\n"
        ),
        "lab/inner/near.py": "",
        "lab/far.py": "value = 1\n",
        "lab/unused.py": "",
        "lab_helper.py": "from afakit.surrogates import Belief\n",
    }
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]


@pytest.mark.parametrize("module", ["lab", "lab/", "lab/inner/policy.py", "lab.inner.policy"])
def test_a_key_follows_packages_relative_imports_and_outside_modules(outside, module):
    modules = (import_outside(module),)
    covered = Sources().fingerprints(modules)
    own = {"lab", "lab.inner", "lab.inner.policy", "lab.inner.near", "lab.far", "lab_helper"}
    assert {name for name in covered if not name.startswith("afakit")} == own
    assert {"afakit.policies._static", "afakit.surrogates"} <= covered.keys()
    assert not {"afakit", "afakit.policies", "afakit.policies._greedy"} & covered.keys()

    before = Sources().key(modules)
    append(outside / "lab/unused.py", "value = 2\n")
    append(outside / "lab/far.py", "# A comment.\n")
    assert Sources().key(modules) == before
    append(outside / "lab/inner/__init__.py", "SCALE = 2\n")
    assert Sources().key(modules) != before


def test_a_method_inside_an_installed_library_is_followed_within_that_library():
    covered = Sources().fingerprints(["pooch.core"])
    assert {"pooch", "pooch.hashes"} <= covered.keys()
    assert "requests" not in covered


def test_no_training_job_depends_on_scoring_reports_the_version_or_another_method(monkeypatch):
    monkeypatch.chdir(ROOT)
    plan = load_plan("demo")
    sources = Sources()
    covered = {
        job: sources.fingerprints([job.worker, *job.modules]).keys()
        for job in plan.jobs("prepare", "surrogate", "trial", "policy", "score")
    }
    scoring = {"afakit._stats.metrics", "reproduction.scoring.control"}
    for job, modules in covered.items():
        assert scoring & modules == (scoring if job.rule == "score" else set())
        assert not {"afakit", "reproduction.specs.report"} & modules

    def users_of(module):
        policies = plan.jobs("policy")
        return {job.spec.policy for job in policies if module in covered[job]}

    assert users_of("afakit.policies._papers.genex_search") == {"genex"}
    assert users_of("afakit.policies._jafa") == {"jafa"}
    assert users_of("afakit.policies._gsmrl") == {"gsmrl", "gsmrl_paper", "auto"}
    for surrogate in ("_categorical_mixture", "_gaussian_mixture", "_image_mixture"):
        assert "auto" in users_of(f"afakit.surrogates.{surrogate}")


def test_the_parts_of_the_reproduction_import_each_other_one_way():
    folder = ROOT / "src/reproduction"
    imported = {}
    for path in folder.rglob("*.py"):
        part = path.relative_to(folder).parts[0].removesuffix(".py")
        for module, _ in analysed(path.read_bytes(), path.name).imports:
            if module.startswith("reproduction."):
                imported.setdefault(part, set()).update({module.split(".")[2]} - {part})
    order = list(TopologicalSorter(imported).static_order())  # raises on a cycle
    assert order.index("specs") < order.index("results") < order.index("plots")


@pytest.mark.parametrize(
    ("old", "new", "reruns"),
    [
        ("gallery = Gallery", "# A comment.\ngallery = Gallery", False),
        ('gallery.show("fig6")', "gallery.show( 'fig6' )", False),
        ("Figure 7: regression", "Figure 7", True),
        ('gallery.show("fig6")', 'gallery.show("fig6")\n"Shown below the cell"', True),
        ("gallery = Gallery", "# %matplotlib inline\ngallery = Gallery", True),
        ('gallery.show("fig6")', 'gallery.show("fig6")\n# %%\n', True),
    ],
)
def test_a_notebooks_key_covers_what_it_shows(tmp_path, monkeypatch, old, new, reruns):
    copy_folders(tmp_path, "notebooks")
    monkeypatch.chdir(tmp_path)
    before = read_notebook("curves").fingerprint
    path = tmp_path / "notebooks/curves.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert (read_notebook("curves").fingerprint != before) == reruns
