"""The schema of params.yaml, and the keys of the jobs that it describes."""

import copy
import itertools
from pathlib import Path

import pytest
import yaml

from afakit._claims.statements import CLAIMS
from afakit._datasets.prepared import Prepared
from afakit._experiments.config import load_params
from afakit._experiments.jobs import prepare
from afakit._experiments.keys import Sources
from afakit._experiments.plan import Plan, load_plan
from afakit._experiments.request import Request
from afakit._plots.figures import FIGURES
from afakit._settings import exports

ROOT = Path(__file__).parents[1]
PARAMS = yaml.safe_load((ROOT / "params.yaml").read_text())


@pytest.fixture(autouse=True)
def _in_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def plan_with(tmp_path, place, value):
    params = inner = copy.deepcopy(PARAMS)
    *parents, last = [int(part) if part.isdigit() else part for part in place.split(".")]
    for part in parents:
        inner = inner.setdefault(part, {}) if isinstance(inner, dict) else inner[part]
    inner[last] = value
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    return Plan(load_params(tmp_path / "params.yaml"), "demo")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("colour", 1, "colour: unknown key"),
        ("tiers.paper.sedes", [0], "sedes: unknown key"),
        ("tiers.demo.settings.gsmrl.transitons", 5, "transitons: unknown key"),
        ("tiers.demo.settings.gsmlr", {}, "Did you mean 'gsmrl'"),
        ("tiers.demo.settings.gsmrl.rate", -1, "rate: .*greater than 0"),
        ("tiers.demo.datasets.gate.runs.0.method", "gredy", "Did you mean 'greedy'"),
        ("tiers.demo.datasets.gate.runs.0.settings.depth", 1, "depth: unknown key"),
        ("tiers.demo.datasets.gate.runs", [{"method": "greedy"}] * 2, "listed twice"),
        ("tiers.demo.datasets.gate.source", "mnist", "Did you mean 'mnist"),
        ("tiers.demo.datasets.gate.task", "regression", "does not handle regression"),
        ("search.jafa.embeding", [8], "embeding: unknown key"),
        ("tiers.demo.figures.fig100", ["digits"], "Did you mean 'fig10'"),
        ("tiers.demo.figures.fig10", ["digit"], "Did you mean 'digits'"),
        ("figures.fig1.methods", ["gsmlr"], "Did you mean 'gsmrl'"),
        ("tiers.demo.notebooks.curvs", {}, "Did you mean 'curves'"),
    ],
)
def test_a_mistake_in_params_is_named(tmp_path, place, value, message):
    with pytest.raises(ValueError, match=message):
        plan_with(tmp_path, place, value)


def test_a_users_csv_takes_one_entry_and_its_content_is_in_the_key(tmp_path):
    def prepared(text):
        (tmp_path / "mine.csv").write_text(text)
        source = {
            "reader": "user_csv",
            "paths": [str(tmp_path / "mine.csv")],
            "options": {"target": "y"},
        }
        plan = plan_with(tmp_path, "tiers.demo.datasets.gate.source", source)
        return next(job for job in plan.jobs.values() if "prepared/gate" in job.output)

    rows = "a,y\n" + "".join(f"{n},{n % 2}\n" for n in range(20))
    longer, job = prepared(rows + "99,1\n"), prepared(rows)
    assert longer.output != job.output
    prepare.work(job.spec, {}, tmp_path / "out")
    assert len(Prepared.load(tmp_path / "out").train) == 12


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("methods: {}\ntiers: {}\nmethods: {}\n")
    with pytest.raises(ValueError, match="repeated key 'methods'"):
        load_params(tmp_path / "params.yaml")


def test_a_mistyped_command_line_key_is_refused():
    with pytest.raises(ValueError, match="teir: unknown key"):
        Request.from_config({"teir": "demo"})


def test_the_demo_needs_no_network_and_runs_every_policy_and_notebook():
    plan = load_plan("demo")
    assert not plan.outputs("download")
    used = {plan.jobs[run].spec["policy"] for run in plan.outputs("run")}
    assert used == exports("afakit._policies", "POLICY").keys()
    assert plan.tier.notebooks.keys() == {path.stem for path in ROOT.glob("notebooks/*.py")}


@pytest.mark.parametrize(("tier", "seeds"), [("laptop", 3), ("paper", 5)])
def test_the_real_tiers_can_be_planned(tier, seeds):
    plan = load_plan(tier)
    assert {plan.jobs[run].spec["seed"] for run in plan.outputs("run")} == set(range(seeds))


@pytest.mark.parametrize("tier", PARAMS["tiers"])
def test_every_tier_plans_the_runs_of_every_figure_and_claim(tier):
    plan = load_plan(tier)
    specs = (plan.jobs[run].spec for run in plan.outputs("run"))
    planned = {(spec["dataset"], spec["method"]) for spec in specs}
    assert plan.tier.figures.keys() == FIGURES.keys() - {"curves"}
    for name, datasets in plan.tier.figures.items():
        assert set(itertools.product(datasets, plan.params.figures[name].methods)) <= planned
    for claim in CLAIMS:
        datasets = plan.tier.notebooks["claims"]["roles"][claim.role]
        assert set(itertools.product(datasets, [claim.method, claim.rival])) <= planned


def test_a_data_set_can_be_asked_for_alone():
    plan = load_plan("laptop")
    (target,) = Request(only="grid").targets(plan)
    assert set(plan.jobs[target].inputs) == {run for run in plan.outputs("run") if "/grid/" in run}
    with pytest.raises(ValueError, match="Did you mean 'grid'"):
        Request(only="gird").targets(plan)


def test_a_key_covers_what_a_policy_imports_and_no_other_policy():
    covered = Sources().hashes(["afakit._experiments.jobs.run", "afakit._policies.gsmrl"])
    assert {"afakit._policies.encoders", "afakit._env", "afakit._storage"} <= covered.keys()
    assert "afakit._policies.static" not in covered
