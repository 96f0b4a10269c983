"""A gap in past records is somebody's decision, and not a result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import BRIEF

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, datasets
from afakit._estimators.imputation import completed, impute, sources_of
from afakit._tables.infer_types import Conventions
from afakit._tables.training_table import read_training_table
from afakit.evaluation import prepare
from afakit.policies._base import POLICIES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def clinic(rows, seed, shift=2.0):
    """All results, the records of a clinic that mostly tests the ill, and who is ill."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.2
    x = pd.DataFrame({"age": rng.normal(size=rows) + ill, "lab": rng.normal(size=rows)})
    x["lab"] += shift * ill
    was_tested = rng.random(rows) < np.where(ill, 0.9, 0.15)
    return x, x.assign(lab=x.lab.where(was_tested)), ill


def briefly(method, **settings):
    fields = POLICIES[method].settings_type.model_fields
    values = {name: value for name, value in BRIEF.items() if name in fields}
    if method == "jafa":
        values["encoder"] = "summed"
    return AcquisitionClassifier(method, method_params=values, costs={"age": 0}, **settings)


def filled(x, y):
    targets = y[:, None].astype(float)
    sources = sources_of(x, targets, np.zeros(x.shape[1], bool))
    return impute(x, targets, np.isnan(x), ~np.isnan(x), sources, np.random.default_rng(0))


def test_draws_restore_each_class_when_the_ill_were_tested_more_often():
    _, records, ill = clinic(6000, 0)
    lab = filled(records.to_numpy(), ill)[:, 1]
    assert [lab[~ill].mean(), lab[ill].mean()] == pytest.approx([0, 2], abs=0.1)
    assert [lab[~ill].std(), lab[ill].std()] == pytest.approx([1, 1], abs=0.1)
    np.testing.assert_array_equal(lab[records.lab.notna()], records.lab.dropna())


def test_draws_restore_a_column_that_was_measured_where_another_was_high():
    rng = np.random.default_rng(0)
    first = rng.normal(size=5000)
    second = 0.7 * first + 0.7 * rng.normal(size=5000)
    was_measured = rng.random(5000) < np.where(first > 0, 0.9, 0.1)
    x = filled(np.column_stack([first, np.where(was_measured, second, np.nan)]), first * 0)
    assert second[was_measured].mean() > 0.35
    assert x[:, 1].mean() == pytest.approx(0, abs=0.07)
    assert np.corrcoef(x.T)[0, 1] == pytest.approx(0.707, abs=0.04)


def test_draws_keep_an_interaction_and_a_columns_own_values():
    rng = np.random.default_rng(0)
    whole = rng.choice([-1.0, 1.0], (2000, 3))
    y = whole[:, 0] * whole[:, 1] > 0
    x = whole.copy()
    x[:500, 0] = np.nan
    assert (filled(x, y)[:500, 0] == whole[:500, 0]).mean() > 0.95


@pytest.mark.slow
@pytest.mark.trained
def test_the_risk_stays_right_when_the_policy_itself_collected_the_rows():
    (first, _, first_ill), (later, _, later_ill), (new, _, ill) = (
        clinic(1500, n) for n in range(3)
    )
    model = AcquisitionClassifier(costs={"age": 0}, alpha=0.2).fit(first, first_ill)
    collected = later.where(model.acquire(later).bought | (later.columns == "age"))
    assert 0.2 < collected.lab.isna().mean() < 0.8
    before = model.set_params(alpha=None).fit(first, first_ill).acquire(new, 1).probabilities[:, 1]
    after = model.fit(collected, later_ill).acquire(new, 1).probabilities[:, 1]
    assert after.mean() == pytest.approx(ill.mean(), abs=0.03)
    assert np.mean((after - ill) ** 2) < np.mean((before - ill) ** 2) + 0.005


def test_held_out_rows_shape_no_training_row_and_test_rows_no_validation_row():
    _, records, ill = clinic(500, 0)
    data = prepare(datasets.Dataset(records, ill))
    first = completed(data, 0)
    assert not first.train.x.isnan().any()
    for part, untouched in (("test", ["train", "valid"]), ("valid", ["train", "test"])):
        rows = getattr(data, part)
        other = replace(rows, x=rows.x.flip(0) + 1, y=1 - rows.y)
        second = completed(replace(data, **{part: other}), 0)
        for name in untouched:
            assert torch.equal(getattr(first, name).x, getattr(second, name).x)


@pytest.mark.slow
def test_draws_invent_no_signal_in_seldom_measured_noise():
    validated, covered = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(1300, 30)), rng.integers(2, size=1300)
        records = np.where(rng.random((300, 30)) < 0.9, np.nan, x[:300])
        model = AcquisitionClassifier(coverage=0.9).fit(records, y[:300])
        validated.append(model._model.validation[model.method_]["value"])
        covered.append(model.acquire(x[300:]).sets[np.arange(1000), y[300:]].mean())
    assert np.mean(validated) == pytest.approx(0.5, abs=0.1)
    assert np.mean(covered) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "tree", "forward", "gdfs", "gsmrl", "jafa"])
def test_the_risk_is_calibrated_once_every_order_comes_back(method):
    _, records, ill = clinic(1500, 0)
    model = AcquisitionClassifier(costs={"age": 0}) if method == "auto" else briefly(method)
    new, _, truth = clinic(4000, 1)
    risk = model.fit(records, ill).acquire(new, budget=1).probabilities[:, 1]
    # A model that took a result for a sign of illness has a mean risk near 0.4.
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.07)
    if method == "auto":
        for band in (risk < 0.1, (risk >= 0.1) & (risk < 0.6), risk >= 0.6):
            assert risk[band].mean() == pytest.approx(truth[band].mean(), abs=0.08)


def test_a_test_of_pure_noise_scores_the_same_on_records_and_in_use():
    _, records, ill = clinic(360, 0, shift=0)
    model = AcquisitionClassifier().fit(records, ill)
    new, past, truth = clinic(3000, 1, shift=0)
    in_use, on_records = ((model.acquire(x).prediction == truth).mean() for x in (new, past))
    assert in_use == pytest.approx(on_records, abs=0.02)
    assert in_use > 0.78  # age alone can reach 0.81


@pytest.mark.parametrize(
    "method",
    [
        "greedy",
        "tree",
        *(pytest.param(m, marks=pytest.mark.slow) for m in ("forward", "gdfs", "gsmrl", "jafa")),
    ],
)
def test_a_lost_sample_leaves_the_risk_as_it_was_on_every_route(method):
    _, records, ill = clinic(350, 0)
    model = briefly(method).fit(records, ill)
    ordered, ruled_out = model.start({"age": 1.0}, budget=1), model.start({"age": 1.0}, budget=1)
    before = ordered.probabilities
    assert ordered.next().features == ("lab",)
    ordered.skip("lab")
    ruled_out.skip("lab")
    row = pd.DataFrame({"age": [1.0], "lab": [np.nan]})
    for after in (ordered, ruled_out):
        assert after.probabilities == pytest.approx(before, abs=1e-5)
    assert model.acquire(row, budget=1).probabilities[0] == pytest.approx(before, abs=1e-5)
    # A tree leaves this row to a predictor that also reads the age, so it is held to the truth.
    whole, _, is_ill = clinic(50_000, 1)
    risk = np.mean(np.asarray(is_ill)[abs(whole.age - 1) < 0.2])
    expected = risk if method == "tree" else before[1]
    assert model.predict_proba(row)[0, 1] == pytest.approx(expected, abs=0.1)


@pytest.mark.slow
def test_with_nine_cells_in_ten_missing_it_buys_and_more_budget_does_not_hurt():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2900, 5))
    y = x[:, 0] + x[:, 1] > 0
    records = np.where(rng.random((900, 5)) < 0.9, np.nan, x[:900])
    model = AcquisitionClassifier().fit(records, y[:900])
    own, two, five = (
        (model.acquire(x[900:], b).prediction == y[900:]).mean() for b in (None, 2, 5)
    )
    assert min(own, two) > 0.88
    assert five > two - 0.05


@pytest.mark.parametrize("method", ["greedy", "tree", pytest.param("jafa", marks=pytest.mark.slow)])
def test_a_named_gap_is_an_answer(method):
    _, records, ill = clinic(350, 0, shift=0)
    model = briefly(method, informative_gaps=["lab"]).fit(records, ill)
    rows = pd.DataFrame({"age": 0.5, "lab": [0.0, np.nan]})
    tested, untested = model.acquire(rows, budget=1).probabilities[:, 1]
    assert tested > 0.35  # truly 0.6
    assert untested < 0.15  # truly 0.03


@pytest.mark.slow
def test_a_gap_in_a_free_column_is_an_answer_without_being_named():
    _, records, ill = clinic(350, 0, shift=0)
    model = AcquisitionRegressor("greedy", costs={"lab": 0}).fit(records, 1.0 * ill)
    tested, untested = model.predict(pd.DataFrame({"age": 0.5, "lab": [0.0, np.nan]}))
    assert tested - untested > 0.25


def test_informative_gaps_must_name_a_column_of_a_table_with_a_target():
    _, records, ill = clinic(50, 0)
    with pytest.raises(ValueError, match="'lap'"):
        AcquisitionClassifier(informative_gaps=["lap"]).fit(records, ill)
    with pytest.raises(ValueError, match="needs a target"):
        InstanceRecognizer(informative_gaps=["lab"]).fit(records)


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        (["positive", "negative", "Not done"], {"positive", "negative"}),
        (["done", "not done"], {"done", "not done"}),
        (["tested", "refused", "not tested"], {"tested", "refused", "not tested"}),
    ],
)
def test_not_done_in_the_place_of_a_result_is_a_gap(written, levels):
    frame = pd.DataFrame({"swab": written * 20})
    (column,) = read_training_table(frame, None, (), Conventions()).columns
    assert set(column.levels) == levels
