"""The command line, and saved models."""

import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from helpers import afakit, clinic
from sklearn.metrics import roc_auc_score

from afakit import load

HOSTILE = "=<b>$x_$</b>"


def write_clinic(path, rows, seed):
    frame, y = clinic(rows, seed)
    frame.rename(columns={"scan": HOSTILE}).assign(outcome=y.replace("ill", "@<i>ill")).to_csv(
        path, index=False
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    write_clinic(folder / "train.csv", 300, 0)
    write_clinic(folder / "test.csv", 100, 1)
    (folder / "costs.csv").write_text(
        "feature,cost,group\nage,0,\nchol,$7.27,lipids\nhdl,,lipids\npain,3,\n"
    )
    result = afakit(
        "fit",
        folder / "train.csv",
        "--target",
        "Outcome",
        "--costs",
        folder / "costs.csv",
        "--out",
        folder / "model",
    )
    assert not result.stdout
    assert "3 categories (mild, none, sévère)" in result.stderr
    return folder


def test_evaluate_prints_what_the_library_measures(folder):
    printed = afakit(
        "evaluate", folder / "model", folder / "test.csv", "--budget", 1, "--budget", 5, "--json"
    ).stdout
    rows, model = pd.read_csv(folder / "test.csv"), load(folder / "model")
    for entry, budget in zip(json.loads(printed)["results"], (1, 5), strict=True):
        trace = model.acquire(rows, budget)
        assert entry.keys() >= {
            "budget",
            "mean_cost",
            "max_cost",
            "rows",
            "accuracy",
            "f1",
            "auroc",
        }
        assert (entry["budget"], entry["rows"], entry["max_cost"]) == (
            budget,
            100,
            trace.cost.max(),
        )
        assert entry["accuracy"] == (trace.prediction == rows.outcome).mean()
        assert entry["auroc"] == pytest.approx(
            roc_auc_score(rows.outcome, trace.probabilities[:, 1]), abs=1e-3
        )


def test_the_report_is_self_contained_and_keeps_text_as_text(folder, tmp_path):
    afakit("evaluate", folder / "model", folder / "test.csv", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("src=") == page.count('src="data:image/png') == 3
    assert "&lt;b&gt;$x_$" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_next_agrees_with_a_live_case_and_writes_no_formula(folder, tmp_path):
    (tmp_path / "cases.csv").write_text(f"{HOSTILE},Age\n,\n,60\n!,60\n4.5,70\n")
    printed = list(
        csv.DictReader(io.StringIO(afakit("next", folder / "model", tmp_path / "cases.csv").stdout))
    )
    assert [row["next"] for row in printed[:2]] == ["age", f"'{HOSTILE}"]
    case = load(folder / "model").start({"age": 60})
    case.skip(HOSTILE)
    assert printed[2]["next"] == "; ".join(case.next().features)
    assert printed[3]["prediction"] == "'@<i>ill"


def test_ask_shows_price_and_gain_and_takes_dont_know(folder):
    shown = afakit("ask", folder / "model", "--budget", 1, typed="old\ndon't know\n4,5\n").stdout
    assert "Type a number" in shown
    assert f"Measure {HOSTILE}: price 1, expected gain 0." in shown
    assert "Final prediction: @<i>ill" in shown
    assert shown.endswith("Spent: 1.\n")


@pytest.mark.parametrize("options", [["--target", "chol"], ["--task", "reconstruction"]])
def test_the_other_tasks_go_through_every_command(tmp_path, options):
    data, model = tmp_path / "data.csv", tmp_path / "model"
    frame = clinic(100)[0]
    frame.assign(ldl=(frame.chol + 0.2 * frame.noise).round(2))[["chol", "ldl", "age"]].to_csv(
        data, index=False
    )
    afakit("fit", data, *options, "--out", model)
    budgets = ["--budget", 0, "--budget", 2]
    printed = afakit("evaluate", model, data, *budgets, "--json", "--report", tmp_path / "page")
    blind, informed = (entry["rmse"] for entry in json.loads(printed.stdout)["results"])
    assert 0 < informed < 0.5 * blind
    unit = "range scaled to 1" if "reconstruction" in options else "in the target's unit"
    assert unit in (tmp_path / "page").read_text()
    assert len(afakit("next", model, data).stdout.splitlines()) == 101
    assert "Final prediction" in afakit("ask", model, typed="?\n").stdout


@pytest.mark.parametrize(
    ("data", "costs", "message"),
    [
        ("a,y\n1,x\n2,x\n", "a,1", "only one class"),
        ("a,y\n1,x\n2,z\n", "a,-1", "not negative"),
        ("age,y\n1,x\n2,z\n", "agee,1", "Did you mean 'age'"),
        ("a,a,y\n1,1,x\n", "a,1", "More than one column"),
        ("a,y\ninf,x\n1,z\n", "a,1", "infinite"),
        ("", "a,1", "empty"),
    ],
)
def test_a_failed_fit_is_one_line_and_spares_the_old_model(folder, tmp_path, data, costs, message):
    for name, text in {"data": data, "costs": f"feature,cost\n{costs}"}.items():
        (tmp_path / name).write_text(text)
    old = (folder / "model").read_bytes()
    (tmp_path / "model").write_bytes(old)
    result = afakit(
        "fit",
        tmp_path / "data",
        "--target",
        "y",
        "--costs",
        tmp_path / "costs",
        "--out",
        tmp_path / "model",
        code=1,
    )
    (line,) = result.stderr.splitlines()
    assert message in line
    assert (tmp_path / "model").read_bytes() == old


def test_an_input_is_never_overwritten(folder):
    result = afakit(
        "fit", folder / "train.csv", "--target", "outcome", "--out", folder / "train.csv", code=1
    )
    assert "also an input" in result.stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "cut short"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        (lambda content: content.replace(b"7.27", b"1.27"), "damaged"),
        (lambda content: b"\x80\x04K\x01.", "not an afakit file"),
        (lambda content: content.replace(b'version\\": 2', b'version\\": 9'), "Upgrade afakit"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(folder, tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage((folder / "model").read_bytes()))
    assert message in afakit("ask", tmp_path / "model", code=1).stderr


def test_help_says_that_the_budget_of_next_is_what_is_left():
    assert "may still spend" in " ".join(afakit("next", "--help").stdout.split())


def test_help_answers_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "afakit", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--max-budget" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr
