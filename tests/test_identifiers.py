"""Identifiers are no features and keep their rows together. Nothing private is stored or shown."""

import calendar
import json

import numpy as np
import pandas as pd
import pytest
from helpers import afakit
from pandas.api.types import is_numeric_dtype
from reading import TABLES, prepared

from afakit import AcquisitionClassifier
from afakit._model.file import read_container
from afakit._tables.identifiers import find_identifiers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PEOPLE = 60


def word(number):
    return "Zq" + "".join("bcdfghklmn"[int(digit)] for digit in f"{number:03}")


WRITTEN = {
    "full names": lambda person: [f"Anna {word(n)}" for n in person],
    "surnames": lambda person: list(map(word, person)),
    "a categorical": lambda person: pd.Categorical(list(map(word, person))),
    "serials": lambda person: [f"XYZ-{2000 + n}" for n in person],
    "padded numbers": lambda person: [f"{n:05}" for n in person],
    "numbers": lambda person: person + 1,
    "phone numbers": lambda person: np.random.default_rng(1).integers(2e9, 9e9, PEOPLE)[person],
}


def visits(each, shuffled=False):
    """Each person's label is a coin toss."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(PEOPLE), each)
    person = rng.permutation(person) if shuffled else person
    frame = pd.DataFrame(rng.normal(size=(len(person), 2)).round(3), columns=["a", "b"])
    return frame, np.where(rng.random(PEOPLE) < 0.5, "ill", "well")[person], person


def ignored(schema):
    return [column.name for column in schema.columns if column.reading.kind == "ignored"]


@pytest.mark.parametrize("written", WRITTEN)
@pytest.mark.parametrize(("each", "shuffled"), [(1, True), (2, True), (6, False), (6, True)])
def test_an_identifier_is_no_feature_and_keeps_its_rows_together(written, each, shuffled):
    frame, y, person = visits(each, shuffled)
    schema, data, said = prepared(frame.assign(c=WRITTEN[written](person)), y)
    assert ignored(schema) == ["c"]
    assert "'c'" in said
    assert schema.subject == ("c" if each > 1 else None)
    assert not set(person[data.train.unit]) & set(person[data.valid.unit])
    assert len(data.train.joined(data.valid).unit.unique()) == PEOPLE


def test_a_row_number_in_a_table_sorted_by_class_is_no_feature_in_python():
    frame, y, _ = visits(5)
    order = np.argsort(y)
    assert ignored(prepared(frame.iloc[order].assign(n=np.arange(300)), y[order])[0]) == ["n"]


def test_the_patient_and_not_the_doctor_or_the_visit_is_the_subject():
    frame, y, person = visits(5)
    frame = frame.assign(
        visit=np.arange(300),
        who=list(map(word, person)),
        doctor_id=[f"Dr {word(n * 5 // 6)}" for n in person],
    )
    schema, *_ = prepared(frame, y)
    assert (ignored(schema), schema.subject) == (["visit", "who", "doctor_id"], "who")


@pytest.mark.parametrize("rows", [300, 2000])
@pytest.mark.parametrize("sort", [False, True])
def test_measurements_and_real_categories_stay_features(rows, sort):
    rng = np.random.default_rng(rows)
    age, town = rng.integers(20, 80, rows), rng.integers(25, size=rows)
    frame = pd.DataFrame(
        {
            "age": age,
            "year of birth": 2020 - age,
            "income": 20_000 + 1000 * age + rng.integers(9999, size=rows),
            "price": rng.lognormal(12, 0.5, rows).round(),
            "hour": rng.integers(24, size=rows),
            "town": list(map(word, town)),
        }
    )
    y = (age - 50) / 20 + rng.normal(size=25)[town] + 0.5 * rng.normal(size=rows) > 0
    order = np.argsort(age) if sort else np.arange(rows)
    assert ignored(prepared(frame.iloc[order], y[order])[0]) == []
    assert ignored(prepared(frame.iloc[order, :2], age[order] > 50)[0]) == []


def cases():
    """By title: the column's name, its values, the target, and any further columns."""
    rng = np.random.default_rng(0)

    def coin(who):
        return rng.permutation(np.arange(who.max() + 1) % 2)[who]

    def each(values, rows):
        return rng.permutation(np.repeat(np.arange(values), rows))

    def text(pattern, who):
        return [pattern.format(n=100 + 7 * n, w=word(n), c="EIJK"[n % 4]) for n in who]

    def by_turns(who):
        return pd.Series(who).groupby(who).cumcount().to_numpy() % 2

    def upper_half(values):
        return values > np.median(values)

    def drawn(low, high, who):
        return (low + rng.choice(high - low, who.max() + 1, replace=False))[who]

    row, ten, thirty, visit = np.arange(300), each(10, 60), rng.integers(30, size=600), each(60, 6)
    states, runs, day = rng.integers(51, size=100), np.sort(thirty), row // 10 + 1
    frequent = rng.permutation(np.r_[each(80, 5), [0] * 90, [1] * 70])
    skewed = np.repeat(np.arange(100), np.ceil(rng.lognormal(1, 1.3, 100)).astype(int))
    time, revenue = drawn(16 * 10**8, 17 * 10**8, row), drawn(10**8, 10**9, row)
    price, heat = np.sort(rng.lognormal(12.5, 0.4, 300).round()), rng.permutation(row) + 20
    twelve, tailed = each(12, 30), rng.geometric(0.25, 600) - 1
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=300), "D")
    noise, income = rng.normal(size=600), drawn(20_000, 150_000, visit)
    earned = np.random.default_rng(0).lognormal(10.8, 0.5, 60).round()[visit]
    person = {"height": rng.normal(size=60)[visit], "sex": coin(visit)}
    of_thirty = {"height": noise[thirty], "sex": thirty % 2}
    features = {
        "two-word districts": ("home district", text("North {w}", thirty), coin(thirty) + noise),
        "ICD codes": ("ICD10", text("{c}{n}", thirty), coin(thirty) + noise > 0.5),
        "tariffs that decide": ("tariff", text("Plan {w}", ten), coin(ten)),
        "times of day": ("c", [f"{n % 24}:00" for n in row], row % 24 + noise[:300]),
        "years": ("c", 1900 + row[:120], row[:120]),
        "years in runs": ("c", 1990 + runs, coin(runs) + 3 * noise),
        "ages in runs": ("c", 20 + runs, coin(runs) + 3 * noise),
        "zip codes as numbers": ("zip", drawn(10_000, 99_999, thirty), coin(thirty) + noise),
        "zip codes": ("postcode", text("02{n}", thirty), coin(thirty) + noise),
        "product codes": ("Product code", text("XY{n}", thirty), coin(thirty) + noise),
        "twelve wards": ("ward_name", text("{w}", twelve), coin(twelve)),
        "a dozen small categories": ("c", text("{w}", twelve), twelve % 2 + noise[:360]),
        "ten large categories": ("c", text("{w}", ten), coin(ten) + noise),
        "a category with a long tail": ("c", text("{w}", tailed), coin(tailed) + noise),
        "twelve letters": ("c", [chr(65 + n) for n in twelve], coin(twelve) + noise[:360]),
        "months": ("c", [calendar.month_abbr[n + 1] for n in twelve], twelve + noise[:360]),
        "a scale that decides": ("c", twelve, coin(twelve)),
        "a number with a long tail": ("visit_number", rng.geometric(0.12, 600), noise),
        "doses": ("c", 5 * row, row),
        "days in runs": ("c", day, (day % 7 < 2) + 0.1 * noise[:300]),
        "Unix time": ("c", time, upper_half(time)),
        "Unix time, no trend": ("c", time, coin(row)),
        "revenue": ("c", revenue, upper_half(revenue)),
        "a sorted price": ("c", price, upper_half(price)),
        "platelets, no trend": ("c", rng.normal(250_000, 60_000, 300).round(), coin(row)),
        "birth weights, no trend": ("c", rng.normal(3400, 500, 100).round(), coin(row[:100])),
        "dates as numbers": ("c", days.strftime("%Y%m%d").astype(int), coin(row)),
        "income, with a trend": ("c", income, upper_half(income), person),
        "income, beside its owner": ("c", earned, coin(visit), {"patient": visit, **person}),
    }
    panel, anyone = each(30, 20), rng.integers(10, size=600)
    full = [f"{word(n)} {word(99 - n)}" for n in thirty]
    phones, charts = drawn(10**9, 10**10, anyone), drawn(10**5, 10**6, thirty)
    # Each may be people. The label varies by visit, and depends on whose visit it is or does not.
    unsafe = {
        "surnames in runs": ("c", text("{w}", runs), runs, {}),
        "surnames with equal visits": ("c", text("{w}", panel), panel, {}),
        "surnames with a height": ("c", text("{w}", thirty), thirty, {"height": noise[thirty]}),
        "full names": ("c", full, thirty, {}),
        "chart numbers": ("c", charts, thirty, {}),
        "ten phone numbers": ("c", phones, anyone, {}),
        "phones beside their owner": ("c", drawn(10**9, 10**10, panel), panel, {"patient": panel}),
        "shuffled surnames": ("c", text("{w}", thirty), thirty, {}),
        "ten patients": ("patient", ten, ten, {}),
        "five patients": ("patient", text("{w}", ten // 2), ten // 2, {}),
        "four digits, shuffled": ("c", drawn(3000, 9999, thirty), thirty, {}),
        "four digits in runs": ("c", drawn(3000, 9999, runs), runs, {}),
    }
    doubtful = {
        "ten names that decide": ("c", text("{w}", ten[:300]), coin(ten)[:300]),
        "ten numbered people": ("c", ten, coin(ten), {"height": noise[ten], "sex": ten % 2}),
        "some row numbers, sorted by class": ("c", np.sort(drawn(1, 9000, row)), row < 150),
        "diagnoses that decide": ("c", text("{w}", thirty), coin(thirty)),
        "their ids": ("diagnosis_id", thirty, coin(thirty)),
        "a count, sorted by class": ("c", np.arange(600) // 10, np.arange(600) < 300),
        "a serial, sorted by class": ("c", 2301 + row, row < 150),
        "temperatures": ("c", heat, heat),
        "the ill numbered first": ("c", visit, visit < 30, person),
        "runs that tell of a second target": ("c", text("{w}", runs), np.c_[noise, coin(runs)]),
        "ages as text": ("c", [f"{n:03}Y" for n in visit], upper_half(visit)),
        "ten ids": ("ID", anyone, coin(anyone)),
        "scattered, sorted by class": ("c", np.sort(drawn(50_000, 70_000, row)), row < 150),
        "days that decide": ("c", day[::2], day[::2] % 7 < 2),
        **{t: (c, v, coin(who) + noise, more) for t, (c, v, who, more) in unsafe.items()},
    }
    ticks = rng.random((300, 7)) < 0.5
    lists = [";".join(map(word, np.flatnonzero(ticked))) for ticked in ticks]
    unread = {
        "blood pressure": ("c", [f"{100 + n // 4}/{60 + n % 40}" for n in row], row < 150),
        "times": ("c", [f"{n // 15}:{n % 60:02}" for n in row], row < 150),
        "ticked answers": ("c", lists, ticks[:, 2]),
    }
    idle = {
        "six digits, once each": ("c", drawn(10**5, 10**6, row), coin(row)),
        "five digits, once each": ("c", drawn(40_000, 60_000, row[:40]), coin(row[:40])),
        "a sample's row numbers": ("c", drawn(0, 9000, row), coin(row)),
        "a small sample's row numbers": ("c", drawn(0, 999, row[:60]), coin(row[:60])),
        "states in few rows": ("c", text("{w}", states), rng.random(100) < 0.15),
        **{f"{t}, idle": (c, v, by_turns(who), more) for t, (c, v, who, more) in unsafe.items()},
    }
    identifiers = {
        "names, frequent attenders": ("patient_name", text("A {w}", frequent), coin(frequent)),
        "serials, frequent attenders": ("c", text("MRN48{n}", frequent), coin(frequent)),
        "names, skewed visits": ("patient_name", text("A {w}", skewed), coin(skewed)),
        "e-mail addresses": ("c", text("{w}@x.org", skewed), coin(skewed)),
        "surnames, so named": ("surname", text("{w}", thirty), noise),
        "surnames with attributes": ("c", text("{w}", visit), noise[:360], person),
        "many visits, with attributes": ("c", text("{w}", thirty), coin(thirty), of_thirty),
        "four digits": ("c", drawn(1000, 9999, visit), coin(visit)),
        "seven digits": ("c", drawn(10**6, 10**7, visit), coin(visit)),
        "site and number": ("c", 1000 * (1 + visit // 20) + visit % 20, coin(visit)),
        "signed hashes": ("c", drawn(-(2**31), 2**31, visit), coin(visit)),
        "signed hashes, once each": ("c", drawn(-(2**31), 2**31, row), coin(row)),
        "a count with a jump": ("c", row + 5000 * upper_half(row), upper_half(row)),
    }
    forty, ages = each(40, 15), np.sort(rng.integers(90, size=300))
    lands, nine = each(40, 5), each(9, 66)
    features |= {
        "a file sorted by age": ("age", ages, ages + 10 * noise[:300] > 50),
        "a weak salary": ("salary", drawn(30_000, 99_000, row[:60]), coin(row[:60])),
        "a rank that decides": ("class_rank", heat - 19, heat > 100),
        "an even number with a weak slope": ("c", 101 + forty, forty + 60 * noise),
        "countries with attributes": (
            "country",
            text("{w}", lands),
            coin(lands),
            {"area": noise[lands], "coast": lands % 2},
        ),
        "small diagnoses": ("diagnosis", text("I{n}", lands), coin(lands)),
        "large classes of two words": (
            "c",
            [f"{word(n)} {word(99 - n)}" for n in nine],
            nine + 9 * noise[:594],
        ),
        "large classes that decide": ("c", text("{w}", nine), coin(nine)),
        "a head count": ("staff", 3 + forty, forty + 9 * noise),
        "a column without a name": ("", forty, forty + 9 * noise),
        "kinds of customer": ("customer", np.array(["new", "returning", "vip"])[ten % 3], noise),
    }
    doubtful |= {
        "numbered people, shuffled": ("c", 1001 + forty, 3 * noise[forty] + noise > 0),
        "birth dates of a few people": ("dob", drawn(15_000, 35_000, forty), coin(forty)),
        "ids with a fraction": ("patient_id", 101 + forty / 100, coin(forty)),
        "ten phones as text": ("c", text("+44 7700 900{n}", ten), 2 * coin(ten) + noise),
        "a rank under no name": ("c", heat - 19, heat > 100),
        "a few first names": ("first_name", text("{w}", ten), 2 * coin(ten) + noise),
        "a slope that a stronger column hides": (
            "c",
            (pay := drawn(30_000, 99_000, row[:100])),
            10 * noise[:100] + pay / 15_000,
            {"b": noise[:100]},
        ),
    }
    twice = rng.permutation(np.r_[row[:100], row[:40]])
    idle["a column named self"] = ("self", drawn(10**5, 10**6, row), coin(row))
    idle["six digits, some twice"] = ("c", drawn(10**5, 10**6, twice), coin(row[:140]))
    kinds = {"feature": features, "doubtful": doubtful, "identifier": identifiers}
    kinds |= {"idle": idle, "unread": unread}
    return [
        pytest.param(kind, *(*case, {})[:4], id=title)
        for kind, titled in kinds.items()
        for title, case in titled.items()
    ]


@pytest.mark.parametrize(("kind", "name", "values", "y", "others"), cases())
def test_what_is_taken_for_an_identifier(kind, name, values, y, others):
    table = pd.DataFrame({name: values, "a": np.arange(len(y)) + 0.5, **others})
    table = table.astype({c: float if is_numeric_dtype(table[c]) else object for c in table})
    found = find_identifiers(table, y, list(table))
    assert found.verdicts.get(name, "feature") == kind
    assert (found.subject == name) == (kind == "identifier" and not table[name].is_unique)


@pytest.mark.parametrize("settings", [{}, {"coverage": 0.8}], ids=["plain", "rows set aside"])
@pytest.mark.parametrize("written", ["surnames", "phone numbers"])
def test_a_doubtful_column_stops_the_fit_until_it_is_settled(written, settings):
    frame, y, person = visits(20, shuffled=True)
    frame["c"] = WRITTEN[written](person)
    with pytest.raises(ValueError, match=r"'c'.*subjects=.*categorical="):
        prepared(frame, y, **settings)
    assert len(prepared(frame, y, categorical=["c"], **settings)[0].columns[2].levels) > 40
    for subjects in (frame.c, frame.c.to_numpy()):
        assert ignored(prepared(frame, y, subjects=subjects, **settings)[0]) == ["c"]


@pytest.mark.parametrize("people", [20, 30])
def test_no_surname_is_stored_unasked_however_few_signs_the_visits_show(people):
    rng = np.random.default_rng(people)
    person = rng.integers(people, size=20 * people)
    frame = pd.DataFrame({"a": rng.normal(size=len(person)), "c": list(map(word, person))})
    assert ignored(prepared(frame, frame.a > 0)[0]) == ["c"]
    with pytest.raises(ValueError, match=r"'c'.*subjects=.*categorical="):
        prepared(frame, 2 * (person % 2) + frame.a > 1)


def test_numbers_that_cannot_be_read_are_not_called_an_identifier():
    frame, y, _ = visits(2, shuffled=True)
    frame["c"] = [f"{abs(n):.2f}{'-' * (n < 0)}" for n in 900 * frame.a]
    schema, _, said = prepared(frame, y)
    assert ignored(schema) == ["c"]
    assert "cannot be read" in said


@pytest.mark.slow
def test_drawn_numbers_are_left_out_and_measurements_are_not():
    rng, kept = np.random.default_rng(0), []
    for rows in [100, 300] * 10:
        columns = {
            "ids": rng.choice(50_000, rows, replace=False),
            "normal": rng.normal(250_000, 60_000, rows).round(),
            "skewed": rng.lognormal(9, 0.7, rows).round(),
        }
        table = pd.DataFrame(columns, dtype=float)
        verdicts = find_identifiers(table, rng.random(rows) < 0.5, list(table)).verdicts
        kept.append([name not in verdicts for name in table])
    assert np.mean(kept, axis=0).tolist() == pytest.approx([0, 1, 1], abs=0.1)


def test_names_that_say_nothing_of_the_target_are_not_stored_even_beside_a_few_sites():
    frame, _, person = visits(20, shuffled=True)
    frame["c"] = list(map(word, person))
    for sites in (None, person % 4):
        schema, _, said = prepared(frame, frame.a > 0, subjects=sites)
        assert (ignored(schema), schema.columns[2].levels) == (["c"], None)
        assert "'c'" in said


def test_a_long_table_that_is_sorted_by_class_is_judged_on_all_its_rows():
    rng, y = np.random.default_rng(0), np.arange(110_000) >= 55_000
    table = pd.DataFrame({"revenue": rng.integers(10**7, 5 * 10**7, len(y)) + 2e7 * y})
    assert find_identifiers(table, y, ["revenue"]).verdicts == {}


@pytest.mark.parametrize("told", [False, True])
def test_a_second_number_of_a_known_person_is_no_feature_and_their_income_is(told):
    frame, _, person = visits(4)
    rng = np.random.default_rng(1)
    own = {
        "who": np.array(list(map(word, range(PEOPLE)))),
        "enrolled": np.arange(1, PEOPLE + 1),
        "drawn": rng.integers(100_000, 999_999, PEOPLE),
        "earned": rng.lognormal(10.5, 0.5, PEOPLE).round(),
    }
    frame = frame.assign(**{name: values[person] for name, values in own.items()})
    frame = frame.astype({"who": object})
    found = find_identifiers(frame, person < PEOPLE / 2, list(frame), person if told else None)
    assert set(found.verdicts) == {"who", "enrolled", "drawn"}


def test_numbers_that_hold_a_date_of_birth_are_not_stored_though_they_follow_the_target():
    rng = np.random.default_rng(0)
    year = rng.integers(1935, 2005, 300)
    born = year * 10_000 + rng.integers(1, 13, 300) * 100 + rng.integers(1, 29, 300)
    table = pd.DataFrame({"birthdate": born, "pnr": born * 10_000 + rng.integers(9999, size=300)})
    found = find_identifiers(table, year + rng.normal(0, 10, 300) < 1970, list(table))
    assert found.verdicts == {"birthdate": "doubtful", "pnr": "doubtful"}


def test_names_are_found_among_many_that_are_unknown():
    frame, y, person = visits(6)
    schema, data, _ = prepared(
        frame.assign(c=np.where(person < 20, "unknown", WRITTEN["full names"](person))), y
    )
    assert ignored(schema) == ["c"]
    assert len(data.train.joined(data.valid).unit.unique()) == 20 * 6 + 40


def test_the_user_can_say_that_a_column_is_a_feature():
    frame, y, person = visits(5)
    frame = frame.assign(dose=np.arange(300), code=list(map(word, person)))
    schema, *_ = prepared(frame, y, categorical=["code"], feature_info={"dose": {"unit": "mg"}})
    assert ignored(schema) == []


def test_a_category_needs_five_rows_of_three_subjects():
    frame, y, person = visits(5)
    kind = np.resize(["p", "q"], 300).astype(object)
    kind[:10], kind[20:40:5], kind[100:125:5] = "two people's", "four rows", "five rows"
    schema, *_ = prepared(frame.assign(kind=kind), y, subjects=person)
    assert sorted(schema.columns[2].levels) == ["five rows", "p", "q"]
    assert schema.columns[2].rare == ()


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--coverage", "0.8"]], ids=["plain", "rows set aside"])
def test_no_model_page_or_message_holds_a_private_value(tmp_path, options):
    frame, _, person = visits(4, shuffled=True)
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(np.arange(PEOPLE) * 367 + 1, "D")
    born = born[born.day != 15][person % 55]
    job = np.resize(["clerk", "nurse"], len(frame)).astype(object)
    job[:7] = ["Zqpilot"] * 4 + ["Zqpoet", "Zqmonk", "Zqmonk"]
    phones = WRITTEN["phone numbers"](person)
    frame.assign(
        who=WRITTEN["full names"](person), line=phones, born=born, job=job, y=frame.a > 0
    ).to_csv(data := tmp_path / "t.csv", index=False)
    model, page, report = (tmp_path / name for name in ("model", "page.html", "report.html"))
    said = afakit(
        "fit", data, "--target", "y", "--method", "random", "--out", model, *options
    ).output
    said += afakit("protocol", model, "--json").output
    afakit("protocol", model, "--out", page)
    afakit("evaluate", model, data, "--report", report, "--budget", 9)
    stored, arrays = read_container(model)
    # The report's pictures are in base64, where any short word may occur.
    shown = "".join(part for part in report.read_text().split() if "base64" not in part)
    text = (said + json.dumps(stored) + page.read_text() + shown).casefold()
    assert "clerk" in text
    assert "job=ararecategory" in text
    private = ["zqb", "zqpilot", "zqpoet", "zqmonk", *map(str, phones), *born.strftime("%Y-%m-%d")]
    assert [value for value in private if value in text] == []
    days = (born - pd.Timestamp("1899-12-30")).days
    assert not np.isin(arrays["scaler/raw"], [*phones, *days]).any()


@pytest.mark.slow
def test_a_label_that_only_the_subject_decides_is_not_learned():
    data = TABLES / "subject_names/train.csv"
    options = ["--target", "RESPFL", "--method", "tree", "--folds", 3, "--json"]
    result = afakit("cross-validate", data, *options)
    low, high = json.loads(result.stdout)["results"][0]["intervals"]["accuracy"]
    assert low < 0.5 < high
    assert "--subject" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("told", [False, True])
def test_evaluate_counts_a_subjects_visits_as_one_case(on, tmp_path, told):
    rng = np.random.default_rng(0)
    level, noise = rng.normal(size=(2, 40)).repeat(10, axis=1)
    frame = pd.DataFrame({"x": level + 0.01 * rng.normal(size=400), "y": level + noise > 0})
    frame.to_csv(tmp_path / "anonymous.csv", index=False)
    who = pd.Series(np.arange(400) // 10, name="who")
    frame.assign(who=who).to_csv(tmp_path / "t.csv", index=False)
    files = on()
    if told:
        AcquisitionClassifier("tree").fit(frame[["x"]], frame.y, subjects=who).save(files.model)
    else:
        files.fit("t.csv", "y")
    by_subject, by_row = (
        np.ptp(files.evaluate(name)["intervals"]["accuracy"]) for name in ("t.csv", "anonymous.csv")
    )
    assert by_subject > 2 * by_row
