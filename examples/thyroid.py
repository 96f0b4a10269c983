"""Writes thyroid-train.csv, thyroid-test.csv and thyroid-costs.csv, from UCI or a mirror."""

import numpy as np
import pandas as pd

from afakit import datasets

NORMAL = 3  # the other two classes are both kinds of illness
# The archive shrank each measurement to below 1. These give years, and a laboratory's usual scale.
SCALES = {"age": 100, "TSH": 1000, "T3": 100, "TT4": 1000, "T4U": 10}
# It states no units. These are the usual ones for values of that size, and T4U is a ratio.
UNITS = {"age": "years", "TSH": "mU/l", "T3": "nmol/l", "TT4": "nmol/l"}
LABELS = {
    "age": "Age",
    "sex": "Sex, in the archive's code",
    "on_thyroxine": "Is the patient on thyroxine?",
    "query_on_thyroxine": "Might the patient be on thyroxine?",
    "on_antithyroid_medication": "Is the patient on antithyroid medication?",
    "sick": "Is the patient unwell?",
    "pregnant": "Is the patient pregnant?",
    "thyroid_surgery": "Has the patient had thyroid surgery?",
    "I131_treatment": "Has the patient been treated with iodine-131?",
    "query_hypothyroid": "Is hypothyroidism suspected?",
    "query_hyperthyroid": "Is hyperthyroidism suspected?",
    "lithium": "Is the patient on lithium?",
    "goitre": "Does the patient have a goitre?",
    "tumor": "Does the patient have a tumour?",
    "hypopituitary": "Does the patient have hypopituitarism?",
    "psych": "Does the patient have psychiatric symptoms?",
    "TSH": "Thyroid-stimulating hormone, TSH",
    "T3": "Triiodothyronine, T3",
    "TT4": "Total thyroxine, TT4",
    "T4U": "Thyroxine uptake, T4U",
}

thyroid = datasets.load("thyroid")
table = thyroid.X.copy()
for measurement, scale in SCALES.items():
    table[measurement] *= scale
for question in table.columns.difference([*SCALES, "sex"]):
    table[question] = table[question].map({0: "no", 1: "yes"})
table["thyroid"] = np.where(thyroid.y == NORMAL, "normal", "ill")

prices = [f"${price:g}" for price in thyroid.costs.values()]
costs = pd.DataFrame({"feature": list(thyroid.costs), "cost": prices})
costs = costs.assign(label=costs.feature.map(LABELS), unit=costs.feature.map(UNITS))
files = {"train": table[~thyroid.is_test], "test": table[thyroid.is_test], "costs": costs}
for name, frame in files.items():
    frame.to_csv(f"thyroid-{name}.csv", index=False, float_format="%g")
