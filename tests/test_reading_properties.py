"""What must hold for any table in any style, and for any course of a live case."""

import csv
import gzip
import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import COSTS, GROUPS, afakit, clinic
from hypothesis import given, settings
from hypothesis import strategies as st

from afakit import AcquisitionClassifier
from afakit._estimators.prepare import prepare
from afakit._preprocessing.dataset import Dataset
from afakit._tables.case_file import read_open_cases
from afakit._tables.training_file import read_training_file

seeded = settings(derandomize=True, database=None, deadline=None)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Style(NamedTuple):
    separator: str
    decimal: str
    thousands: bool
    unit: str
    gap: str
    encoding: str
    newline: str
    quoting: int
    title: str
    compressed: bool


styles = st.builds(
    Style,
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    thousands=st.booleans(),
    unit=st.sampled_from(["{}", "{} kg", "{}mg/dL", "${}", "{} €"]),
    gap=st.sampled_from(["", "?", "NA", "n/a"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Trial 7\n", "Exported on Monday, by the ward\n\n"]),
    compressed=st.booleans(),
)
WORDS = ["crème", "noir", "a; b", "x, y", 'the "best"', "two\nlines", "Größe"]


@st.composite
def tables(draw):
    rows = draw(st.integers(6, 20))

    def column(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    frame = pd.DataFrame(
        {
            "dose": column(st.none() | st.integers(-99_999, 99_999).map(lambda n: n / 100)),
            "income": column(st.none() | st.integers(1, 3_000_000) | st.integers(1000, 9999)),
            "café": pd.Series(column(st.none() | st.sampled_from(WORDS)), dtype=object),
        }
    )
    frame.loc[0] = 1.25, 1200, "noir"  # so that the table shows its decimal mark
    return frame.astype({"dose": float, "income": float})


def write(path, table, style):
    def number(value, places):
        text = f"{value:{',' if style.thousands else ''}.{places}f}"
        return text.translate(str.maketrans(".,", ",.")) if style.decimal == "," else text

    text = io.StringIO()
    writer = csv.writer(text, delimiter=style.separator, quoting=style.quoting, lineterminator="\n")
    writer.writerow([*table.columns, "y"])
    for place, (dose, income, word) in enumerate(table.itertuples(index=False)):
        writer.writerow(
            [
                style.gap if pd.isna(dose) else number(dose, 2),
                style.gap if pd.isna(income) else style.unit.format(number(income, 0)),
                style.gap if word is None else word,
                ["no", "yes"][place % 2],
            ]
        )
    content = (style.title + text.getvalue()).replace("\n", style.newline).encode(style.encoding)
    path.write_bytes(gzip.compress(content) if style.compressed else content)


@pytest.mark.slow
@settings(seeded, max_examples=150)
@given(table=tables(), style=styles, data=st.data())
def test_a_table_in_any_style_reads_back_and_so_does_any_subset(
    tmp_path_factory, table, style, data
):
    path = tmp_path_factory.mktemp("table") / "file"
    write(path, table, style)
    # Only between semicolons does a decimal comma elsewhere show that 1.200 is 1200.
    decimal = "," if style.decimal == "," and style.separator != ";" else None
    features, target, *_ = read_training_file(path, "y", decimal=decimal)
    dataset = Dataset(features, target.values.to_numpy(), decimal=decimal)
    schema, _ = prepare(dataset, "classification", (0.2, 0))
    pd.testing.assert_frame_equal(schema.read(features).reset_index(drop=True), table)

    rows = data.draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=4))
    subset = table.iloc[rows].reset_index(drop=True)
    write(path, subset, style)
    values = read_open_cases(path, schema, ["y"], "!", None).values
    pd.testing.assert_frame_equal(values.reset_index(drop=True), subset)


X, Y = clinic(300)
NEW = clinic(30, seed=1)[0].dropna()
RULES = {"shared_costs": {"visit": (1.5, ["pain", "scan"])}, "requires": {"scan": ["smoker"]}}


@pytest.fixture(
    scope="module", params=[{}, RULES, {"time_order": True}], ids=["plain", "rules", "time"]
)
def saved(request, tmp_path_factory):
    method = "static" if "time_order" in request.param else "greedy"
    model = AcquisitionClassifier(method, costs=COSTS, feature_groups=GROUPS, **request.param)
    path = tmp_path_factory.mktemp("live") / "model"
    model.fit(X, Y).save(path)
    return model, path


moves = st.tuples(st.sampled_from(["answer", "observe", "skip"]), st.sampled_from(list(X.columns)))


@pytest.mark.slow
@settings(seeded, max_examples=25)
@given(
    row=st.integers(0, len(NEW) - 1),
    budget=st.sampled_from([3, 9, 20]),
    moves=st.lists(moves, max_size=5),
)
def test_any_course_of_a_live_case_agrees_with_next_on_a_file(saved, row, budget, moves):
    model, path = saved
    case = model.start(budget=budget)
    cells = dict.fromkeys(X.columns, "")
    charged_for_nothing = False
    for move, name in [*moves, ("look", None)]:
        request = case.next()
        asked = request.features if request else ()
        pd.DataFrame([cells]).to_csv(path.with_suffix(".csv"), index=False)
        left = max(budget - case.cost, 0)
        printed = afakit("next", path, path.with_suffix(".csv"), "--budget", left).stdout
        (line,) = csv.DictReader(io.StringIO(printed))
        assert line["prediction"] == case.prediction
        assert float(line["confidence"]) == pytest.approx(np.max(case.probabilities), abs=1e-5)
        # A file cannot say that a request was paid for and brought nothing back.
        if not charged_for_nothing:
            assert line["next"] == "; ".join(asked)
            assert float(line["price"]) == pytest.approx(request.price if request else 0)

        name = asked[0] if move == "answer" and asked else name
        if move == "look" or cells[name] != "":
            continue
        if move == "skip":
            spent = case.cost
            case.skip(name)
            cells[name] = "!"
            matters = model.time_order or model.shared_costs or name in GROUPS["lipids"]
            charged_for_nothing |= bool(case.cost > spent and matters)
        else:
            cells[name] = NEW[name].iloc[row]
            case.observe({name: cells[name]})
