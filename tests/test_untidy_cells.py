"""Cells as people really type them, each with its right reading."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import afakit, clinic
from reading import TABLES

from afakit import AcquisitionClassifier, InstanceRecognizer, load
from afakit._tables.cells import Cells

# One reading for each column, which the model remembers


def test_the_number_style_of_training_holds_everywhere(on):
    files = on("thousands_drift")
    assert "decimal comma" in files.fit("train.csv", "owner")
    assert files.next("case_alone.csv")[0]["prediction"] == "yes"
    assert files.next("case_with_comma.csv")[0]["prediction"] == "yes"
    assert "Final prediction: yes" in files.ask({"income": "5.800"}).stdout
    as_text = pd.DataFrame({"weight": ["70"], "income": ["5.800"]})
    assert load(files.model).predict(as_text).tolist() == ["yes"]


def test_a_case_file_that_plainly_has_the_other_mark_is_read_with_it(on, tmp_path):
    files = on("thousands_drift")
    files.fit("train.csv", "owner")
    (tmp_path / "case.csv").write_text('weight,income\n70.5,"5,800"\n')
    assert files.next(tmp_path / "case.csv")[0]["prediction"] == "yes"


@pytest.mark.parametrize(("cell", "meant"), [("45.800", 45800), ("45000%", 450)])
def test_a_cell_takes_its_other_meaning_only_where_the_first_is_absurd(on, tmp_path, cell, meant):
    rows = [f"{900 * number},{number % 7}.5,{number > 30}" for number in range(1, 61)]
    (tmp_path / "train.csv").write_text("\n".join(["income,crp,y", *rows]))
    (tmp_path / "case.csv").write_text(f"income;crp\n{cell};2\n")
    files = on()
    files.fit("train.csv", "y")
    (line,) = files.next("case.csv")
    assert re.search(rf"Line 2.*'income'.* as {meant}\b", files.said)
    assert line["prediction"] == str(meant > 27_000)


def test_fit_names_the_line_of_a_category_that_is_too_rare_to_learn(on, tmp_path):
    rows = [*["mild,no", "severe,yes"] * 20, "mlid,no", "mild.,no", ",no"]
    (tmp_path / "train.csv").write_text("\n".join(["pain,y", *rows]))
    files = on()
    assert re.search(r"1 missing.*1 too rare.*line 42", files.fit("train.csv", "y"))
    assert files.levels(0) == ["mild", "severe"]


def test_labels_that_mix_numbers_and_text(on):
    files = on("mixed_labels")
    assert "1 (83), 2 (86), 3+ (31)" in files.fit("train.csv", "y")
    scores = files.evaluate("test.csv")
    assert scores["rows"] == 172
    assert scores["accuracy"] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("labels", [("1.0", "2.50"), ("+1", "-1"), ("01", "1"), ("B", "b")])
def test_labels_come_back_as_they_were_spelled(on, tmp_path, labels):
    rows = [f"{number}.5,{labels[number >= 30]}" for number in range(60)]
    (tmp_path / "train.csv").write_text("\n".join(["a,y", *rows]))
    files = on()
    files.fit("train.csv", "y", "--task", "classification")
    lines = files.next("train.csv")
    assert (lines[0]["prediction"], lines[-1]["prediction"]) == labels
    assert files.evaluate("train.csv")["accuracy"] > 0.9
    assert f"Final prediction: {labels[1]} (" in files.ask({"a": "55"}).stdout


def test_genotypes_stay_apart_and_stray_spellings_merge(on, tmp_path):
    files = on("genotype")
    assert "lower case" in files.fit("train.csv", "affected")
    assert files.levels(0) == ["AA", "Aa", "aa"]
    frame = pd.read_csv(TABLES / "genotype/train.csv")
    frame["smoker"] = np.resize(["Yes", "yes ", "Yes", "NO", "no", "no"], len(frame))
    with pytest.warns(UserWarning, match="'NO' as 'no'"):
        model = AcquisitionClassifier().fit(frame.drop(columns="affected"), frame.affected)
    assert (model.predict(frame) == frame.affected).mean() > 0.95
    assert sorted(model._model.schema.columns[2].levels) == ["Yes", "no"]


def test_leading_zeros_mean_codes(on):
    files = on("icd_codes")
    files.fit("train.csv", "sick")
    assert files.levels(1) == ["0042", "042", "25000", "4019"]
    assert {line["prediction"] for line in files.next("case.csv")} == {"yes", "no"}


def test_dashes_are_not_measured_even_where_a_column_has_nothing_else(on, tmp_path):
    frame, y = clinic(100)
    frame.assign(crp=frame.scan, y=y)[["crp", "noise", "y"]].to_csv(tmp_path / "t.csv", index=False)
    files = on("dash_cells")
    files.fit(tmp_path / "t.csv", "y")
    assert files.next("all_dashes.csv")[0] == files.next("one_dash.csv")[0]
    assert files.next("all_dashes.csv")[0]["next"] == "crp"


@pytest.mark.slow
def test_fit_says_which_words_are_missing_and_the_user_can_change_that(on):
    files = on("none_answer")
    files.fit("train.csv", "frail")
    assert files.evaluate("train.csv")["accuracy"] > 0.95
    assert files.next("case.csv")[0]["prediction"] == "no"
    assert "'NA' (75)" in files.fit("region_na.csv", "y")
    files.fit("region_na.csv", "y", "--missing", "c=")
    assert files.levels(0) == ["AS", "EU", "NA"]


def test_a_column_that_taught_nothing_is_ignored_and_never_asked_for(on, tmp_path):
    files = on("empty_column")
    files.fit("train.csv", "y")
    scores = files.evaluate("test.csv", "--budget", 9)
    assert (scores["rows"], scores["max_cost"]) == (40, 1)
    assert "note" not in files.ask({}).stdout
    pd.read_csv(TABLES / "empty_column/test.csv")[["a", "y"]].to_csv(
        tmp_path / "t.csv", index=False
    )
    assert files.evaluate(tmp_path / "t.csv", "--budget", 9) == scores


@pytest.mark.slow
def test_a_new_label_counts_as_wrong(on, tmp_path):
    files = on("new_label")
    files.fit("train.csv", "kind")
    scores = files.evaluate("test.csv", "--report", tmp_path / "page.html")
    assert "'r' is not a label" in files.said
    rows = pd.read_csv(TABLES / "new_label/test.csv")
    right = load(files.model).acquire(rows).prediction == rows.kind
    assert (scores["rows"], scores["accuracy"]) == (30, right.mean())


def test_a_value_far_outside_the_training_range_is_warned_of_wherever_it_is_entered(on, tmp_path):
    files = on("percent")
    files.fit("train.csv", "y")
    warning = "'300%'.*outside.*12% to 81%"
    (tmp_path / "case.csv").write_text("x0\n30%\n300%\n")
    files.next(tmp_path / "case.csv")
    assert re.search(f"Line 3.*'x0'.*{warning}", files.said)
    with pytest.warns(UserWarning, match=warning):
        shown = files.ask({"x0": "300%"})
    assert "x0 [12% to 81%]" in shown.stdout
    assert re.search(warning, shown.stderr)
    with pytest.warns(UserWarning, match=warning):
        load(files.model).predict(pd.DataFrame({"x0": ["300%"], "x1": 0.0, "x2": 0.0}))


# Numbers never become categories in silence


@pytest.mark.slow
def test_a_result_below_the_limit_of_detection_is_half_the_limit(on):
    files = on("censored_lab")
    files.fit("control_train.csv", "sick")
    control = files.evaluate("control_test.csv", "--budget", 2)
    assert control["auroc"] > 0.95
    assert "half the limit" in files.fit("train.csv", "sick")
    assert files.evaluate("test.csv", "--budget", 2) == control
    # This file has only a few such cells, and one of them hides a higher value.
    assert "half the limit" in files.fit("few.csv", "sick")
    auroc = files.evaluate("test.csv", "--budget", 2)["auroc"]
    assert auroc == pytest.approx(control["auroc"], abs=0.002)


def test_bands_are_categories_and_not_bounds(on, tmp_path):
    rows = [f"{band},{band}" for band in ["<=50K", ">50K"] * 30]
    (tmp_path / "t.csv").write_text("\n".join(["income,y", *rows]))
    files = on()
    assert "2 classes: <=50K (30), >50K (30)" in files.fit("t.csv", "y")
    assert files.levels(0) == ["<=50K", ">50K"]


def test_a_unit_is_read_and_another_unit_is_refused(on, tmp_path):
    files = on("units")
    assert " kg to " in files.fit("train.csv", "y")
    (tmp_path / "case.csv").write_text("c\n90 kg\n90\n90KG\n")
    assert len({line["confidence"] for line in files.next(tmp_path / "case.csv")}) == 1
    (tmp_path / "case.csv").write_text("c\n190 lb\n")
    said = afakit("next", files.model, tmp_path / "case.csv", code=1).stderr
    assert re.search("Line 2.*'190 lb'.*in kg", said)
    (tmp_path / "t.csv").write_text((TABLES / "units/train.csv").read_text() + "190 lb,1\n")
    assert re.search("Line 242.*'190 lb'.*in kg", files.fit(tmp_path / "t.csv", "y", code=1))


def test_python_reads_text_as_the_command_line_does(on):
    files = on("python_text_numbers")
    files.fit("train.csv", "sick")
    frame = pd.read_csv(TABLES / "python_text_numbers/train.csv")
    with pytest.warns(UserWarning, match=r"'a': text read as numbers.*missing: '\?' \(2\)"):
        model = AcquisitionClassifier("greedy").fit(frame[["a", "b"]], frame.sick)
    np.testing.assert_array_equal(
        model.predict_proba(frame), load(files.model).predict_proba(frame)
    )
    assert not model.acquire(frame, budget=2).known[-2:, 0].any()


@pytest.mark.slow
def test_a_code_for_missing_is_pointed_out_and_can_be_declared(on):
    files = on("sentinel_codes")
    assert "999" not in files.fit("control.csv", "score")
    said = files.fit("train.csv", "score")
    assert "holds 999" in said
    assert "--missing" in said
    assert "Warning: Column" not in files.fit("train.csv", "score", "--missing", "999")
    assert files.evaluate("train.csv", "--budget", 2)["rmse"] < 2.5


def test_empty_tick_boxes_are_pointed_out(on):
    files = on("tick_boxes")
    assert "'fever' holds one value" in files.fit("train.csv", "flu")
    assert "Warning" not in files.fit("control_train.csv", "flu")


@pytest.mark.slow
def test_a_patients_id_is_never_asked_for(on):
    files = on("repeat_visits")
    assert "--subject" in files.fit("train.csv", "sick")
    assert files.next("case.csv")[0]["next"] == "marker"
    assert "patient_id" not in files.ask({}).stdout
    files.fit("train.csv", "sick", "--categorical", "patient_id")
    assert len(files.levels(0)) == 40


def test_the_recognizer_returns_numbers_for_numbers_that_came_as_text():
    base = np.random.default_rng(0).uniform(2, 9, 100)
    frame = pd.DataFrame({"a": [f"{v:.2f}".replace(".", ",") for v in base], "b": 2 * base})
    with pytest.warns(UserWarning, match="decimal comma"):
        model = InstanceRecognizer().fit(frame)
    filled = model.predict(pd.DataFrame({"a": ["4,5"], "b": ["?"]}))
    assert filled[0].tolist() == [4.5, pytest.approx(9, abs=0.5)]


def test_a_model_of_format_2_reads_each_cell_as_it_was_written():
    schema = load(TABLES.parent / "fixtures/version2/classification-tree.afakit")._model.schema
    place, column = next(pair for pair in enumerate(schema.columns) if pair[1].levels is None)
    cells = Cells(column.name, np.array([">60", "60", "50%"], dtype=object))
    assert schema.read_cells({place: cells})[0].tolist() == [60, 60, 0.5]
