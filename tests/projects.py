"""Copies of the project, for the tests of the pipeline."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from reproduction.plan.graph import load_plan

ROOT = Path(__file__).parents[1]
FOLDERS = ("src", "workflow", "profiles", "notebooks", "examples")
FILES = ("Snakefile", "dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_CONFIG_GLOBAL": os.devnull,
}
ENVIRONMENT.pop("DVC_STAGE", None)
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # or every job would compile afakit again

TINY_CONFIG = {
    "methods": {"static": {"policy": "static"}, "greedy": {"policy": "greedy"}},
    "datasets": {"breast_cancer": {}},
    "figures": {
        "fig6": {
            "datasets": ["breast_cancer"],
            "arm": "none",
            "methods": ["greedy"],
            "shows_added_methods": True,
        }
    },
    "claims": {},
    "search": {},
    "tiers/demo": {
        "record_in_dvc": True,
        "settings": {
            "categorical_mixture": {"components": [2], "restarts": 1},
            "static": {"network_steps": 0, "order_rows": 50},
        },
        "datasets": {
            "breast_cancer": {
                "surrogate": "categorical_mixture",
                "budgets": [1, 3],
                "alphas": [0.05],
                "runs": ["static", "greedy"],
            }
        },
    },
}


@functools.cache
def plan_of(tier):
    """The checkout's own plan, which no test may change."""
    with contextlib.chdir(ROOT):
        return load_plan(tier)


def copy_folders(project, *folders):
    for folder in folders:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, project / folder, ignore=ignored)


def write_tiny_config(project):
    (project / "config/tiers").mkdir(parents=True, exist_ok=True)
    for name, entries in TINY_CONFIG.items():
        (project / f"config/{name}.yaml").write_text(yaml.safe_dump(entries, sort_keys=False))


def tiny_project(project):
    copy_folders(project, *FOLDERS)
    (project / ".dvc").mkdir()
    for file in FILES:
        shutil.copy(ROOT / file, project / file)
    write_tiny_config(project)
    return project


def configure(project, file, place, value):
    """Set the entry at a dotted place in ``config/FILE.yaml``."""
    path = project / f"config/{file}.yaml"
    entries = inner = yaml.safe_load(path.read_text())
    *parents, last = [int(part) if part.isdigit() else part for part in place.split(".")]
    for part in parents:
        inner = inner.setdefault(part, {}) if isinstance(inner, dict) else inner[part]
    inner[last] = value
    path.write_text(yaml.safe_dump(entries, sort_keys=False))


def append(path, text):
    path.write_text(path.read_text() + text)


def shell(project, command, status=0):
    done = subprocess.run(
        command, shell=True, cwd=project, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
