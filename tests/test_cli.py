"""The command line, and saved models."""

import csv
import io
import json
import re
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import afakit, built_in, clinic
from sklearn.metrics import roc_auc_score

from afakit import load
from afakit._core.surrogate import SURROGATES
from afakit._estimators.options import method_names
from afakit._model.file import FORMAT_VERSION
from afakit.policies._base import POLICIES

HOSTILE = "=<b>$x_$</b>"
STORED = Path(__file__).parent / "fixtures/version2"
QUICK = ["--method", "tree", "--method-params", "price_weights=[1]"]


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
        "feature,cost,group,label\nage,0,,\nchol,$7.27,lipids,<i>Total\nhdl,,lipids,\npain,3,,\n"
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
        "--method",
        "greedy",
    )
    assert not result.stdout
    assert "mild, none, sévère" in result.stderr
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


@pytest.mark.slow
def test_the_report_is_self_contained_and_keeps_text_as_text(folder, tmp_path):
    afakit("evaluate", folder / "model", folder / "test.csv", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("src=") == page.count('src="data:image/png') == 3
    assert "&lt;b&gt;$x_$" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert re.search(r"spends \$[\d.]+ a case .* costs \$", page)
    assert "<span>chol (&lt;i&gt;Total)</span>" in page
    afakit("protocol", folder / "model", "--out", tmp_path / "report.html")  # it is afakit's own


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
    case = load(folder / "model").start(budget=1)
    case.skip("age")
    request = case.next()
    assert shown.count("  age [") == 2  # "old" is no number
    assert f"{HOSTILE}: price $1, expected gain {request.expected_gain:.3f}" in shown
    assert re.search(r"@<i>ill \(.*\b1\.$", shown.splitlines()[-1])


@pytest.mark.slow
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
    assert ("scaled" in (tmp_path / "page").read_text()) == ("reconstruction" in options)
    assert len(afakit("next", model, data).stdout.splitlines()) == 101
    assert "Final prediction" in afakit("ask", model, typed="?\n").stdout


@pytest.mark.parametrize(
    ("data", "costs", "message"),
    [
        ("a,y\n1,x\n2,x\n", "a,1", "'y'"),
        ("a,y\n1,x\n2,z\n", "a,-1", "negative"),
        ("age,y\n1,x\n2,z\n", "agee,1", "'age'"),
        ("a,a,y\n1,1,x\n", "a,1", "'a'"),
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
    data = folder / "train.csv"
    before = data.read_bytes()
    afakit("fit", data, "--target", "outcome", "--out", data, code=1)
    assert data.read_bytes() == before


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_model_keeps_its_mode(folder, tmp_path, mode):
    path = tmp_path / "model"
    path.touch()
    path.chmod(mode)
    load(folder / "model").save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.stat().st_size
    assert list(tmp_path.iterdir()) == [path]


def test_next_prints_every_digit(tmp_path):
    data, model, cases = tmp_path / "data.csv", tmp_path / "model", tmp_path / "cases.csv"
    data.write_text("x,y\n" + "".join(f"{n},{10_000_000 + 2 * (n > 30)}\n" for n in range(60)))
    (tmp_path / "costs.csv").write_text("feature,cost\nx,1234567.25\n")
    options = ["--task", "regression", "--costs", tmp_path / "costs.csv", "--alpha", 0, *QUICK]
    afakit("fit", data, "--target", "y", *options, "--out", model)
    cases.write_text("x,patient_id\n,a\n50,b\n")
    new, measured = csv.DictReader(io.StringIO(afakit("next", model, cases).stdout))
    assert new["price"] == "1234567.25"
    assert float(measured["prediction"]) == pytest.approx(10_000_002, abs=0.01)
    assert "1234567.25" in afakit("protocol", model).stdout
    assert "1234567.25" in afakit("ask", model, typed="").stdout


def test_no_command_passes_a_terminal_escape_on(tmp_path):
    escape = "\x1b]0;title\x07\x9b2J\u202e"
    frame, y = clinic(80)
    table = pd.DataFrame({f"scan{escape}": frame.scan, "pain": frame.pain + escape})
    data, model, cases = tmp_path / "data.csv", tmp_path / "model", tmp_path / "cases.csv"
    table.assign(y=y + escape).to_csv(data, index=False)
    notes = [f"\x1b=1+1{escape}", "two\nlines\u00a0here"]
    table[:2].assign(**{f"note{escape}": notes}).to_csv(cases, index=False)
    results = [
        afakit("fit", data, "--target", "y", *QUICK, "--out", model),
        afakit("evaluate", model, data),
        afakit("evaluate", model, data, "--json"),
        afakit("evaluate", model, cases, code=1),
        afakit("protocol", model),
        afakit("protocol", model, "--json"),
        afakit("ask", model, typed=f"{escape}\n"),
        afakit("next", model, cases),
    ]
    for result in results:
        assert not set("\x1b\x07\x9b\u202e") & set(result.stdout + result.stderr)
    _, first, second = csv.reader(io.StringIO(results[-1].stdout))
    assert first[-1].startswith("' =1+1")
    assert second[-1] == notes[1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        (lambda content: content.replace(b"7.27", b"1.27"), "damaged"),
        (lambda content: b"\x80\x04K\x01.", "damaged"),
        (lambda content: content.replace(b'n\\": %d' % FORMAT_VERSION, b'n\\": 9', 1), "version 9"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(folder, tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage((folder / "model").read_bytes()))
    assert message in afakit("ask", tmp_path / "model", code=1).stderr


def test_the_program_ends_with_the_exit_code_of_its_command():
    done = subprocess.run([sys.executable, "-m", "afakit", "fit"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "Usage: afakit fit" in done.stderr


def imported_by(code, *arguments):
    """The modules that a new process holds after ``code``, and what it printed."""
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    command = [sys.executable, "-c", f"{listing}\n{code}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(done.stderr.split()), done.stdout


USES = {
    "next": "from afakit._cli.main import main; sys.argv.insert(1, 'next'); main()",
    "acquire": "import afakit, pandas\n"
    "print(afakit.load(sys.argv[1]).acquire(pandas.read_csv(sys.argv[2])).prediction)",
}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", ["auto", "tree-with-backup"])
def test_using_a_model_imports_no_code_that_trains_another_method(tmp_path, name, use):
    path = STORED / f"{name}.afakit"
    estimator = load(path)
    case = pd.DataFrame(index=[0], columns=estimator.feature_names_in_)
    case.to_csv(tmp_path / "case.csv", index=False)
    modules, printed = imported_by(USES[use], path, tmp_path / "case.csv")
    assert printed

    policies = estimator._model.policies.values()
    methods = [*policies, *(policy.surrogate for policy in policies)]
    own = {kind.__module__ for method in methods for kind in type(method).__mro__}
    registered = [*POLICIES.all().values(), *SURROGATES.all().values()]
    others = {kind.__module__ for kind in registered if kind.__module__.startswith("afakit.")}
    assert own & others <= modules
    assert not (others - own) & modules
    training = r"afakit\.(policies\.(_papers\..*|_stop_search)|_estimators\.(auto|fit|prepare))"
    assert not [module for module in modules if re.fullmatch(training, module)]
    if use == "next":
        assert not {"sklearn", "scipy", "matplotlib"} & modules


def test_help_answers_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "afakit", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--max-budget" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr


def test_help_names_every_method_that_fit_takes():
    listed = afakit("fit", "--help").stdout.partition("--method ")[2].partition("[default")[0]
    offered = {policy.name for policy in built_in(POLICIES)} & set(method_names())
    assert set(re.findall(r"\w+", listed)) >= offered > {"cascade"}
