"""Splits, scaling, synthetic tasks and the file format."""

import gzip
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from torch.testing import assert_close

from afakit._estimators.prepare import prepare
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.prepare import prepare_typed
from afakit._preprocessing.split import TEST, TRAIN, UNUSED, VALID, split, units
from afakit._storage import arrays as storage
from afakit.datasets._catalogue import catalogue
from afakit.datasets._readers.idx import read_idx
from afakit.datasets._readers.synthetic import cube_ceiling, gate
from reproduction.plan.keys import Sources


@pytest.mark.parametrize("seed", range(5))
def test_equal_rows_and_subjects_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([0.0, -0.0, 1, 2, 3, np.nan], size=(400, 5))
    subjects = rng.integers(300, size=400)
    side = split(units(x, subjects), rng.integers(2, size=400), (0.2, 0.2), seed)
    equal = ((x[:, None] == x) | (np.isnan(x[:, None]) & np.isnan(x))).all(2)
    assert (side[:, None] == side)[equal | (subjects[:, None] == subjects)].all()
    assert set(side) == {TRAIN, VALID, TEST}


def test_a_rare_class_reaches_every_side():
    y = np.arange(1000) < 10
    side = split(np.arange(1000), y, (0.2, 0.2), 0)
    assert np.bincount(side[y]).tolist() == [6, 2, 2]


def test_an_official_test_set_stays_whole_and_its_twins_leave_training():
    x = np.array([[1.0], [2], [3], [4], [1], [5]])
    side = split(units(x), np.zeros(6), (0.3, 0.2), 0, np.arange(6) >= 4)
    assert side[[0, 4, 5]].tolist() == [UNUSED, TEST, TEST]
    assert TEST not in side[:4]


@pytest.mark.parametrize("task", ["classification", "regression", "reconstruction"])
def test_test_rows_shape_no_scale_weight_or_category(task):
    rng = np.random.default_rng(0)
    is_test = np.arange(200) >= 150
    frame = pd.DataFrame({"size": rng.normal(size=200), "kind": rng.choice(list("abc"), 200)})
    frame.loc[:9, "kind"] = list("pqrstuvwxy")  # each is seen once, unless test rows count
    tame = Dataset(frame, rng.integers(2, size=200), is_test=is_test)
    wild_frame = frame.assign(
        size=frame["size"] + 1e3 * is_test,
        kind=frame.kind.mask(is_test, np.resize(list("pqrstuvwxy"), 200)),
    )
    wild = replace(tame, X=wild_frame, y=np.where(is_test, 1, tame.y))
    class_weight = "balanced" if task == "classification" else None
    (first_schema, first), (second_schema, second) = (
        prepare(dataset, task, class_weight=class_weight) for dataset in (tame, wild)
    )
    assert first.problem == second.problem
    assert first_schema.columns == second_schema.columns
    assert_close(first.train.x, second.train.x, equal_nan=True, atol=0, rtol=0)


@pytest.mark.parametrize("task", ["classification", "regression", "reconstruction"])
def test_a_typed_table_is_prepared_alike_with_and_without_inferring_its_types(task):
    rng = np.random.default_rng(0)
    is_test = np.arange(300) >= 240
    frame = pd.DataFrame(
        {
            "size": rng.exponential(size=300),
            "count": rng.integers(5, size=300),
            "code": rng.integers(4, size=300),
            "town": rng.choice([f"t{number:02}" for number in range(12)], 300),
            "grade": pd.Categorical(rng.choice(["low", "high"], 300), ["low", "mid", "high"], True),
            "late": np.where(is_test, 1.0, np.nan),
        }
    )
    y = rng.integers(3, size=300)
    dataset = Dataset(frame, y, costs={"town": 3}, categorical=["code"], is_test=is_test)
    typed, (_, inferred) = prepare_typed(dataset, task), prepare(dataset, task)
    assert typed.problem == inferred.problem
    assert typed.problem.prices == (1, 1, 1, 3, 1, 0)
    for part in ("train", "valid", "test"):
        rows, expected = getattr(typed, part), getattr(inferred, part)
        assert_close((rows.x, rows.y), (expected.x, expected.y), equal_nan=True, atol=0, rtol=0)


def test_only_a_users_own_file_puts_table_reading_in_the_key_of_prepared_data():
    def parts(*readers):
        modules = ["reproduction.jobs.prepare", *(f"afakit.datasets._readers.{r}" for r in readers)]
        names = Sources().fingerprints(modules)
        return {name.split(".")[1] for name in names if name.startswith("afakit.")}

    above = {"_tables", "_model", "_estimators", "_cli", "_reports"}
    assert not parts(*{source.reader for source in catalogue().values()}) & above
    assert parts("user_csv") & above == {"_tables"}


@pytest.mark.slow
def test_reading_a_case_file_loads_no_heavy_library_and_no_code_that_fits(tmp_path):
    (tmp_path / "case.csv").write_text("age,café\n54,noir\n", encoding="utf-8")
    program = (
        "import pathlib, sys; from afakit._tables import case_file;"
        "case_file.read_grid(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path / "case.csv"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert not loaded & {"scipy", "sklearn", "openpyxl", "narwhals"}
    assert not loaded & {"afakit._tables.infer_types", "afakit._preprocessing.scaling"}


@pytest.mark.parametrize(("normal", "ceiling"), [(False, 0.890), (True, 0.858)])
def test_the_ceiling_of_cube(normal, ceiling):
    assert cube_ceiling(normal) == pytest.approx(ceiling, abs=0.002)


def test_gate_is_the_xor_of_the_named_pair():
    table = gate(5000, np.random.default_rng(0))
    x = table.X.to_numpy()
    first = 1 + 2 * x[:, :1].astype(int)
    pair = np.take_along_axis(x, first + np.arange(2), axis=1)
    assert np.array_equal(pair[:, 0] != pair[:, 1], table.y)
    assert (x[:, 9:] == table.y[:, None]).mean() == pytest.approx(0.62, abs=0.02)


@pytest.mark.parametrize(
    "content",
    [b"plain", gzip.compress(b""), gzip.compress(b"\0\0\x08\1\0\0\0\3ab")],
    ids=["not gzip", "empty", "cut short"],  # the bytes hold the time, and workers' IDs must agree
)
def test_a_bad_idx_file_is_named(tmp_path, content):
    (tmp_path / "images.gz").write_bytes(content)
    with pytest.raises(ValueError, match=r"images\.gz"):
        read_idx(tmp_path / "images.gz")


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "file"
    storage.write(path, {"kind": "test"}, {"a": np.arange(9)})
    assert storage.read(path)[1]["a"].tolist() == list(range(9))
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(ValueError, match="cut short"):
        storage.read(path)


@pytest.mark.slow
def test_mnist_keeps_its_official_test_set(real_table):
    data = prepare_typed(real_table("mnist16"), "classification", (0.0833, 0))
    assert data.test.x.shape == (10_000, 256)
    assert data.test.y[:5].tolist() == [7, 2, 1, 0, 4]
    assert len(data.train) + len(data.valid) == 60_000
    assert data.train.x.mean() == pytest.approx(0.131, abs=0.003)
