"""The one live step, through `Case` and through ``afakit next``."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import COSTS, GROUPS, afakit, clinic

from afakit import AcquisitionClassifier

X, Y = clinic(300)
NEW = clinic(12, seed=1)[0]
SHOP = {"costs": COSTS, "feature_groups": GROUPS, "alpha": 0.001}
RULES = {"shared_costs": {"visit": (1.5, ["pain", "scan"])}, "requires": {"scan": ["smoker"]}}


def next_for(model, rows, folder, *options):
    model.save(folder / "model")
    pd.DataFrame(rows, columns=X.columns).to_csv(folder / "cases.csv", index=False)
    printed = afakit("next", folder / "model", folder / "cases.csv", *options).stdout
    return list(csv.DictReader(io.StringIO(printed)))


@pytest.mark.parametrize(
    "settings",
    [
        SHOP,
        SHOP | RULES,
        SHOP | RULES | {"max_rounds": 3},
        SHOP | {"max_rounds": 2},
        SHOP | {"method": "static", "time_order": True},
    ],
    ids=["plain", "rules", "rules in three rounds", "two rounds", "time order"],
)
def test_next_on_a_file_follows_a_live_case_from_start_to_stop(settings, tmp_path):
    model = AcquisitionClassifier(**settings).fit(X, Y)
    states, expected = [], []
    for _, row in NEW.dropna().iterrows():
        case, filled = model.start(), {}
        while True:
            request = case.next()
            states.append(dict(filled))
            expected.append((request, case.prediction))
            if request is None:
                break
            filled |= {name: row[name] for name in request.features}
            case.observe({name: row[name] for name in request.features})
    for line, (request, prediction) in zip(
        next_for(model, states, tmp_path), expected, strict=True
    ):
        assert line["next"] == "; ".join(request.features if request else ())
        assert float(line["price"]) == pytest.approx(request.price if request else 0)
        assert line["prediction"] == prediction


@pytest.mark.parametrize("settings", [{"max_budget": 1}, {"time_order": True, "method": "static"}])
def test_a_feature_that_cannot_be_had_is_no_purchase(settings, tmp_path):
    model = AcquisitionClassifier(alpha=0.001, **settings).fit(X, Y)
    case = model.start()
    case.skip("noise")
    (line,) = next_for(model, [{"noise": "!"}], tmp_path)
    assert line["next"] == "; ".join(case.next().features)


def test_the_rest_of_a_group_that_is_paid_for_comes_first(tmp_path):
    model = AcquisitionClassifier(**SHOP).fit(X, Y)
    case = model.start({"age": 50})
    case.observe({"chol": 5})
    (line,) = next_for(model, [{"age": 50, "chol": 5}], tmp_path)
    assert (case.next().features, case.next().price) == (("hdl",), 0)
    assert (line["next"], line["price"]) == ("hdl", "0")


def test_a_request_lapses_when_another_value_uses_up_the_budget():
    case = AcquisitionClassifier().fit(X, Y).start(budget=1)
    assert case.next().features == ("scan",)
    case.observe({"noise": 0.1})
    assert (case.next(), case.cost) == (None, 1)


def test_the_rest_of_an_order_is_cut_to_the_money_that_is_left():
    case = AcquisitionClassifier(max_rounds=1).fit(X, Y).start(budget=3)
    first, *rest = case.next().features
    case.observe({first: X[first].dropna().iloc[0], "noise": 0.1})
    assert len(rest) == 2
    assert case.next().features == (rest[0],)
    case.skip(rest[0])
    assert (case.next(), case.cost) == (None, 3)


def test_a_prerequisite_that_cannot_be_had_rules_out_what_requires_it():
    model = AcquisitionClassifier(requires={"scan": "smoker"}, alpha=0.001).fit(X, Y)
    asked = []
    case = model.start()
    case.skip("smoker")
    while request := case.next():
        asked += request.features
        case.observe({name: NEW.dropna()[name].iloc[0] for name in request.features})
    assert asked
    assert "scan" not in asked
    assert np.any(model.acquire(NEW).bought[:, 5])


@pytest.mark.parametrize("max_rounds", [1, 2])
def test_following_next_never_takes_more_orders_than_allowed(max_rounds, tmp_path):
    model = AcquisitionClassifier(max_rounds=max_rounds, max_budget=4, alpha=0.001).fit(X, Y)
    truth = clinic(80, seed=2)[0].astype(object)
    truth = truth.mask(np.random.default_rng(0).random(truth.shape) < 0.4).fillna("!")
    filled = pd.DataFrame("", truth.index, truth.columns, dtype=object)
    orders = np.zeros(len(truth), int)
    for _ in range(max_rounds + 1):
        for row, line in enumerate(next_for(model, filled, tmp_path, "--unavailable", "!")):
            if line["next"]:
                names = line["next"].split("; ")
                filled.loc[row, names] = truth.loc[row, names]
                orders[row] += 1
    assert orders.max() == max_rounds
