"""Writes heart-train.csv, heart-test.csv and heart-costs.csv, from the UCI archive or a mirror."""

import pandas as pd
from sklearn.model_selection import train_test_split

from afakit import datasets

CODES = {
    "sex": {0: "female", 1: "male"},
    "cp": {1: "typical", 2: "atypical", 3: "non-anginal", 4: "asymptomatic"},
    "restecg": {0: "normal", 1: "ST-T abnormal", 2: "hypertrophy"},
    "thal": {3: "normal", 6: "fixed defect", 7: "reversible defect"},
    "disease": {0: "no", 1: "yes"},
}

heart = datasets.load("heart")
table = heart.X.assign(disease=heart.y)
table = table.assign(**{name: table[name].map(words) for name, words in CODES.items()})
train, test = train_test_split(table, test_size=0.2, stratify=table.disease, random_state=0)

costs = pd.DataFrame({"feature": list(heart.costs), "cost": list(heart.costs.values())})
for name, (fee, tests) in heart.shared_costs.items():
    costs.loc[costs.feature.isin(tests), ["shared", "shared_cost"]] = name, fee

for name, frame in {"train": train, "test": test, "costs": costs}.items():
    frame.to_csv(f"heart-{name}.csv", index=False, float_format="%g")
