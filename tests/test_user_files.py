"""Files as people save them give the table of a clean file, or a message that names the cause."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reading import read, read_file

from afakit._tables import formats
from afakit._tables.cells import parse_number
from afakit._tables.infer_types import Conventions, infer_types
from afakit.datasets._readers.user_csv import read_user_csv

CLEAN = "dose,weight,café,class\n1.5,1200,crème,yes\n,980.25,noir,no\n-0.125,3,,yes\n"
EXPECTED = pd.DataFrame(
    {
        "dose": [1.5, np.nan, -0.125],
        "weight": [1200, 980.25, 3],
        "café": pd.Series(["crème", "noir", None], dtype=object),
    }
)
MANY = "a,class\n" + "".join(f"{number},x\n" for number in range(20))
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": SEMICOLONS.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "decimal commas": SEMICOLONS.replace(".", ",").encode(),
    "thousands": SEMICOLONS.replace(".", ",").replace("1200", "1.200").encode(),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("980.25", '"980,25"')
    .replace("-0.125", '"-0,125"')
    .encode(),
    "money": CLEAN.replace("1200", '"$1,200"').replace("980.25", "$ 980.25").encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 big-endian with bom": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "footnotes": f"{CLEAN}\nSource: registry,,,\n* provisional\n".encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "titles": f"Trial 7\nExported, today\n\n{CLEAN}".encode(),
    "padded title": f"Trial 7,,,\n,,,\n{CLEAN}".encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",,\n").encode(),
    "spaces and case": CLEAN.replace(",", " , ")
    .replace("class", "CLASS")
    .replace("3 ,  , yes", "3,,yes ")
    .encode(),
    "markers": CLEAN.replace("\n,", "\n?,").replace(",,", ",NA,").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_table(tmp_path, form):
    features, y = read(tmp_path, SAVED[form])
    pd.testing.assert_frame_equal(features.reset_index(drop=True), EXPECTED)
    assert y.tolist() == ["yes", "no", "yes"]


def test_a_workbook_gives_the_clean_table(tmp_path):
    book = openpyxl.Workbook()
    rows = [[1.5, 1200, "crème", "yes"], [], [None, 980.25, "noir", "no"], [-0.125, 3, None, "yes"]]
    for row in [["Trial 7"], [], ["dose", "weight", "café", "class"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    features, _ = read_file(tmp_path / "book.xlsx")
    pd.testing.assert_frame_equal(features, EXPECTED.set_axis([4, 6, 7]))


def test_labels_take_one_spelling_and_unlabelled_rows_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="line 6: no target"):
        _, y = read(tmp_path, "a,class\n1,Yes\n2,YES \n3,Yes\n4,no\n5,?\n")
    assert y.tolist() == ["Yes", "Yes", "Yes", "no"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,class\n", "no rows"),
        ("a,clas\n1,2\n", "Did you mean 'clas'"),
        ("a, A ,class\n1,2,3\n", "named 'A'"),
        ("a,class\n1,x\n-inf,y\n", "Line 3.*'a'.*infinite"),
        ("a,class\n1e999,x\n", "infinite"),
        ('a,class\n"1,234",x\n5,y\n', "Line 2.*could be 1234 or 1.234"),
        (
            MANY + "haemolysed,y\n",
            "Line 22.*'haemolysed'.*--missing.*--categorical",
        ),
        (MANY.replace(",x", "%,x") + "45,y\n", "Line 22.*'45' lacks the %"),
        ("a;class\n1.234;x\n5;y\n", "Line 2.*could be 1.234 or 1234.*--decimal"),
        ('a,class\n1,"x\n2,y\n3,"y"\n4,x\n', "quote opens on line 2"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"\xd0\xcf\x11\xe0junk", "old .xls"),
        (b"$FL2@(#) SPSS", "an SPSS file"),
        ("a,b,class\n1,2,x\n3,4,y\n1,5,2,x\n", "Line 4 has 4 cells"),
        ("a,b,class\n1,2,x\n3,4", "Line 3 has 2 cells"),
        ("1,2\n3,4\n", "only numbers"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (CLEAN.encode("cp850") + b"1,2,\x81ber,no\n", "CSV UTF-8"),
        (MANY + "".join(f"{n},x\n" for n in range(20, 30)) + "8 kg,y\n", "Line 32.*price list"),
        (b"PK\x03\x04junk", "not a readable .xlsx"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"x" * 99, "not a text file"),
        (",".join(f"c{n}" for n in range(2001)) + "\n", "2,001 columns"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("<0.5", 0.25, ""),
        ("≥ 200 mg/dL", 200, "mg/dl"),
        ("12.5%", 0.125, "%"),
        ("(1,200.50)", -1200.5, ""),
        ("1 200 EUR", 1200, "€"),
        ("US$3", 3, "$"),
        ("1e3", 1000, ""),
        ("8.5 mL/min/1.73m2", 8.5, "ml/min/1.73m2"),
        ("24 kg/m2", 24, "kg/m2"),
        ("\N{MINUS SIGN}3 °C", -3, "°c"),
    ],
)
def test_a_number_as_people_write_it(text, value, unit):
    number = parse_number(text)
    assert (number.with_point, number.unit) == (value, unit)


@pytest.mark.parametrize("text", ["3+", "2020-01-05", "12 Jan 2020", "T1", "5-10", "1.2.3", "$"])
def test_text_that_is_no_number(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "2a", "3"],
        ["1st", "2nd", "3rd"],
        ["1", "2", "3+"],
        ["1a", "2a", "3a"],
        [f"kr {n}.5" for n in range(20)],
        ["<50", ">50"],
        ["1", "2", "3", "4", "1,2", "1,3", "2,4"],
    ],
)
def test_a_few_numbered_categories_stay_categories_and_are_never_so_in_silence(values):
    inferred = infer_types(pd.DataFrame({"stage": values * 9}), [], Conventions())
    assert inferred.readings[0].kind == "category"
    assert [note.is_warning for note in inferred.notes] == [True]


def test_a_measurement_stays_one_despite_padding(tmp_path):
    rows = [f"{number}.25,x" for number in range(10, 40)]
    features, _ = read(tmp_path, "\n".join(["a,class", *rows, "08.5,y"]))
    assert features.a.iloc[-1] == 8.5


def test_a_measurement_that_was_mostly_not_done_is_no_category(tmp_path):
    with pytest.raises(ValueError, match="'not taken' is not a number"):
        read(tmp_path, MANY + "not taken,y\n" * 30)
    frame = pd.DataFrame({"chol": [*map(str, range(20)), *["not done"] * 30]})
    assert infer_types(frame, [], Conventions.of(frame)).values.chol.sum() == sum(range(20))


def test_a_code_adds_to_the_usual_words_and_a_word_replaces_them():
    frame = pd.DataFrame({"smoker": ["yes", "no", "NA", "999", "refused"] * 2})
    with_code = infer_types(frame, [], Conventions.of(frame, [999]))
    assert with_code.values.smoker[:5].isna().tolist() == [False, False, True, True, False]
    with_word = infer_types(frame, [], Conventions.of(frame, ["refused"]))
    assert with_word.values.smoker[:5].isna().tolist() == [False, False, False, False, True]
    assert any("'NA' is a category" in note.text for note in with_word.notes)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (b"a,class\n7,5,x\n8,1,y\n", "holds a comma"),
        (b'a,class\n"p, q\nr, s",x\n1,y\n', "Lines 2 to 3"),
        (b",a,class\n" + b"".join(b"%d,1,x\n" % (n % 5) for n in range(10)), "rows' names"),
    ],
    ids=[
        "a cell too many",
        "a cell of two lines",
        "row names that start again",
    ],
)
def test_a_guess_is_said_aloud(tmp_path, content, warning):
    with pytest.warns(UserWarning, match=warning):
        read(tmp_path, content)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_ROWS", 2)
    with pytest.raises(ValueError, match=r"3 rows.*limit is 2"):
        read(tmp_path, CLEAN)


def test_a_users_csv_becomes_a_table_of_the_pipeline(tmp_path):
    (tmp_path / "data").write_text("a,kind,y\n" + "1,p,0\n2,No,1\n3,p,1\n4,no ,0\n" * 3)
    (tmp_path / "costs").write_text("feature,cost\nkind,3\n")
    table = read_user_csv([tmp_path / "data", tmp_path / "costs"], target="y")
    assert table.X.to_dict("list") == {"a": [1, 2, 3, 4] * 3, "kind": ["p", "no"] * 6}
    assert table.costs == {"kind": 3}
