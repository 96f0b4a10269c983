import os

import pytest
import torch
from reading import TABLES, Commands

from afakit import datasets
from afakit.surrogates._student import lessons, model, teacher

torch.set_num_threads(1)


# Every fit of a table trains a student, if only as its baseline. Most tests need only a rough one.
BRIEF = {
    (model, "STEPS"): (60, 60),
    (lessons, "MADE_UP_ROWS"): 1800,
    (teacher, "FOREST_TREES"): (3, 3),
    (teacher, "MAX_ROUNDS"): 30,
}
IN_FULL = {place: getattr(*place) for place in BRIEF}
for place, value in BRIEF.items():
    setattr(*place, value)


@pytest.fixture(autouse=True)
def _training_in_full(request, monkeypatch):
    if request.node.get_closest_marker("trained"):
        for (module, name), value in IN_FULL.items():
            monkeypatch.setattr(module, name, value)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_table(tmp_path_factory):
    """Reads a catalogue entry from the mirror, through the real download code."""
    if not os.environ.get("AFAKIT_DATA_MIRROR"):
        pytest.skip("needs real data: set AFAKIT_DATA_MIRROR (see docs/data.md)")
    folder = tmp_path_factory.mktemp("raw")
    return lambda name: datasets.load(name, folder)


@pytest.fixture
def on(tmp_path):
    """The commands on a folder of tests/tables, or else on the test's own folder."""
    return lambda folder=tmp_path: Commands(TABLES / folder, tmp_path / "model")
