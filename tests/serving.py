"""A real ``afakit serve`` on loopback, and a small model for it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
from helpers import afakit

PRICES = """feature,cost,group,label,unit,choices
age,€0,,How old are you?,years,
pain,€1.50,,How <b>bad</b> is it?,,none; mild; severe
tsh,€4,panel,,µg/l,
share,,panel,,,
"""
NAME_OF = {"How old are you?": "age", "How <b>bad</b> is it?": "pain"}


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    share = rng.integers(10, 90, rows)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, rows),
            "pain": rng.choice(["none", "mild", "severe"], rows),
            "tsh": rng.uniform(1, 120, rows).round(1),
            "share": [f"{value}%" for value in share],
        }
    )
    score = frame.tsh / 60 + 0.5 * (frame.pain == "severe") + share / 100 + frame.age / 50
    return frame, np.where(score > 2.7, "ill", "well")


def fitted(folder, method):
    frame, y = patients(300, 0)
    frame.assign(y=y).to_csv(folder / "data.csv", index=False)
    (folder / "costs.csv").write_text(PRICES)
    options = ["--costs", folder / "costs.csv", "--method", method, "--alpha", 0.01]
    afakit("fit", folder / "data.csv", "--target", "y", *options, "--out", folder / "model")
    return folder / "model"


@contextmanager
def served(model, *options):
    """Yields the process and its address."""
    command = [sys.executable, "-m", "afakit", "serve", model, "--port", "0", *options]
    environment = os.environ | {"AFAKIT_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            said = next(line for line in process.stderr if not line.startswith("Warning"))
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", said)[0]
        finally:
            process.kill()
