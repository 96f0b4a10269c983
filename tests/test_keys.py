"""What a job's key covers, and what it ignores."""

import ast
import contextlib
import functools
import importlib.util
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from projects import ENVIRONMENT, ROOT, append, configure, copy_folders

from afakit._core.surrogate import SURROGATES
from afakit.policies._base import POLICIES
from reproduction.plan.graph import load_plan, with_inputs
from reproduction.plan.job import SIZING
from reproduction.plan.keys import Sources, analysed, read_notebook
from reproduction.plan.runs import import_outside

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


TRAINING = ("prepare", "surrogate", "trial", "policy")


def laptop_jobs():
    with contextlib.chdir(ROOT):
        return with_inputs(load_plan("laptop").report)


@functools.cache
def planned():
    """The laptop tier's jobs, each with its key from before any edit."""
    return {job: job.name for job in laptop_jobs()}


def rerun_after_editing(*patterns):
    """The jobs that get new keys once a statement is added to these files, in memory alone."""
    files = set()
    for pattern in patterns:
        found = set(ROOT.glob(f"src/{pattern}"))
        assert found, pattern
        files |= found

    def edited(read, statement):
        def read_edited(path, *options):
            content = read(path, *options)
            return content + statement if path in files else content

        return read_edited

    before = planned()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "read_bytes", edited(Path.read_bytes, b"\nEDITED = True\n"))
        patch.setattr(Path, "read_text", edited(Path.read_text, "\nEDITED = True\n"))
        after = [job.name for job in laptop_jobs()]
    return {job for job, name in zip(before, after, strict=True) if name != before[job]}


def policy_of(job):
    return job.spec.policy if job.rule == "policy" else job.spec.fit.policy


def training_of(policies):
    """The jobs that train these policies, with their surrogates and data."""
    own = [job for job in planned() if job.rule == "policy" and policy_of(job) in policies]
    assert own
    return {job for job in with_inputs(own) if job.rule in TRAINING}


def papers_training():
    """Greedy, static and random order are the papers' baselines."""
    papers = {name for name, kind in POLICIES.all().items() if "._papers." in kind.__module__}
    return training_of(papers | {"greedy", "static", "random"})


def of_rules(*rules):
    return {job for job in planned() if job.rule in rules}


def made_from(jobs):
    """These jobs, and all that is made from them."""
    found = set(jobs)
    assert found
    for job in planned():  # each comes after its inputs
        if not found.isdisjoint(job.needs):
            found.add(job)
    return found


def file_of(method):
    return method.__module__.replace(".", "/") + ".py"


UNRELATED = {
    "table reading": ["afakit/_tables/**/*.py"],
    "the estimators": ["afakit/_estimators/**/*.py"],
    "the default policy": [
        "afakit/_sizes.py",
        "afakit/_training/muon.py",
        "afakit/surrogates/_student/*.py",
        "afakit/policies/_adaptive.py",
        "afakit/policies/_cascade.py",
        "afakit/policies/_tree.py",
    ],
    "the model": ["afakit/_model/**/*.py"],
    "the command line": ["afakit/_cli/**/*.py", "afakit/__init__.py"],
    "reports and metrics": ["afakit/_reports/**/*.py", "afakit/_stats/*.py"],
}


@pytest.mark.parametrize("kind", UNRELATED)
@pytest.mark.slow
def test_an_unrelated_edit_retrains_no_method_of_the_papers(kind):
    retrained = rerun_after_editing(*UNRELATED[kind]) & papers_training()
    assert {(job.rule, job.stem.partition("-")[0]) for job in retrained} == set()


def test_an_edit_of_the_planner_the_runner_or_the_downloader_reruns_nothing():
    pipeline = ["reproduction/plan/*.py", "reproduction/running/*.py"]
    downloader = ["reproduction/jobs/download.py", "afakit/datasets/_download.py"]
    assert rerun_after_editing(*pipeline, *downloader) == set()


def test_an_edit_of_the_core_retrains_everything():
    assert rerun_after_editing("afakit/_core/problem.py") == made_from(of_rules("prepare"))


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["jafa", "gdfs", "eddi"])
def test_an_edit_of_a_policy_retrains_it_and_no_other(policy):
    own = {job for job in of_rules("trial", "policy") if policy_of(job) == policy}
    assert rerun_after_editing(file_of(POLICIES[policy])) == made_from(own)


def test_a_policys_key_covers_the_classes_that_it_looks_up_by_name():
    sources = Sources()
    named = set()
    for job in of_rules("policy"):
        if job.spec.policy != "auto":
            policy = POLICIES[job.spec.policy]
            parts = policy.parts(policy.make_settings(job.spec.settings))
            modules = {part.__module__ for part in parts}
            assert modules <= sources.fingerprints(*job.code).keys(), job.stem
            named |= modules
    assert named


def test_an_edit_of_a_surrogate_retrains_it_and_the_policies_on_it():
    own = {job for job in of_rules("surrogate", "fill") if job.spec.surrogate == "acflow"}
    assert rerun_after_editing(file_of(SURROGATES["acflow"])) == made_from(own)


def test_an_edit_of_a_reader_retrains_on_its_data_alone():
    own = {job for job in of_rules("prepare") if job.spec.source.reader == "physionet"}
    assert rerun_after_editing("afakit/datasets/_readers/physionet.py") == made_from(own)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["_sizes", "policies/_adaptive"])
def test_an_edit_of_the_default_policy_or_of_the_estimators_sizes_retrains_auto_alone(file):
    own = {job for job in of_rules("policy") if policy_of(job) == "auto"}
    assert rerun_after_editing(f"afakit/{file}.py") == made_from(own)


def test_an_edit_of_the_estimators_retrains_auto():
    own = {job for job in of_rules("policy") if policy_of(job) == "auto"}
    assert rerun_after_editing("afakit/_estimators/*.py") >= made_from(own)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "rule"),
    [
        ("reproduction/scoring/cases.py", "score"),
        ("reproduction/scoring/surrogate_quality.py", "quality"),
        ("reproduction/claims/*.py", "tables"),
        ("reproduction/report/templates/README.md.j2", "index"),
    ],
)
def test_an_edit_of_a_later_step_reruns_from_that_step(pattern, rule):
    assert rerun_after_editing(pattern) == made_from(of_rules(rule))


def uses_of_sizing(module):
    """Each function or statement, whether it names a sizing rule, and all the names in it."""
    tree = ast.parse(Path(importlib.util.find_spec(module).origin).read_bytes())
    rules = {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if node.module in SIZING or f"{node.module}.{alias.name}" in SIZING
    }
    for outer in tree.body:
        for part in outer.body if isinstance(outer, ast.ClassDef) else [outer]:
            names = {node.id for node in ast.walk(part) if isinstance(node, ast.Name)}
            attributes = {node.attr for node in ast.walk(part) if isinstance(node, ast.Attribute)}
            yield (
                getattr(part, "name", f"line {part.lineno}"),
                bool(names & rules),
                names | attributes,
            )


@pytest.mark.slow
def test_a_job_whose_key_leaves_out_the_sizing_rules_never_reaches_them():
    """Only a function with "settings" in its name may use one, or call a function that does."""
    starts = {job.code for job in of_rules(*TRAINING, "score") if job.code[1] == SIZING}
    sources = Sources()
    modules = {module for code in starts for module in sources.fingerprints(*code)}
    parts = [(module, *use) for module in modules for use in uses_of_sizing(module)]
    sizing = {name for _, name, uses_a_rule, _ in parts if uses_a_rule and "settings" in name}
    assert "default_settings" in sizing
    while (
        callers := {name for _, name, _, used in parts if used & sizing and "settings" in name}
        - sizing
    ):
        sizing |= callers
    reaching = {
        f"{module}: {name}"
        for module, name, uses_a_rule, used in parts
        if name not in sizing and (uses_a_rule or used & sizing)
    }
    assert reaching == set()


KEYS_ELSEWHERE = """
import os, platform, numpy, pydantic, torch
from reproduction.plan.graph import load_plan
os.cpu_count = lambda: 999
platform.python_version = lambda: "3.99.0"
numpy.__version__ = pydantic.__version__ = torch.__version__ = "2.99.0"
print(*(job.name for job in load_plan("laptop").scores))
"""


@pytest.mark.slow
def test_keys_are_the_same_in_another_folder_on_another_device(tmp_path):
    """A score's key covers those of its data, its surrogate and its policy."""
    copy_folders(tmp_path, "src", "config", "notebooks")
    for file in tmp_path.glob("src/**/*.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    configure(tmp_path, "tiers/laptop", "device", "cuda:1")
    other = {"PYTHONPATH": str(tmp_path / "src"), "PYTHONHASHSEED": "7", "LC_ALL": "C"}
    printed = subprocess.check_output(
        [sys.executable, "-c", KEYS_ELSEWHERE], cwd=tmp_path, env=ENVIRONMENT | other, text=True
    )
    assert set(printed.split()) == {planned()[job] for job in of_rules("score")}


def test_a_key_covers_the_content_of_a_users_file_and_not_its_folder(tmp_path, monkeypatch):
    copy_folders(tmp_path, "config", "notebooks")
    monkeypatch.chdir(tmp_path)

    def key_with(folder, text):
        file = tmp_path / folder / "table.csv"
        file.parent.mkdir()
        file.write_text(text)
        configure(tmp_path, "datasets", "gate.source", {"reader": "user_csv", "paths": [str(file)]})
        return next(job.name for job in load_plan("demo").jobs("prepare") if job.stem == "gate-s0")

    assert key_with("a", "x\n1") == key_with("b", "x\n1") != key_with("c", "x\n2")


def test_the_parts_of_the_reproduction_import_each_other_one_way():
    folder = ROOT / "src/reproduction"
    imported = {}
    for path in folder.rglob("*.py"):
        part = path.relative_to(folder).parts[0].removesuffix(".py")
        for module, _ in analysed(path.read_bytes(), path.name).imports:
            if module.startswith("reproduction."):
                imported.setdefault(part, set()).update({module.split(".")[1]} - {part})
    order = list(TopologicalSorter(imported).static_order())  # raises on a cycle
    assert order.index("specs") < order.index("results") < order.index("figures")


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
