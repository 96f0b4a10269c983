"""``evaluate`` and ``cross_validate`` in Python: subgroups, current practice and the report."""

import copy
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import COSTS, GROUPS, afakit, clinic
from scipy import stats

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, cross_validate
from afakit._core.stop import NO_STOP, Point
from afakit._reports import assessment, report
from afakit._reports.fixed_form import about_fixed_form
from afakit._reports.subgroups import subgroups_of
from afakit._reports.wording import percentage, proportion

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")

X, Y = clinic(300)
NEW, NEW_Y = clinic(2100, seed=1)
IS_ILL = (NEW_Y == "ill").to_numpy()
FULL_PRICE = 2 + 1 + 7.27 + 5 + 1 + 3


def numbers(text):
    return [float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def unfitted():
    shared = {"blood": (3, ["lipids", "scan"])}
    return AcquisitionClassifier("greedy", costs=COSTS, feature_groups=GROUPS, shared_costs=shared)


@pytest.fixture(scope="module")
def model():
    return unfitted().fit(X, Y)


@pytest.fixture(scope="module")
def result(model):
    return model.evaluate(NEW, NEW_Y, by=["smoker", "age"], positive="ill")


@pytest.mark.slow
def test_the_summary_scores_what_acquire_gives_under_each_budget(model):
    summary = model.evaluate(NEW, NEW_Y, budgets=[None, 2]).summary
    assert summary.index.tolist() == ["own stop", 2]
    for (_, line), budget in zip(summary.iterrows(), [None, 2], strict=True):
        trace = model.acquire(NEW, budget)
        found = (trace.prediction == "ill")[IS_ILL]
        low = stats.binomtest(found.sum(), len(found)).proportion_ci(method="wilson").low
        assert line[["mean_cost", "accuracy", "recall(ill)", "recall(ill)_low"]].tolist() == (
            pytest.approx(
                [trace.cost.mean(), np.mean(trace.prediction == NEW_Y), found.mean(), low], abs=1e-4
            )
        )


def test_a_subgroup_has_its_own_recall_and_spend_with_intervals(model, result):
    trace, smokes = model.acquire(NEW), NEW.smoker.to_numpy()
    line = result.subgroups.loc[("own stop", "smoker", "True")]
    found = (trace.prediction == "ill")[IS_ILL & smokes]
    assert (line.rows, line.class_rows, line.found) == (smokes.sum(), len(found), found.sum())
    assert line.recall_low < line.recall == pytest.approx(found.mean())
    ends = stats.ttest_1samp(trace.cost[smokes], 0).confidence_interval()
    assert (line.mean_cost_low, line.mean_cost_high) == pytest.approx(ends, abs=1e-3)
    by_age = result.subgroups.xs("age", level="column")
    assert by_age.rows.tolist() == pd.qcut(NEW.age, 4).value_counts(sort=False).tolist()


def test_subgroups_join_spellings_and_hide_rare_values(model):
    schema = model._model.schema
    sites = ["North", "north ", "South"] * 5 + ["Ann Lee", None]
    pains = ["mild", "MILD", "none"] * 5 + ["Ann Lee", None]
    found = subgroups_of(pd.DataFrame({"site": sites, "pain": pains}), schema)
    assert found.site.value_counts(sort=False).tolist() == [10, 5, 1, 1]
    assert found.pain.value_counts().to_dict().items() >= {("mild", 10), ("none", 5)}
    assert "Ann Lee" not in found.to_numpy()
    for visits in (1, 5):
        names = pd.DataFrame({"name": [f"person {n}" for n in range(40)] * visits})
        with pytest.raises(ValueError, match="'name' has 40"):
            subgroups_of(names, schema)


def test_the_observed_baseline_costs_what_each_row_had(model):
    rows = NEW[:4].assign(scan=[1, 1, np.nan, np.nan], chol=[5, np.nan, 5, np.nan], hdl=np.nan)
    result = model.evaluate(rows, NEW_Y[:4], baseline="observed")
    observed = result.summary.loc["observed"]
    # Pain, smoker and noise cost 4. The blood is drawn once, for three of the rows.
    assert observed.mean_cost == pytest.approx(4 + (2 * 5 + 2 * 7.27 + 3 * 3) / 4)
    assert observed.accuracy == np.mean(model.predict(rows) == NEW_Y[:4])
    assert numbers(result.headline[1])[1] == pytest.approx(observed.mean_cost, abs=0.01)


@pytest.mark.slow
def test_the_report_opens_with_the_missed_the_saving_and_a_spend(model, result, tmp_path):
    trace = model.acquire(NEW)
    missed, saved, _ = map(numbers, result.headline)
    is_wrong = trace.prediction != NEW_Y
    assert missed[:2] == [is_wrong[IS_ILL].sum(), IS_ILL.sum()]
    assert missed[-2:] == [is_wrong[~IS_ILL].sum(), (~IS_ILL).sum()]
    spend = trace.cost.mean()
    assert saved == pytest.approx([spend, FULL_PRICE, 100 - 100 * spend / FULL_PRICE], abs=0.05)
    result.save(tmp_path / "report.html")
    first = re.findall("<p>(.*?)</p>", (tmp_path / "report.html").read_text())[:3]
    assert list(map(numbers, (text.replace("&#39;", "") for text in first))) == list(
        map(numbers, result.headline)
    )


def test_the_spend_table_counts_every_row(result):
    page = result._report
    table = report.levels(page.curves[assessment.MODEL], page.measures)
    assert {numbers(cell)[1] for cell in table["Accuracy"]} == {len(NEW)}
    assert {numbers(cell)[1] for cell in table["Recall of ill"]} == {IS_ILL.sum()}


@pytest.mark.parametrize(
    ("cases", "share", "listed"),
    [
        ({"101": 100}, 100, ["age", "chol"]),
        ({"001": 50, "101": 30, "111": 19, "010": 1}, 99, ["chol", "age", "pain"]),
        ({"110": 50, "101": 50}, None, None),
        ({"100": 96, "110": 2, "101": 2}, None, None),  # it adapts for the hard cases alone
        ({"000": 100}, None, None),
    ],
)
def test_a_fixed_form_is_one_list_that_nearly_all_cases_follow(result, cases, share, listed):
    found = result._assessment
    bought = np.zeros((100, X.shape[1]), bool)
    rows = np.repeat([list(map(int, marks)) for marks in cases], list(cases.values()), axis=0)
    bought[:, X.columns.get_indexer(["age", "pain", "chol"])] = rows
    said = about_fixed_form(found._replace(bought=bought))
    assert [(numbers(text)[0], re.findall("age|pain|chol", text)) for text in said] == (
        [(share, listed)] if share else []
    )


@pytest.mark.slow
def test_the_report_says_when_each_folds_policy_is_a_fixed_form():
    model = AcquisitionClassifier("static")
    result = cross_validate(model, X[["age", "chol", "noise"]].fillna(0), Y, folds=2, budgets=[2])
    assert "fixed form: 100.0%" in result._repr_html_()


def test_rounding_never_hides_a_case():
    assert [proportion(share) for share in (0.99996, 1.0, 0.5)] == ["0.99996", "1.000", "0.500"]
    assert [percentage(share) for share in (0.9996, 0.0001, 0)] == ["99.96%", "0.01%", "0.0%"]


@pytest.mark.slow
def test_the_suggested_spend_comes_from_validation_rows(model, result):
    losses = {0: 1.0, 1: 0.5, 2: 0.32, 3: 0.3, 4: 0.31}
    curve = tuple(Point(spend, loss, NO_STOP) for spend, loss in losses.items())
    assert assessment.suggested_point(replace(model._model, curve=curve)).spend == 2
    shuffled = model.evaluate(NEW, np.random.default_rng(0).permutation(NEW_Y))
    suggested = (each._report.curves[assessment.SUGGESTED][0].spend for each in (result, shuffled))
    assert len(set(suggested)) == 1


def test_a_cascade_is_the_main_comparison_and_stops_easy_cases_early(model):
    fitted, with_cascade = model._model, copy.copy(model)
    (route,) = fitted.spending.routes
    policy = copy.copy(route.policy)
    policy.label = "Stand-in"
    router = replace(fitted.spending, routes=(replace(route, policy=policy),))
    with_cascade._model = replace(fitted, baselines={**fitted.baselines, "cascade": router})
    result = with_cascade.evaluate(NEW[:300], NEW_Y[:300])
    curve = result._report.curves["Stand-in"]
    spends = [scored.spend for scored in curve]
    assert (spends[0], spends[-1]) == pytest.approx((0, FULL_PRICE))
    assert spends == sorted(spends)
    assert len(set(curve[15].cost)) > 2
    table = result._report._findings()["alternatives"]
    below, above = map(float, table["Mean spend"][table.Policy == "Stand-in"])
    assert below < result.summary.mean_cost.iloc[0] < above
    assert "Fixed order" not in set(table.Policy)


@pytest.mark.slow
def test_results_models_and_traces_show_themselves_and_text_stays_text():
    name = "<script>$x$"
    table = X[["scan", "smoker"]].rename(columns={"scan": name}).set_index(X.index + 77_000)
    y = Y.replace({"ill": "<b>ill"})
    model = AcquisitionClassifier("static").fit(table, y)
    result = model.evaluate(table, y, by=table[name].rename("<i>"))
    card = model._repr_mimebundle_()["text/html"].partition("<style")[0]
    for shown in (result._repr_html_(), card, model.acquire(table)._repr_html_()):
        assert "<table" in shown
        assert "&lt;" in shown
        assert not re.search("<(script|b|i)>", shown)
    assert "Row 77000" not in result._report.page()  # an index may name people
    assert len(result.plot().axes) == 2
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_command_line_gives_the_figures_of_python(model, tmp_path):
    rows = NEW[:200].assign(site=["a", "b"] * 100)
    rows.assign(outcome=NEW_Y).to_csv(tmp_path / "test.csv", index=False)
    model.save(tmp_path / "model")
    options = ["--by", "site", "--by", "pain", "--baseline", "observed", "--budget", 9, "--json"]
    printed = afakit("evaluate", tmp_path / "model", tmp_path / "test.csv", *options).stdout
    result = model.evaluate(
        rows, NEW_Y[:200], budgets=[9], by=["site", "pain"], baseline="observed"
    )
    assert json.loads(printed) == json.loads(json.dumps(result.to_dict()))


@pytest.mark.slow
def test_cross_validation_puts_each_row_in_its_own_subgroup():
    model = unfitted()
    result = cross_validate(model, X, Y, folds=2, by=Y, positive="ill", baseline="observed")
    lines = result.subgroups.xs("own stop").droplevel("column")
    assert lines.class_rows.to_dict() == {"ill": (Y == "ill").sum(), "well": 0}
    assert lines.recall["ill"] == result.summary["recall(ill)"]["own stop"] > 0.7
    assert not hasattr(model, "method_")
    assert model.categorical is None


def test_a_subjects_rows_count_as_one_case(model):
    once = model.evaluate(NEW[:50], NEW_Y[:50]).summary
    rows = np.arange(50).repeat(4)
    repeated = model.evaluate(NEW.iloc[rows], NEW_Y.iloc[rows], subjects=rows).summary
    assert repeated.accuracy_low.tolist() == pytest.approx(once.accuracy_low.tolist())


def test_several_targets_are_matched_by_name():
    table, targets = X[["age", "chol"]], pd.DataFrame({"a": X.age + X.noise, "b": X.chol + X.hdl})
    model = AcquisitionRegressor("static").fit(table, targets)
    errors = (model.acquire(table).prediction - targets).pow(2).mean() ** 0.5
    result = model.evaluate(table, targets[["b", "a"]], by="age")
    assert result.summary[["rmse(a)", "rmse(b)"]].iloc[0].tolist() == pytest.approx(errors.tolist())
    assert numbers(result.headline[0])[0] == pytest.approx(result.summary.rmse.iloc[0], rel=1e-3)


def test_a_reconstruction_is_judged_without_a_target():
    x = X[["age", "chol", "hdl"]].to_numpy()
    result = cross_validate(InstanceRecognizer("static"), x, folds=2, budgets=[1, 3], by=[0])
    assert result.summary.rmse[1] > result.summary.rmse[3] == 0
    assert len(result.headline) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": None}, "requires y"),
        ({"y": NEW_Y[:5]}, "inconsistent"),
        ({"y": IS_ILL.astype(int)}, "not a label"),
        ({"budgets": [-1]}, "budget"),
        ({"by": "agee"}, "'age'"),
        ({"by": NEW.age[:5]}, "5 rows"),
        ({"baseline": "usual"}, "observed"),
        ({"positive": "sick"}, "'ill'"),
    ],
)
def test_a_mistake_is_named(model, options, words):
    with pytest.raises(ValueError, match=words):
        model.evaluate(NEW, **{"y": NEW_Y} | options)
