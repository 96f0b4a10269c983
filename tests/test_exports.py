"""What registries, survey tools and spreadsheets export, each with its right result."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from browser import browser, visit  # noqa: F401
from helpers import afakit
from reading import TABLES, Commands, prepared, read, read_file

from afakit import load
from afakit._cli.training import _task
from afakit._tables import formats, workbook
from afakit._tables.checks import check_column
from afakit._tables.infer_types import Conventions
from afakit._tables.training_file import read_training_file


@pytest.fixture
def on(tmp_path):
    return lambda folder=tmp_path: Commands(TABLES / folder, tmp_path / "model", "tree")


def predictions(files, file):
    return [line["prediction"] for line in files.next(file)]


def read_later(schema, **columns):
    return schema.read(pd.DataFrame(columns, dtype=object)).to_dict("list")


# One column's evidence sets no rule for another


@pytest.mark.parametrize("told", [{}, {"categorical": ["symptoms"]}, {"drop": ["symptoms"]}])
def test_ticked_answers_do_not_make_the_comma_the_decimal_mark(told):
    target = read_training_file(TABLES / "multi_answer/train.csv", "fev1", **told).target.values
    assert (target.min(), target.max()) == (2.184, 4.452)


@pytest.mark.slow
def test_ticked_answers_are_categories(on):
    files = on("multi_answer")
    assert "'symptoms'" in files.fit("train.csv", "fev1")
    assert "1,4" in files.levels(1)
    for file in ("case.csv", "case_three.csv"):
        assert float(*predictions(files, file)) == pytest.approx(3.25, abs=0.2)


def test_one_decimal_comma_does_not_multiply_another_column_by_1000(tmp_path):
    with pytest.raises(ValueError, match=r"'2\.847'.*--decimal"):
        read(tmp_path, 'age,fev1,class\n"70,5",2.847,x\n60,3.125,y\n')


@pytest.mark.parametrize("few", [["1", "2", "3", "1,2", "1,3", "2,3"], ["250.0", "401.9"]])
def test_a_few_codes_do_not_settle_another_columns_decimal_mark(tmp_path, few):
    rows = "".join(f"{few[n % len(few)]};2.{847 + n};{'xy'[n % 2]}\n" for n in range(30))
    with pytest.raises(ValueError, match=r"'2\.847'.*--decimal"):
        read(tmp_path, f"code;amount;class\n{rows}")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("cells", "are_numbers"),
    [("6 6,25 7 7,5 8 8,75 9 9,5 10", True), ("1 2 3 4 1,2 3,1 4,2", False)],
    ids=["quarter hours", "answers in the order of their ticks"],
)
def test_pairs_of_digits_in_any_order_are_lists_only_if_each_stands_alone(
    tmp_path, cells, are_numbers
):
    rows = "".join(f"{cell}\t{label}\n" for cell in cells.split() for label in "xy")
    features, _ = read(tmp_path, f"a\tclass\n{rows}")
    assert (features.a.dtype == float) == are_numbers


def test_a_column_of_ones_and_zeros_with_points_leaves_a_plain_file_readable(tmp_path):
    features, _ = read(tmp_path, "fev1,smoker,class\n" + "4.295,0.0,x\n2.847,1.0,y\n" * 20)
    assert set(features.fev1) == {4.295, 2.847}


def test_half_points_are_numbers_and_no_lists(tmp_path):
    scores = ["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"]
    features, _ = read(tmp_path, "a;class\n" + "".join(f"{score};x\n" for score in scores))
    assert features.a.tolist() == np.arange(1, 5.5, 0.5).tolist()


# Codes and words for "not measured"


@pytest.mark.slow
def test_a_family_of_codes_is_named_in_full_and_can_be_declared(on):
    files = on("code_families")
    said = files.fit("train.csv", "stay")
    assert "'stay' holds -99, -98, -97, -96, -95," in said
    assert "'hb' holds -99, -98, -97, -95," in said
    codes = [f"--missing={code}" for code in range(-99, -94)]
    assert "Read 220 rows" in files.fit("train.csv", "stay", *codes)
    assert files.evaluate("control.csv")["rmse"] < 1.5
    assert "'children' holds -3, -1," in files.fit("biobank.csv", "stay")
    assert "'y' holds -2147483648," in files.fit("stata.csv", "y")
    assert files.evaluate("control_stata.csv")["rmse"] < 3


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (range(1, 6), [77, 88]),
        (range(1, 3), [9]),
        (range(18, 90), [-9, 999]),
        (range(18, 90), [32767]),
        (range(-3, 4), []),
        ([1, 2, 4, 8, 16, 32, 64], []),
        (range(90, 101), []),
    ],
)
def test_codes_are_known_by_where_they_lie(ordinary, codes):
    values = pd.Series([*ordinary] * 10 + codes * 4, name="x", dtype=float)
    found = [note.text.split(", far")[0] for note in check_column(values, Conventions())]
    assert found == [f"Column 'x' holds {', '.join(map(str, codes))}"] * bool(codes)


@pytest.mark.slow
def test_a_code_can_be_given_to_one_column(on, tmp_path):
    files = on("missing_per_column")
    assert "--missing pain=99" in files.fit("train.csv", "admit")
    assert "'spo2', 99 counts as missing" in files.fit("train.csv", "admit", "--missing", "99")
    (tmp_path / "prices.csv").write_text("feature,cost,missing\npain,1,99\n")
    for told in (["--missing", "pain=99"], ["--costs", tmp_path / "prices.csv"]):
        files.fit("train.csv", "admit", *told)
        rows = pd.read_csv(TABLES / "missing_per_column/train.csv")
        assert load(files.model)._read(rows).isna().sum().tolist() == [20, 0]
        first = files.next("case.csv")[0]
        assert (first["next"], first["prediction"]) == ("", "no")
    assert "Did you mean 'pain'" in files.fit("train.csv", "admit", "--missing", "pian=9", code=1)


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    ("file", "target", "rows"), [("null", "y", 180), ("dot", "y", 180), ("period", "outcome", 60)]
)
def test_no_stray_spelling_is_a_class(file, target, rows):
    _, y = read_file(TABLES / f"stray_classes/{file}.csv", target)
    assert (len(y), y.nunique()) == (rows, 2)


def test_a_column_with_values_only_in_rows_without_a_target_is_named():
    with pytest.warns(UserWarning, match="rows left out|no target") as said:
        read_file(TABLES / "redcap_repeating/train.csv", "event")
    assert any("'sbp'" in str(warning.message) for warning in said)


# Units, choices, bounds, codes and dates


@pytest.mark.slow
def test_a_unit_that_only_some_cells_have_stops_fit_until_the_price_list_settles_it(on, tmp_path):
    files = on("minority_unit")
    assert "Line 5, column 'age'" in files.fit("train.csv", "admit", code=1)
    (tmp_path / "prices.csv").write_text("feature,cost,unit\nage,1,Years\n")
    files.fit("train.csv", "admit", "--costs", tmp_path / "prices.csv")
    assert files.evaluate("train.csv")["accuracy"] > 0.98
    assert predictions(files, "case.csv") == ["yes", "no", "yes"]


def test_a_percentage_may_come_without_its_sign():
    y = np.arange(40) % 2
    with_signs, *_ = prepared(pd.DataFrame({"ef": [f"{n}.5%" for n in range(20, 60)]}), y)
    with pytest.warns(UserWarning, match="read as 30%"):
        assert read_later(with_signs, ef=["30", "30%", 0.3]) == {"ef": [0.3] * 3}
    bare, *_ = prepared(pd.DataFrame({"ef": range(20, 60)}), y, feature_info={"ef": {"unit": "%"}})
    assert read_later(bare, ef=["30", "30%"]) == {"ef": [30, 30]}


@pytest.mark.parametrize("value", [7, 2.5])
def test_a_value_is_checked_against_an_items_choices(value):
    frame, y = pd.DataFrame({"item": np.arange(120) % 6 + 1}), np.arange(120) % 4 < 2
    with pytest.warns(UserWarning, match=f"'{value}'.*1 to 6"):
        read_later(prepared(frame, y)[0], item=[value])
    declared, *_ = prepared(frame, y, feature_info={"item": {"choices": range(1, 7)}})
    with pytest.raises(ValueError, match=f"'{value}' is not among its choices"):
        read_later(declared, item=[value])


@pytest.mark.slow
def test_the_price_list_gives_labels_choices_and_units_to_ask_and_the_page(on, tmp_path, visit):  # noqa: F811
    rows = [f"{n % 6 + 1},{['None', 'mild'][n % 5 > 0]},{n % 6 > 2}" for n in range(120)]
    (tmp_path / "t.csv").write_text("\n".join(["item,pain,y", *rows]))
    (tmp_path / "prices.csv").write_text(
        "feature,cost,label,choices\nitem,1,How <b>often</b>?,1 to 6\npain,1,,None; mild; severe\n"
    )
    files = on()
    files.fit("t.csv", "y", "--costs", tmp_path / "prices.csv")
    assert files.levels(1) == ["None", "mild"]
    shown = afakit("ask", files.model, typed="7\n6\n").stdout
    assert shown.count("How <b>often</b>? [1 / 2 / 3 / 4 / 5 / 6]") == 2
    (tmp_path / "case.csv").write_text("pain\nsevere\nmlid\n")
    assert "Line 3" in afakit("next", files.model, tmp_path / "case.csv", code=1).stderr
    afakit("protocol", files.model, "--out", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.inner_text("#name") == "How <b>often</b>?"
    assert page.locator("#choices button").all_inner_texts() == list("123456")
    page.click("#choices button >> nth=5")
    assert "True" in page.inner_text("#result")


def answer(page, text):
    page.fill("#number", text)
    page.press("#number", "Enter")


@pytest.mark.slow
def test_a_bound_lies_beyond_its_limit(on):
    files = on("bounds")
    files.fit("egfr.csv", "y")
    assert predictions(files, "egfr_case.csv") == ["low", "ok"]
    files.fit("mic.csv", "y")
    assert predictions(files, "mic_case.csv") == ["R"]


@pytest.mark.slow
def test_codes_that_differ_in_their_zeros_stay_apart(on):
    files = on("code_decimals")
    said = files.fit("target.csv", "code", "--task", "classification")
    assert "345.1 (66), 345.10 (67), 401.9 (67)" in said
    assert files.evaluate("target.csv")["accuracy"] == 1
    files.fit("feature.csv", "y", "--categorical", "dx")
    assert files.levels(0) == ["250", "250.0", "250.00", "345.1", "345.10", "401.9"]
    assert files.evaluate("feature.csv")["accuracy"] == 1


@pytest.mark.slow
def test_a_sum_score_is_an_amount_and_numbered_classes_are_classes(on, tmp_path):
    said = on("score_target").fit("train.csv", "total")
    assert "Task: regression" in said
    assert "--task" in said
    rows = [f"{n % 12 + n / 1000},{n % 12}" for n in range(120)]
    (tmp_path / "t.csv").write_text("\n".join(["x,y", *rows]))
    assert "12 classes" in on().fit("t.csv", "y")


@pytest.mark.slow
def test_the_interval_of_an_amount_that_is_never_negative_starts_at_zero(on):
    files = on("zero_inflated")
    files.fit("train.csv", "claim", "--coverage", 0.9)
    assert float(files.next("case.csv")[0]["low"]) == 0


@pytest.mark.slow
def test_true_and_one_are_the_same_answer(on):
    files = on("true_or_one")
    files.fit("train.csv", "late")
    assert files.evaluate("test.csv")["accuracy"] == 1
    files.fit("test.csv", "late")
    assert files.evaluate("train.csv")["accuracy"] == 1


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d%b%Y",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates_are_days_in_any_form(form):
    dates = pd.date_range("2024-01-01", periods=40, freq="3D")
    schema, *_ = prepared(pd.DataFrame({"seen": dates.strftime(form)}), np.arange(40) % 2)
    later = [dates[11].strftime(form), "2024-02-03", dates[11], "45325"]
    assert read_later(schema, seen=later) == {"seen": [45325] * 4}
    assert schema.columns[0].reading.range == "2024-01-01 to 2024-04-27"


@pytest.mark.parametrize("form", ["%m/%Y", "%b %Y", "%B-%Y"])
def test_months_are_dates(form):
    months = pd.date_range("2021-01-01", periods=40, freq="MS")
    schema, *_ = prepared(pd.DataFrame({"seen": months.strftime(form)}), np.arange(40) % 2)
    assert schema.columns[0].reading.range == "2021-01-01 to 2024-04-01"


def test_a_few_cells_without_the_unit_and_a_class_that_is_a_code_are_named():
    ages = pd.DataFrame({"age": ["5", *(f"{n} months" for n in range(1, 60))]})
    said = prepared(ages, np.r_[[-99] * 6, np.arange(54) % 2])[2]
    assert "Row 0, column 'age'" in said
    assert "-99" in said


def test_dates_that_may_have_the_day_or_the_month_first_need_their_unit():
    frame = pd.DataFrame({"seen": [f"{a}/{b}/2024" for a in range(1, 9) for b in range(1, 6)]})
    with pytest.raises(ValueError, match="dd/mm/yyyy"):
        prepared(frame, np.arange(40) % 2)
    schema, *_ = prepared(frame, np.arange(40) % 2, feature_info={"seen": {"unit": "DD/MM/YYYY"}})
    assert read_later(schema, seen=["3/2/2024"]) == {"seen": [45325]}


@pytest.mark.slow
def test_a_date_of_birth_that_decides_the_label_is_learned(on, tmp_path, visit):  # noqa: F811
    born = pd.date_range("1950-01-01", "2000-01-01", periods=200).normalize()
    table = pd.DataFrame({"born": born, "y": np.where(born.year < 1975, "old", "young")})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_csv(tmp_path / "t.csv", index=False)
    files = on()
    files.fit("t.xlsx", "y")
    assert files.evaluate("t.csv")["accuracy"] > 0.98
    assert "at most 197" in afakit("protocol", files.model).stdout
    afakit("protocol", files.model, "--out", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    answer(page, "1976-02-29")
    assert "young" in page.inner_text("#result")


# Workbooks and containers


@pytest.mark.slow
def test_a_merged_cell_holds_for_all_its_rows(on):
    files = on("merged_cells")
    files.fit("train.csv", "sick", "--costs", TABLES / "merged_cells/prices.xlsx")
    assert files.evaluate("train.csv")["mean_cost"] == 23
    files.fit("wards.xlsx", "infected")
    assert len(files.levels(0)) == 10
    table = read_training_file(TABLES / "merged_subject/visits.xlsx", "y", subject="patient")
    assert table.subjects.value_counts().tolist() == [3] * 50
    assert (table.features.age != "").all()


@pytest.mark.filterwarnings("ignore:Left out")
def test_merged_titles_names_and_notes_are_no_cases(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Trial 7"], ["age", "lipids", None, "class"], [None, "chol", "hdl"]]
    for row in [*rows, [50, 5.5, 1.5, "x"], [60, 0, None, "y"], ["Source: the ward's own books"]]:
        book.active.append(row)
    for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "B5:C5", "A6:D6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    features, _ = read_file(tmp_path / "t.xlsx")
    assert features.to_dict("list") == {"age": [50, 60], "chol": [5.5, 0], "hdl": [1.5, 0]}


@pytest.mark.slow
def test_a_cells_format_keeps_its_zeros_and_its_percent_sign(on, tmp_path, visit):  # noqa: F811
    files = on("padded_xlsx")
    files.fit("train.csv", "y")
    assert files.evaluate("test.xlsx")["accuracy"] == 1
    files = on("excel_percent")
    assert "15% to 74%" in files.fit("train.xlsx", "y")
    afakit("protocol", files.model, "--out", tmp_path / "page.html")
    for typed in ("30", "30%"):
        page = visit(tmp_path / "page.html")
        answer(page, typed)
        assert "ill" in page.inner_text("#result")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("emptyfill.xlsx", "style"),
        ("strict.xlsx", "Strict"),
        ("list.parquet", "'x' holds lists"),
        ("struct.parquet", "'x' holds lists or records"),
    ],
)
def test_an_odd_container_is_refused_with_its_cause(file, cause):
    with pytest.raises(ValueError, match=cause):
        read_file(TABLES / "odd_containers" / file, "y")


def test_a_table_under_a_dot_in_an_archive_is_read():
    assert len(read_file(TABLES / "odd_containers/dot.zip", "y")[0]) == 60


def workbook_with(extra):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["a", "class"])
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", extra + b"</sheetData>"))
    return changed.getvalue()


EXPANDING = {
    "a far row": lambda: workbook_with(
        b'<row r="2000000000"><c r="A2000000000"><v>1</v></c></row>'
    ),
    "far formats": lambda: workbook_with(
        b"".join(b'<row r="%d"><c r="XFD%d" s="0"/></row>' % (row, row) for row in range(2, 999))
    ),
    "a bomb": lambda: gzip.compress(b"a,class\n1,x\n") + gzip.compress(b"," * 1_000_000) * 100,
    "a long line": lambda: gzip.compress(b"a,class\n" + b"1,x\n" * 300 + b"," * 900_000),
}


@pytest.mark.parametrize("file", EXPANDING)
def test_a_small_file_that_expands_is_refused_in_little_memory(tmp_path, monkeypatch, file):
    monkeypatch.setattr(formats, "MAX_ROWS", 10_000)
    monkeypatch.setattr(formats, "ANY_GROWTH_UP_TO", 1_000_000)
    monkeypatch.setattr(workbook, "MAX_CELLS", 100_000)
    content = EXPANDING[file]()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"limit|Save it as"):
            read(tmp_path, content)
        assert tracemalloc.get_traced_memory()[1] < 40_000_000
    finally:
        tracemalloc.stop()


def test_grades_with_a_decimal_comma_are_numbers_and_pairs_of_answers_are_not(tmp_path):
    grades = ["1", "1,3", "1,7", "2", "2,3", "2,7", "3", "4"]
    ticked = ["1", "2", "3", "4", "1,2", "1,4", "2,3", "3,4"]
    rows = [f"{grade};{answer};x" for grade, answer in zip(grades, ticked, strict=True)]
    features, _ = read(tmp_path, "\n".join(["grade;ticked;class", *rows * 5]))
    assert features.grade[:8].tolist() == [1, 1.3, 1.7, 2, 2.3, 2.7, 3, 4]
    assert features.ticked[:8].tolist() == ticked


def schema_of_dates(years):
    frame = pd.DataFrame({"born": [f"15/03/{year}" for year in np.resize(years, 60)]})
    return prepared(frame, np.arange(60) % 2)[0]


@pytest.mark.parametrize("years", [range(25, 40), range(25, 80), [28, 45, 52, 60]])
def test_years_of_two_digits_whose_century_is_open_are_refused(years):
    with pytest.raises(ValueError, match="four digits"):
        schema_of_dates(years)


def test_a_later_year_of_two_digits_takes_the_century_of_training():
    for years, meant in [(range(1925, 1980), "1932"), ([98, 99, "05", 26], "2032")]:
        days = read_later(schema_of_dates(years), born=["15/03/32", f"{meant}-03-15"])["born"]
        assert days[0] == days[1]
    with pytest.raises(ValueError, match="four digits"):
        read_later(schema_of_dates(range(1920, 2025, 2)), born=["15/03/22"])


def test_a_letter_is_a_truth_value_only_where_it_begins_the_word_of_training():
    flags = np.arange(40) % 2
    frame = pd.DataFrame({"female": flags, "code": flags, "smokes": np.where(flags, "yes", "no")})
    schema, *_ = prepared(frame, flags, categorical=["code"])
    with pytest.raises(ValueError, match="'F' is not a number"):
        read_later(schema, female=["F"], code=[0], smokes=["no"])
    _, code, smokes = schema.columns
    assert (code.code("F"), smokes.code("F"), smokes.code("Y")) == (None, None, smokes.code("yes"))


@pytest.mark.parametrize("order", [1, -1])
def test_classes_that_are_numbered_by_size_are_classes(order):
    y = pd.Series(np.repeat(np.arange(12), np.arange(12, 0, -1)[::order] ** 2))
    with pytest.warns(UserWarning, match="--task regression"):
        assert _task("auto", y) == "classification"
