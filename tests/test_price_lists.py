"""Price lists as people type them give the right prices, or a message that names the cause."""

import warnings

import pandas as pd
import pytest
from reading import TABLES

from afakit import load
from afakit._preprocessing.prices import price_list
from afakit._tables.price_file import read_prices, split_names


def test_a_price_list_as_people_type_it(tmp_path):
    (tmp_path / "costs").write_text(
        "Group; Feature ;COST\nLipids;chol;7,27 €\nlipids ;hdl;\n;Age;0\n"
    )
    prices = price_list(["age", "chol", "scan", "hdl"], *read_prices(tmp_path / "costs")[:4])
    assert prices == ((0, 1, 2, 1), (0, 7.27, 1), (), (), ())


def test_a_price_list_may_end_in_a_total_and_a_slip_in_a_group_is_pointed_out(tmp_path):
    (tmp_path / "costs").write_text("feature,cost,group\na,1,lab 1\nb,1,lab-1\nTotal,2,\n")
    with warnings.catch_warnings(record=True, action="always") as said:
        assert read_prices(tmp_path / "costs", ["a", "b"]).costs == {"a": 1, "b": 1}
    total, slip = (str(warning.message) for warning in said)
    assert "line 4" in total
    assert "'lab-1'" in slip
    with pytest.warns(UserWarning, match="'lab-1'"):
        assert "Total" in read_prices(tmp_path / "costs", ["a", "b", "total"]).costs


def test_a_price_list_holds_shared_costs_and_prerequisites(tmp_path):
    (tmp_path / "costs").write_text(
        "feature,cost,Shared,Shared cost,Requires,notes\n"
        "chol,5.17,Blood draw,$2.10,-,\n"
        "fbs,3.10,blood draw ,,,fasting\n"
        'biopsy,90,-,-,"scan, chol; x, y",\n'
    )
    with pytest.warns(UserWarning, match="ignored: .'notes'."):
        prices = read_prices(tmp_path / "costs", ["scan"])
    assert prices.shared_costs == {"blood draw": (2.1, ["chol", "fbs"])}
    assert prices.requires == {"biopsy": ["scan", "chol", "x", "y"]}
    assert split_names("scan; x, y", known=["x, y"]) == ["scan", "x, y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature,cost\na,-$2\n", "not negative"),
        ("feature,cost\na,1\nb,cheap\n", "Line 3.*not a number"),
        ("feature,cost\na,1\nb,\n", "Line 3.*no cost"),
        ("feature,cost\na,5k\nb,10\n", "Line 2.*not a number"),
        ("feature,cost\na,1,50\nb,2,50\n", "holds a comma"),
        ("feature,cost\na,2\nb\n", "Line 3 has 1 cells"),
        ("feature,cost\na,$2\nb,3 €\n", "Use one currency"),
        ("feature,cost\na,1\nA,2\n", "More than one feature"),
        ("feature,costs\na,1\n", "Did you mean 'costs'"),
        ("feature,cost,shared\na,1,draw\n", "Line 2.*no shared_cost"),
        ("feature,cost,shared,shared_cost\na,1,,2\n", "Line 2.*no name"),
        ("feature,cost,shared,shared_cost\na,1,d,2\nb,1,d,3\n", "Line 3.*two shared"),
        ("feature,cost,shared,shared_cost\na,1,d,much\n", "Line 2.*shared_cost.*number"),
    ],
)
def test_a_bad_price_list_is_refused(tmp_path, text, message):
    (tmp_path / "costs").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_prices(tmp_path / "costs")


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("euro_thousands.csv", "1.25 or 1250"),
        ("free.csv", "not a number"),
        ("price_header.csv", "no column 'cost'"),
    ],
)
def test_a_price_list_that_is_in_doubt_is_refused(on, file, expected):
    costs = TABLES / "prices" / file
    assert expected in on("new_label").fit("train.csv", "kind", "--costs", costs, code=1)


@pytest.mark.slow
def test_price_lists_with_thousands_dashes_and_an_unknown_column(on, tmp_path):
    def prices(folder, target, file, *options):
        said = on(folder).fit("train.csv", target, "--costs", TABLES / "prices" / file, *options)
        return tuple(load(tmp_path / "model").costs.values()), said

    frame = pd.read_csv(TABLES / "new_label/train.csv")
    frame.assign(a=(100 * frame.a).round(), b=(100 * frame.b).round()).to_csv(
        tmp_path / "train.csv", index=False, float_format="%g"
    )
    assert prices(tmp_path, "kind", "euro_thousands.csv", "--decimal", ",")[0] == (1250, 80)
    frame.set_axis(["crp", "noise", "kind"], axis=1).to_csv(tmp_path / "train.csv", index=False)
    assert prices(tmp_path, "kind", "dash_group.csv")[0] == (5, 5)
    assert "ignored: ['groups']" in prices("percent", "y", "groups_header.csv")[1]
