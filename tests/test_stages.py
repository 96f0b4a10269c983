"""Sets, intervals and recalls hold at every step and budget. Each is shown by simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import afakit

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._model.guarantee import about_missed_classes
from afakit._stats import intervals

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COSTS = [1, 1.5, 2.5, 1]
BUDGETS = (None, 0, 1, 2, 2.7, 4, 50)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    return x, (x.x0 + x.x1 + x.x2 + 0.3 * rng.normal(size=rows)).to_numpy()


def covers(ends, y):
    return (ends[..., 0] <= y) & (y <= ends[..., 1])


def first_steps(model, x):
    """The live cases after their first answer, of those that then go on."""
    for number, row in x.iterrows():
        case = model.start()
        case.observe(row[list(case.next().features)].to_dict())
        if case.next():
            yield number, case


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "tree"])
def test_intervals_hold_their_level_and_narrow_as_answers_arrive(method):
    x, y = table(600, seed=100)
    held, widths, unfinished = [], [], []
    for seed in range(10):
        model = AcquisitionRegressor(method, costs=COSTS, coverage=0.9).fit(*table(360, seed))
        ends = np.stack([model.acquire(x, budget).intervals for budget in BUDGETS])
        held.append(covers(ends, y).mean(1))
        widths.append(np.diff(ends).mean((1, 2)))
        unfinished += [covers(case.interval, y[n]) for n, case in first_steps(model, x[seed::20])]
    assert np.mean(held, axis=0).min() > 0.875  # three standard errors of that mean
    assert np.median(held) < 0.95
    assert np.mean(unfinished) > 0.86
    _, blind, *_, most = np.mean(widths, axis=0)
    assert most < 0.7 * blind


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "tree"])
def test_sets_and_recalls_hold_their_level(method):
    x, score = table(1000, seed=100)
    ill = score > 1
    found, held, unfinished = [], [], []
    for seed in range(10):
        train, y = table(360, seed)
        model = AcquisitionClassifier(method, costs=COSTS, min_recall={True: 0.8}).fit(train, y > 1)
        found.append([model.acquire(x[ill], budget).prediction.mean() for budget in BUDGETS])
        model = AcquisitionClassifier(method, costs=COSTS, coverage=0.9).fit(train, y > 1)
        held.append([model.acquire(x, b).sets[np.arange(len(x)), 1 * ill].mean() for b in BUDGETS])
        unfinished += [ill[n] in case.set for n, case in first_steps(model, x[seed::20])]
    assert np.mean(found, axis=0).min() > 0.75
    assert np.mean(held, axis=0).min() > 0.875
    assert np.mean(unfinished) > 0.86


def test_a_budget_that_cannot_keep_two_recalls_is_refused():
    x, _ = table(300, 0)
    model = AcquisitionClassifier("tree", min_recall={False: 0.8, True: 0.8}).fit(x, x.x0 > 0)
    assert (model.acquire(x, budget=1).prediction == (x.x0 > 0)).mean() > 0.9
    for use in (model.acquire, lambda _, budget: model.start(budget=budget)):
        with pytest.raises(ValueError, match="budget of 0 buys too little"):
            use(x, budget=0)


def test_every_interface_and_a_saved_model_give_the_interval_of_the_cases_stage(tmp_path):
    x, y = table(300, 0)
    AcquisitionRegressor("greedy", coverage=0.9).fit(x, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    case = model.start(budget=1)
    blind = case.interval
    case.observe(x.iloc[0][list(case.next().features)].to_dict())
    assert case.interval == pytest.approx(model.acquire(x[:1], budget=1).intervals[0], abs=1e-4)
    assert np.ptp(blind) > 2.5 * y.std()
    (tmp_path / "case.csv").write_text("x0,x1,x2,x3\n,,,\n")
    printed = afakit("next", tmp_path / "model", tmp_path / "case.csv").stdout
    assert list(map(float, printed.split(",")[-2:])) == pytest.approx(blind, abs=1e-4)


@pytest.mark.slow
def test_intervals_stay_on_the_scale_and_follow_the_case():
    x, y = table(360, 0)
    item = (3.5 + y).round().clip(1, 6)
    ends = AcquisitionRegressor("greedy", coverage=0.9).fit(x, item).acquire(x, budget=1).intervals
    assert (ends.min(), ends.max()) == (1, 6)

    claim = np.where(x.x0 > 0.3, np.random.default_rng(1).gamma(2, 50, len(x)), 0)
    trace = AcquisitionRegressor("tree", coverage=0.9).fit(x, claim).acquire(x)
    assert trace.intervals.min() == 0
    assert covers(trace.intervals, claim)[claim > 0].mean() > 0.65
    widths = np.diff(trace.intervals)[:, 0]
    assert widths[claim > 0].mean() > 4 * widths[claim == 0].mean()


def test_an_interval_admits_that_a_trend_may_go_on():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.uniform(0, 10, 300)})
    model = AcquisitionRegressor("greedy", coverage=0.9).fit(
        x, 3 * x.dose + rng.normal(0, 0.3, 300)
    )
    inside, beyond = model.acquire(pd.DataFrame({"dose": [5, 14.5]})).intervals
    assert covers(beyond, 43.5)
    assert np.ptp(inside) < 3


def test_a_long_tailed_target_keeps_its_mean_at_every_budget():
    (x, y), (new, _) = table(360, 0), table(3000, 1)
    bills = np.exp(6 + 0.7 * y)
    model = AcquisitionRegressor("greedy").fit(x, bills)
    means = [model.acquire(new, budget).prediction.mean() for budget in (None, 0, 1, 2)]
    assert means == pytest.approx([bills.mean()] * 4, rel=0.2)  # the median is half of that


def test_fit_and_evaluate_lead_with_a_rare_class_that_is_missed(tmp_path):
    x, y = table(360, 0)
    x["y"] = np.where(y + 2 * np.random.default_rng(1).normal(size=360) > 4.5, "ill", "well")
    x.to_csv(tmp_path / "t.csv", index=False)
    files = tmp_path / "model", tmp_path / "t.csv"
    with pytest.warns(UserWarning, match="class ill.*min_recall"):
        AcquisitionClassifier("greedy").fit(x.drop(columns="y"), x.y).save(files[0])
    assert "--min-recall" in afakit("evaluate", *files).stdout.splitlines()[0]


def test_evaluate_counts_the_purchases_that_met_a_gap(tmp_path):
    x, _ = table(200, 0)
    x["y"] = x.x0 > 0
    AcquisitionClassifier("tree").fit(x.drop(columns="y"), x.y).save(tmp_path / "model")
    x.assign(x0=x.x0.mask(x.index < 50)).to_csv(tmp_path / "t.csv", index=False)
    printed = afakit("evaluate", tmp_path / "model", tmp_path / "t.csv", "--json").stdout
    failed = json.loads(printed)["results"][0]["failed_orders"]
    assert (failed["share"], failed["rows"]) == (0.25, 50)
    assert failed["in_those_rows"] < 0.7 < 0.97 < failed["in_the_others"]


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, rows: rng.normal(size=rows), 1),
        (lambda rng, rows: rng.exponential(size=rows) - 1, 1),
        (lambda rng, rows: rng.lognormal(0, 1, rows) - np.exp(0.5), np.sqrt(np.e * (np.e - 1))),
    ],
    ids=["normal", "exponential", "lognormal"],
)
@pytest.mark.parametrize(("cases", "copies"), [(20, 1), (50, 1), (300, 1), (30, 5)])
def test_the_interval_of_an_rmse_covers_it(draw, truth, cases, copies):
    rng, unit = np.random.default_rng(0), np.arange(cases).repeat(copies)
    ends = [intervals.rmse(draw(rng, cases)[unit, None], unit).interval for _ in range(600)]
    assert 0.9 < covers(np.array(ends), truth).mean() < 0.995


def test_the_interval_of_a_share_covers_it_with_eight_subjects():
    rng, unit = np.random.default_rng(0), np.arange(8).repeat(20)
    hits = (rng.random(160) < rng.beta(3, 1, 8)[unit] for _ in range(1000))
    ends = [intervals.share(each, unit).interval for each in hits]
    assert 0.93 < covers(np.array(ends), 0.75).mean() < 0.99


def test_a_lucky_hit_among_a_few_rows_of_a_rare_class_does_not_silence_the_warning():
    assert len(about_missed_classes(["well", "ill"], [178, 1], [1.0, 1.0])) == 1
    assert not about_missed_classes(["well", "ill"], [1780, 10], [1.0, 0.9])
    (said,) = about_missed_classes(["well", "ill"], [1780, 10], [1.0, 0.1], for_agreement=True)
    assert "min_recall" not in said  # which min_agreement refuses
