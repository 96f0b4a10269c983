"""Writes heart-train.csv, heart-test.csv and heart-costs.csv, from the UCI archive or a mirror."""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from afakit._datasets.catalogue import catalogue
from afakit._datasets.download import fetch
from afakit._datasets.heart import read_heart

CODES = {
    "sex": {0: "female", 1: "male"},
    "cp": {1: "typical", 2: "atypical", 3: "non-anginal", 4: "asymptomatic"},
    "restecg": {0: "normal", 1: "ST-T abnormal", 2: "hypertrophy"},
    "thal": {3: "normal", 6: "fixed defect", 7: "reversible defect"},
    "disease": {0: "no", 1: "yes"},
}

with tempfile.TemporaryDirectory() as folder:
    fetch(catalogue()["heart"].files[0], archive := Path(folder, "heart.zip"))
    heart = read_heart([archive])

table = pd.DataFrame(heart.x, columns=heart.feature_names).assign(disease=heart.y)
table = table.assign(**{name: table[name].map(words) for name, words in CODES.items()})
train, test = train_test_split(table, test_size=0.2, stratify=table.disease, random_state=0)
costs = pd.DataFrame({"feature": heart.feature_names, "cost": heart.prices})
for name, frame in {"train": train, "test": test, "costs": costs}.items():
    frame.to_csv(f"heart-{name}.csv", index=False, float_format="%g")
