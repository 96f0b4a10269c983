"""Frames and arrays keep their names and gaps, and get the checks that a file gets."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import COSTS, GROUPS, clinic
from reading import prepared

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, load
from afakit._tables.checks import find_slips
from afakit._tables.infer_types import Conventions
from afakit._tables.training_table import read_training_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def numbers(rows=200):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=list("abc"))
    return frame, (frame.a > 0).to_numpy()


@pytest.fixture(scope="module")
def model():
    return AcquisitionClassifier("tree").fit(*numbers())


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        [50912, 50971, 51222],
        [0, 1, 2],
        ["a", 1, 2.5],
        pd.MultiIndex.from_product([["lab"], list("xyz")]),
    ],
    ids=["integers", "positions", "mixed", "two levels"],
)
def test_a_frame_is_read_by_name_whatever_the_type_of_its_names(names):
    frame, y = numbers()
    frame.columns = names
    fitted = AcquisitionClassifier("tree").fit(frame, y)
    assert fitted.score(frame.iloc[:, ::-1], y) == fitted.score(frame.to_numpy(), y) > 0.95
    with pytest.raises(ValueError, match=r"no column|2 features"):
        fitted.predict(frame.iloc[:, 1:])


@pytest.mark.slow
@pytest.mark.parametrize(
    "convert", [pa.RecordBatch.from_pandas, lambda frame: frame.to_records(index=False)]
)
def test_a_record_batch_and_a_structured_array_are_read_by_name(model, convert):
    frame, y = numbers()
    assert model.score(convert(frame.iloc[:, ::-1]), y) > 0.95


@pytest.mark.slow
def test_a_masked_value_is_missing(model):
    case = np.ma.array([[2.0, 0, 0]], mask=[[True, False, False]])
    expected = model.predict_proba(case.filled(np.nan))
    assert expected.max() < 0.7
    for table in (case, list(case), case.astype(int)):
        np.testing.assert_array_equal(model.predict_proba(table), expected)
    assert model.start({"a": case[0, 0]}).next().features == ("a",)
    frame, y = numbers()
    with pytest.raises(ValueError, match="NaN"):
        prepared(frame, np.ma.array(y.astype(int), mask=np.arange(200) == 3))


@pytest.mark.slow
def test_a_model_with_bins_dates_and_durations_is_saved(tmp_path):
    frame, y = numbers()
    days = pd.to_timedelta((100 * frame.b).round(), "D")
    frame = frame.assign(
        a=pd.cut(frame.a, [-9, -1, 0, 1, 9]), b=pd.Timestamp("2020-01-01") + days, c=days
    )
    AcquisitionClassifier("tree").fit(frame, y).save(tmp_path / "model")
    assert load(tmp_path / "model").score(frame, y) == 1


def test_labels_take_one_spelling_and_a_blank_one_is_refused():
    frame, y = numbers()
    labels = np.where(y, "Case", "Control").astype(object)
    labels[np.flatnonzero(y)[:2]] = "Case ", "case."
    assert prepared(frame, labels)[0].classes.tolist() == ["Case", "Control"]
    labels[7] = "Contrl"
    assert "Row 7, column 'y': 'Contrl'" in prepared(frame, labels)[2]
    labels[7] = ""
    with pytest.raises(ValueError, match="row 7"):
        prepared(frame, labels)


def test_a_leak_and_a_code_in_the_target_are_pointed_out():
    frame, y = numbers()
    assert "'a' alone" in prepared(frame, y)[2]
    stay = pd.Series(np.where(np.arange(200) < 9, -99, frame.a + frame.b), name="stay")
    assert "'stay' holds -99" in prepared(frame, stay, "regression")[2]


def test_a_word_in_a_measurement_counts_as_missing_and_the_rest_stay_numbers():
    frame, y = numbers()
    frame = frame.assign(b=frame.b.astype(object).mask(frame.index == 5, "haemolysed"))
    schema, _, said = prepared(frame, y)
    assert "Row 5" in said
    assert schema.read(frame).b.isna().tolist() == (frame.index == 5).tolist()


def test_a_code_for_missing_can_be_one_columns():
    frame = pd.DataFrame({"pain": [1, 2, 99, -1] * 10, "spo2": [97, 100, 99, -1] * 10})
    schema, *_ = prepared(frame, np.arange(40) % 2, missing={"Pain": 99, None: [-1]})
    assert schema.read(frame).isna().sum().tolist() == [20, 10]
    with pytest.raises(ValueError, match="Did you mean 'pain'"):
        prepared(frame, np.arange(40) % 2, missing={"pian": 99})


@pytest.mark.slow
def test_one_mistyped_target_is_named_and_does_no_harm():
    frame, _ = numbers(300)
    truth = 50 + 10 * frame.a
    y = (truth + np.random.default_rng(1).normal(size=300)).mask(frame.index == 7, 5000)
    with pytest.warns(UserWarning, match="target on row 7"):
        fitted = AcquisitionRegressor().fit(frame, y)
    assert fitted.score(frame, truth) > 0.98


@pytest.mark.parametrize(
    "slips", [[500], [-400], [5000, 480], [510, 490, 470], [9999] * 5, [4400, 510, 6100, 5300, 480]]
)
def test_only_the_rows_of_the_slips_are_not_learned_from(slips):
    frame, _ = numbers(300)
    y = np.append(slips, 50 + 10 * frame.a[len(slips) :])
    _, data, _ = prepared(frame, y, "regression")
    assert set(data.train.joined(data.valid).unit.tolist()) == set(range(len(slips), 300))


@pytest.mark.parametrize("seed", range(5))
def test_a_lost_decimal_point_is_found_in_a_skewed_target(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 3))
    bills = np.exp(7 + x @ [0.6, 0.5, 0] + 0.2 * rng.normal(size=300))
    assert not find_slips(bills, pd.DataFrame(x))[0].any()
    bills[7] *= 100
    assert np.flatnonzero(find_slips(bills, pd.DataFrame(x))[0]).tolist() == [7]


def test_two_slips_are_seldom_set_apart_by_chance_among_many_features():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        y = np.append([5000, 4800], rng.normal(50, 10, 148))
        found.append(find_slips(y, pd.DataFrame(rng.normal(size=(150, 20))))[0].sum() == 2)
    assert np.mean(found) >= 0.85


def test_a_long_tail_or_a_jump_that_a_feature_explains_is_no_slip():
    frame, _ = numbers(300)
    rng = np.random.default_rng(0)
    tails = [rng.lognormal(0, spread, 300) for spread in (1, 2) for _ in range(10)]
    claims = [tail * (rng.random(300) < 0.2) for tail in tails[:10]]
    jump = frame.b + 100 * (frame.a >= frame.a.nlargest(3).min())
    lost = ["not learned" in prepared(frame, y, "regression")[2] for y in (jump, *tails, *claims)]
    assert not lost[0]
    assert sum(lost) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"method": "tree", "coverage": 0.8}])
def test_the_order_of_the_columns_does_not_matter(settings):
    frame, y = clinic(150)
    first, second = (
        AcquisitionClassifier(costs=COSTS, feature_groups=GROUPS, **settings)
        .fit(table, y)
        .acquire(frame)
        for table in (frame, frame.iloc[:, ::-1])
    )
    np.testing.assert_array_equal(first.bought, second.bought[:, ::-1])
    np.testing.assert_array_equal(first.probabilities, second.probabilities)


@pytest.mark.slow
def test_a_completed_array_follows_the_order_of_its_columns():
    frame = numbers()[0].to_numpy() * [1, 10, 100]
    first, second = (
        InstanceRecognizer(costs=costs).fit(table).acquire(table, budget=2).prediction
        for table, costs in ((frame, [1, 2, 3]), (frame[:, ::-1], [3, 2, 1]))
    )
    np.testing.assert_array_equal(first, second[:, ::-1])


@pytest.mark.parametrize("cases", [2, 3, 12])
def test_rare_cases_that_resemble_each_other_are_learned_from(cases):
    frame, _ = numbers(2000)
    is_rare = frame[["a", "b"]].min(axis=1).rank(ascending=False) <= cases
    _, data, said = prepared(frame, 100 + 10 * frame.c + 5000 * is_rare, "regression")
    assert len(data.train) + len(data.valid) == 2000
    assert f"rows {is_rare.idxmax()}, " in said


@pytest.mark.parametrize("sites", [1, 2, 3])
def test_categories_are_learned_from_a_few_sites_but_not_the_sites_names(sites):
    frame, y = numbers(120)
    site = np.arange(120) * sites // 120
    ward = np.where(site == 0, np.resize(["p", "q"], 120), np.resize(["p", "r"], 120))
    frame = frame.assign(ward=ward, town=np.array(["Ayr", "Ely", "Rye"])[site])
    table = read_training_table(frame, y, [], Conventions(), site)
    assert set(table.columns[3].levels) == set(ward)
    assert table.columns[4].levels == (("Ayr",) if sites == 1 else ())


def test_a_word_counts_as_missing_in_a_calibration_row_too():
    frame, y = numbers(60)
    for row in range(12):
        stray = frame.assign(b=frame.b.astype(object).mask(frame.index == row, "haemolysed"))
        schema, _, said = prepared(stray, y, coverage=0.95)
        assert said.count(f"Row {row},") == 1
        assert np.flatnonzero(schema.read(stray).b.isna()).tolist() == [row]


def test_a_column_that_only_one_of_many_subjects_fills_is_not_stored():
    frame, y = numbers(200)
    person = np.arange(200) // 10
    frame["remark"] = np.where(person == 0, "Zqmonk", None)
    assert not read_training_table(frame, y, [], Conventions(), person).columns[3].levels
