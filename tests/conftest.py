import os

import pytest
import torch
from reading import TABLES, Commands

from afakit import datasets

torch.set_num_threads(1)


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
