"""The rules of buying hold, and `acquire`, `Case`, `next` and `ask` read them alike."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import BRIEF, afakit

from afakit import AcquisitionClassifier
from afakit.policies._base import POLICIES

NAMES = list("abcdef")


def table(rows, rng, gaps=0.0):
    x = pd.DataFrame(rng.normal(size=(rows, len(NAMES))).round(2), columns=NAMES)
    y = np.where(x.a + x.c * (x.b > 0) + x.e + x.f / 2 > 0, "ill", "well")
    return x.mask(rng.random(x.shape) < gaps), y


def random_settings(rng):
    settings = {"costs": dict(zip(NAMES, rng.choice([0, 1, 1, 2, 3.5], 6).tolist(), strict=True))}
    if rng.random() < 0.5:
        settings["feature_groups"] = {"panel": ["b", "c"]}
        settings["costs"]["c"] = settings["costs"]["b"]
    options = {
        "shared_costs": {"draw": (2, ["a", "e", "f"])},
        "requires": {"e": ["c"]},
        "time_order": True,
        "max_rounds": 2,
        "informative_gaps": ["a"],
        "mean_budget": 4,
    }
    settings |= {name: value for name, value in options.items() if rng.random() < 0.45}
    # Greedy draws random numbers in time order, so it matches `acquire` only on one row alone.
    methods = ["static", "tree", "auto", "gsmrl", *([] if "time_order" in settings else ["greedy"])]
    if settings.keys() & {"max_rounds", "mean_budget"}:
        methods.remove("gsmrl")
    settings["method"] = method = str(rng.choice(methods))
    if method == "gsmrl":
        fields = POLICIES[method].settings_type.model_fields
        settings["method_params"] = {name: BRIEF[name] for name in BRIEF.keys() & fields}
        settings["method_params"]["transitions"] = 300
    return settings


def live(model, row, budget):
    """The finished case, and its answers as somebody would type them."""
    case, typed = model.start(budget=budget), []
    while request := case.next():
        case.observe(row[list(request.features)].to_dict())
        typed += ["?" if np.isnan(row[name]) else str(row[name]) for name in request.features]
    return case, typed


def by_next(path, rows, budget):
    """Spends and answers, from calling `next` until it asks for nothing."""
    file = path.with_suffix(".csv")
    cells = pd.DataFrame("", index=range(len(rows)), columns=NAMES).assign(note="case")
    spent = np.zeros(len(rows))
    while True:
        cells.to_csv(file, index=False)
        limit = [] if budget is None else ["--budget", round(budget - spent[0], 9)]
        printed = afakit("next", path, file, *limit).stdout
        advice = pd.read_csv(io.StringIO(printed), keep_default_na=False)
        if not advice["next"].astype(bool).any():
            return spent, advice
        spent += advice.price.to_numpy()
        for number, wanted in enumerate(advice["next"]):
            for name in filter(None, wanted.split("; ")):
                value = rows[name].iloc[number]
                cells.loc[number, name] = "!" if np.isnan(value) else str(value)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 16))]
)
def test_every_interface_spends_and_answers_alike(seed, tmp_path):
    rng = np.random.default_rng(seed)
    model = AcquisitionClassifier(**random_settings(rng)).fit(*table(200, rng, gaps=0.1))
    path = tmp_path / "model"
    model.save(path)
    rows, _ = table(12, rng, gaps=0.25)
    for budget, cases in ((None, rows), (5, rows[:1]), (7.5, rows[1:2])):
        trace = model.acquire(cases, budget)
        spent, advice = by_next(path, cases, budget)
        assert spent == pytest.approx(trace.cost)
        assert advice.prediction.tolist() == trace.prediction.tolist()
        assert advice.confidence.tolist() == pytest.approx(trace.probabilities.max(1), abs=1e-4)
        for number in range(min(len(cases), 4)):
            case, typed = live(model, cases.iloc[number], budget)
            assert case.cost == pytest.approx(trace.cost[number])
            assert case.probabilities == pytest.approx(trace.probabilities[number], abs=1e-4)
        limit = [] if budget is None else ["--budget", budget]
        said = afakit("ask", path, *limit, typed="\n".join([*typed, ""])).stdout
        label, cost = re.findall(r"prediction: (\w+).*Spent: ([\d.]+)\.", said)[-1]
        assert (label, float(cost)) == (case.prediction, pytest.approx(case.cost))


@pytest.fixture(scope="module")
def hourly():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.integers(0, 2, (300, 3)), columns=["age", "lab_0h", "vital_36h"])
    model = AcquisitionClassifier("static", costs={"age": 0, "vital_36h": 0}, time_order=True)
    return model.fit(x, x.lab_0h * x.vital_36h), x


@pytest.mark.slow
def test_a_free_column_is_read_only_when_its_time_has_come(hourly):
    model, x = hourly
    case = model.start()
    for name in x.columns:
        assert case.next().features == (name,)
        case.observe({name: 1})
    assert (case.next(), case.prediction, case.cost) == (None, 1, 1)
    # Had the later value been known, the lab would have been bought for only half of the cases.
    assert model.acquire(x).cost.tolist() == [1] * len(x)


def test_nothing_earlier_is_on_offer_to_a_case_that_comes_with_a_later_value(hourly):
    model, x = hourly
    assert model.start({"age": 1, "vital_36h": 1}).next() is None
    assert not model.acquire(x, observed=np.array([False, False, True])).cost.any()


def test_a_case_can_wait_for_a_free_column_without_buying_what_comes_before_it(hourly):
    model, x = hourly
    assert model.acquire(x, budget=0).known.tolist() == [[True, False, True]] * len(x)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "tree"])
@pytest.mark.parametrize(("needed", "is_bought"), [("scan", False), ("imaging", True)])
def test_a_prerequisite_is_the_feature_that_was_named(method, needed, is_bought):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    x.columns = ["xray", "scan", "biopsy"]
    rules = {"feature_groups": {"imaging": ["xray", "scan"]}, "requires": {"biopsy": [needed]}}
    model = AcquisitionClassifier(method, **rules).fit(x, x.biopsy > 0)
    assert model.acquire(x).bought[:, 2].all()
    assert set(model.acquire(x.assign(scan=np.nan)).bought[:, 2]) == {is_bought}
    case = model.start()
    case.next()
    case.observe({"xray": 0.1, "scan": np.nan})
    assert (case.next() is not None) == is_bought
