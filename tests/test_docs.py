"""The docs site, and the examples in the README and the docs, run as they stand there."""

import functools
import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import afakit, clinic
from projects import append, copy_folders

from afakit import load
from afakit._tables.price_file import read_prices
from reproduction.plan.graph import Request, load_plan
from reproduction.plan.runs import describe
from reproduction.report.spend import in_a_sentence
from reproduction.results import read_looks

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "benchmarks/README.md",
    *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md")),
]
PUBLIC = ["", ".datasets", ".envs", ".evaluation", ".policies", ".surrogates", ".testing"]
# These have a test of their own: below, and in test_gymnasium.py.
PYTHON_TESTED_APART = ["docs/extending.md", "docs/gymnasium.md"]
DRIFT = 0.015  # the share by which a trained network's figures may differ between processors


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell_commands(pattern):
    """The commands in the pages' shell examples whose start matches, without their comments."""
    text = "".join(block for page in PAGES for block in blocks(page, "sh"))
    lines = [line.partition(" #")[0].strip() for line in text.replace("\\\n", "").splitlines()]
    return list(dict.fromkeys(line for line in lines if line and re.match(pattern, line)))


def run(folder, *command, typed=None, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(folder), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=folder, env=environment, input=typed, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page not in PYTHON_TESTED_APART]
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in blocks(page, "python"):
        exec(example, {})


@pytest.mark.slow
def test_a_method_from_a_users_own_file_is_checked_fitted_saved_and_loaded(tmp_path):
    method, *uses = blocks("docs/extending.md", "python")
    assert method == (ROOT / "examples/cheapest.py").read_text()
    assert len(method.splitlines()) <= 20
    (tmp_path / "cheapest.py").write_text(method)
    (tmp_path / "use.py").write_text("\n".join(uses))
    run(tmp_path, sys.executable, "use.py")

    # The file names the method, and not where it lives.
    (tmp_path / "cheapest.py").rename(tmp_path / "moved.py")
    script = "import afakit, moved; assert afakit.load('cheapest.afakit').method is moved.Cheapest"
    run(tmp_path, sys.executable, "-c", script)
    message = run(tmp_path, "afakit", "ask", "cheapest.afakit", code=1)
    assert re.search("'cheapest'.* not registered", message)


def test_the_price_lists_in_the_docs_say_what_the_docs_say(tmp_path):
    prices = []
    for example in blocks("docs/your-data.md", "csv"):
        (tmp_path / "costs.csv").write_text(example)
        prices.append(read_prices(tmp_path / "costs.csv"))
    grouped, with_rules, described = prices
    assert grouped.feature_groups == {"lipids": ["chol", "hdl"]}
    assert with_rules.shared_costs == {"blood draw": (2.10, ["chol", "fbs"])}
    assert with_rules.requires == {"biopsy": ["scan", "chol"]}
    assert len(described.feature_info["pain"]["choices"]) == 11
    assert described.missing == {"pain": ["98", "99"]}


AFAKIT_COMMAND = "afakit (?!serve|.*thyroid)"
RUN_COMMAND = r"((ONLY|SEEDS|REUSE)=\S+ )?\./run\b"


def test_no_shell_example_is_of_a_kind_that_goes_untested():
    known = [
        AFAKIT_COMMAND,
        RUN_COMMAND,
        ".*thyroid",  # the README's example, below
        "afakit serve",  # it never ends, so test_service.py and test_pages.py run it
        "dvc |git ",  # test_pipeline.py runs those of docs/pipeline.md
        "profiles/slurm/check",  # needs root and Slurm, as docs/cluster.md says
    ]
    assert shell_commands("") == shell_commands("|".join(known))


@pytest.mark.slow
def test_the_afakit_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["DATA.csv", "TEST.csv"]):
        frame, outcome = clinic(60, seed)
        frame.assign(outcome=outcome).to_csv(name, index=False)
    Path("costs.csv").write_text(blocks("docs/your-data.md", "csv")[0])
    afakit("fit", "DATA.csv", "--target", "outcome", "--costs", "costs.csv", "--out", "MODEL")
    for command in shell_commands(AFAKIT_COMMAND):
        afakit(*shlex.split(command)[1:])
    for page in ("report.html", "PAGE.html"):
        assert "scan" in Path(page).read_text()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The real configuration and ./run, whose installed tools only print how they were called."""
    copy_folders(tmp_path, "config", "notebooks", "profiles", "examples")
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    tools = tmp_path / ".venv/bin"
    tools.mkdir(parents=True)
    for name in ("snakemake", "python", "ruff", "mypy", "pytest", "sphinx-build"):
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (tools / name).chmod(0o755)
    stamp = 'echo "$(cat requirements.txt pyproject.toml | cksum) $PWD" > .venv/installed'
    run(tmp_path, "sh", "-c", stamp)
    monkeypatch.setenv("PYTHON", "false")  # so that ./run fails, and never installs
    monkeypatch.delenv("ONLY", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def call_behind(project, command):
    """The program that a ./run command starts first, and its arguments."""
    return run(project, "sh", "-c", command).splitlines()[0].split()


def test_the_run_commands_ask_for_jobs_and_settings_that_exist(project):
    plan_of = functools.cache(load_plan)
    for command in shell_commands(RUN_COMMAND):
        program, *arguments = call_behind(project, command)
        if program == "python" and arguments[-1] in ("report", "keep"):
            assert arguments[:-1] == ["-m", "reproduction"]  # test_pipeline.py runs them
        elif program == "python":
            assert "settings" in describe(*arguments[-2:])
        elif program == "snakemake":
            config = arguments[arguments.index("--config") + 1 :]
            request = Request.from_config(dict(entry.split("=") for entry in config))
            if request.only:  # test_plan.py plans the whole tiers
                assert request.jobs(plan_of(request.tier)), command
            if "--workflow-profile" in arguments:
                profile = arguments[arguments.index("--workflow-profile") + 1]
                assert (project / profile / "config.yaml").exists()


def test_the_yaml_examples_add_a_method_and_a_data_set(project):
    method, dataset, runs = blocks("docs/extending.md", "yaml")
    assert method.strip() in (ROOT / "tests/test_pipeline.py").read_text()  # which runs it

    append(project / "config/datasets.yaml", dataset)
    tier = project / "config/tiers/demo.yaml"
    tier.write_text(tier.read_text().replace("\ndatasets:\n", f"\ndatasets:\n{runs}"))
    frame, outcome = clinic(100)
    frame.assign(outcome=outcome).to_csv("mine.csv", index=False)
    Path("costs.csv").write_text(blocks("docs/your-data.md", "csv")[0])
    assert Request(only="mine").jobs(load_plan("demo"))


def words_and_numbers(line):
    number = r"\b\d+(?:\.\d+)?\b"
    return re.sub(number, "#", line).split(), list(map(float, re.findall(number, line)))


def is_among(line, printed):
    """A line that ends in dots stands for any that starts like it."""
    words, numbers = words_and_numbers(line.removesuffix("..."))
    length = len(words) if line.endswith("...") else None
    starts = (" ".join(other.split()[:length]) for other in printed.splitlines())
    return (words, pytest.approx(numbers, rel=DRIFT)) in map(words_and_numbers, starts)


def test_a_figure_may_drift_in_its_last_digit_and_no_further():
    printed = "class recall\n  ill  0.992"
    assert is_among("ill 0.988", printed)
    assert not any(is_among(line, printed) for line in ["ill 0.92", "ill 0.97", "well 0.992"])


@pytest.mark.slow
def test_the_readmes_thyroid_example_prints_what_the_readme_shows(real_table, tmp_path):
    (commands,) = (block for block in blocks("README.md", "sh") if "thyroid.py" in block)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(tmp_path, "sh", "-ec", commands)

    judged, chart = blocks("README.md", "text")
    for line in filter(None, (judged + chart).splitlines()):
        assert is_among(line, printed), printed

    spend = re.search(r"^own stop +(\S+)", printed, re.MULTILINE)[1]
    highest_recall = re.search(r"^ *ill +250 \S+ \(\S+ to (\S+)\)", printed, re.MULTILINE)[1]
    stated = re.search(r"spends (\S+) on average", (ROOT / "README.md").read_text())[1]
    assert float(spend) == pytest.approx(float(stated), rel=3 * DRIFT)  # a stop moves more
    assert float(spend) < load(tmp_path / "thyroid.afakit").max_budget_ / 2
    assert float(highest_recall) >= 0.95
    for page in ("thyroid-report.html", "thyroid-protocol.html"):
        assert "TSH" in (tmp_path / page).read_text()


def test_the_readmes_findings_are_those_of_the_published_report():
    readme, published = (ROOT / "README.md").read_text(), ROOT / "results/published"
    verdicts = pd.read_csv(published / "verdicts.csv")
    for paper, own in verdicts.groupby("paper").verdict:
        assert f"{(own == 'reproduced').sum()} of {paper}'s {len(own)}" in readme
    leads = json.loads((published / "metrics.json").read_text())["lead"]
    stated = {
        "beats_jafa": (1, "leads the agent JAFA by"),
        "beats_greedy": (-1, "trails greedy buying on its own surrogate by"),
        "beats_sequential": (1, "GENEX leads GSMRL by"),
    }
    for claim, (sign, words) in stated.items():
        assert f"{words} {sign * leads[claim]:.1f}" in readme
    assert "five seeds" in readme
    rows = pd.read_csv(published / "claims.csv").dropna(subset="effect")
    assert set(rows.seeds[rows.arm == "paper"]) == {5}

    spends = pd.read_csv(published / "tables/same_quality.csv")
    ratios = re.findall(r"\d\.\d\d", in_a_sentence(spends, read_looks(published)))
    assert "{} of the rival's, or {} if".format(*ratios) in readme
    assert (len(spends), (spends.ratio > 1).sum()) == (8, 2)  # which the README spells out


def test_every_link_between_pages_leads_somewhere():
    for page in (ROOT / name for name in PAGES):
        for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
            file, _, anchor = target.partition("#")
            linked = page.parent / file if file else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, f"{page.name} links to {target}"


def test_the_glossary_names_every_policy_that_the_pipeline_runs():
    methods = yaml.safe_load((ROOT / "config/methods.yaml").read_text())
    table = (ROOT / "docs/glossary.md").read_text().partition("\n## Methods\n")[2]
    built_in = {entry["policy"] for entry in methods.values() if "module" not in entry}
    assert [name for name in built_in if f"`{name}`" not in table] == []


@pytest.mark.slow
def test_the_site_builds_without_a_warning_is_complete_and_works_offline(project):
    program, *options, _ = call_behind(project, "./run docs")
    assert "--fail-on-warning" in options
    site = project / "site"
    run(ROOT, "env", f"XDG_CACHE_HOME={project}", program, *options, site)

    for module in (importlib.import_module(f"afakit{suffix}") for suffix in PUBLIC):
        page = (site / f"docs/api/{module.__name__}.html").read_text()
        # Two modules export Settings, and one describes it.
        for name in set(module.__all__) - {"__version__", "Settings"}:
            assert f'id="{module.__name__}.{name}"' in page

    # The build has run each tutorial in a kernel, and would have failed with it.
    for name in ("clinic", "questionnaire", "lookups"):
        page = (site / f"docs/tutorials/{name}.html").read_text()
        assert "data:image/png" in page
        assert (site / f"docs/tutorials/{name}.ipynb").exists()

    for path in site.rglob("*.html"):
        for tag in re.findall(r"<(?:script|link|img|iframe)\b[^>]*>", path.read_text()):
            assert not re.search(r'(src|href)="(https?:)?//', tag), f"{path.name} loads {tag}"
    for path in site.rglob("*.css"):
        assert not re.search(r"""(url\(|@import )["']?(https?:)?//""", path.read_text()), path.name
