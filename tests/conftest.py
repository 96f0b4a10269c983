import os
from pathlib import Path

import pytest
import torch

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_table(tmp_path_factory):
    """Reads a catalogue entry from the mirror, through the real download code."""
    from afakit._datasets.catalogue import catalogue
    from afakit._datasets.table import reader
    from afakit._experiments.jobs import download

    if not os.environ.get("AFAKIT_DATA_MIRROR"):
        pytest.skip("needs real data: set AFAKIT_DATA_MIRROR (see docs/data.md)")
    folder = tmp_path_factory.mktemp("raw")

    def read(name):
        source = catalogue()[name]
        for file in source.files:
            download.work(
                {"file": file.model_dump(), "reader": source.reader}, {}, folder / file.name
            )
        return reader(source.reader)([Path(folder, f.name) for f in source.files], **source.options)

    return read
