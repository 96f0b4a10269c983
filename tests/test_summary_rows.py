"""Totals and means are left out of a table, and rows that only look like them are kept."""

import warnings

import numpy as np
import pandas as pd
import pytest
from reading import prepared, read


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
    "foot",
    [
        [("Total", "sum")],
        [("Total (n=40)", {"a": "sum", "b": "mean"})],
        [("Sum", "sum"), ("Mean", "mean")],
    ],
    ids=["sums", "a sum and a mean", "two rows"],
)
@pytest.mark.parametrize("columns", [["site", "a", "b", "class"], ["a", "b", "site", "class"]])
def test_labelled_sums_and_means_under_the_table_are_left_out(tmp_path, foot, columns):
    rows = sales(["N"] * 20 + ["S"] * 20)
    table = pd.concat([rows, *(summary(rows, *line) for line in foot)])
    with pytest.warns(UserWarning, match="totals or means"):
        features, _ = read(tmp_path, table[columns].to_csv(index=False))
    assert features.a.tolist() == rows.a.tolist()


def test_a_total_occlusion_is_a_case(tmp_path):
    table = sales(["10", "30", "total", "90", "total"] * 8)
    assert len(read(tmp_path, table.to_csv(index=False))[0]) == 40


@pytest.mark.parametrize("place", [0, 10, 20])
def test_the_surname_sum_is_a_case(tmp_path, place):
    names = [f"Name{letter}" for letter in "abcdefghijklmnopqrst"]
    names.insert(place, "Sum")
    assert read(tmp_path, sales(names).to_csv(index=False))[0].site.tolist() == names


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


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_total_without_a_label_is_named_by_its_target(task):
    table = sales(["N"] * 60)[["a", "b"]]
    table["y"] = (table.a > 12) * 1.0 if task == "classification" else table.a + table.b
    table.loc[60] = table.sum()
    assert "row 60" in prepared(table[["a", "b"]], table.y, task)[2].lower()


@pytest.mark.parametrize("order", [1, -1])
def test_further_statistics_beside_a_mean_are_left_out(tmp_path, order):
    rows = sales(["Ann"] * 29 + ["Max"])
    foot = [("Mean", "mean"), ("SD", "std"), ("Min", "min"), ("Max", "max")][::order]
    table = pd.concat([rows, *(summary(rows, *line) for line in foot)])
    with pytest.warns(UserWarning, match="totals or means"):
        assert read(tmp_path, table.to_csv(index=False))[0].a.tolist() == rows.a.tolist()


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total"])
def test_subtotals_and_their_total_are_left_out(tmp_path, label):
    rows = sales(["E"] * 12 + ["N"] + ["S"] * 5 + ["W"] * 12)
    parts = [
        part
        for site, block in rows.groupby("site")
        for part in (block, summary(block, label.format(site), "sum"))
    ]
    table = pd.concat([*parts, summary(rows, "Total", "sum")])
    with pytest.warns(UserWarning, match="totals or means"):
        assert read(tmp_path, table.to_csv(index=False))[0].a.tolist() == rows.a.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_cases_called_total_or_max_with_rare_ticks_are_kept(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame((rng.random((60, 3)) < 0.2) * 1, columns=["a", "b", "class"])
    table.insert(0, "kind", rng.choice(["total", "partial", "none"], 60))
    table.loc[60] = ["Max", 1, 1, 1]
    assert len(read(tmp_path, table.to_csv(index=False))[0]) == 61
