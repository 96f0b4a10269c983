"""Splits, scaling, synthetic tasks and the file format."""

import gzip
from dataclasses import replace

import numpy as np
import pytest
import torch

from afakit import _storage
from afakit._datasets.idx import read_idx
from afakit._datasets.prepared import Prepared
from afakit._datasets.preparing import prepare
from afakit._datasets.splitting import TEST, TRAIN, UNUSED, VALID, split, units
from afakit._datasets.synthetic import cube_ceiling, gate
from afakit._datasets.table import Table, numbered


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
def test_test_rows_shape_no_scaling(task, tmp_path):
    rng, is_test = np.random.default_rng(0), np.arange(200) >= 150
    table = Table(
        rng.normal(size=(200, 3)), rng.integers(2, size=200), numbered("x", 3), is_test=is_test
    )
    wild = replace(table, x=table.x + 1e3 * is_test[:, None], y=np.where(is_test, 1, table.y))
    prepare(table, task, balanced=True).save(tmp_path / "file")
    first, second = Prepared.load(tmp_path / "file"), prepare(wild, task, balanced=True)
    assert first.problem == second.problem
    assert torch.equal(first.train.x.sort(0).values, second.train.x.sort(0).values)


@pytest.mark.parametrize(("normal", "ceiling"), [(False, 0.890), (True, 0.858)])
def test_the_ceiling_of_cube(normal, ceiling):
    assert cube_ceiling(normal) == pytest.approx(ceiling, abs=0.002)


def test_gate_is_the_xor_of_the_named_pair():
    table = gate(5000, np.random.default_rng(0))
    first = 1 + 2 * table.x[:, :1].astype(int)
    pair = np.take_along_axis(table.x, first + np.arange(2), axis=1)
    assert np.array_equal(pair[:, 0] != pair[:, 1], table.y)
    assert (table.x[:, 9:] == table.y[:, None]).mean() == pytest.approx(0.62, abs=0.02)


@pytest.mark.parametrize(
    "content",
    [b"plain", gzip.compress(b""), gzip.compress(b"\0\0\x08\1\0\0\0\3ab")],
    ids=["not gzip", "empty", "cut short"],  # the bytes hold the time, and workers' IDs must agree
)
def test_a_bad_idx_file_is_named(tmp_path, content):
    (tmp_path / "images.gz").write_bytes(content)
    with pytest.raises(ValueError, match=r"images\.gz"):
        read_idx(tmp_path / "images.gz")


def test_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "file"
    _storage.write(path, {"format_version": 99}, {"a": np.arange(9)})
    with pytest.raises(ValueError, match="version 99"):
        _storage.read(path)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(ValueError, match="cut short"):
        _storage.read(path)


def test_mnist_keeps_its_official_test_set(real_table):
    data = prepare(real_table("mnist16"), "classification", (0.0833, 0))
    assert data.test.x.shape == (10_000, 256)
    assert data.test.y[:5].tolist() == [7, 2, 1, 0, 4]
    assert len(data.train) + len(data.valid) == 60_000
    assert data.train.x.mean() == pytest.approx(0.131, abs=0.003)
