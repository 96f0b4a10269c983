"""The figures of ``evaluate`` and ``cross-validate``, their intervals, and the report."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import afakit, clinic
from scipy.stats import binomtest
from sklearn import metrics

from afakit import AcquisitionClassifier, load
from afakit._reports import assessment, figures, report, summary
from afakit._reports.assessment import Scored
from afakit._stats import intervals

X, Y = clinic(300)
NEW, NEW_Y = clinic(200, seed=1)


def results(*arguments):
    return json.loads(afakit(*arguments, "--json").stdout)["results"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    X.assign(y=Y).to_csv(folder / "train.csv", index=False)
    NEW.assign(y=NEW_Y).to_csv(folder / "test.csv", index=False)
    options = ["--error-costs", "ILL=5", "--coverage", 0.9, "--mean-budget", 2.5]
    options += ["--method", "greedy"]
    afakit("fit", folder / "train.csv", "--target", "y", *options, "--out", folder / "model")
    return folder


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_the_interval_of_a_share_is_wilsons(hits):
    found = intervals.share(np.arange(20) < hits, np.arange(20)).interval
    assert found == pytest.approx(binomtest(hits, 20).proportion_ci(method="wilson"), abs=1e-4)
    assert 0 <= found[0] < found[1] <= 1


@pytest.mark.parametrize("hits", [7, 20])
def test_copies_of_a_subjects_row_do_not_narrow_an_interval(hits):
    once, subject = np.arange(20) < hits, np.arange(20)
    repeated = intervals.share(once.repeat(5), subject.repeat(5)).interval
    assert repeated == pytest.approx(intervals.share(once, subject).interval)


def test_the_intervals_of_rmse_and_f1_hold_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    unit = np.arange(100)
    held = []
    for _ in range(600):
        low, high = intervals.rmse(rng.normal(0, 2, (100, 1)), unit).interval
        true = rng.random(100) < 0.5
        f1 = intervals.f1(true, true ^ (rng.random(100) < 0.2), unit).interval
        held.append([low < 2 < high, f1[0] < 0.8 < f1[1]])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
    low, high = intervals.rmse(np.full((100, 1), 2.0), unit).interval
    assert low < 2 < high


@pytest.mark.slow
def test_the_flags_become_the_settings_of_the_same_name(folder):
    model = load(folder / "model")
    assert (model.error_costs, model.coverage, model.mean_budget) == ({"ill": 5}, 0.9, 2.5)


def test_evaluate_scores_the_answers_and_sets_of_acquire(folder):
    trace = load(folder / "model").acquire(NEW)
    (entry,) = results("evaluate", folder / "model", folder / "test.csv")
    assert entry["confusion"] == metrics.confusion_matrix(NEW_Y, trace.prediction).tolist()
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(NEW_Y, trace.prediction)
    classes = pd.DataFrame(entry["classes"])
    assert classes["class"].tolist() == ["ill", "well"]
    assert classes[["precision", "recall", "rows"]].T.to_numpy() == pytest.approx(
        np.array([precision, recall, rows])
    )
    assert (entry["positive"], entry["f1"]) == ("well", pytest.approx(f1[1]))
    assert entry["coverage"] == np.where(NEW_Y == "ill", *trace.sets.T).mean()
    (_, missed), (alarms, _) = entry["confusion"]
    assert entry["error_cost"] == pytest.approx((5 * missed + alarms) / len(NEW))
    (entry,) = results("evaluate", folder / "model", folder / "test.csv", "--positive", "Ill")
    assert (entry["positive"], entry["f1"]) == ("ill", pytest.approx(f1[0]))


@pytest.mark.slow
def test_a_model_that_finds_nobody_is_shown_to(tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model"
    X[["noise"]].assign(y=np.where(X.index < 24, "abnormal", "normal")).to_csv(data, index=False)
    afakit(
        "fit", data, "--target", "y", "--positive", "abnormal", "--method", "tree", "--out", model
    )
    (entry,) = results("evaluate", model, data, "--budget", 0)
    assert (entry["positive"], entry["f1"]) == ("abnormal", 0)
    assert entry["confusion"] == [[0, 24], [0, 276]]
    abnormal = entry["classes"][0]
    assert (abnormal["recall"], abnormal["precision"]) == (0, None)
    assert abnormal["intervals"]["recall"] == pytest.approx([0, 0.138], abs=1e-3)
    lines = afakit("evaluate", model, data, "--budget", 0).stdout.splitlines()
    assert ["abnormal", "24", "0.000", "(0.000", "to", "0.138)", "-"] in map(str.split, lines)
    assert lines[-2].split() == ["abnormal", "0", "24"]


@pytest.mark.slow
def test_the_positive_class_among_several_gets_its_own_f1(tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model"
    y = np.where(Y == "ill", np.where(X.chol > 6, "hyper", "hypo"), "well")
    X.assign(y=y).to_csv(data, index=False)
    afakit("fit", data, "--target", "y", "--method", "tree", "--out", model)
    by_class = metrics.f1_score(y, load(model).acquire(X).prediction, average=None)
    (entry,) = results("evaluate", model, data, "--positive", "hypo")
    assert (entry["f1"], entry["positive_f1"]) == pytest.approx((by_class.mean(), by_class[1]))
    low, high = entry["intervals"]["positive_f1"]
    assert low < by_class[1] < high
    shown = afakit("evaluate", model, data, "--positive", "hypo").stdout
    assert re.search(rf"positive_f1 +{by_class[1]:.3f} ", shown)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "positive", "watched"),
    [
        ({}, None, "ill"),
        ({"error_costs": {"well": 3}}, None, "well"),
        ({"min_recall": {"well": 0.9}, "error_costs": {"ill": 3}}, None, "well"),
        ({"min_recall": {"well": 0.9}}, 0, "ill"),
    ],
)
def test_the_curve_shows_the_recall_of_the_class_that_matters(settings, positive, watched):
    model = AcquisitionClassifier("tree", **settings).fit(X[["scan"]], Y)._model
    truth = np.array([0, 1, 1])
    scored = Scored(np.arange(3), np.zeros(3), truth, truth)
    shown = summary.measures(model.schema, scored, summary.class_to_watch(model, truth, positive))
    assert shown[-1].label == f"Recall of {watched}"


def test_a_file_sorted_by_its_answers_does_not_bend_the_calibration(folder):
    # Two leaves of a tree, each exactly as sure as it should be.
    truth = np.repeat([0, 0, 1, 1], [60, 90, 40, 10])
    of_first = np.repeat([0.6, 0.9, 0.6, 0.9], [60, 90, 40, 10])
    probabilities = np.column_stack([of_first, 1 - of_first])
    scored = Scored(np.arange(200), np.zeros(200), truth, 0 * truth, probabilities)
    figure = figures.calibration(load(folder / "model")._model.schema, scored)
    points = figure.axes[0].lines[0].get_xydata()
    assert points == pytest.approx(np.array([[0.6, 0.6], [0.9, 0.9]]))


@pytest.mark.slow
def test_the_report_has_the_figures_of_the_json_and_states_what_is_guaranteed(folder, tmp_path):
    model, page = tmp_path / "model", tmp_path / "report.html"
    options = ["--target", "y", "--min-recall", "ill=0.93", "--coverage", 0.81, "--balanced"]
    afakit("fit", folder / "train.csv", *options, "--method", "tree", "--out", model)
    (entry,) = results("evaluate", model, folder / "test.csv", "--report", page)
    shown = page.read_text()
    cells = re.findall(r"<td>(.*?)</td>", re.sub("</?span.*?>", "", shown))
    low, high = entry["intervals"]["accuracy"]
    assert f"{entry['accuracy']:.3f} ({low:.3f} to {high:.3f})" in cells
    assert {str(count) for row in entry["confusion"] for count in row} <= set(cells)
    for word in ("93%", "81%", "thresholds", "--balanced", "likeliest"):
        assert word in shown


def test_each_curve_runs_from_no_spend_and_the_fixed_order_is_the_one_that_is_listed(folder):
    judged = load(folder / "model").evaluate(NEW, NEW_Y)._assessment
    found = assessment.spend_curves(judged)
    spends = {role: [scored.cost.mean() for scored in curve] for role, curve in found.items()}
    assert spends[assessment.EVERYTHING] == [7]
    assert sorted(set(spends["Fixed order"])) == pytest.approx(range(8))
    assert spends[assessment.MODEL][0] == 0
    assert min(abs(np.array(spends[assessment.MODEL]) - 2.5)) < 0.5
    assert len(set(found[assessment.MODEL][10].cost)) > 1  # hard cases get more
    assert spends["Decision tree"][0] > 0
    order = assessment.fixed_order(judged.folds[0])
    assert (order[0].features, [place.spent for place in order]) == ("scan", [*range(1, 8)])


def test_the_report_lists_a_higher_spend_only_if_it_changes_something():
    truth = np.array([0, 1, 0, 1])

    def point(spend, answers):
        return Scored(np.arange(4), np.full(4, spend), truth, np.array(answers))

    curve = [point(0.0, [0, 0, 0, 0]), point(1.25, [0, 0, 0, 0]), point(2.25, [0, 1, 0, 0])]
    table = report.levels(curve, [summary.Measure.share_of("Accuracy", lambda scored: scored)])
    assert table["Mean spend"].tolist() == ["0", "2.25"]


@pytest.mark.slow
def test_cross_validation_keeps_a_subjects_rows_together(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    person = np.arange(40).repeat(5)
    # A person's rows are nearly equal, and the label is a coin: only a leak could predict it.
    table = pd.DataFrame(rng.normal(size=(40, 3))[person] + rng.normal(0, 0.01, (200, 3)))
    table = table.add_prefix("x").assign(y=np.array(["a", "b"])[person % 2], who=person)
    table.to_csv(tmp_path / "data.csv", index=False)
    trained_on = []

    def spy(model, frame, *others, prepare=AcquisitionClassifier._prepare_target):
        trained_on.append(frame.index.to_numpy() - 2)  # lines, under a header
        return prepare(model, frame, *others)

    monkeypatch.setattr(AcquisitionClassifier, "_prepare_target", spy)
    options = ["--target", "y", "--subject", "who", "--folds", 2, "--budget", 3]
    page = ["--report", tmp_path / "report.html"]
    (entry,) = results("cross-validate", tmp_path / "data.csv", *options, *page)
    _, first, second = (set(person[rows]) for rows in trained_on)
    assert (len(first), len(second), len(first | second)) == (20, 20, 40)
    assert entry["rows"] == np.sum(entry["confusion"]) == 200
    low, high = entry["intervals"]["accuracy"]
    assert low < 0.6
    assert high - low > 0.2  # 200 separate rows would give 0.14
    assert "<td>200</td>" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_cross_validation_takes_a_word_that_only_one_fold_holds(tmp_path):
    children = np.array(["refused", *"0123" * 15])
    table = X[:61][["scan"]].assign(children=children, y=Y)
    table.to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--folds", 2, "--method", "tree"]
    (entry,) = results("cross-validate", tmp_path / "data.csv", *options)
    assert entry["rows"] == 61


@pytest.mark.slow
def test_several_targets_go_through_every_command(tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model"
    table = X[["age", "hdl"]].assign(up=X.age + X.noise, down=-10 * X.hdl + X.noise / 2).round(2)
    table.to_csv(data, index=False)
    targets = ["--target", "up", "--target", "down"]
    afakit("fit", data, *targets, "--coverage", 0.9, "--out", model)
    trace = load(model).acquire(table, budget=2)
    (entry,) = results("evaluate", model, data, "--budget", 2, "--report", tmp_path / "page")
    errors = metrics.root_mean_squared_error(
        table[["up", "down"]], trace.prediction, multioutput="raw_values"
    )
    assert "RMSE (over all targets)" in (tmp_path / "page").read_text()
    assert [line["target"] for line in entry["targets"]] == ["up", "down"]
    assert [line["rmse"] for line in entry["targets"]] == pytest.approx(errors)
    assert min(line["correlation"] for line in entry["targets"]) > 0.9

    header, first, *_ = (line.split(",") for line in afakit("next", model, data).stdout.split())
    shown = dict(zip(header, first, strict=True))
    ends = [float(shown[name]) for name in ("low(down)", "high(down)")]
    assert ends == pytest.approx(trace.intervals[0, 1], abs=1e-3)
    assert "Final prediction: up = " in afakit("ask", model, typed="").stdout
    assert "Predict up = " in afakit("protocol", model).stdout
    assert "--target" in afakit("evaluate", model, data, *targets[:2], code=1).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--positive", "sick"], "--positive 'sick' 'ill'"),
        (["--min-recall", "0.9"], "--min-recall CLASS=NUMBER"),
        (["--min-recall", "ill=95"], "min_recall share"),
        (["--min-recall", "ill=99.9%"], "1,998 'ill'"),
        (["--error-costs", "ill=2", "--error-costs", "ILL=3"], "--error-costs twice"),
        (["--mean-budget", 1, "--alpha", 1], "mean_budget alpha"),
        (["--target", "age"], "'y' numbers"),
        (["--informative-gaps", "scna"], "'scan'"),
        (["--by", "smokr"], "'smoker'"),
        (["--baseline", "usual"], "'usual' observed"),
        (["--folds", 301], "301 300"),
        (["--subject", "y"], "5 subjects 2"),
        (["--subject", "y", "--folds", 2], "'ill' fold"),
    ],
)
def test_a_mistake_is_named_before_any_training(folder, options, words):
    said = afakit("cross-validate", folder / "train.csv", "--target", "y", *options, code=1).stderr
    assert [word for word in words.split() if word not in said.splitlines()[-1]] == []
