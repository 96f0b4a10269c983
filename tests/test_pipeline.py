"""Snakemake and DVC for real, in copies of the project with a tiny configuration."""

import base64
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from html_pages import broken_links, page_at
from projects import ENVIRONMENT, ROOT, append, configure, shell, tiny_project

from reproduction.results import Report

DEMO = "tiers/demo"
SNAKEMAKE = "snakemake --cores 1 --config tier=demo"
REDRAW = "python -m reproduction report demo"
INDEX = "results/demo/report/index.html"
REDRAWN = "results/redrawn/demo/report/index.html"
STATIC = {"policy static", "score static"}
GREEDY = {"policy greedy", "score greedy"}
TABLES = {"tables tables", "index index"}

pytestmark = pytest.mark.slow


def jobs_run(project, command=SNAKEMAKE):
    """The jobs that a command starts, each named by its rule and the log that it opens."""
    shutil.rmtree(project / "logs", ignore_errors=True)
    shell(project, command)
    logs = [log.relative_to(project / "logs/demo") for log in project.glob("logs/**/*.log")]
    return {f"{log.parts[0]} {log.stem.split('-')[0]}" for log in logs}


def curves(project):
    return (project / "results/demo/report/curves.csv").read_text()


def result(project, pattern):
    (path,) = (
        path for path in project.glob(f"results/demo/{pattern}") if path.suffix != ".checksums"
    )
    return path


def in_dvc_cache(project, content):
    digest = hashlib.md5(content).hexdigest()
    return project / ".dvc/cache/files/md5" / digest[:2] / digest[2:]


def with_a_changed_digit(content):
    """The first score in curves.csv, still well formed."""
    changed = re.sub(rb"(accuracy[^0]{1,20}0\.)[1-9]", rb"\g<1>0", content, count=1)
    assert changed != content
    return changed


def publish_one_notebook(project, folder):
    configure(project, DEMO, "notebooks.curves", {})
    configure(project, DEMO, "published", folder)
    source = project / "notebooks/curves.py"  # this tier has only the first figure
    source.write_text(source.read_text().partition("# ## Figure 7")[0])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("finished"))
    shell(project, "git init --quiet")
    shared = {"prepare breast_cancer", "surrogate categorical_mixture"}
    assert jobs_run(project) == shared | STATIC | GREEDY | TABLES
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "project"))


def test_comments_docstrings_and_the_version_rerun_no_job(project):
    assert "up to date" in shell(project, "dvc status demo")
    for path in (project / "src").rglob("*.py"):
        text = path.read_text().replace('"""', '"""Edited. ', 1)
        path.write_text(f"# A comment.\n\n{text}".replace('__version__ = "', '__version__ = "9'))
    for path in (project / "config").rglob("*.yaml"):
        append(path, "# A comment.\n")
    assert jobs_run(project) == set()


def test_a_run_first_says_how_long_it_takes_going_by_the_last(project):
    committed = (project / "benchmarks/times/demo.csv").read_text()
    assert "policy,breast_cancer/static-categorical_mixture," in committed
    shutil.rmtree(project / "logs")
    times = re.sub(r",[\d.]+\n", ",600\n", committed)
    (project / "benchmarks/times/demo.csv").write_text(times)
    assert "to run:" not in shell(project, f"{SNAKEMAKE} --dry-run")  # not in any key

    configure(project, DEMO, "settings.static.order_rows", 9)
    expected = "40 minutes"  # for four jobs
    assert expected in shell(project, f"{SNAKEMAKE} --dry-run")
    assert expected in shell(project, SNAKEMAKE)
    assert (project / "benchmarks/times/demo.csv").read_text().count(",600.0") == 4


def test_a_new_metric_and_new_scoring_code_retrain_nothing(project):
    new_metric = """
_earlier = task_tallies
def task_tallies(task, prediction, y, known, cutoff):
    return _earlier(task, prediction, y, known, cutoff) | {"sure": tally(prediction.amax(1))}
"""
    append(project / "src/afakit/_stats/metrics.py", new_metric)
    for name in ("scoring/operating_points", "scoring/control", "jobs/score", "specs/scoring"):
        append(project / f"src/reproduction/{name}.py", "EDITED = True\n")
    assert jobs_run(project) == {"score static", "score greedy"} | TABLES
    assert ",sure," in curves(project)


def test_deleted_results_come_back_from_dvc_but_not_in_a_dry_run(project, finished):
    shutil.rmtree(project / "results")
    (prepared,) = project.glob("data/demo/prepared/*.safetensors")
    prepared.write_bytes(b"damaged")
    assert prepared.name in shell(project, f"{SNAKEMAKE} --dry-run")
    assert not (project / "results").exists()
    assert prepared.read_bytes() == b"damaged"
    assert jobs_run(project) == TABLES
    assert curves(project) == curves(finished)


def test_a_setting_reruns_its_policy_and_changing_it_back_retrains_nothing(project, finished):
    # A job that outlived an earlier run leaves this marker, which must not end the next run.
    greedy = result(project, "scores/*/greedy-*")
    marker = base64.urlsafe_b64encode(str(greedy.relative_to(project)).encode()).decode()
    (project / ".snakemake/incomplete" / marker).write_text('{"external_jobid": null}')

    configure(project, DEMO, "settings.static.order_rows", 9)
    assert jobs_run(project) == STATIC | TABLES
    assert curves(project) != curves(finished)
    configure(project, DEMO, "settings.static.order_rows", 50)
    assert jobs_run(project) == TABLES
    assert curves(project) == curves(finished)


def test_damaged_results_are_recomputed_and_never_recorded(project, finished):
    shutil.rmtree(project / ".dvc/cache")
    run = result(project, "scores/*/static-*")
    policy = result(project, "policies/*/greedy-*")
    table = project / "results/demo/report/curves.csv"
    damaged = {
        run: run.read_bytes()[:-1],
        policy: policy.read_bytes()[:-1],
        table: with_a_changed_digit(table.read_bytes()),
    }
    for path, content in damaged.items():
        path.write_bytes(content)
    assert jobs_run(project) == {"score static"} | GREEDY | TABLES
    assert curves(project) == curves(finished)
    for path, content in damaged.items():
        assert in_dvc_cache(project, path.read_bytes()).exists()
        assert not in_dvc_cache(project, content).exists()


def test_a_copy_that_was_damaged_in_dvcs_cache_does_not_come_back(project, finished):
    run = result(project, "scores/*/static-*")
    cached = in_dvc_cache(project, run.read_bytes())
    cached.chmod(0o644)
    cached.write_bytes(run.read_bytes()[:-1])
    cached.chmod(0o444)
    run.unlink()
    assert jobs_run(project) == {"score static"} | TABLES
    assert curves(project) == curves(finished)
    assert not cached.exists()


def test_dvc_repro_reruns_only_an_edited_policy_and_the_reports(project):
    append(project / "src/afakit/policies/_greedy.py", "EDITED = True\n")
    publish_one_notebook(project, "results/demo/published")
    reports = TABLES | {"notebook curves", "publish publish"}
    assert jobs_run(project, "dvc repro demo") == GREEDY | reports
    published = project / "results/demo/published"
    assert "(figures/fig6.png)" in (published / "figures.md").read_text()
    assert "We found" in (published / "notebooks/curves.ipynb").read_text()
    assert (published / "curves.csv").read_text() == curves(project)
    assert json.loads((published / "provenance.json").read_text())["packages"]["torch"]
    assert "data:image/png" in (project / "results/demo/report/curves.html").read_text()
    bare = shell(project, "dvc repro --dry")
    assert "tier=laptop" in bare
    assert "tier=paper" not in bare

    (published / "README.md").write_text("damaged")
    assert jobs_run(project, "dvc repro demo") == {"publish publish"}
    assert not in_dvc_cache(project, b"damaged").exists()


@pytest.fixture(scope="module")
def published(finished, tmp_path_factory):
    """With a claim, a notebook and a committed report, in the place of the real one."""
    project = Path(shutil.copytree(finished, tmp_path_factory.mktemp("published") / "project"))
    publish_one_notebook(project, "results/published")
    configure(project, DEMO, "record_in_dvc", False)
    configure(project, DEMO, "arms.paper.surrogate", "categorical_mixture")
    configure(project, DEMO, "datasets.breast_cancer.runs", [])
    configure(project, DEMO, "datasets.breast_cancer.arms.paper.runs", ["static", "greedy"])
    configure(project, "figures", "fig6.arm", "paper")
    configure(project, "figures", "fig6.methods", ["greedy", "static"])
    row = {
        "figure": "fig6",
        "datasets": ["breast_cancer"],
        "method": "greedy",
        "rivals": ["static"],
    }
    claim = {"paper": "GSMRL", "text": "Greedy wins", "measure": "at_equal_cost", "rows": [row]}
    configure(project, "claims", "claims.wins", claim)
    configure(project, "claims", "margins.accuracy", 0.5)
    assert "has no scores" in shell(project, REDRAW, status=1)
    assert INDEX in shell(project, f"{SNAKEMAKE} seeds=1")
    shell(project, "git add --all && git commit --quiet -m report")
    return project


def test_a_finished_run_has_linked_pages_and_results_for_snakemake_and_dvc(published):
    assert broken_links(published / INDEX) == []
    notebook = page_at(published / "results/demo/report/curves.html")
    assert notebook.select_one("#fig6 img")["alt"].startswith("Figure 6")
    assert INDEX in shell(published, f"{SNAKEMAKE} seeds=1 --lint")  # though nothing is to be done
    shell(published, f"{SNAKEMAKE} seeds=1 --report results/report.html")
    assert "fig6.png" in (published / "results/report.html").read_text()

    (row,) = pd.read_csv(published / "results/published/claims.csv").itertuples()
    shown = json.loads(shell(published, "dvc metrics show --json 2> /dev/null"))
    metrics = shown[""]["data"]["results/published/metrics.json"]["data"]
    assert metrics["claims"]["no_difference"] == 1
    assert metrics["lead"] == {"wins": pytest.approx(100 * row.effect, abs=1e-3)}
    shell(published, "dvc plots show")
    assert "fig6.png" in (published / "dvc_plots/index.html").read_text()
    assert shell(published, "git status --porcelain") == ""


def test_a_clone_redraws_the_same_report_from_the_committed_scores_alone(published, tmp_path):
    shell(tmp_path, f"git clone --quiet {published} clone")
    clone = tmp_path / "clone"
    append(clone / "src/afakit/policies/_greedy.py", "EDITED = True\n")  # keys do not matter
    assert REDRAWN in shell(clone, f"PYTHONPATH=src {REDRAW}")
    redrawn = (clone / REDRAWN).parent
    for name in ("verdicts.csv", "claims.csv", "curves.csv", "metrics.json"):
        assert (redrawn / name).read_text() == (clone / "results/published" / name).read_text()
    for name in ("fig6.png", "fig6.pdf"):
        kept = clone / "results/published/figures" / name
        assert (redrawn / "figures/curves" / name).read_bytes() == kept.read_bytes()
    assert broken_links(clone / REDRAWN) == []
    assert "one seed" in page_at(clone / REDRAWN).blockquote.text
    assert "Your run" not in (clone / REDRAWN).read_text()
    assert shell(clone, "git status --porcelain").split() == ["M", "src/afakit/policies/_greedy.py"]
    assert not (clone / "data").exists()
    assert not (clone / "results/demo").exists()


def test_a_readers_own_run_stands_beside_the_committed_one_that_it_replaced(published, tmp_path):
    project = Path(shutil.copytree(published, tmp_path / "project"))
    configure(project, "claims", "margins.accuracy", 1e-6)
    shell(project, SNAKEMAKE)
    assert re.search(r"margins.accuracy +0.5 +1e-06", shell(project, "dvc params diff"))
    assert re.search(r"claims.undecided +0 +1", shell(project, "dvc metrics diff"))
    assert "no difference as published, undecided now" in shell(project, REDRAW, status=1)

    shell(project, "git checkout config")
    shutil.rmtree(project / "results/published/scores")  # git has them
    shell(project, REDRAW)
    front = page_at(project / REDRAWN)
    assert [cell.text.strip("†") for cell in front.select("td")[1:3]] == [
        "no difference",
        "undecided",
    ]
    pictures = [(project / REDRAWN).parent / image["src"] for image in front.select("td img")]
    folders = [project / "results" / name for name in ("redrawn/demo", "demo")]
    assert [path.resolve().parents[3] for path in pictures] == folders
    assert broken_links(project / REDRAWN) == []


def test_published_scores_are_reused_only_on_request_and_only_while_their_keys_match(tmp_path):
    project = tiny_project(tmp_path)
    shell(project, "git init --quiet")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=list("abc"))
    table.assign(y=table.a > table.b).to_csv(project / "a.csv", index=False)
    digest = hashlib.sha256((project / "a.csv").read_bytes()).hexdigest()
    file = {"name": "a.csv", "urls": ["https://example.invalid/a.csv"], "sha256": [digest]}
    source = {"reader": "user_csv", "files": [file], "options": {"target": "y"}}
    configure(project, "datasets", "breast_cancer.source", source)
    for key, value in {"published": "kept", "record_in_dvc": False, "seeds": [0, 1]}.items():
        configure(project, DEMO, key, value)
    command = f"AFAKIT_DATA_MIRROR=. {SNAKEMAKE} seeds=1"
    reports = TABLES | {"publish publish"}
    shared = {"download a.csv", "prepare breast_cancer", "surrogate categorical_mixture"}
    assert jobs_run(project, command) == shared | STATIC | GREEDY | reports
    trained = curves(project)
    assert set(pd.read_csv(project / "kept/curves.csv").seed) == {0}
    assert len(Report.load(project / "kept").curves) == len(trained.splitlines()) - 1

    def in_a_clone(command):
        for folder in ("data", "results"):
            shutil.rmtree(project / folder, ignore_errors=True)
        return jobs_run(project, command)

    assert in_a_clone(f"{command} reuse=1") == reports
    assert curves(project) == trained
    assert not any(path.is_file() for path in (project / "data").rglob("*"))
    assert "rule policy" in shell(project, f"{command} --dry-run")

    configure(project, DEMO, "settings.static.order_rows", 9)
    assert in_a_clone(f"{command} reuse=1") == shared | STATIC | reports


def test_an_unfinished_run_goes_on_from_its_kept_scores_unless_they_are_damaged(project, finished):
    configure(project, DEMO, "record_in_dvc", False)
    assert "2 of the tier's 2" in shell(project, "PYTHONPATH=src python -m reproduction keep demo")
    assert "results/kept/demo/scores" in shell(project, "git status --porcelain -uall results")
    for folder in ("data", "results/demo", ".dvc/cache"):
        shutil.rmtree(project / folder)
    (project / "dvc.lock").unlink()
    (greedy,) = project.glob("results/kept/demo/scores/*/greedy-*")
    greedy.write_bytes(greedy.read_bytes()[:-9])
    shared = {"prepare breast_cancer", "surrogate categorical_mixture"}
    assert jobs_run(project, f"{SNAKEMAKE} reuse=1") == shared | GREEDY | TABLES
    assert curves(project) == curves(finished)


def test_dvc_can_record_a_run_that_reused_every_score(project):
    shell(project, "PYTHONPATH=src python -m reproduction keep demo")
    for folder in ("data", "results/demo", ".dvc/cache"):
        shutil.rmtree(project / folder)
    (project / "dvc.lock").unlink()
    assert jobs_run(project, f"{SNAKEMAKE} reuse=1") == TABLES
    shell(project, "dvc commit --force demo")
    assert "results/demo" in (project / "dvc.lock").read_text()


def test_in_a_fresh_clone_the_demo_leaves_git_clean_and_the_documented_commands_work(
    finished, tmp_path
):
    origin = tiny_project(tmp_path / "origin")
    real_demo = yaml.safe_load((ROOT / "config/tiers/demo.yaml").read_text())
    configure(origin, DEMO, "record_in_dvc", real_demo.get("record_in_dvc", False))
    if (ROOT / "dvc.lock").exists():
        shutil.copy(ROOT / "dvc.lock", origin)
    shell(origin, "git init --quiet && git add --all && git commit --quiet -m project")
    shell(tmp_path, "git clone --quiet origin first")
    first = tmp_path / "first"
    assert jobs_run(first) >= STATIC | GREEDY
    assert shell(first, "git status --porcelain") == ""

    manual = (ROOT / "docs/pipeline.md").read_text().partition("\n## DVC\n")[2]
    sharing, fetching = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[:2]
    sharing = sharing.replace("/path/to/store", str(tmp_path / "store"))
    assert jobs_run(first, f"set -e\n{sharing}") == set()
    shell(tmp_path, "git clone --quiet first second")
    second = tmp_path / "second"
    assert jobs_run(second, f"{SNAKEMAKE} only=fig6") == {"figure fig6"}  # no reason not to pull
    assert jobs_run(second, f"set -e\n{fetching}\n{SNAKEMAKE}") == set()
    assert curves(second) == curves(finished)
    assert shell(second, "git status --porcelain") == ""


def test_an_archive_without_git_survives_a_kill_and_gives_the_same_tables(finished, tmp_path):
    project = tiny_project(tmp_path)
    command = SNAKEMAKE.split()
    with subprocess.Popen(command, cwd=project, env=ENVIRONMENT, start_new_session=True) as running:
        # The second policy's log opens once the first policy is done.
        while len(list(project.glob("logs/demo/policy/*/*.log"))) < 2:
            assert running.poll() is None
            time.sleep(0.02)
        os.killpg(running.pid, signal.SIGKILL)
    trained = {path.name.split("-")[0] for path in project.glob("results/*/policies/*/*tensors")}
    resumed = jobs_run(project)
    assert trained
    assert resumed >= TABLES
    assert resumed <= (STATIC | GREEDY | TABLES) - {f"policy {name}" for name in trained}
    assert curves(project) == curves(finished)
    assert (project / "dvc.lock").exists()


def test_one_figure_alone_trains_only_its_own_runs(project):
    configure(project, DEMO, "settings.static.order_rows", 9)  # the figure does not show it
    policy = result(project, "policies/*/greedy-*").relative_to(project)
    assert "Drew" not in shell(project, f"{SNAKEMAKE} only=fig6 --force {policy}")
    assert jobs_run(project, f"{SNAKEMAKE} only=fig6,") == {"figure fig6"}
    assert (project / "results/demo/alone/fig6.pdf").read_bytes().startswith(b"%PDF")
    (picture,) = project.glob("results/demo/alone/fig6-*.png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "static" not in (project / "results/demo/alone/fig6.csv").read_text()


def test_an_outside_method_joins_the_comparison_with_one_entry(project):
    entry = (
        "cheapest: {policy: cheapest, module: examples/cheapest.py, compare_on: [breast_cancer]}"
    )
    append(project / "config/methods.yaml", f"{entry}\n")
    configure(project, DEMO, "settings.cheapest.network_steps", 0)
    configure(project, DEMO, "record_in_dvc", False)
    own = {"policy cheapest", "score cheapest"}
    figures = {"figure breast_cancer", "figure fig6"}
    assert jobs_run(project, f"{SNAKEMAKE} only=breast_cancer,fig6") == own | figures
    alone = project / "results/demo/alone"
    assert set(pd.read_csv(alone / "fig6.csv").method) == {"cheapest", "greedy"}
    compared_alone = pd.read_csv(alone / "breast_cancer-comparisons.csv")

    append(project / "examples/cheapest.py", "EDITED = True\n")
    assert jobs_run(project) == own | TABLES
    compared = pd.read_csv(project / "results/demo/report/comparisons.csv")
    pd.testing.assert_frame_equal(compared, compared_alone)
    assert set(compared.rival) == {"static", "greedy"}

    scores = pd.read_csv(project / "results/demo/report/curves.csv")
    returns = scores[scores.metric == "return"].set_index("method").value
    by_return = compared[compared.measure == "return at equal α"].set_index("rival")
    for rival in ("static", "greedy"):
        row = by_return.loc[rival]
        assert row.effect == pytest.approx(returns["cheapest"] - returns[rival], abs=1e-4)
        assert row.low < row.effect < row.high


def test_a_download_runs_in_a_process_that_was_not_forked(project):
    """On macOS, a request from a forked process can crash it."""
    (project / "a.csv").write_text("a\n")
    digest = hashlib.sha256(b"a\n").hexdigest()
    file = {"name": "a.csv", "urls": ["https://example.invalid/a.csv"], "sha256": [digest]}
    configure(project, "datasets", "breast_cancer.source", {"reader": "user_csv", "files": [file]})
    how = "import multiprocessing\nprint(type(multiprocessing.current_process()))\n"
    append(project / "src/reproduction/jobs/download.py", how)
    assert "SpawnProcess" in shell(project, f"AFAKIT_DATA_MIRROR=. {SNAKEMAKE} --until download")
    assert [path.read_text() for path in project.glob("data/demo/raw/*/a.csv")] == ["a\n"]


def test_without_venv_the_run_script_names_the_package_and_makes_nothing(tmp_path):
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "ensurepip.py").write_text("raise ImportError")  # found before Python's own
    assert "python3-venv" in shell(tmp_path, "PYTHON=python ./run install", status=1)
    assert not (tmp_path / ".venv").exists()


def test_a_failing_job_shows_its_error_and_stores_nothing(project):
    append(project / "src/afakit/policies/_static.py", "StaticOrder.fit = lambda *_: 1 / 0\n")
    assert "ZeroDivisionError" in shell(project, SNAKEMAKE, status=1)
    assert len(list(project.glob("results/demo/policies/*/static-*.safetensors"))) == 1


def test_only_downloads_stay_off_a_cluster_and_the_profile_names_real_rules(project):
    script = """
import json, pathlib
from snakemake.api import ConfigSettings, ResourceSettings, SnakemakeApi
with SnakemakeApi() as api:
    config = ConfigSettings(config={"tier": "demo"})
    workflow = api.workflow(ResourceSettings(cores=1), config, snakefile=pathlib.Path("Snakefile"))
    rules = {
        rule.name: {"local": rule.name in workflow._workflow._localrules, "conda": rule.conda_env}
        for rule in workflow._workflow.rules
    }
pathlib.Path("rules.json").write_text(json.dumps(rules))
"""
    (project / "rules.py").write_text(script)
    shell(project, "python rules.py")
    rules = json.loads((project / "rules.json").read_text())
    assert {name for name, rule in rules.items() if rule["local"]} == {"download"}
    assert not any(rule["conda"] for rule in rules.values())
    profile = yaml.safe_load((project / "profiles/slurm/config.yaml").read_text())
    assert profile["set-resources"].keys() | profile["set-threads"].keys() <= rules.keys()
    on_gpu = {name for name, needs in profile["set-resources"].items() if "gpu" in needs}
    assert on_gpu == {"surrogate", "fill", "trial", "policy", "score"}
