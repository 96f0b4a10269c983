"""The schema of config/, and the jobs that it describes."""

import itertools
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from projects import ROOT, append, configure, copy_folders, plan_of

from afakit.policies._base import POLICIES
from afakit.policies._papers.agent import AgentPredictorSettings
from reproduction.figures.catalogue import FIGURES
from reproduction.fitting.rows import load_problem, load_rows
from reproduction.jobs import prepare
from reproduction.plan.config import load_config
from reproduction.plan.graph import Request, load_plan, with_inputs
from reproduction.plan.reporting import looks_of
from reproduction.plan.runs import describe

TIERS = ["demo", "laptop", "paper"]
DEMO = "tiers/demo"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The real configuration, in a folder where it may be changed."""
    copy_folders(tmp_path, "config", "notebooks")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def runs_of(plan, dataset, method):
    return [run for run in plan.runs if (run.dataset, run.method) == (dataset, method)]


def outputs(plan, *rules):
    return {job.output for job in plan.jobs(*rules)}


@pytest.mark.parametrize(
    ("file", "place", "value", "message"),
    [
        (DEMO, "datasets.gate.folds", 1, "folds: .*greater than or equal to 2"),
        (DEMO, "sedes", [0], "demo.yaml: sedes: unknown key"),
        (DEMO, "device", "cdua", "device: Unknown device 'cdua'"),
        (DEMO, "settings.gsmrl.transitons", 5, "'transitions'"),
        (DEMO, "surrogate_labels.acflo", "x", "'acflow'"),
        (DEMO, "settings.gsmlr", {}, "'gsmrl'"),
        (DEMO, "settings.gsmrl.rate", 0.1, "Unknown setting of gsmrl: 'rate'"),
        (DEMO, "settings.gsmrl.learning_rate", -1, "learning_rate: .*greater than 0"),
        (DEMO, "datasets.gate.task", "regression", "gate.task: unknown key"),
        (DEMO, "datasets.gate.runs.0", "gredy", "'greedy'"),
        (DEMO, "datasets.gate.runs.0", "gsmrl", "gate/gsmrl-.* is listed twice"),
        (
            DEMO,
            "datasets.gate.runs.0",
            {"method": "jafa", "settings": {"d": 1}},
            "gate/jafa: .*'d'",
        ),
        (DEMO, "datasets.gate.runs.0", {"method": "jafa", "surrogate": "acflow"}, "cannot use"),
        (DEMO, "datasets.gate.runs.0", {"method": "greedy", "trials": 2}, "no ranges for greedy"),
        (DEMO, "datasets.gate.runs.0", {"method": "auto", "surrogate": "acflow"}, "its own"),
        (DEMO, "notebooks.curvs", {}, "'curves'"),
        (DEMO, "notebooks.curves.show", {}, "'shown'"),
        ("datasets", "gate.source", "mnist", "'mnist"),
        ("datasets", "gate.source", {"reader": "user_cvs"}, "'user_csv'"),
        ("datasets", "gate.source", {"reader": "user_csv", "paths": ["a.csv"]}, "no file a.csv"),
        ("datasets", "gate.task", "regression", "does not handle regression"),
        ("datasets", "gate.max_rounds", 2, "gsmrl.*max_rounds"),
        ("datasets", "digits.missing", "imputed", "auto.*imputed"),
        ("search", "jafa.embeding", [8], "'embedding'"),
        ("figures", "fig10.datasets", ["digit"], "'digits'"),
        ("figures", "titles.digit", "Digits", "'digits'"),
        ("figures", "fig6.companion", ["tre"], "'tree'"),
        ("figures", "fig6.compagnon", [], "fig6.compagnon: unknown key"),
        (DEMO, "stand_ins.mnist16", "digit", "stand_ins.*'digits'"),
        (DEMO, "datasets.gate.arms.papr.runs", ["greedy"], "papr"),
        (DEMO, "datasets.gate.arms.paper.runs", ["jafa"], r"gate/jafa.*arms.paper.alphas.gate"),
        (DEMO, "arms.paper.alphas.digits.jaffa", [0.1], "'jafa'"),
        (DEMO, "arms.paper.settings.jafa.pretraining", 1, "arms.paper.settings.*'pretraining"),
        (DEMO, "settings.jafa.transitions", 9, r"4000 transitions and jafa has 9\b"),
        (
            DEMO,
            "datasets.breast_cancer.arms.strong_rivals.settings.agents.transitions",
            9,
            r"breast_cancer.*transitions.* 9\b",
        ),
        (DEMO, "datasets.diabetes.arms.paper.runs.1", {"method": "jafa", "trials": 2}, "0 trials"),
        (
            DEMO,
            "datasets.diabetes.arms.paper.runs.0",
            {"method": "greedy", "surrogate": "gaussian_mixture"},
            "two surrogates",
        ),
        ("figures", "fig1.methods", ["gsmlr"], "'gsmrl'"),
        ("claims", "claims.scales.rows.0.datasets", ["gird"], "'grid'"),
        ("claims", "claims.scales.rows.0.figure", "figD9", "'figD"),
        ("claims", "claims.scales.measure", "seconds", "scales.measure"),
        ("methods", "greedy.colour", "bleu", "greedy.colour"),
        ("methods", "greedy.compare_on", ["brest_cancer"], "'breast_cancer'"),
        ("methods", "mine", {"policy": "mine"}, "needs `@register`"),
        ("methods", "mine", {"policy": "mine", "module": "mine.py"}, "mine: There is no file"),
        ("methods", "mine", {"policy": "mine", "module": "no.such"}, "No module named 'no'"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(project, file, place, value, message):
    configure(project, file, place, value)
    with pytest.raises(ValueError, match=message):
        load_plan("demo")


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("random.py", "", "another module called 'random'"),
        ("policy.v2.py", "", "has a dot"),
        ("failing_policy.py", "1 / 0", "failing_policy.py.*ZeroDivisionError"),
    ],
)
def test_an_outside_file_that_cannot_be_imported_says_why(project, name, code, message):
    (project / name).write_text(code)
    configure(project, "methods", "mine", {"policy": "greedy", "module": name})
    with pytest.raises(ValueError, match=message):
        load_plan("demo")


def test_a_repeated_key_is_refused(project):
    append(project / "config/methods.yaml", "greedy: {policy: static}\n")
    with pytest.raises(ValueError, match="repeated key 'greedy'"):
        load_config("demo")


def test_a_mistyped_command_line_is_refused():
    with pytest.raises(ValueError, match="teir: unknown key"):
        Request.from_config({"teir": "demo"})
    with pytest.raises(ValueError, match="'laptop'"):
        load_plan("labtop")


def test_no_entry_of_the_configuration_is_an_alias_of_another():
    files = sorted(Path("config").rglob("*.yaml"))
    assert len(files) > len(TIERS)
    for file in files:
        assert not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(file.read_text()))


def test_settings_are_printed_as_they_resolve(project):
    configure(project, DEMO, "settings.gsmrl", {"epochs": 1, "checks": 1, "greedy_start": 1})
    configure(project, DEMO, "datasets.cube.settings.gsmrl", {"checks": 2, "greedy_start": 2})
    configure(project, "methods", "mine", {"policy": "gsmrl", "settings": {"greedy_start": 0}})
    run = {"method": "mine", "settings": {"episodes": 7}, "seeds": [4]}
    configure(project, DEMO, "datasets.cube.runs", ["greedy", run])
    printed = yaml.safe_load(describe("demo", "cube/mine"))
    names = ["epochs", "checks", "greedy_start", "episodes", "clip"]
    assert [printed["settings"][name] for name in names] == [1, 2, 0, 7, 0.2]
    assert printed["seeds"] == [4]
    assert printed["surrogate_settings"]["components"] == [1, 8, 32]
    assert len(list(yaml.safe_load_all(describe("demo", "cube")))) == 2
    with pytest.raises(ValueError, match="'cube/greedy'"):
        describe("demo", "cube/gredy")


def test_a_users_csv_is_prepared_with_its_rules_and_its_content_is_in_the_key(project):
    source = {"reader": "user_csv", "paths": ["mine.csv"], "options": {"target": "y"}}
    configure(project, "datasets", "mine", {"source": source, "max_rounds": 2})
    sizes = {"surrogate": "categorical_mixture", "budgets": [1], "alphas": [0.1]}
    configure(project, DEMO, "datasets.mine", sizes | {"runs": ["greedy"]})

    def preparation(text):
        (project / "mine.csv").write_text(text)
        (job,) = (job for job in load_plan("demo").jobs("prepare") if job.stem == "mine-s0")
        return job

    rows = "a,y\n" + "".join(f"{n / 3},{n % 2}\n" for n in range(20))
    longer = preparation(rows + "99,1\n")
    job = preparation(rows)
    assert longer.output != job.output
    prepare.work(job.spec, job.input_paths(), project / "out")
    assert len(load_rows(project / "out", "train")) == 12
    assert load_problem(project / "out").max_rounds == 2


def test_a_search_over_surrogates_keeps_the_runs_surrogate_settings(project):
    run = {"method": "eddi", "trials": 3, "surrogate_settings": {"steps": 17}}
    configure(project, DEMO, "datasets.cube.runs", [run])
    plan = load_plan("demo")
    trials = [job for job in plan.jobs("trial") if job.spec.fit.dataset == "cube"]
    searched = [trial.inputs["surrogate"][0].spec.settings for trial in trials]
    assert [settings["steps"] for settings in searched] == [17, 17, 17]
    assert searched[1]["encoder"] == trials[1].spec.sample["encoder"] != searched[0]["encoder"]


def test_another_alpha_or_look_retrains_no_ranking_policy(project):
    before = load_plan("demo")
    configure(project, DEMO, "datasets.cube.alphas", [0.3])
    configure(project, "methods", "static.label", "In a fixed order")
    after = load_plan("demo")
    (retrained,) = outputs(after, "surrogate", "policy") - outputs(before, "surrogate", "policy")
    assert "cube/gsmrl" in retrained
    assert len(outputs(after, "score") - outputs(before, "score")) == 2


def test_compare_on_adds_a_run_to_each_tier_that_has_the_data_set(project):
    entry = {"policy": "greedy", "compare_on": ["breast_cancer", "grid"]}
    configure(project, "methods", "mine", entry)
    configure(project, "methods", "yours", entry)
    for tier, dataset in [("demo", "breast_cancer"), ("laptop", "grid")]:
        plan = load_plan(tier)
        assert [run.dataset for run in plan.runs if run.method == "mine"] == [dataset]
        assert "mine" in plan.lone_figures["fig6"].spec.contents.companion
        assert "mine" not in plan.lone_figures["fig14"].spec.contents.every_method
    looks = plan.tables.spec.looks.methods
    for name in ("mine", "yours"):
        others = [look for other, look in looks.items() if other != name]
        assert looks[name].colour not in {look.colour for look in others}
        assert looks[name].label not in {look.label for look in others}


def test_the_demo_needs_no_network_and_runs_every_policy_and_notebook():
    plan = load_plan("demo")
    assert not plan.jobs("download")
    built_in = [name for name, type in POLICIES.all().items() if "afakit." in type.__module__]
    assert {run.policy_name for run in plan.runs} == {"auto", *built_in}
    assert plan.config.tier.notebooks.keys() == {path.stem for path in ROOT.glob("notebooks/*.py")}


@pytest.mark.slow
def test_the_paper_tier_has_full_sizes_on_the_small_batch_sets():
    plan = plan_of("paper")
    for dataset in ("disease_batch", "spambase_batch", "regimes"):
        assert runs_of(plan, dataset, "genex")
        for run in (run for run in plan.runs if run.dataset == dataset):
            others = (other for other in plan.runs if other.dataset == "mnist_batch")
            on_images = next(other for other in others if other.policy == run.policy)
            for size in ("transitions", "network_steps", "network_width", "generator_steps"):
                assert run.settings.get(size) == on_images.settings.get(size)


@pytest.mark.slow
@pytest.mark.parametrize("tier", TIERS)
def test_every_tier_has_three_arms_and_plans_the_runs_of_every_figure(tier):
    plan = plan_of(tier)
    assert {run.arm for run in plan.runs} == {"paper", "strong_rivals", "exact_surrogate", "none"}
    planned = {(run.dataset, run.arm, run.method) for run in plan.runs}
    for name in FIGURES.keys() - {"curves"}:
        contents = plan.lone_figures[name].spec.contents
        assert set(itertools.product(contents.units, [contents.arm], contents.methods)) <= planned


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["laptop", "paper"])
def test_every_claim_has_five_seeds_and_each_of_its_agents_a_curve(tier):
    plan = plan_of(tier)
    fits = [job.spec.fit for job in plan.scores if job.spec.arm == "paper"]
    main_figures = {"genex", *(f"fig{number}" for number in range(6, 13))}
    for row in (row for claim in plan.config.claims.claims.values() for row in claim.rows):
        points = 4 if row.figure in main_figures else 1 if row.figure == "fig15" else 3
        for run in itertools.product(row.datasets, (row.method, *row.rivals)):
            own = [fit for fit in fits if (fit.dataset, fit.method) == run]
            assert {fit.seed for fit in own} == set(range(5)), run
            assert sum(len(fit.budgets) for fit in own) >= 5 * points, run
            if "mnist" in run[0] and "transitions" in own[0].settings:
                least = 1_500_000 if row.figure == "fig15" else 400_000
                assert own[0].settings["transitions"] >= least
    assert min(len(run.seeds) for run in plan.runs if run.arm != "none") >= 3


@pytest.mark.slow
def test_fewer_seeds_plan_a_part_of_the_same_scores_and_the_same_report():
    whole, part = plan_of("laptop"), load_plan("laptop", seeds=1)
    assert outputs(part, "score") == {job.output for job in whole.scores if job.spec.fit.seed == 0}
    assert [job.stem for job in part.report] == [job.stem for job in whole.report]
    assert part.tables.spec == whole.tables.spec
    assert "one seed" in part.report[-1].spec.caveat


@pytest.mark.slow
def test_the_docs_count_the_jobs_of_the_paper_tier():
    plan = plan_of("paper")
    text = " ".join((ROOT / "docs/cluster.md").read_text().split())
    rules = ["download", "prepare", "fill", "surrogate", "trial", "policy", "score"]
    for counted in [rules, *([rule] for rule in rules)]:
        assert f" {len(plan.jobs(*counted)):,} " in text


def test_a_part_can_be_asked_for_alone():
    plan = plan_of("laptop")

    def scores(only):
        return {job for job in with_inputs(Request(only=only).jobs(plan)) if job.rule == "score"}

    assert scores("grid") == {job for job in plan.scores if job.spec.fit.dataset == "grid"}
    assert {job.spec.fit.method for job in scores("*/gdfs, gate/greedy")} == {"gdfs", "greedy"}
    assert scores("fig6,") == scores("fig6") < set(plan.scores)
    with pytest.raises(ValueError, match="'grid'"):
        scores("gird")
    with pytest.raises(ValueError, match="names no figure"):
        scores(",")


def test_what_a_tier_gives_to_agents_reaches_each_of_them_and_no_other(project):
    configure(project, DEMO, "settings.agents", {"network_width": 7, "checks": 11})
    configure(project, DEMO, "settings.jafa.transitions", 200_000)
    configure(project, DEMO, "settings.ppo", {"checks": 12})
    configure(project, DEMO, "datasets.diabetes.settings.agents", {"network_width": 8})

    def settings(run):
        values = next(yaml.safe_load_all(describe("demo", run)))["settings"]
        return values["network_width"], values.get("checks")

    assert settings("breast_cancer/jafa") == (7, 11)
    assert settings("breast_cancer/ppo") == (7, 12)
    assert settings("diabetes/jafa") == (8, 11)
    assert settings("diabetes/random") == (128, None)
    configure(project, DEMO, "settings.agents", {"epochs": 2})
    with pytest.raises(ValueError, match=r"setting of agents.*epochs"):
        load_plan("demo")


@pytest.mark.slow
@pytest.mark.parametrize("tier", TIERS)
def test_only_the_strong_rivals_have_a_pretrained_predictor_or_a_tuned_stop(tier):
    for run in plan_of(tier).runs:
        if run.arm == "none" or run.policy_name == "genex":
            continue
        is_strong = run.arm == "strong_rivals"
        assert bool(run.settings["network_steps"]) == is_strong
        assert bool(run.alphas) == (is_strong or run.trains_per_alpha)
        assert not run.settings.get("loss_baseline")
        if run.policy_name == "gsmrl_paper":
            assert run.settings["per_feature_actor"] == (run.arm == "exact_surrogate")
            assert (run.surrogate_name == "acflow") == (run.arm != "exact_surrogate")


@pytest.mark.slow
@pytest.mark.parametrize("tier", TIERS)
def test_only_a_flow_with_couplings_is_reported_as_the_papers_acflow(tier):
    plan = plan_of(tier)
    has_papers_name = looks_of(plan.config).surrogates["acflow"] == "ACFlow"
    flows = [run.surrogate_settings for run in plan.runs if run.surrogate_name == "acflow"]
    assert {flow["blocks"] > 0 for flow in flows} == {has_papers_name}


@pytest.mark.slow
@pytest.mark.parametrize("tier", TIERS)
def test_the_agents_of_an_arm_have_the_same_caps_and_predictor(tier):
    by_arm = {}
    for run in plan_of(tier).runs:
        if run.arm != "none" and run.trains_per_alpha:
            # Without a shared network, the noise on an agent's rows is a setting of its own.
            own = [] if run.settings["network_steps"] else ["jitter"]
            names = [name for name in AgentPredictorSettings.model_fields if name not in own]
            predictor = [run.settings[name] for name in names]
            cap = run.budgets[-1]
            if run.method in ("gsmrl_no_stop", "ppo", "ppo_syn", "ppo_embed"):
                # No price gives these a curve, so they may take smaller caps than their rivals.
                cap = max(cap, *plan_of(tier).config.tier.datasets[run.dataset].budgets)
            by_method = by_arm.setdefault((run.dataset, run.arm), {})
            by_method.setdefault(run.method, set()).add((cap, *predictor))
    assert len(by_arm) >= 5
    for arm, by_method in by_arm.items():
        assert len(set(map(frozenset, by_method.values()))) == 1, arm


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["laptop", "paper"])
def test_an_agent_of_a_claim_has_five_seeds_and_enough_points_for_a_curve(tier):
    plan = plan_of(tier)
    points = Counter()
    for run in (run for run in plan.runs if run.arm == "paper" and run.trains_per_alpha):
        points[run.dataset, run.method] += len(run.alphas) * (len(run.seeds) == 5)
    for claim in plan.config.claims.claims.values():
        for row in claim.rows if claim.measure == "at_equal_cost" else ():
            for agent in itertools.product(row.datasets, [row.method, *row.rivals]):
                fewest = 4 if agent[1] in ("gsmrl_paper", "jafa") else 3
                assert points.get(agent, fewest) >= fewest, agent


@pytest.mark.slow
@pytest.mark.parametrize("tier", ["laptop", "paper"])
def test_the_greedy_rivals_have_the_agents_cap_and_network(tier):
    runs = {(run.dataset, run.arm, run.method): run for run in plan_of(tier).runs}
    for (dataset, arm, method), rival in runs.items():
        agent = runs.get((dataset, arm, "gsmrl_paper"))  # the last has the highest cap
        if agent and method in ("greedy", "eddi"):
            assert rival.budgets[-1] == agent.budgets[-1]
            if arm == "strong_rivals":
                steps = agent.settings["network_steps"] + agent.settings["following_steps"]
                assert rival.settings["network_steps"] >= steps
                for name in ("network_width", "network_learning_rate", "jitter"):
                    assert rival.settings[name] == agent.settings[name]
