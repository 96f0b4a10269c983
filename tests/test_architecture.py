"""Imports point one way, and the public names stay what they are. See docs/architecture.md."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest

import afakit

PACKAGE = Path(afakit.__file__).parent
# A part may import only from the lines above its own.
LAYERS = [
    ["_training"],
    ["_core"],
    ["_sizes", "_predictors", "_preprocessing", "_stats"],
    ["surrogates", "_tables"],
    ["policies"],
    ["_storage"],
    ["datasets", "_model"],
    ["_reports"],
    ["_estimators"],
    ["_contracts", "evaluation", "envs"],
    ["_service"],
    ["_cli", "testing"],
    ["__init__", "__main__"],
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}

RELEASED = {
    "afakit": "Acquisition AcquisitionClassifier AcquisitionRegressor Case Evaluation "
    "InstanceRecognizer Request __version__ cross_validate load make_scorer",
    "afakit.datasets": "Dataset load",
    "afakit.envs": "AcquisitionEnv",
    "afakit.evaluation": "Decision Goal Prepared Problem Rows Trace View evaluate fit_policy "
    "prepare",
    "afakit.policies": "Choice Policy RankingPolicy RankingSettings Settings register",
    "afakit.surrogates": "Belief Settings Surrogate register",
    "afakit.testing": "check_policy check_surrogate",
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path.name} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            assert not name.startswith("reproduction"), f"{path.name} imports the pipeline"
            if name.startswith("afakit.") and name != "afakit.__version__":
                yield name.split(".")[1]


def test_imports_point_one_way_and_nothing_imports_the_reproduction():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in set(imported_parts(path)) - {own}:
            assert LEVEL[part] < LEVEL[own], f"{own}/{path.name} imports {part}"


@pytest.mark.parametrize("name", RELEASED)
def test_the_public_names_are_those_that_were_promised_and_each_is_documented(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == RELEASED[name].split()
    for public in set(module.__all__) - {"__version__"}:
        assert "Examples\n" in inspect.getdoc(getattr(module, public)), public
