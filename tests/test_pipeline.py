"""Snakemake and DVC for real, in copies of the project with a tiny configuration."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from afakit._experiments import __main__ as worker
from afakit._experiments.jobs import notebook, prepare
from afakit._experiments.plan import load_plan

ROOT = Path(__file__).parents[1]
PROJECT = "Snakefile dvc.yaml environment.yml .gitignore .dvcignore .dvc/config .dvc/.gitignore"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}
ENVIRONMENT.pop("DVC_STAGE", None)
GIT = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"


def write_params(project, order_rows=50, notebooks=()):
    tier = {
        "settings": {
            "categorical_mixture": {"components": [2], "restarts": 1},
            "static": {"network_steps": 0, "order_rows": order_rows},
        },
        "datasets": {
            "breast_cancer": {
                "surrogate": "categorical_mixture",
                "budgets": [1, 3],
                "alphas": [0.05],
                "runs": [{"method": "static"}, {"method": "greedy"}],
            }
        },
        "notebooks": {name: {} for name in notebooks},
        "figures": {"fig6": ["breast_cancer"]},
    }
    if notebooks:
        tier["published"] = "results/demo/published"
    methods = {name: {"policy": name} for name in ("static", "greedy")}
    params = {
        "methods": methods,
        "figures": {"fig6": {"methods": ["greedy"]}},
        "tiers": {"demo": tier},
    }
    (project / "params.yaml").write_text(yaml.safe_dump(params))


def copy_project(project):
    for folder in ("src", "workflow", "profiles", "notebooks"):
        shutil.copytree(
            ROOT / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    (project / ".dvc").mkdir()
    for file in PROJECT.split():
        shutil.copy(ROOT / file, project / file)
    write_params(project)
    return project


def shell(project, command):
    done = subprocess.run(
        command, shell=True, cwd=project, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def jobs_run(project, command="snakemake --config tier=demo"):
    """The jobs that a command starts, each named by the log that it opens."""
    shutil.rmtree(project / "logs", ignore_errors=True)
    shell(project, command)
    return {log.stem.split("-")[0] for log in project.glob("logs/**/*.log")}


def curves(project):
    return (project / "results/demo/report/curves.csv").read_text()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("finished"))
    shell(project, "git init --quiet")
    assert jobs_run(project) == {
        "breast_cancer",
        "categorical_mixture",
        "static",
        "greedy",
        "tables",
    }
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "project"))


def test_a_second_run_does_nothing(project):
    (project / "src/afakit/_policies/static.py").touch()
    assert jobs_run(project) == set()
    assert "up to date" in shell(project, "dvc status demo")


def test_deleted_results_come_back_from_dvc(project, finished):
    shutil.rmtree(project / "results")
    shutil.rmtree(project / "data")
    assert jobs_run(project) == {"tables"}
    assert curves(project) == curves(finished)


def test_a_setting_reruns_its_policy_and_changing_it_back_retrains_nothing(project, finished):
    write_params(project, order_rows=9)
    assert jobs_run(project) == {"static", "tables"}
    assert curves(project) != curves(finished)
    write_params(project)
    assert jobs_run(project) == {"tables"}
    assert curves(project) == curves(finished)


def test_dvc_repro_reruns_only_an_edited_policy_and_the_reports(project):
    with (project / "src/afakit/_policies/greedy.py").open("a") as file:
        file.write("EDITED = True\n")
    write_params(project, notebooks=["curves"])
    source = project / "notebooks/curves.py"  # this tier has only the first figure
    source.write_text(source.read_text().partition("# ## Figure 7")[0])
    assert jobs_run(project, "dvc repro demo") == {"greedy", "tables", "curves", "publish"}
    published = project / "results/demo/published"
    assert "(figures/fig6.png)" in (published / "README.md").read_text()
    assert (published / "curves.csv").read_text() == curves(project)
    assert json.loads((published / "provenance.json").read_text())["packages"]["torch"]
    assert "data:image/png" in (project / "results/demo/report/curves.html").read_text()
    bare = shell(project, "dvc repro --dry")
    assert "tier=laptop" in bare
    assert "tier=paper" not in bare


def test_a_clone_that_pulls_retrains_nothing(project, finished, tmp_path):
    shell(project, f"dvc remote add --default store {tmp_path / 'store'} && dvc push demo")
    shell(project, f"git add --all && {GIT} commit --quiet -m results && git clone . ../clone")
    assert jobs_run(tmp_path / "clone", "dvc pull demo && snakemake --config tier=demo") == set()
    assert curves(tmp_path / "clone") == curves(finished)


def test_an_archive_without_git_survives_a_kill_and_gives_the_same_tables(finished, tmp_path):
    project = copy_project(tmp_path)
    command = ["snakemake", "--cores", "1", "--config", "tier=demo"]
    with subprocess.Popen(command, cwd=project, env=ENVIRONMENT, start_new_session=True) as running:
        # The second policy's log opens once the first policy is done.
        while len(list(project.glob("logs/demo/policy/*/*.log"))) < 2:
            assert running.poll() is None
            time.sleep(0.05)
        os.killpg(running.pid, signal.SIGKILL)
    (done,) = (run.name.split("-")[0] for run in project.glob("results/demo/runs/*/*.safetensors"))
    assert jobs_run(project) == {"static", "greedy", "tables"} - {done}
    assert curves(project) == curves(finished)
    assert (project / "dvc.lock").exists()


def test_a_job_that_outlived_its_run_does_not_end_the_next_one(project):
    (greedy,) = project.glob("results/demo/runs/*/greedy-*")
    marker = base64.urlsafe_b64encode(str(greedy.relative_to(project)).encode()).decode()
    (project / ".snakemake/incomplete" / marker).write_text('{"external_jobid": null}')
    write_params(project, order_rows=9)
    assert jobs_run(project) == {"static", "tables"}


def test_one_figure_alone_trains_only_its_own_runs(project):
    write_params(project, order_rows=9)  # the figure does not show this policy
    assert jobs_run(project, "snakemake --config tier=demo only=fig6") == {"fig6"}
    (picture,) = project.glob("results/demo/alone/fig6-*.png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "static" not in (project / "results/demo/alone/fig6.csv").read_text()


def test_an_edit_during_a_job_stores_nothing(tmp_path, monkeypatch):
    write_params(tmp_path)
    monkeypatch.chdir(tmp_path)

    def edit_meanwhile(spec, inputs, output):
        output.touch()
        params = tmp_path / "params.yaml"
        params.write_text(params.read_text().replace("alphas:", "balanced: true\n        alphas:"))

    monkeypatch.setattr(prepare, "work", edit_meanwhile)
    with pytest.raises(RuntimeError, match="changed during the run"):
        worker.main("demo", load_plan("demo").outputs("prepare")[0])
    assert not list(tmp_path.glob("data/demo/prepared/*"))


def test_a_mistyped_notebook_parameter_fails(tmp_path):
    text = (ROOT / "notebooks/curves.py").read_text()
    spec = {"name": "curves", "text": text, "folder": str(tmp_path), "parameters": {"show": {}}}
    with pytest.raises(ValueError, match="Did you mean 'shown'"):
        notebook.work(spec, {}, tmp_path / "stamp")
