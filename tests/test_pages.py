"""The interview, on the served page and on the protocol's, in a real browser at a phone's width."""

import itertools
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browser import answer, browser, go_through, press, question, settled, visit  # noqa: F401
from helpers import afakit
from serving import NAME_OF, fitted, patients, served

from afakit import load
from afakit._reports.interview import NOTHING_MEASURED
from afakit._reports.protocol import _features
from afakit._tables.cells import DASHES, MARKERS, Cells
from afakit._tables.reading import Reading, read_columns

# ruff: noqa: F811

pytestmark = pytest.mark.slow
AGE, PAIN = NAME_OF
BUTTONS = ["#next", "#skip", "#back", "#restart"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("pages"), "greedy")


@pytest.fixture(scope="module")
def url(path):
    with served(path) as (_, address):
        yield address


@pytest.fixture(scope="module")
def offline(path):
    afakit("protocol", path, "--out", path.with_name("page.html"))
    return path.with_name("page.html")


@pytest.fixture(params=["url", "offline"])
def page(request, visit):
    return settled(visit(request.getfixturevalue(request.param)))


def worded(row):
    return {**row, **{label: row[name] for label, name in NAME_OF.items()}}


CASE = worded({"age": 50, "pain": "mild", "tsh": "70.5", "share": "45%"})


def state(page):
    parts = ("#answers", "#spent", "#mistake")
    return [question(page), page.input_value("#number"), *map(page.inner_text, parts)]


def test_by_keyboard_the_served_page_reaches_pythons_answers_and_spend(path, url, visit):
    frame = patients(14, 1)[0].astype(object)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.15)
    expected, page = load(path).acquire(frame), visit(url)
    assert len(set(expected.prediction)) == 2 <= len(set(expected.cost))
    for row in range(len(frame)):
        label, percent = go_through(page, worded(frame.iloc[row])).split(" ", 1)
        assert label == expected.prediction[row]
        shown = int("".join(filter(str.isdecimal, percent)))
        assert shown == pytest.approx(100 * expected.probabilities[row].max(), abs=1)
        assert float(page.inner_text("#spent").removeprefix("€")) == expected.cost[row]
        press(page, "#restart")
    assert page.locator("b").count() == 0


def test_questions_come_first_with_their_wording_units_choices_and_whole_price(page):
    seen, places = {}, set()
    while True:
        places.add(tuple(page.locator(button).bounding_box()["y"] for button in BUTTONS))
        if (name := question(page)) is None:
            break
        seen[name] = page.inner_text("#question")
        assert page.locator("#name").bounding_box()["y"] < 64
        answer(page, CASE[name])
    assert len(places) == 1
    assert "years" in seen[AGE]
    assert seen[PAIN].split()[-4:] == ["€1.50.", "none", "mild", "severe"]
    assert all(part in seen["tsh"] for part in ("€4", "tsh, share", "µg/l"))
    assert page.get_attribute("#number", "inputmode") == "decimal"


def test_a_second_tap_changes_nothing(page):
    """Each control is pressed once, and then again from the same state with a double tap."""

    def tap(selector, times):
        page.keyboard.press("Shift")  # any key ends the buttons' rest, which spares the wait
        box = page.locator(selector).first.bounding_box()
        for _ in range(times):
            page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            settled(page)
        return state(page)

    def run(times):
        states = []
        while question(page) is not None:
            if page.is_visible("#choices"):
                states.append(tap("#choices button", times))
            else:
                page.fill("#number", str(CASE[question(page)]))
                states.append(tap("#next", times))
        return [*states, *(tap(button, times) for button in then)]

    start, then = state(page), ["#back", "#back", "#skip", "#restart", "#skip", "#restart"]
    assert run(times=1) == run(times=2)
    assert state(page) == start


def test_any_answer_can_be_corrected_in_place_and_a_reload_keeps_the_case(page):
    older = CASE | {AGE: 79, "tsh": ">100"}
    expected = go_through(page, older)
    assert expected.startswith("ill")
    press(page, "#restart")
    first = go_through(page, CASE | {AGE: 21, "tsh": "3 µg/l"})
    assert first.startswith("well")
    before = state(page)
    page.reload()
    assert (go_through(page, {}), state(page)[2:]) == (first, before[2:])

    page.get_by_label(f"Change {AGE}").click()
    assert state(page)[:2] == [AGE, "21"]
    answer(page, "seventy")
    assert page.inner_text("#mistake")
    assert state(page)[2] == before[2]
    answer(page, 79)
    go_through(page, older)
    page.get_by_label("Change tsh").click()
    assert go_through(answer(page, ">100"), older) == expected


def test_back_shows_the_earlier_answer_and_the_sign_keys_write_a_bound(page):
    first = question(page)
    answer(page, 50)
    press(page, "#back")
    assert state(page)[:2] == [first, "50"]
    page.get_by_label("Above").click()
    assert page.input_value(":focus") == ">50"


def test_a_result_without_any_measurement_says_so(page):
    go_through(page, dict.fromkeys(CASE))
    assert page.inner_text("#caveat") == NOTHING_MEASURED
    press(page, "#restart")
    go_through(page, CASE)
    assert page.inner_text("#caveat") == ""


def test_with_a_log_the_page_saves_the_corrected_case_once(path, tmp_path, visit):
    with served(path, "--log", log := tmp_path / "log.csv") as (_, url):
        page = visit(url)
        go_through(page, CASE | {AGE: 49})
        page.get_by_label(f"Change {AGE}").click()
        go_through(answer(page, 50), CASE)
        assert pd.read_csv(log).empty
        page.dblclick("#next")
        result = go_through(page, {})
        page.reload()
        assert go_through(page, {}) == result
        assert result.startswith(("ill", "well"))
        assert page.is_disabled("#back")
    assert pd.read_csv(log)[["age", "tsh", "share"]].to_numpy().tolist() == [[50, 70.5, "45%"]]


NUMBERS = ["5", "0", "-3", "−3", "+7.5", "7,5", ".5", "5.800", "1,234", "1.234,5", "1,234.5"]  # noqa: RUF001
NUMBERS += ["1 234", "1'234", "0.125", "1e3", "(4)", "30", "300", "999", "1e999", "4o", "1.2.3"]
SUFFIXES = ["", "%", " µg/l", "\N{GREEK SMALL LETTER MU}G/L", " months", " year", " kg/m²", " €"]
WORDS = [
    "NA",
    "n/a",
    "?",
    "-",
    "Not  done",
    "yes",
    "FALSE",
    "high",
    "inf",
    "$5",
    "USD 5",
    "<",
    ">0",
]


def test_the_protocols_page_reads_what_a_file_would(path, offline, visit):
    usual = Reading("number", (*MARKERS, *DASHES, "999", "not done"), low=0.5, high=120, step=0.1)
    changes = [{"mark": mark} for mark in (None, ".", ",", "mixed")]
    changes += [{"unit": unit} for unit in ("µg/l", "years", "percent", "kg/m²", "€")]
    changes += [{"unit": "%", "low": 0.1, "high": 0.9}, {"low": 0, "high": 1}]
    changes += [{"low": 1000, "high": 9000, "is_literal": literal} for literal in (False, True)]
    changes += [{"choices": ("0", "5", "7.5")}]
    parts = itertools.product(["", ">", "< ", "≥"], NUMBERS, SUFFIXES)
    texts = [*WORDS, *map("".join, parts)]

    def in_python(reading, text):
        try:
            with warnings.catch_warnings(action="ignore"):
                (value,) = read_columns([reading], [Cells("", np.array([text], object))])[0]
        except ValueError:
            return "refused"
        return None if np.isnan(value) else pytest.approx(value, rel=1e-12)

    in_page = """([texts, feature]) => texts.map((text) => {
        try { return readCell(text, feature) } catch { return "refused" } })"""
    page, schema = visit(offline), load(path)._model.schema
    for reading in (replace(usual, **change) for change in changes):
        columns = (replace(schema.columns[0], reading=reading), *schema.columns[1:])
        found = page.evaluate(in_page, [texts, _features(replace(schema, columns=columns))[0]])
        pairs = zip(texts, found, strict=True)
        assert [pair for pair in pairs if pair[1] != in_python(reading, pair[0])] == [], reading
