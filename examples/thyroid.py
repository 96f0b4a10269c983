"""Writes thyroid-train.csv, thyroid-test.csv and thyroid-costs.csv, from UCI or a mirror."""

import numpy as np
import pandas as pd

from afakit import datasets

NORMAL = 3  # the other two classes are both kinds of illness
# The archive shrank each measurement to below 1. These give years, and a laboratory's usual scale.
SCALES = {"age": 100, "TSH": 1000, "T3": 100, "TT4": 1000, "T4U": 10}

thyroid = datasets.load("thyroid")
table = thyroid.X.copy()
for measurement, scale in SCALES.items():
    table[measurement] *= scale
for question in table.columns.difference([*SCALES, "sex"]):
    table[question] = table[question].map({0: "no", 1: "yes"})
table["thyroid"] = np.where(thyroid.y == NORMAL, "normal", "ill")

prices = [f"${price:g}" for price in thyroid.costs.values()]
costs = pd.DataFrame({"feature": list(thyroid.costs), "cost": prices})
files = {"train": table[~thyroid.is_test], "test": table[thyroid.is_test], "costs": costs}
for name, frame in files.items():
    frame.to_csv(f"thyroid-{name}.csv", index=False, float_format="%g")
