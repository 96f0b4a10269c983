"""The pipeline's jobs and its checksums, in this process and without Snakemake."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from projects import configure, write_tiny_config

from afakit._core.evaluator import evaluate
from afakit._estimators.fit import fit_routers
from afakit._estimators.options import Options
from afakit._preprocessing.prepare import Prepared
from afakit._storage.files import sha256
from reproduction.fitting.rows import load_problem, load_rows, rows_for, save_prepared
from reproduction.fitting.stored import load_policy, load_surrogate
from reproduction.jobs import fill, prepare
from reproduction.plan.graph import current_job, load_plan, with_inputs
from reproduction.running import hooks
from reproduction.running.cache import checksum_file, damaged_files
from reproduction.running.worker import run_job

DEMO = "tiers/demo"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_tiny_config(tmp_path)
    configure(tmp_path, DEMO, "record_in_dvc", False)
    (tmp_path / ".git").mkdir()  # so that DVC is not told that there is no repository
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*jobs):
    for job in with_inputs(jobs):
        if not Path(job.output).exists():
            run_job("demo", job.output)


def use_table(project, gaps=0.0, **facts):
    """In place of breast_cancer: a small table whose first column decides the class."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(150, 3))
    table = pd.DataFrame(x, columns=list("abc")).mask(generator.random(x.shape) < gaps)
    table.assign(y=x[:, 0] > 0).to_csv(project / "table.csv", index=False)
    source = {"reader": "user_csv", "paths": ["table.csv"], "options": {"target": "y"}}
    configure(project, "datasets", "breast_cancer", {"source": source} | facts)


def use_only(project, method, **entry):
    configure(project, "methods", method, {"policy": method})
    configure(project, DEMO, "datasets.breast_cancer.runs", [{"method": method} | entry])


def test_a_job_is_the_same_alone_as_in_the_whole_plan_until_it_is_edited(project):
    plan = load_plan("demo")
    jobs = [plan.jobs(rule)[-1] for rule in ("prepare", "surrogate", "policy", "score", "tables")]
    for job in jobs:
        alone = current_job("demo", job.output)
        assert (alone.spec, alone.input_paths()) == (job.spec, job.input_paths())
    configure(project, DEMO, "seeds", [7])
    with pytest.raises(RuntimeError, match="changed during the run"):
        current_job("demo", plan.jobs("policy")[0].output)


def test_an_edit_during_a_job_stores_nothing(project, monkeypatch):
    def edit_meanwhile(spec, inputs, output):
        output.touch()
        configure(project, "datasets", "breast_cancer.balanced", True)

    monkeypatch.setattr(prepare, "work", edit_meanwhile)
    with pytest.raises(RuntimeError, match="changed during the run"):
        run(*load_plan("demo").jobs("prepare"))
    assert not list(project.glob("data/demo/prepared/*"))


def flip_last_byte(content):
    return content[:-1] + bytes([content[-1] ^ 1])


DAMAGE = {
    "a flipped byte": lambda path: path.write_bytes(flip_last_byte(path.read_bytes())),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "no checksums": lambda path: checksum_file(path).unlink(),
    "checksums cut short": lambda path: checksum_file(path).write_text('{"data/'),
    "checksums that are not text": lambda path: checksum_file(path).write_bytes(b"\xff\x00\x9f"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_feeds_no_job_and_is_removed_by_the_next_run(damage):
    plan = load_plan("demo")
    (data,) = plan.jobs("prepare")
    run(data)
    assert not damaged_files(Path(data.output))
    DAMAGE[damage](Path(data.output))
    with pytest.raises(RuntimeError, match="checksum"):
        run(*plan.jobs("surrogate"))
    said = []
    hooks.before_run(plan, [data], dry_run=False, log=said.append)
    assert [data.output in line for line in said] == [True]
    assert not Path(data.output).exists()


@pytest.mark.slow
def test_damage_to_a_table_to_an_old_variant_or_during_a_run_is_found(project):
    use_table(project, balanced=True)
    (old_variant,) = load_plan("demo").jobs("prepare")
    run(old_variant)
    use_table(project)
    use_only(project, "greedy")
    plan = load_plan("demo")
    jobs = with_inputs(plan.report)
    run(*jobs)
    assert hooks.gaps(jobs) == []

    table = project / "results/demo/report/jobs.csv"
    for path in (table, Path(old_variant.output)):
        DAMAGE["a flipped byte"](path)
    hooks.before_run(plan, jobs, dry_run=False, log=print)
    assert not table.exists()
    assert not Path(old_variant.output).exists()
    assert [job for job in jobs if not Path(job.output).exists()] == plan.report

    run(*jobs)
    (policy,) = plan.jobs("policy")
    DAMAGE["cut short"](Path(policy.output))
    with pytest.raises(RuntimeError, match="was damaged during the run"):
        hooks.after_run(plan, jobs, print)
    assert hooks.gaps(jobs) == [policy]


def test_only_a_figure_that_exists_is_announced():
    """Snakemake may be asked for one of its inputs alone."""
    plan = load_plan("demo")
    figure = plan.lone_figures["fig6"]
    said = []
    hooks.after_run(plan, with_inputs([figure, plan.tables]), said.append)
    assert said == []
    Path(figure.output).parent.mkdir(parents=True)
    Path(figure.output).touch()
    hooks.after_run(plan, with_inputs([figure]), said.append)
    assert [figure.output in line for line in said] == [True]


@pytest.mark.parametrize(("local", "limiter"), [(True, None), (False, "the limiter")])
def test_a_cluster_keeps_its_rate_limiter(local, limiter):
    scheduler = SimpleNamespace(job_rate_limiter="the limiter")
    hooks.lift_local_rate_limit(SimpleNamespace(local_exec=local, scheduler=scheduler))
    assert scheduler.job_rate_limiter == limiter


@pytest.mark.slow
def test_auto_is_scored_as_the_estimators_fit_it_and_its_choice_is_recorded(project):
    use_table(project)
    use_only(project, "auto")
    plan = load_plan("demo")
    run(plan.tables)
    data = Path(plan.jobs("prepare")[0].output)
    train, valid, test = (load_rows(data, side) for side in ("train", "valid", "test"))
    prepared = Prepared(load_problem(data), train, valid, test)
    router = fit_routers(prepared, Options(max_budget=3), seed=0)[0].under_budget
    policy = router.policy
    expected = [
        float(evaluate(router, test, budget).returns(test.y, alpha=0).mean()) for budget in (1, 3)
    ]
    curves = pd.read_csv("results/demo/report/curves.csv")
    losses = curves[(curves.metric == "loss") & (curves.budget_kind == "hard")].value
    assert (-losses).tolist() == pytest.approx(expected, rel=1e-4)
    assert curves.columns[-1] == "chosen"
    assert set(curves.chosen) == {f"{policy.name} on {policy.surrogate.name}"}
    assert 0.05 in set(curves.alpha)


@pytest.mark.slow
def test_a_search_over_surrogates_scores_the_winner_on_its_own_surrogate(project):
    use_table(project)
    use_only(project, "eddi", trials=2, surrogate_settings={"steps": 1, "utility_samples": 2})
    configure(project, "search", "partial_vae", {"steps": [150], "learning_rate": [0.01]})
    plan = load_plan("demo")
    run(plan.tables)
    search = pd.read_csv("results/demo/report/search.csv")
    assert search.validation_return.idxmax() == 1  # trial 0 has hardly trained

    (job,) = plan.jobs("policy")
    inputs = job.input_paths()
    trained = load_policy(Path(job.output), load_problem(inputs["data"][0]), inputs["surrogate"])
    assert trained.policy.surrogate.settings.steps == 150


@pytest.mark.slow
def test_the_imputed_protocol_fills_gaps_by_the_surrogate_or_with_zeros(project):
    use_table(project, gaps=0.2, missing="imputed")
    use_only(project, "greedy")
    plan = load_plan("demo")
    run(*plan.scores)
    (score,) = plan.scores
    inputs = score.input_paths()
    (data,) = inputs["data"]
    raw = load_rows(data, "test").x
    surrogate = load_surrogate(inputs["surrogate"][0], load_problem(data))
    assert raw.isnan().any()
    assert torch.equal(rows_for(score.spec.fit, data, "test", None).x, raw.nan_to_num())
    filled = rows_for(score.spec.fit, data, "test", surrogate).x
    assert torch.allclose(filled, surrogate.given(raw).imputation[0])


@pytest.mark.slow
def test_the_values_that_fill_a_training_rows_gaps_owe_nothing_to_its_label(project):
    use_table(project, gaps=0.2, missing="imputed")
    use_only(project, "greedy")
    (policy,) = load_plan("demo").jobs("policy")
    (job,) = policy.inputs["data"]
    run(job)
    (data,) = job.input_paths()["data"]
    sides = {side: load_rows(data, side) for side in ("train", "valid", "test")}
    raw, filled = sides["train"].x, load_rows(Path(job.output), "train").x
    assert not filled.isnan().any()
    assert torch.equal(filled[~raw.isnan()], raw[~raw.isnan()])

    row = int(raw[:, 0].isnan().nonzero()[0])  # it lacks the column that decides the class
    y = sides["train"].y.clone()
    y[row] = 1 - y[row]
    sides["train"] = replace(sides["train"], y=y)
    save_prepared(project / "other", load_problem(data), sides)
    fill.work(job.spec, {"data": [project / "other"]}, project / "refilled")
    refilled = load_rows(project / "refilled", "train").x
    assert torch.equal(refilled[row], filled[row])
    assert not torch.equal(refilled, filled)  # the other folds' surrogates did learn that label


@pytest.mark.slow
def test_a_filled_gap_never_becomes_a_target_of_reconstruction(project):
    use_table(project, gaps=0.2, missing="imputed", task="reconstruction")
    use_only(project, "greedy", surrogate="single_gaussian")
    (policy,) = load_plan("demo").jobs("policy")
    run(*policy.needs)
    (data,), (file,) = policy.input_paths()["data"], policy.input_paths()["surrogate"]
    rows = rows_for(policy.spec, data, "train", load_surrogate(file, load_problem(data)))
    assert not rows.x.isnan().any()
    assert rows.y.isnan().float().mean() == pytest.approx(0.2, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["forward", "cascade"])
def test_a_fixed_order_is_not_misled_by_features_that_only_tell_subjects_apart(project, method):
    rng = np.random.default_rng(0)
    who = np.arange(60).repeat(8)
    y = rng.integers(2, size=60)[who]
    of_the_person = rng.normal(size=(60, 6))[who] + 0.01 * rng.normal(size=(480, 6))
    x = np.c_[of_the_person, y + 1.2 * rng.normal(size=480)]
    use_table(project)
    table = pd.DataFrame(x, columns=list("abcdefg")).assign(y=y, who=who)
    table.to_csv(project / "table.csv", index=False)
    configure(project, "datasets", "breast_cancer.source.options.subject", "who")
    use_only(project, method)
    (job,) = load_plan("demo").jobs("policy")
    run(job)
    (data,), surrogates = job.input_paths()["data"], job.input_paths()["surrogate"]
    policy = load_policy(Path(job.output), load_problem(data), surrogates).policy
    assert evaluate(policy, load_rows(data, "test"), 1).asked[:, -1].all()


def test_a_run_with_caps_is_fitted_and_scored_for_each_cap_alone(project):
    use_only(project, "greedy", caps=[2, 3])
    assert [job.spec.fit.budgets for job in load_plan("demo").scores] == [(2,), (3,)]


@pytest.mark.slow
def test_an_arms_surrogate_is_measured_beside_the_linear_model_and_its_runs_name_the_arm(project):
    use_table(project)
    arm = {"surrogate": "categorical_mixture"}
    stop = {"alphas": {"breast_cancer": {"greedy": [0.1]}}}
    configure(project, DEMO, "arms", {"paper": arm, "strong_rivals": arm | stop})
    configure(project, DEMO, "datasets.breast_cancer.runs", [])
    runs = {"runs": [{"method": "greedy", "test_rows": 20}]}
    configure(project, DEMO, "datasets.breast_cancer.arms", {"paper": runs, "strong_rivals": runs})
    run(load_plan("demo").tables)
    quality = pd.read_csv("results/demo/report/surrogates.csv")
    assert quality.surrogate.tolist() == ["linear_gaussian", "categorical_mixture"]
    assert (quality.score_greedy > quality.score_small).all()  # one column of three decides
    curves = pd.read_csv("results/demo/report/curves.csv")
    assert set(curves.n_test) == {20}
    assert set(curves.arm[curves.budget_kind == "soft"]) == {"strong_rivals"}


def test_a_download_takes_its_file_from_a_mirror(project, monkeypatch):
    use_table(project)
    checksum = sha256(project / "table.csv")
    file = {"name": "table.csv", "urls": ["https://example.invalid/t.csv"], "sha256": [checksum]}
    source = {"reader": "user_csv", "files": [file], "options": {"target": "y"}}
    configure(project, "datasets", "breast_cancer.source", source)
    monkeypatch.setenv("AFAKIT_DATA_MIRROR", str(project))
    plan = load_plan("demo")
    run(*plan.jobs("prepare"))
    assert sha256(Path(plan.jobs("download")[0].output)) == checksum
    assert load_problem(Path(plan.jobs("prepare")[0].output)).feature_names == ("a", "b", "c")
