"""``afakit protocol``: its JSON and its page give the answers of the tree in Python."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from browser import PHONE, browser, visit  # noqa: F401
from helpers import afakit

from afakit import load
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._model.acquisition import Acquisition
from afakit._reports.protocol import wording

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
        tree, schema = fitted.policies["tree"], fitted.schema_of("tree")
        values = schema.read(frame)
        rows = Rows(schema.features(values), np.zeros(len(frame)))
        return Acquisition(schema, evaluate(tree, rows, tree.goal.max_budget), values)


def make(folder, table, *options):
    table.to_csv(folder / "data.csv", index=False)
    model, page = folder / "model", folder / "page.html"
    afakit("fit", folder / "data.csv", "--out", model, *options)
    assert not afakit("protocol", model, "--out", page).stdout
    return Made(model, page, json.loads(afakit("protocol", model, "--json").stdout))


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
    return make(tmp_path_factory.mktemp("step"), table, *options)


def follow(protocol, row):
    """As another program would, from the JSON alone."""

    def is_blocked(group):
        needed = (protocol["groups"][other] for other in protocol["groups"][group]["chain"])
        return any(row[other["features"]].isna().all() for other in needed)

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
    assert [end["prediction"] for end in ends] == expected.prediction.tolist()
    shares = [end["probabilities"][ILL] for end in ends]
    assert shares == pytest.approx(expected.probabilities[:, 0])
    spent = np.array([end["spent"] for end in ends])
    complete = frame.notna().all(axis=1)
    assert spent[complete] == pytest.approx(expected.cost[complete])


def test_the_shares_of_a_steps_branches_add_up_to_its_own(clinic):
    steps = clinic.protocol["steps"]
    assert steps[0]["share"] == pytest.approx(1)
    for step in filter(lambda step: step["branches"], steps):
        shares = [steps[branch["step"]]["share"] for branch in step["branches"]]
        assert sum(shares) == pytest.approx(step["share"], abs=1e-5)


def test_the_flowchart_of_a_known_rule(step):
    shown = " ".join(afakit("protocol", step.model).stdout.split())
    assert shown.startswith("Protocol for y Measure dose: price 1 ")
    assert "If dose is at most 40 (" in shown
    assert "If dose is at least 41 (" in shown
    low, high, _ = (end["prediction"] for end in step.protocol["steps"][1:])
    assert (low, high) == pytest.approx((10, 30))
    assert "This tree: RMSE 0, " in shown
    assert "The full policy (static): RMSE" in shown
    assert "truth in its interval in at least 90% of cases" in shown


def test_the_flowchart_states_the_rules_and_keeps_text_as_text(clinic):
    shown = " ".join(afakit("protocol", clinic.model).stdout.split())
    assert "Measure chol, hdl, then scan: price" in shown
    assert "scan requires chol, hdl." in shown
    assert f"Predict {ILL} (" in shown
    assert "promise holds for this tree too" in shown
    assert f"recall of {ILL} {clinic.protocol['validation']['tree']['recall'][0]:.3f}" in shown


def test_a_balanced_model_states_its_accuracy_and_that_its_probabilities_are_weighted(tmp_path):
    frame, y = patients(200, 0)
    options = ["--target", "y", "--balanced", "--positive", ILL, "--method", "tree"]
    made = make(tmp_path, frame.assign(y=y), *options)
    shown = " ".join(afakit("protocol", made.model).stdout.split())
    # An F1 would be that of the later class, whichever is the positive one.
    assert "This tree: accuracy 0." in shown
    assert "weights its classes, and its probabilities with them" in shown
    assert "weights its classes" in afakit("ask", made.model, typed="").stdout


def test_a_small_rmse_keeps_its_digits(step):
    figures = {"metric": "rmse", "value": 0.0004321, "cost": 1}
    protocol = step.protocol | {"validation": {"tree": figures, "policy": None}}
    assert next(wording.figures(protocol)).startswith("This tree: RMSE 0.0004321,")


def test_a_model_without_a_tree_says_why(tmp_path):
    old = Path(__file__).parent / "fixtures/version1"
    said = afakit("protocol", old / "classification-auto.afakit", code=1).stderr
    assert "from an earlier release, and has no tree. Fit it again" in said
    page = tmp_path / "page.html"
    said = afakit("protocol", old / "image-auto.afakit", "--out", page, code=1).stderr
    assert "columns that are not pixels" in said
    assert not page.exists()


def test_the_page_replaces_no_other_file(step, tmp_path):
    (tmp_path / "notes").write_text("mine")
    said = afakit("protocol", step.model, "--out", tmp_path / "notes", code=1).stderr
    assert "is not an HTML page" in said
    afakit("protocol", step.model, "--out", tmp_path / "page", "--json", code=2)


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


def test_by_keyboard_on_a_phone_the_page_reaches_pythons_answers_and_spend(clinic, visit):
    frame = patients(400, 2)[0]
    expected = clinic.by_the_tree(frame)
    # One case for each way through the tree, with and without the values on that way.
    ways = np.column_stack(
        [expected.probabilities, expected.cost, expected.bought & ~expected.known]
    )
    cases = np.unique(ways, axis=0, return_index=True)[1]
    assert len(cases) >= 12
    page = visit(clinic.page)
    page.keyboard.press("Tab")
    for case in cases:
        row = as_written(frame).iloc[case]
        while (name := page.evaluate("document.activeElement.labels?.[0].textContent")) is not None:
            answer(page, row[name])
        label = expected.prediction[case]
        assert page.inner_text(":focus").startswith(f"Prediction: {label} (")
        assert page.inner_text(":focus").endswith(
            follow(clinic.protocol, frame.iloc[case])["answer"]
        )
        assert float(page.inner_text("#spent")) == pytest.approx(expected.cost[case])
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        for key in ("Tab", "Tab", "Enter"):  # a new case
            page.keyboard.press(key)
    assert HOSTILE in page.inner_text("#chart")
    assert page.locator("img, b").count() == 0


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
    assert "outside the training values, 1 to 80" in page.inner_text("#answers")
    assert page.inner_text(".visited.end strong") == step.protocol["steps"][2]["answer"]
    page.emulate_media(media="print")
    assert page.is_visible("#chart")
    assert page.is_hidden("#interview")
