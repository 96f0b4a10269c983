"""Small made-up tables, kept as people really keep them, each with its right result."""

import gzip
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
from reading import TABLES

from afakit import AcquisitionClassifier, load

# No row is lost or invented


def test_an_unclosed_quote_is_an_error_that_names_its_line(on):
    assert "line 41" in on("unclosed_quote").fit("train.csv", "sick", code=1)


@pytest.mark.parametrize(
    ("folder", "file", "target", "expected"),
    [
        ("totals_row", "train.csv", "y", ["line 242: totals", "Read 240 rows"]),
        ("totals_row", "footer.csv", "y", ["line 242: a note", "Read 240 rows"]),
        ("qualtrics", "export.csv", "Q3", ["lines 2, 3", "Read 60 rows", "2 classes"]),
        ("surveymonkey", "plain.csv", "Would you move?", ["line 2", "Read 60 rows", "2 classes"]),
        ("surveymonkey", "grid.csv", "Would you move?", ["Read 60 rows", "2 classes", "Ferry"]),
        ("workbooks", "codebook_first.xlsx", "sick", ["sheet 'Data'", "Read 60 rows"]),
        ("workbooks", "hidden_first.xlsx", "sick", ["sheet 'Data'", "Read 60 rows"]),
        ("workbooks", "notes_around.xlsx", "sick", ["lines 1, 2", "Read 60 rows"]),
        ("multiselect", "form.csv", "Stayed home", ["Read 60 rows", "Age ", "Symptoms "]),
    ],
)
@pytest.mark.slow
def test_the_rows_are_those_of_the_table_proper(on, folder, file, target, expected):
    said = on(folder).fit(file, target)
    for text in expected:
        assert text in said


@pytest.mark.slow
@pytest.mark.parametrize("file", ["pandas_sample.csv", "r_write_csv.csv", "r_write_table.tsv"])
def test_row_names_are_left_out(on, file):
    files = on("index_column")
    said = files.fit(file, "sick")
    assert "rows' names" in said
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
    assert "--sheet" in files.fit(tmp_path / "two.xlsx", "sick", code=1)


def test_a_formula_without_a_stored_value_is_pointed_out(on, tmp_path):
    book = openpyxl.load_workbook(TABLES / "workbooks/hidden_first.xlsx")
    book["Data"]["B5"] = "=A5*2"
    book.save(tmp_path / "t.xlsx")
    assert "cell B5" in on().fit("t.xlsx", "sick")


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
    assert "holds a comma" in said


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
    assert "line 3" in files.said


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("headerless/gap.data", "Add a header"),
        ("headerless/mixed.data", "Add a header"),
        ("headerless/repeats.data", "Add a header"),
        ("arff/tiny.arff", "a .arff file"),
        ("other_formats/train.dta", "a .dta file"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(on, file, message):
    assert message in on(".").fit(file, "y", code=1)


@pytest.mark.slow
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


# Refusals come before the work


def test_a_table_that_is_too_large_is_refused_before_its_rows_are_read(on, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for _ in range(3):
        book.active.append([f"c{number}" for number in range(2500)])
    book.save(tmp_path / "wide.xlsx")
    (tmp_path / "long.csv").write_text("sep=,\na,y\n" + "1,2\n" * 2_000_010)
    monkeypatch.setattr("afakit._tables.grid._body", None)
    assert "2,500 columns" in on().fit("wide.xlsx", "c0", code=1)
    assert "2,000,000" in on().fit("long.csv", "y", code=1)


def test_an_output_that_cannot_be_written_or_is_no_model_is_refused_first(
    on, tmp_path, monkeypatch
):
    files = on("new_label")
    files.model.write_text("a,b\n1,2\n")
    assert "delete it" in files.fit("train.csv", "kind", code=1)
    assert files.model.read_text() == "a,b\n1,2\n"
    files.model.write_text("")
    files.fit("train.csv", "kind")
    files.fit("train.csv", "kind")
    (tmp_path / "notes.txt").write_text("mine")
    report = ["--report", tmp_path / "notes.txt"]
    said = afakit("evaluate", files.model, TABLES / "new_label/test.csv", *report, code=1).stderr
    assert "not a page that afakit wrote" in said

    def refuse(path, *_, **__):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(os, "open", refuse)  # the tests may run as root, who can write anywhere
    said = files.fit("train.csv", "kind", code=1)
    assert str(files.model) in said
    assert "Permission denied" in said
