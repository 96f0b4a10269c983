"""``afakit protocol``: its JSON and its page give the answers of the tree in Python."""

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch
from browser import answer, browser, go_through, press, question, visit  # noqa: F401
from helpers import afakit

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._model.acquisition import Acquisition
from afakit._model.decision import Thresholds
from afakit._reports import flowchart
from afakit._reports.interview import Pricing
from afakit._reports.protocol import protocol_of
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
BOUNDS = [("least", 1), ("most", 6)]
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

    def is_unlocked(group):
        lacks_one = row[group["requires_values"]].isna().any()
        return not (lacks_one or any(map(is_blocked, group["requires"])))

    def takes(branch, value):
        if pd.isna(value) or "no_value" in branch:
            return pd.isna(value) and "no_value" in branch
        if "categories" in branch:
            return value in branch["categories"]
        above, at_most = branch["above"], branch["at_most"]
        return (above is None or value > above) and (at_most is None or value <= at_most)

    group_of = {feature["name"]: feature["group"] for feature in protocol["features"]}
    groups, step, ordered = protocol["groups"], protocol["steps"][0], set()
    while step["branches"]:
        chain = groups[group_of[step["feature"]]]["chain"]
        ordered |= {group for group in chain if is_unlocked(groups[group])}
        value = None if is_blocked(group_of[step["feature"]]) else row[step["feature"]]
        (branch,) = (branch for branch in step["branches"] if takes(branch, value))
        step = protocol["steps"][branch["step"]]
    ordered = {group for group in ordered if not groups[group]["free"]}
    answered = {group for group in ordered if row[groups[group]["features"]].notna().any()}
    held = sum(groups[group]["price"] for group in answered)
    held += sum(fee["price"] for fee in protocol["shared_costs"] if answered & {*fee["groups"]})
    for other in step["exceptions"]:
        if answered == ordered if other["held"] is None else held >= other["held"]:
            return step | other
    return step


@pytest.mark.slow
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
    assert [end["prediction"] for end in ends] == expected.prediction.tolist()
    shares = [end["probabilities"][ILL] for end in ends]
    assert shares == pytest.approx(expected.probabilities[:, 0])
    spent = np.array([end["spent"] for end in ends])
    complete = frame.notna().all(axis=1)
    assert spent[complete] == pytest.approx(expected.cost[complete])
    is_exact = ~np.array([end["may_spend_less"] for end in ends])
    assert spent[is_exact] == pytest.approx(expected.cost[is_exact])
    assert (spent >= expected.cost).all()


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


@pytest.mark.slow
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
    assert re.findall(r"Predict (\d+) ", shown) == ["10", "30"]
    assert "90%" in shown


def test_the_flowchart_states_the_rules_and_keeps_text_as_text(clinic):
    assert ["chol, hdl", "scan"] in (step.get("measure") for step in clinic.protocol["steps"])
    shown = " ".join(afakit("protocol", clinic.model).stdout.split())
    assert re.findall(r"(\w+) requires (.*?)\.", shown) == [("scan", "chol")]
    assert f"{ILL} {clinic.protocol['validation']['tree']['recall'][0]:.3f}" in shown


@pytest.mark.slow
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
    assert "0.0004321" in next(flowchart.figures(protocol, Pricing(True, "")))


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


def go_through_every_way(page, made, frame, written):
    """Checks the page against Python, and returns the number of cases that it took."""
    expected = made.by_the_tree(frame)
    # One case for each way through the tree, with and without the values on that way.
    ways = np.column_stack(
        [expected.probabilities, expected.cost, expected.bought & ~expected.known]
    )
    cases = np.unique(ways, axis=0, return_index=True)[1]
    for case in cases:
        shown = go_through(page, written.iloc[case])
        assert shown.startswith(f"{expected.prediction[case]} (")
        assert shown == follow(made.protocol, frame.iloc[case])["answer"]
        assert float(page.text_content("#spent")) == pytest.approx(expected.cost[case])
        press(page, "#restart")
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
    for name in "at":
        assert question(page) == name
        answer(page, case[name])
    assert f"({expected.probabilities.max():.0%})" in page.inner_text("#result")
    assert float(page.text_content("#spent")) == expected.cost[0] == 2


@pytest.mark.slow
def test_under_a_guarantee_the_label_follows_which_orders_came_back(clinic, tmp_path, visit):
    """Thresholds are set by hand, so that the label changes from each stage to the next."""
    estimator = load(clinic.model)
    model, tree = estimator._model, estimator._model.baselines["tree"]
    ill, well = Thresholds(cutoffs=((0, 0.0),)), Thresholds(cutoffs=((1, 0.0),))
    stages = {"by_budget": (ill,) * 4, "unfinished": (ill, well, ill, well)}
    rule = replace(tree.decision, at_own_stop=well, levels=(0, 1, 2.5, 4.5), **stages)
    baselines = {**model.baselines, "tree": replace(tree, decision=rule)}
    estimator._model = replace(model, baselines=baselines)
    estimator.save(tmp_path / "model")
    made = made_from(tmp_path / "model")

    frame = patients(300, 4)[0]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.25)
    ends = [follow(made.protocol, row) for _, row in frame.iterrows()]
    assert [end["prediction"] for end in ends] == made.by_the_tree(frame).prediction.tolist()
    assert {end["held"] is None for end in ends if "held" in end} == {True, False}
    frame = frame[["held" in end for end in ends]][:25].reset_index(drop=True)
    assert go_through_every_way(visit(made.page), made, frame, as_written(frame)) >= 4


@pytest.mark.slow
def test_the_page_marks_the_way_taken_and_prints_only_the_chart(step, visit):
    page = answer(visit(step.page), 400)
    assert "1 to 80" in page.inner_text("#answers .doubt")
    assert page.inner_text(".visited.end") == f"Predict {step.protocol['steps'][2]['answer']}"
    page.emulate_media(media="print")
    assert page.is_visible("#chart")
    assert page.is_hidden("#interview")


@pytest.mark.slow
def test_a_large_chart_comes_in_small_parts_that_give_the_trees_answers():
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 7, (1500, 4)), columns=[*"abcd"])
    estimator = AcquisitionRegressor("tree", alpha=0.001, method_params={"split_penalties": [2]})
    model = estimator.fit(frame, frame.sum(axis=1))._model
    protocol = protocol_of(model)
    parts = flowchart.Chart(protocol, Pricing.of(model.schema), shows_spend=True).parts

    def ends(box):
        return [end for *_, child in box.arms for end in ends(child)] or [box]

    def holds(condition, row):
        name, words = re.fullmatch(r"If (\w) is (.*)", condition).groups()
        limits = {word: int(n) for word, n in re.findall(r"(least|most|^) ?(\d)", words)}
        low, high = (limits.get(word, limits.get("", end)) for word, end in BOUNDS)
        return low <= row[name] <= high

    assert len(parts) > 3
    assert max(len(ends(part)) for part in parts) <= 20
    for _, row in frame[:100].iterrows():
        box = parts[0]
        while not box.is_end:
            onward = [child for when, _, child in box.arms if holds(when, row)]
            (box,) = [parts[box.goes_to - 1]] if box.goes_to else onward
        assert box.text == f"Predict {follow(protocol, row)['answer']}"
