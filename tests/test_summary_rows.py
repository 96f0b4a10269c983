"""Totals and means are left out of a table, and rows that only look like them are kept."""

import warnings

import numpy as np
import pandas as pd
import pytest
from reading import read

from afakit._tables.checks import check_table
from afakit._tables.infer_types import Conventions
from afakit._tables.training_table import read_training_table


def test_rows_that_only_look_like_totals_or_headers_are_kept(tmp_path):
    grades = ["Average", "Good", "Poor", "Total"] * 5
    rows = [f"{grade},{number},{'xy'[number % 2]}" for number, grade in enumerate(grades)]
    with warnings.catch_warnings(action="error"):
        features, _ = read(tmp_path, "\n".join(["grade,n,class", *rows]))
    assert features.grade.tolist() == grades


def sales(sites):
    """Rows of site, two amounts and a class."""
    rng = np.random.default_rng(0)
    amounts = rng.uniform(5, 20, (len(sites), 2)).round(1)
    return pd.DataFrame({"site": sites, "a": amounts[:, 0], "b": amounts[:, 1], "class": "x"})


def summary(rows, label, statistic):
    values = rows[["a", "b"]].agg(statistic).round(2)
    return pd.DataFrame([{"site": label, **values, "class": "x"}])


@pytest.mark.parametrize(
    "layout",
    [
        [
            "north",
            ("north", "Subtotal", "sum"),
            "south",
            ("south", "S total", "sum"),
            ("all", "Total", "sum"),
        ],
        ["all", ("all", "Total (n=40)", {"a": "sum", "b": "mean"})],
        ["all", ("all", "All", "mean"), ("all", "SD", "std"), ("all", "Max", "max")],
        ["north", ("north", "N Average", "mean"), "south", ("south", "S Average", "mean")],
        [("all", "Mean", "mean"), "all"],
        ["all", ("all", "", "mean")],
        ["all", ("all", "Moyenne", "mean"), ("all", "Écart type", "std")],
        ["all", ("all", "count", "count"), ("all", "25%", lambda values: values.quantile(0.25))],
    ],
    ids=[
        "subtotals",
        "a sum and a mean",
        "statistics",
        "means of groups",
        "on top",
        "no label",
        "another language",
        "a count and a quartile",
    ],
)
@pytest.mark.parametrize("columns", [["site", "a", "b", "class"], ["a", "b", "site", "class"]])
def test_rows_that_sum_up_others_are_left_out(tmp_path, layout, columns):
    rows = sales(["N"] * 20 + ["S"] * 20)
    parts = {"north": rows[:20], "south": rows[20:], "all": rows}
    table = pd.concat(
        parts[part] if isinstance(part, str) else summary(parts[part[0]], *part[1:])
        for part in layout
    )
    with pytest.warns(UserWarning, match="totals or means"):
        features, _ = read(tmp_path, table[columns].to_csv(index=False))
    assert features.a.tolist() == rows.a.tolist()


def test_a_name_that_holds_a_label_counts_towards_the_mean(tmp_path):
    rows = sales(["Max Weber", "Li Min", *(f"person {number}" for number in range(20))])
    table = pd.concat([rows, summary(rows, "All people", "mean")])
    with pytest.warns(UserWarning, match="line 24: totals"):
        features, _ = read(tmp_path, table.to_csv(index=False))
    assert features.site.tolist() == rows.site.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_small_whole_numbers_that_agree_with_a_statistic_by_chance_are_kept(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (30, 3)), columns=["a", "b", "class"])
    table.insert(0, "grade", [*rng.choice(["Average", "Good"], 29), "Average"])
    assert len(read(tmp_path, table.to_csv(index=False))[0]) == 30


@pytest.mark.parametrize(
    "sites",
    [["Good", "Poor"] * 10 + ["Average"], [*"ABCDEFGHIJKL", "SD", *"MNOP", "SD"]],
    ids=["grades", "initials"],
)
def test_a_label_alone_makes_no_row_a_summary(tmp_path, sites):
    assert read(tmp_path, sales(sites).to_csv(index=False))[0].site.tolist() == sites


def test_a_row_far_out_in_most_columns_is_pointed_out():
    table = sales(["N"] * 30).drop(columns="class")
    table.loc[7, ["a", "b"]] = 500
    read = read_training_table(table, None, [], Conventions())
    (note,) = check_table(read, None, False, Conventions())
    assert note.is_warning
    assert "row 7 " in note.text


def test_a_row_of_sums_needs_no_label(tmp_path):
    rows = [f"{number},{2 * number},x" for number in range(1, 11)]
    with pytest.warns(UserWarning, match="line 12: totals"):
        features, _ = read(tmp_path, "\n".join(["a,b,class", *rows, "55,110,y"]))
    assert len(features) == 10
