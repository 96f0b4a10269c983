"""``afakit protocol``: its JSON and its page give the answers of the tree in Python."""

import itertools
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch
from browser import PHONE, browser, visit  # noqa: F401
from helpers import afakit

from afakit import AcquisitionClassifier, load
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._model.acquisition import Acquisition
from afakit._reports import flowchart
from afakit.policies._tree import Node

# ruff: noqa: F811

HOSTILE = "</script><img src=x onerror=alert(1)>"
ILL = "<b>[red]ill\"'"
PRICES = """feature,cost,group,shared,shared_cost,requires
age,0,,,,
ward,1,,,,
chol,2,lipids,draw,1.5,
hdl,,lipids,,,
sugar,1,,draw,,
scan,3,,,,chol
"""
QUICK_TREE = ["--method", "tree", "--alpha", 0.002, "--method-params", "split_penalties=[2]"]


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, rows).astype(float),
            "ward": rng.choice(["east", "west", HOSTILE], rows),
            "chol": rng.normal(5, 1, rows).round(2),
            "hdl": rng.normal(1.4, 0.3, rows).round(2),
            "sugar": rng.uniform(0.1, 0.9, rows).round(2),
            "scan": rng.lognormal(0, 1, rows).round(3),
        }
    )
    ill = (frame.age > 50) & (frame.scan > 1)
    ill |= (frame.ward == HOSTILE) & (frame.sugar > 0.5)
    frame = frame.mask(rng.random(frame.shape) < 0.08)
    frame.loc[rng.random(rows) < 0.1, ["chol", "hdl"]] = np.nan
    return frame, np.where(ill ^ (rng.random(rows) < 0.03), ILL, "well")


def as_written(frame):
    sugar = frame.sugar.map(lambda share: f"{100 * share:.0f}%", na_action="ignore")
    return frame.assign(sugar=sugar)


class Made(NamedTuple):
    model: Path
    page: Path
    protocol: dict

    def by_the_tree(self, frame):
        fitted = load(self.model)._model
        tree, schema = fitted.baselines["tree"], fitted.schema
        values = schema.read(frame)
        rows = Rows(schema.features(values), torch.zeros(len(frame)))
        trace = evaluate(tree, rows, fitted.goal.max_budget)
        return Acquisition(schema, tree.decision, trace, values, rows.x, None)


def make(folder, table, *options):
    table.to_csv(folder / "data.csv", index=False)
    afakit("fit", folder / "data.csv", "--out", folder / "model", *options)
    return made_from(folder / "model")


def made_from(model):
    page = model.with_name("page.html")
    assert not afakit("protocol", model, "--out", page).stdout
    printed = afakit("protocol", model, "--json").stdout
    return Made(model, page, json.loads(printed, parse_constant=pytest.fail))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "costs.csv").write_text(PRICES)
    frame, y = patients(700, 0)
    options = ["--target", "y", "--costs", folder / "costs.csv", "--min-recall", f"{ILL}=0.9"]
    return make(folder, as_written(frame).assign(y=y), *options, *QUICK_TREE)


@pytest.fixture(scope="module")
def step(tmp_path_factory):
    """The target is 10 up to a dose of 40, and 30 from 41."""
    dose = np.tile(np.arange(1, 81), 3)
    table = pd.DataFrame({"dose": dose, "y": np.where(dose > 40, 30, 10)})
    options = ["--target", "y", "--task", "regression", "--method", "static", "--coverage", 0.9]
    options += ["--missing", "inf", "--missing", 999]
    return make(tmp_path_factory.mktemp("step"), table, *options)


def visits(rows, seed):
    """In time order. The late pulse tells most, but to wait for it is to do without the swab."""
    rng = np.random.default_rng(seed)
    names = ["age", "swab", "pulse", "scan", "late_pulse"]
    frame = pd.DataFrame(rng.integers(0, 10, (rows, 5)).astype(float), columns=names)
    ill = np.where(frame.age > 4, frame.late_pulse > 4, (frame.swab > 4) & (frame.pulse > 2))
    return frame, np.where(ill, ILL, "well")


@pytest.fixture(scope="module")
def in_time(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in_time")
    (folder / "costs.csv").write_text("feature,cost\nage,0\npulse,0\nlate_pulse,0\n")
    frame, y = visits(400, 0)
    options = ["--target", "y", "--costs", folder / "costs.csv", "--time-order"]
    return make(folder, frame.assign(y=y), *options, *QUICK_TREE)


def follow(protocol, row):
    """As another program would, from the JSON alone."""

    def is_blocked(group):
        needed = (protocol["groups"][other] for other in protocol["groups"][group]["chain"])
        return any(
            row[other["features"]].isna().all() or row[other["requires_values"]].isna().any()
            for other in needed
        )

    def takes(branch, value):
        if pd.isna(value) or "no_value" in branch:
            return pd.isna(value) and "no_value" in branch
        if "categories" in branch:
            return value in branch["categories"]
        above, at_most = branch["above"], branch["at_most"]
        return (above is None or value > above) and (at_most is None or value <= at_most)

    group_of = {feature["name"]: feature["group"] for feature in protocol["features"]}
    step = protocol["steps"][0]
    while step["branches"]:
        value = None if is_blocked(group_of[step["feature"]]) else row[step["feature"]]
        (branch,) = (branch for branch in step["branches"] if takes(branch, value))
        step = protocol["steps"][branch["step"]]
    return step


def test_the_json_gives_the_trees_answers_even_on_each_side_of_a_cut(clinic):
    frames = [patients(150, 1)[0]]
    for step in clinic.protocol["steps"]:
        for cut in filter(None, (branch.get("at_most") for branch in step["branches"])):
            for value in (cut, np.nextafter(cut, np.inf)):
                frames.append(frames[0][:25].assign(**{step["feature"]: value}))
    assert len(frames) > 6
    frame = pd.concat(frames, ignore_index=True)
    ends = [follow(clinic.protocol, row) for _, row in frame.iterrows()]
    expected = clinic.by_the_tree(frame)
    # The chart does not know whether the rest of a group came back, which a threshold depends on.
    labels, has_lipids = np.array([end["prediction"] for end in ends]), frame.chol.notna()
    assert labels[has_lipids].tolist() == expected.prediction[has_lipids].tolist()
    shares = [end["probabilities"][ILL] for end in ends]
    assert shares == pytest.approx(expected.probabilities[:, 0])
    spent = np.array([end["spent"] for end in ends])
    complete = frame.notna().all(axis=1)
    assert spent[complete] == pytest.approx(expected.cost[complete])


def test_a_prerequisite_needs_the_very_feature_that_was_named(clinic):
    (scan,) = (group for group in clinic.protocol["groups"] if group["name"] == "scan")
    assert scan["requires_values"] == ["chol"]
    frame = patients(60, 3)[0].assign(age=70, chol=np.nan, hdl=1.4, scan=5)
    expected = clinic.by_the_tree(frame)
    assert not expected.bought[:, -1].any()
    ends = [follow(clinic.protocol, row) for _, row in frame.iterrows()]
    assert [end["probabilities"][ILL] for end in ends] == pytest.approx(
        expected.probabilities[:, 0]
    )


def test_in_time_order_a_free_column_is_waited_for_only_if_its_time_has_not_come(in_time):
    protocol = in_time.protocol
    assert [group["name"] for group in protocol["groups"] if group["free"]] == ["age"]
    later = [group["name"] for group in protocol["groups"] if group["free_later"]]
    assert later == ["pulse", "late_pulse"]
    splits = [step for step in protocol["steps"] if step["branches"]]
    asked = {(step["feature"], *step["measure"], step["waits"]) for step in splits}
    assert {("late_pulse", "late_pulse", True), ("swab", "swab", False), ("pulse", False)} <= asked
    assert "Wait for late_pulse" in afakit("protocol", in_time.model).stdout

    frame = visits(100, 1)[0]
    ends = [follow(protocol, row) for _, row in frame.iterrows()]
    expected = in_time.by_the_tree(frame)
    assert [end["prediction"] for end in ends] == expected.prediction.tolist()
    assert [end["spent"] for end in ends] == pytest.approx(expected.cost)


def test_a_code_for_no_value_that_is_not_finite_stays_out_of_the_json(step):
    assert step.protocol["features"][0]["missing_codes"] == [999]


def test_the_shares_of_a_steps_branches_add_up_to_its_own(clinic):
    steps = clinic.protocol["steps"]
    assert steps[0]["share"] == pytest.approx(1)
    for step in filter(lambda step: step["branches"], steps):
        shares = [steps[branch["step"]]["share"] for branch in step["branches"]]
        assert sum(shares) == pytest.approx(step["share"], abs=1e-5)


def test_the_flowchart_of_a_known_rule(step):
    first, low, high, _ = step.protocol["steps"]
    assert (first["measure"], first["price"]) == (["dose"], 1)
    assert (low["prediction"], high["prediction"]) == pytest.approx((10, 30))
    shown = afakit("protocol", step.model).stdout
    assert re.findall(r"at (most|least) (\d+) ", shown) == [("most", "40"), ("least", "41")]
    assert re.findall(r"Predict (\d+) ", shown)[:2] == ["10", "30"]
    assert "90%" in shown


def test_the_flowchart_states_the_rules_and_keeps_text_as_text(clinic):
    assert ["chol, hdl", "scan"] in (step.get("measure") for step in clinic.protocol["steps"])
    shown = " ".join(afakit("protocol", clinic.model).stdout.split())
    assert re.findall(r"(\w+) requires (.*?)\.", shown) == [("scan", "chol")]
    assert f"{ILL} {clinic.protocol['validation']['tree']['recall'][0]:.3f}" in shown


def test_a_balanced_model_states_its_accuracy_and_that_its_probabilities_are_weighted(tmp_path):
    frame, y = patients(200, 0)
    options = ["--target", "y", "--balanced", "--positive", ILL, *QUICK_TREE]
    made = make(tmp_path, frame.assign(y=y), *options)
    # An F1 would be that of the later class, whichever is the positive one.
    assert made.protocol["validation"]["tree"]["metric"] == "accuracy"
    assert "--balanced" in afakit("protocol", made.model).stdout
    assert "--balanced" in afakit("ask", made.model, typed="").stdout


def test_a_small_rmse_keeps_its_digits(step):
    figures = {"metric": "rmse", "value": 0.0004321, "cost": 1}
    protocol = step.protocol | {"validation": {"tree": figures, "policy": None}}
    assert "0.0004321" in next(flowchart.figures(protocol))


def test_a_model_without_a_tree_says_why(tmp_path):
    old = Path(__file__).parent / "fixtures/version1"
    said = afakit("protocol", old / "classification-auto.afakit", code=1).stderr
    assert "earlier release" in said
    page = tmp_path / "page.html"
    said = afakit("protocol", old / "image-auto.afakit", "--out", page, code=1).stderr
    assert "pixels" in said
    assert not page.exists()


@pytest.mark.parametrize("mine", ["notes", '<!doctype html>\n<html lang="en"><head>My page</html>'])
def test_the_page_replaces_no_file_of_the_users(step, tmp_path, mine):
    path = tmp_path / "mine.html"
    path.write_text(mine)
    afakit("protocol", step.model, "--out", path, code=1)
    afakit("evaluate", step.model, step.model.with_name("data.csv"), "--report", path, code=1)
    assert path.read_text() == mine


def test_the_page_replaces_an_earlier_one(step, clinic, tmp_path):
    path = tmp_path / "page.html"
    path.write_bytes(clinic.page.read_bytes())
    afakit("protocol", step.model, "--out", path)
    assert path.read_bytes() == step.page.read_bytes()
    afakit("protocol", step.model, "--out", path, "--json", code=2)


def answer(page, value):
    """By keyboard alone, from the field that has the focus."""
    if pd.isna(value):
        keys = ["Tab", "Tab", "Enter"]
    elif isinstance(value, str) and not value.endswith("%"):
        place = ["east", "west", HOSTILE].index(value)
        keys = ["ArrowDown"] * (2, 3, 1)[place] + ["Tab", "Enter"]
    else:
        page.keyboard.insert_text(str(value))
        keys = ["Enter"]
    for key in keys:
        page.keyboard.press(key)


def go_through_every_way(page, made, frame, written):
    """Checks the page against Python, and returns the number of cases that it took."""
    expected = made.by_the_tree(frame)
    # One case for each way through the tree, with and without the values on that way.
    ways = np.column_stack(
        [expected.probabilities, expected.cost, expected.bought & ~expected.known]
    )
    cases = np.unique(ways, axis=0, return_index=True)[1]
    page.keyboard.press("Tab")
    for case in cases:
        row = written.iloc[case]
        while (name := page.evaluate("document.activeElement.labels?.[0].textContent")) is not None:
            answer(page, row[name])
        if pd.notna(frame.iloc[case].get("chol", 0)):  # as in the test of the JSON
            assert page.inner_text(":focus").startswith(
                f"Prediction: {expected.prediction[case]} ("
            )
        assert page.inner_text(":focus").endswith(follow(made.protocol, frame.iloc[case])["answer"])
        assert float(page.inner_text("#spent")) == pytest.approx(expected.cost[case])
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        for key in ("Tab", "Tab", "Enter"):  # a new case
            page.keyboard.press(key)
    return len(cases)


@pytest.mark.slow
def test_by_keyboard_on_a_phone_the_page_reaches_pythons_answers_and_spend(clinic, visit):
    frame = patients(400, 2)[0]
    page = visit(clinic.page)
    assert go_through_every_way(page, clinic, frame, as_written(frame)) >= 12
    assert HOSTILE in page.inner_text("#chart")
    assert page.locator("img, b").count() == 0


@pytest.mark.slow
def test_the_page_keeps_to_the_time_order_as_python_does(in_time, visit):
    frame = visits(100, 2)[0]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    assert go_through_every_way(visit(in_time.page), in_time, frame, frame) >= 5


@pytest.mark.slow
def test_the_page_ends_a_case_whose_next_step_lies_in_the_past(tmp_path, visit):
    """Without a, s is not bought on the way to g. After t it is too late for that."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=[*"asgt"])
    estimator = AcquisitionClassifier("tree", time_order=True, requires={"g": ["a", "s"]})
    tree = estimator.fit(frame, np.where(frame.t > 0, ILL, "well"))._model.policy
    shares = itertools.count(0.1, 0.05)

    def node(feature=-1, *children):
        share = next(shares)
        return Node(1, torch.tensor([share, 1 - share]), 0, feature, children=children)

    on_s = node(1, node(), node(), node())
    tree._adopt(node(2, node(), node(), node(3, node(), on_s, node())))
    tree.shares = torch.zeros(len(tree.feature))
    estimator.save(tmp_path / "model")
    made = made_from(tmp_path / "model")

    case = {"a": np.nan, "s": 1.0, "g": 1.0, "t": 1.5}
    expected = made.by_the_tree(pd.DataFrame([case]))
    page = visit(made.page)
    page.keyboard.press("Tab")
    for name in "at":
        assert page.inner_text("#name") == name
        answer(page, case[name])
    assert f"({expected.probabilities.max():.0%})" in page.inner_text("#result")
    assert float(page.inner_text("#spent")) == expected.cost[0] == 2


@pytest.mark.slow
def test_the_page_refuses_what_is_no_number_goes_back_and_prints_only_the_chart(step, visit):
    page = visit(step.page)
    for typed, message in {"4o": "Type a number", "": "Type a number", "1,234": "two num"}.items():
        page.fill("#number", typed)
        page.keyboard.press("Enter")
        assert message in page.inner_text("#mistake")
    page.fill("#number", "7,5")
    page.keyboard.press("Enter")
    assert page.inner_text("#result").startswith("Prediction: 10")
    page.click("#back")
    assert page.inner_text("#spent") == "0"
    answer(page, 400)
    assert "1 to 80" in page.inner_text("#answers .doubt")
    assert page.inner_text(".visited.end strong") == step.protocol["steps"][2]["answer"]
    page.emulate_media(media="print")
    assert page.is_visible("#chart")
    assert page.is_hidden("#interview")
