"""The one live step, through `Case` and through ``afakit next``."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import COSTS, GROUPS, afakit, clinic

from afakit import AcquisitionClassifier, load
from afakit._reports.interview import NOTHING_MEASURED

X, Y = clinic(300)
NEW = clinic(12, seed=1)[0]
SHOP = {"costs": COSTS, "feature_groups": GROUPS, "alpha": 0.001}
RULES = {"shared_costs": {"visit": (1.5, ["pain", "scan"])}, "requires": {"scan": ["smoker"]}}


def next_for(model, rows, folder, *options):
    model.save(folder / "model")
    pd.DataFrame(rows, columns=X.columns).to_csv(folder / "cases.csv", index=False)
    printed = afakit("next", folder / "model", folder / "cases.csv", *options).stdout
    return list(csv.DictReader(io.StringIO(printed)))


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"max_budget": 1}, {"time_order": True, "method": "static"}])
def test_a_feature_that_cannot_be_had_is_no_purchase(settings, tmp_path):
    model = AcquisitionClassifier(alpha=0.001, **settings).fit(X, Y)
    case = model.start()
    case.skip("noise")
    (line,) = next_for(model, [{"noise": "!"}], tmp_path)
    assert line["next"] == "; ".join(case.next().features)


@pytest.mark.slow
def test_the_rest_of_a_group_that_is_paid_for_comes_first(tmp_path):
    model = AcquisitionClassifier(**SHOP).fit(X, Y)
    case = model.start({"age": 50})
    case.observe({"chol": 5})
    (line,) = next_for(model, [{"age": 50, "chol": 5}], tmp_path)
    assert (case.next().features, case.next().price) == (("hdl",), 0)
    assert (line["next"], line["price"]) == ("hdl", "0")


@pytest.mark.slow
def test_a_request_lapses_when_another_value_uses_up_the_budget():
    case = AcquisitionClassifier().fit(X, Y).start(budget=1)
    assert case.next().features == ("scan",)
    case.observe({"noise": 0.1})
    assert (case.next(), case.cost) == (None, 1)


@pytest.mark.slow
def test_the_rest_of_an_order_is_cut_to_the_money_that_is_left():
    case = AcquisitionClassifier(max_rounds=1).fit(X, Y).start(budget=3)
    first, *rest = case.next().features
    case.observe({first: X[first].dropna().iloc[0], "noise": 0.1})
    assert len(rest) == 2
    assert case.next().features == (rest[0],)
    case.skip(rest[0])
    assert (case.next(), case.cost) == (None, 3)


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.fixture(scope="module")
def careful(tmp_path_factory):
    """A model whose decided class is often not the likeliest, and its file."""
    model = AcquisitionClassifier(**SHOP, error_costs={"ill": 8}, coverage=0.95).fit(X, Y)
    path = tmp_path_factory.mktemp("careful") / "model"
    model.save(path)
    return model, path


def stands(case):
    return case.next(), case.cost, case.prediction, case.probabilities.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"method": "random"}, {"max_rounds": 2} | RULES])
def test_a_stored_case_goes_on_as_if_it_had_never_been_put_down(settings, tmp_path):
    model = AcquisitionClassifier(**SHOP, **settings).fit(X, Y)
    model.save(tmp_path / "model")
    later = load(tmp_path / "model")
    row = NEW.dropna().iloc[0]
    case = model.start({"age": np.int64(61)}, budget=np.inf)
    case.skip("noise")
    resumed, answers = case, 0
    while True:
        resumed = later.resume(json.loads(json.dumps(resumed.to_dict(), allow_nan=False)))
        assert stands(resumed) == stands(case)
        if case.next() is None:
            break
        name = case.next().features[0]  # so that some states hold half an order
        for twin in (case, resumed):
            twin.observe({name: np.nan if name == "hdl" else row[name]})
        answers += 1
    assert answers >= 4


@pytest.mark.slow
def test_a_state_of_another_model_or_of_no_case_is_refused(careful):
    model, _ = careful
    case = model.start({"age": 50})
    case.next()
    state = case.to_dict()
    state["steps"][0]["price"] += 1
    with pytest.raises(ValueError, match="another model"):
        model.resume(state)
    assert model.resume(case.to_dict()).next() == case.next()
    mistakes = [("{}", "json.loads"), ([], "the state"), (state | {"version": 2}, "At version")]
    for damaged, message in mistakes:
        with pytest.raises(ValueError, match=message):
            model.resume(damaged)


def test_next_and_a_case_give_the_decided_label_and_the_set_of_acquire(careful, tmp_path):
    model, _ = careful
    rows = clinic(60, seed=3)[0].dropna()
    trace = model.acquire(rows, budget=2)
    assert (trace.prediction != model.classes_[trace.probabilities.argmax(1)]).any()
    held = rows.where(trace.known)
    lines = pd.DataFrame(next_for(model, held, tmp_path))
    sets = [model.classes_[mask].tolist() for mask in trace.sets]
    assert lines.prediction.tolist() == trace.prediction.tolist()
    assert lines.set.tolist() == ["; ".join(labels) for labels in sets]
    decided = np.where(trace.prediction == "ill", *trace.probabilities.T)
    assert lines.confidence.astype(float).tolist() == pytest.approx(decided, abs=1e-3)
    cases = [model.start(row.dropna().to_dict()) for _, row in held.iterrows()]
    assert [case.set for case in cases] == sets


def test_next_keeps_the_users_ids_as_written_after_its_own_columns(careful, tmp_path):
    (tmp_path / "cases.csv").write_text(
        "MRN,age,price,outcome\n007,50,=1+1,ill\n123456789.0,60,,\n"
    )
    printed = afakit("next", careful[1], tmp_path / "cases.csv").stdout
    header, *lines = csv.reader(io.StringIO(printed))
    assert ",".join(header[:6]) == "row,next,price,expected_gain,prediction,confidence"
    assert header[-2:] == ["MRN", "price (input)"]
    assert [line[-2:] for line in lines] == [["007", "'=1+1"], ["123456789.0", ""]]


@pytest.fixture(scope="module")
def numbers_only(tmp_path_factory):
    """A saved model that asks for the free age, and then for the scan."""
    model = AcquisitionClassifier("greedy", costs={"age": 0, "hdl": 1.01}).fit(
        X[["age", "scan", "chol", "hdl"]], Y
    )
    path = tmp_path_factory.mktemp("numbers") / "model"
    model.save(path)
    return path


@pytest.mark.slow
def test_ask_takes_an_answer_back_with_its_price(numbers_only):
    def ending(*typed, budget=1):
        typed = "\n".join([*typed, ""])
        return afakit("ask", numbers_only, "--budget", budget, typed=typed).stdout.splitlines()[-2:]

    assert ending("back", "70", "back", "30", "1") == ending("30", "1") != ending("70", "1")
    assert "budget" in ending("30", "1")[0]
    assert ending("30", "1", budget=2)[1].endswith("Spent: 1.")
    assert ending("30", "1", "back", budget=2) == ending("30", budget=2)
    assert "input ended" in ending("30")[0]
    assert "nothing left" in ending("30", "?", "?", "?", budget=9)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("costs", "price"),
    [("1,1,1", None), ("3,3,3", None), ("0,1,1", None), ("0,3,3", "3"), ("0,£2.5,£2.5", "£2.50")],
)
def test_ask_shows_prices_only_if_they_tell_something(costs, price, tmp_path):
    X[["age", "scan", "chol"]].assign(y=Y).to_csv(data := tmp_path / "data.csv", index=False)
    listed = {"feature": ["age", "scan", "chol"], "cost": costs.split(",")}
    pd.DataFrame(listed).to_csv(prices := tmp_path / "costs.csv", index=False)
    model = tmp_path / "model"
    afakit("fit", data, "--target", "y", "--costs", prices, "--method", "tree", "--out", model)
    for shown in (afakit("ask", model, typed="50\n").stdout, afakit("protocol", model).stdout):
        assert ("Spent" in shown) == (price is not None)
        assert re.findall(r"scan: price ([£\d.]+)", shown)[:1] == ([price] if price else [])


def test_ask_says_when_nothing_was_measured(numbers_only):
    assert NOTHING_MEASURED in afakit("ask", numbers_only, typed="?\n" * 4).stdout
    assert NOTHING_MEASURED not in afakit("ask", numbers_only, typed="50\n").stdout


@pytest.mark.slow
def test_next_in_python_takes_any_frame_and_keeps_its_index_and_types():
    rows = X[["age", "scan", "chol"]]
    model = AcquisitionClassifier("greedy").fit(rows, (Y == "ill") * 7)
    frame = pd.DataFrame({"Scan": [None, 2.0, "!"], "patient_id": [3, 1, 2]}, index=[*"bab"])
    advice = model.next(frame, budget=1)
    cases = [model.start(start, budget=1) for start in ({}, {"scan": 2.0}, {})]
    cases[2].skip("scan")
    assert advice.next.tolist() == [case.next().features[0] for case in cases]
    assert advice.prediction.tolist() == [case.prediction for case in cases]
    assert (advice.index.tolist(), advice.patient_id.tolist()) == ([*"bab"], [3, 1, 2])
    for new_case in (pd.DataFrame([{}]), np.full((1, 3), np.nan)):
        assert model.next(new_case, budget=1).next.tolist() == ["scan"]
    with pytest.raises(ValueError, match=r"'scan'.*'high'"):
        model.next(pd.DataFrame({"scan": ["high"]}))


def test_ask_says_where_a_guarantee_holds(careful, numbers_only):
    assert "under a budget" in afakit("ask", careful[1], typed="").stdout
    assert "Guarantee" not in afakit("ask", numbers_only, typed="").stdout


def test_ask_says_truly_how_an_answer_would_change_the_prediction(numbers_only):
    shown = afakit("ask", numbers_only, typed="50\n").stdout
    assert re.search(r"Runners-up: chol \(price 1, gain 0\.\d+\); hdl", shown)
    foretold = re.findall(r"If scan is (\S+), the prediction is (.*)\.", shown)
    assert [words.split()[0] for _, words in foretold[::2]] == ["well", "ill"]
    for value, words in foretold:
        shown = afakit("ask", numbers_only, typed=f"50\n{value}\n").stdout
        assert f"Final prediction: {words}." in shown


@pytest.mark.slow
def test_a_case_reads_a_telling_gap_as_acquire_does_and_only_once_it_is_one():
    rows, y = clinic(500)
    rows = rows[["age", "chol", "noise"]]
    rows = rows.assign(noise=rows.noise.mask((y == "ill") & (rows.index % 10 > 0)))
    model = AcquisitionClassifier("greedy", costs={"noise": 0}).fit(rows, y)
    case = model.start(budget=0)
    assert case.probabilities[0] == pytest.approx(0.5, abs=0.15)
    case.skip(*case.next().features)
    trace = model.acquire(rows[rows.noise.isna()][:1], budget=0)
    assert case.probabilities == pytest.approx(trace.probabilities[0], abs=1e-5)
    assert case.probabilities[0] > 0.85
