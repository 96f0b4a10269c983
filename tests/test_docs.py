"""The examples in the README and the docs, run as they stand there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from afakit import load
from afakit._spreadsheets.price_file import read_prices

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(folder, *command, typed=None, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(folder), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=folder, env=environment, input=typed, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("page", ["docs/estimators.md", "docs/data.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    assert examples
    for example in examples:
        exec(example, {})


def test_a_method_from_a_users_own_file_is_checked_fitted_saved_and_loaded(tmp_path):
    method, *uses = blocks("docs/extending.md", "python")
    assert method == (ROOT / "examples/cheapest.py").read_text()
    assert len(method.splitlines()) <= 20
    (tmp_path / "cheapest.py").write_text(method)
    (tmp_path / "use.py").write_text("\n".join(uses))
    run(tmp_path, sys.executable, "use.py")

    # The file names the method, and not where it lives.
    (tmp_path / "cheapest.py").rename(tmp_path / "moved.py")
    script = "import afakit, moved; assert afakit.load('cheapest.afakit').method is moved.Cheapest"
    run(tmp_path, sys.executable, "-c", script)
    message = run(tmp_path, "afakit", "ask", "cheapest.afakit", code=1)
    assert "needs the method 'cheapest', which is not registered" in message


def test_the_price_lists_in_the_docs_say_what_the_docs_say(tmp_path):
    prices = []
    for example in blocks("docs/your-data.md", "csv"):
        (tmp_path / "costs.csv").write_text(example)
        prices.append(read_prices(tmp_path / "costs.csv"))
    grouped, with_rules = prices
    assert grouped.feature_groups == {"lipids": ["chol", "hdl"]}
    assert with_rules.shared_costs == {"blood draw": (2.10, ["chol", "fbs"])}
    assert with_rules.requires == {"biopsy": ["scan", "chol"]}


def words_and_numbers(line):
    number = r"\b\d+(?:\.\d+)?\b"
    return re.sub(number, "#", line).split(), list(map(float, re.findall(number, line)))


def test_the_readmes_thyroid_example_prints_what_the_readme_shows(real_table, tmp_path):
    (commands,) = (block for block in blocks("README.md", "sh") if "thyroid.py" in block)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(tmp_path, "sh", "-ec", commands)

    # A trained network's figures differ a little between machines.
    lines = list(map(words_and_numbers, printed.splitlines()))
    judged, chart = blocks("README.md", "text")
    for line in filter(None, (judged + chart).splitlines()):
        words, numbers = words_and_numbers(line)
        assert "..." in words or (words, pytest.approx(numbers, rel=0.1)) in lines, printed

    spend = re.search(r"^own stop +(\S+)", printed, re.MULTILINE)[1]
    highest_recall = re.search(r"^ *ill +250 \S+ \(\S+ to (\S+)\)", printed, re.MULTILINE)[1]
    stated = re.search(r"spends (\S+) on average", (ROOT / "README.md").read_text())[1]
    assert float(spend) == pytest.approx(float(stated), rel=0.15)
    assert float(spend) < load(tmp_path / "thyroid.afakit").max_budget_ / 2
    assert float(highest_recall) >= 0.95
    assert "What each level of spend buys" in (tmp_path / "thyroid-report.html").read_text()
    assert "Go through a case" in (tmp_path / "thyroid-protocol.html").read_text()


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
            file, _, anchor = target.partition("#")
            linked = page.parent / file if file else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, f"{page.name} links to {target}"
