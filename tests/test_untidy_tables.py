"""Small made-up tables, kept as people really keep them, each with its right result."""

import csv
import gzip
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from helpers import afakit, clinic

from afakit import AcquisitionClassifier, InstanceRecognizer, load

TABLES = Path(__file__).parent / "tables"


class Session:
    """The commands, on one model and on the files of one folder."""

    def __init__(self, folder, model):
        self.folder, self.model = folder, model

    def fit(self, file, target, *options, code=0):
        arguments = [self.folder / file, "--target", target, "--method", "greedy", *options]
        return afakit("fit", *arguments, "--out", self.model, code=code).stderr

    def evaluate(self, file, *options):
        result = afakit("evaluate", self.model, self.folder / file, "--json", *options)
        self.said = result.stderr
        return json.loads(result.stdout)["results"][0]

    def next(self, file, *options):
        result = afakit("next", self.model, self.folder / file, *options)
        self.said = result.stderr
        return list(csv.DictReader(io.StringIO(result.stdout)))

    def ask(self, answers):
        """``answers`` are by column. Any other question gets "don't know"."""
        case, typed = load(self.model).start(budget=99), []
        while request := case.next():
            for name in request.features:
                typed.append(answers.get(name, "?"))
                case.observe({name: typed[-1]})
        return afakit("ask", self.model, "--budget", 99, typed="\n".join(typed) + "\n")

    def levels(self, column):
        return sorted(load(self.model)._fitted.layout.columns[column].levels)


@pytest.fixture
def on(tmp_path):
    return lambda folder=tmp_path: Session(TABLES / folder, tmp_path / "model")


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


@pytest.mark.parametrize(("cell", "read", "meant"), [("5.800", 5.8, 5800), ("950%", 9.5, 950)])
def test_a_cell_whose_other_meaning_fits_training_better_is_pointed_out(
    on, tmp_path, cell, read, meant
):
    rows = [f"{900 * number},{number % 7}.5,{number > 30}" for number in range(1, 61)]
    (tmp_path / "train.csv").write_text("\n".join(["income,crp,y", *rows]))
    (tmp_path / "case.csv").write_text(f"income;crp\n{cell};2\n")
    files = on()
    files.fit("train.csv", "y")
    files.next("case.csv")
    assert f"Line 2, column 'income': '{cell}' is read as {read}, outside" in files.said
    assert f"If it means {meant}, write that" in files.said


def test_fit_names_a_spelling_that_is_too_rare_to_learn(on, tmp_path):
    rows = [*["mild,no", "severe,yes"] * 20, "mild.,no", ",no"]
    (tmp_path / "train.csv").write_text("\n".join(["pain,y", *rows]))
    said = on().fit("train.csv", "y")
    assert "(mild, severe); 1 missing; 1 seen once and not learned, as 'mild.'" in said


def test_labels_that_mix_numbers_and_text(on):
    files = on("mixed_labels")
    assert "1 (83), 2 (86), 3+ (31)" in files.fit("train.csv", "y")
    scores = files.evaluate("test.csv")
    assert scores["rows"] == 172
    assert scores["accuracy"] > 0.7


@pytest.mark.parametrize("labels", [("1.0", "2.50"), ("+1", "-1"), ("01", "1"), ("B", "b")])
def test_labels_come_back_as_they_were_spelled(on, tmp_path, labels):
    rows = [f"{number},{labels[number >= 30]}" for number in range(60)]
    (tmp_path / "train.csv").write_text("\n".join(["a,y", *rows]))
    files = on()
    files.fit("train.csv", "y", "--task", "classification")
    lines = files.next("train.csv")
    assert (lines[0]["prediction"], lines[-1]["prediction"]) == labels
    assert files.evaluate("train.csv")["accuracy"] > 0.9
    assert f"Final prediction: {labels[1]} (" in files.ask({"a": "55"}).stdout


def test_genotypes_stay_apart_and_stray_spellings_merge(on, tmp_path):
    files = on("genotype")
    assert "upper and lower case are different" in files.fit("train.csv", "affected")
    assert files.levels(0) == ["AA", "Aa", "aa"]
    frame = pd.read_csv(TABLES / "genotype/train.csv")
    frame["smoker"] = np.resize(["Yes", "yes ", "Yes", "NO", "no", "no"], len(frame))
    with pytest.warns(UserWarning, match="read 'yes ' as 'Yes', 'NO' as 'no'"):
        model = AcquisitionClassifier().fit(frame.drop(columns="affected"), frame.affected)
    assert (model.predict(frame) == frame.affected).mean() > 0.95
    assert sorted(model._fitted.layout.columns[2].levels) == ["Yes", "no"]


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


def test_fit_says_which_words_are_missing_and_the_user_can_change_that(on):
    files = on("none_answer")
    said = files.fit("train.csv", "frail")
    assert "read as missing: 'None' (48)" in said
    assert 'If it is an answer, use --missing ""' in said
    assert len(files.next("case.csv")) == 1
    files.fit("train.csv", "frail", "--missing", "")
    assert files.evaluate("train.csv")["accuracy"] > 0.95
    assert files.next("case.csv")[0]["prediction"] == "no"
    assert "read as missing: 'NA' (75)" in files.fit("region_na.csv", "y")
    files.fit("region_na.csv", "y", "--missing", "")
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


def test_a_new_label_counts_as_wrong(on, tmp_path):
    files = on("new_label")
    files.fit("train.csv", "kind")
    scores = files.evaluate("test.csv", "--report", tmp_path / "page.html")
    assert "'r' is not a label that the model knows" in files.said
    rows = pd.read_csv(TABLES / "new_label/test.csv")
    right = load(files.model).acquire(rows).prediction == rows.kind
    assert (scores["rows"], scores["accuracy"]) == (30, right.mean())


def test_a_value_far_outside_the_training_range_is_warned_of_wherever_it_is_entered(on):
    files = on("percent")
    files.fit("train.csv", "y")
    warning = "'30' is far outside the training range, 12% to 81%"
    files.next("case.csv")
    assert f"Line 3, column 'x0': {warning}" in files.said
    with pytest.warns(UserWarning, match=warning):
        shown = files.ask({"x0": "30"})
    assert "x0 [12% to 81%]" in shown.stdout
    assert warning in shown.stderr
    with pytest.warns(UserWarning, match=warning):
        load(files.model).predict(pd.DataFrame({"x0": [30], "x1": 0.0, "x2": 0.0}))


# Numbers never become categories in silence


def test_a_result_below_the_limit_of_detection_is_half_the_limit(on):
    files = on("censored_lab")
    files.fit("control_train.csv", "sick")
    control = files.evaluate("control_test.csv", "--budget", 2)
    assert control["auroc"] > 0.95
    assert "'<0.5' read as half the limit" in files.fit("train.csv", "sick")
    assert files.evaluate("test.csv", "--budget", 2) == control
    # This file has only a few such cells, and one of them hides a higher value.
    assert "'<0.5' read as half the limit" in files.fit("few.csv", "sick")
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
    assert "Line 2, column 'c': '190 lb' has a unit, and the column is in kg" in said
    (tmp_path / "t.csv").write_text((TABLES / "units/train.csv").read_text() + "190 lb,1\n")
    assert "Line 242, column 'c': '190 lb' is not in kg" in files.fit(
        tmp_path / "t.csv", "y", code=1
    )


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


def test_a_code_for_missing_is_pointed_out_and_can_be_declared(on):
    files = on("sentinel_codes")
    assert "999" not in files.fit("control.csv", "score")
    said = files.fit("train.csv", "score")
    assert "holds 999, far from its other values" in said
    assert "--missing" in said
    assert "Warning: Column" not in files.fit("train.csv", "score", "--missing", "999")
    assert files.evaluate("train.csv", "--budget", 2)["rmse"] < 2.5


def test_empty_tick_boxes_are_pointed_out(on):
    files = on("tick_boxes")
    assert "'fever' holds only 'x' and empty cells" in files.fit("train.csv", "flu")
    assert "Warning" not in files.fit("control_train.csv", "flu")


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


# No row is lost or invented


def test_an_unclosed_quote_is_an_error_that_names_its_line(on):
    assert "line 41" in on("unclosed_quote").fit("train.csv", "sick", code=1)


@pytest.mark.parametrize(
    ("folder", "file", "target", "expected"),
    [
        ("totals_row", "train.csv", "y", ["Left out line 242: totals", "Read 240 rows"]),
        ("totals_row", "footer.csv", "y", ["Left out line 242: a note", "Read 240 rows"]),
        ("qualtrics", "export.csv", "Q3", ["Left out lines 2, 3", "Read 60 rows", "2 classes"]),
        ("surveymonkey", "plain.csv", "Would you move?", ["line 2", "Read 60 rows", "2 classes"]),
        ("surveymonkey", "grid.csv", "Would you move?", ["Read 60 rows", "2 classes", "Ferry"]),
        ("workbooks", "codebook_first.xlsx", "sick", ["sheet 'Data'", "Read 60 rows"]),
        ("workbooks", "hidden_first.xlsx", "sick", ["sheet 'Data'", "Read 60 rows"]),
        ("workbooks", "notes_around.xlsx", "sick", ["Left out lines 1, 2", "Read 60 rows"]),
        ("multiselect", "form.csv", "Stayed home", ["Read 60 rows", "Age ", "Symptoms "]),
    ],
)
def test_the_rows_are_those_of_the_table_proper(on, folder, file, target, expected):
    said = on(folder).fit(file, target)
    for text in expected:
        assert text in said


@pytest.mark.parametrize("file", ["pandas_sample.csv", "r_write_csv.csv", "r_write_table.tsv"])
def test_row_names_are_left_out(on, file):
    files = on("index_column")
    said = files.fit(file, "sick")
    assert "holds the rows' names" in said
    assert "Read 120 rows" in said
    assert load(files.model).feature_names_in_.tolist() == ["age", "marker"]
    assert files.next("case.csv")[0]["next"] == "marker"


def test_sheet_chooses_and_a_choice_that_is_open_is_refused(on, tmp_path):
    files = on("workbooks")
    assert "Read 20 rows" in files.fit("hidden_first.xlsx", "sick", "--sheet", "old")
    assert files.evaluate("hidden_first.xlsx", "--sheet", "Data")["rows"] == 60
    assert len(files.next("hidden_first.xlsx", "--sheet", "Old")) == 20
    assert "no sheet 'Dat'" in files.fit("hidden_first.xlsx", "sick", "--sheet", "Dat", code=1)
    book = openpyxl.load_workbook(TABLES / "workbooks/codebook_first.xlsx")
    book.copy_worksheet(book["Data"])
    book.save(tmp_path / "two.xlsx")
    assert "Choose with --sheet" in files.fit(tmp_path / "two.xlsx", "sick", code=1)


def test_a_formula_without_a_stored_value_is_pointed_out(on, tmp_path):
    book = openpyxl.load_workbook(TABLES / "workbooks/hidden_first.xlsx")
    book["Data"]["B5"] = "=A5*2"
    book.save(tmp_path / "t.xlsx")
    assert "no stored value, and are read as missing; the first is in cell B5" in on().fit(
        "t.xlsx", "sick"
    )


def test_rows_that_only_have_a_format_are_no_cases(on):
    on("percent").fit("train.csv", "y")
    assert len(on("formatted_rows").next("case.xlsx")) == 1


def test_next_answers_every_full_row_however_odd(on, tmp_path):
    frame, y = clinic(100)
    frame[["pain", "age", "scan"]].assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    files = on()
    files.fit("t.csv", "y")
    rows = ["!,!,!", *["mild,40,1.5"] * 12, "Total,480,18", "no pain at all today,,"]
    (tmp_path / "cases.csv").write_text("\n".join(["pain,age,scan", *rows]))
    assert len(files.next("cases.csv")) == len(rows)


def test_an_unquoted_decimal_comma_does_not_shift_a_case(on, tmp_path):
    files = on("new_label")
    files.fit("train.csv", "kind")
    (tmp_path / "case.csv").write_text("a,b\n1,5,2\n")
    said = afakit("next", files.model, tmp_path / "case.csv", code=1).stderr
    assert "If a number holds a comma, put it in quotes" in said


def test_booleans_are_numbers_where_training_had_zeros_and_ones():
    frame, y = clinic(100)
    numeric = frame.assign(smoker=frame.smoker.astype(float))
    model = AcquisitionClassifier().fit(numeric, y)
    np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(numeric))
    with_flag, with_number = (model.start({"smoker": value}) for value in (True, 1))
    assert with_flag.probabilities.tolist() == with_number.probabilities.tolist()


def test_a_version_1_model_reads_a_file_by_its_own_numbers_and_none_as_no_label(on, tmp_path):
    files = on()
    files.model = Path(__file__).parent / "fixtures/version1/image-auto.afakit"
    rows = pd.DataFrame(json.loads(files.model.with_suffix(".json").read_text())["rows"]) + 0.5
    labels = load(files.model).acquire(rows).prediction.astype(object)
    labels[0] = "None"
    rows.assign(y=labels).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    scores = files.evaluate("t.csv", "--target", "y")
    assert (scores["rows"], scores["accuracy"]) == (len(rows) - 1, 1)


def test_a_blank_row_among_cases_is_a_new_case_and_that_is_said(on, tmp_path):
    files = on("percent")
    files.fit("train.csv", "y")
    (tmp_path / "cases.csv").write_text("x0,x1\n30%,1\n,\n")
    assert len(files.next(tmp_path / "cases.csv")) == 2
    assert "is a new case. There are 1, and the first is on line 3" in files.said


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("headerless/gap.data", "Add a header"),
        ("headerless/mixed.data", "Add a header"),
        ("headerless/repeats.data", "Add a header"),
        ("arff/tiny.arff", "an ARFF file"),
        ("other_formats/train.dta", "a Stata file"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(on, file, message):
    assert message in on(".").fit(file, "y", code=1)


def test_compressed_files_parquet_and_polars_give_the_model_of_the_plain_file(on, tmp_path):
    frame, y = clinic(120)
    frame = frame.assign(smoker=frame.smoker.map({True: "yes", False: "no"}))
    text = frame.assign(y=y).to_csv(index=False)
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", text)
        archive.writestr("__MACOSX/data/._t.csv", "junk")
    frame.assign(y=y).to_parquet(tmp_path / "t.parquet")
    table = pl.read_csv(tmp_path / "t.csv")
    model = AcquisitionClassifier("greedy").fit(table.drop("y"), table["y"])
    expected = model.predict_proba(frame)
    shuffled = table.select(sorted(table.columns))
    for same_table in (shuffled, shuffled.lazy(), shuffled.to_arrow()):
        np.testing.assert_array_equal(model.predict_proba(same_table), expected)
    files = on()
    for name in ("t.csv", "t.csv.gz", "t.zip", "t.parquet"):
        files.fit(name, "y")
        np.testing.assert_array_equal(load(files.model).predict_proba(frame), expected)
        assert files.evaluate(name)["rows"] == len(files.next(name)) == 120


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("euro_thousands.csv", "'1.250 €' is ambiguous: it could be 1.25 or 1250"),
        ("free.csv", "Line 2: the cost is not a number"),
        ("price_header.csv", "no column 'cost'"),
    ],
)
def test_a_price_list_that_is_in_doubt_is_refused(on, file, expected):
    costs = TABLES / "prices" / file
    assert expected in on("new_label").fit("train.csv", "kind", "--costs", costs, code=1)


def test_price_lists_with_thousands_dashes_and_an_unknown_column(on, tmp_path):
    def prices(folder, target, file, *options):
        said = on(folder).fit("train.csv", target, "--costs", TABLES / "prices" / file, *options)
        return load(tmp_path / "model")._fitted.layout.problem.prices, said

    frame = pd.read_csv(TABLES / "new_label/train.csv")
    frame.assign(a=(100 * frame.a).round(), b=(100 * frame.b).round()).to_csv(
        tmp_path / "train.csv", index=False, float_format="%g"
    )
    assert prices(tmp_path, "kind", "euro_thousands.csv", "--decimal", ",")[0] == (1250, 80)
    frame.set_axis(["crp", "noise", "kind"], axis=1).to_csv(tmp_path / "train.csv", index=False)
    assert prices(tmp_path, "kind", "dash_group.csv")[0] == (5, 5)
    assert "ignored: ['groups']" in prices("percent", "y", "groups_header.csv")[1]


# Refusals come before the work


def test_a_table_that_is_too_large_is_refused_before_its_rows_are_read(on, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for _ in range(3):
        book.active.append([f"c{number}" for number in range(2500)])
    book.save(tmp_path / "wide.xlsx")
    (tmp_path / "long.csv").write_text("sep=,\na,y\n" + "1,2\n" * 2_000_010)
    monkeypatch.setattr("afakit._spreadsheets.grid._body", None)
    assert "2,500 columns" in on().fit("wide.xlsx", "c0", code=1)
    assert "the limit is 2,000,000" in on().fit("long.csv", "y", code=1)


def test_an_output_that_cannot_be_written_or_is_no_model_is_refused_first(
    on, tmp_path, monkeypatch
):
    files = on("new_label")
    files.model.write_text("a,b\n1,2\n")
    assert files.fit("train.csv", "kind", code=1).endswith("or delete it first.\n")
    assert files.model.read_text() == "a,b\n1,2\n"
    files.model.write_text("")
    files.fit("train.csv", "kind")
    files.fit("train.csv", "kind")
    (tmp_path / "notes.txt").write_text("mine")
    report = ["--report", tmp_path / "notes.txt"]
    said = afakit("evaluate", files.model, TABLES / "new_label/test.csv", *report, code=1).stderr
    assert "is not an HTML page" in said

    def refuse(path, *_, **__):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(os, "open", refuse)  # the tests may run as root, who can write anywhere
    said = files.fit("train.csv", "kind", code=1)
    assert said == f"Error: {files.model} cannot be written: Permission denied.\n"
