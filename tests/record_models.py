"""Saves small models in today's format, and what they do: python tests/record_models.py [NAME...]

A file that exists is left alone, since it stands for those that users hold.
"""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import BRIEF

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, datasets
from afakit._model.file import FORMAT_VERSION
from afakit.policies._base import POLICIES

FOLDER = Path(__file__).parent / f"fixtures/version{FORMAT_VERSION}"
RECORDED_ROWS = 8
BUDGETS = (None, 3, 12)
PRICES = {
    "costs": {"age": 0, "pain": 2, "lipids": 4, "scan": 5},
    "feature_groups": {"lipids": ["chol", "hdl"]},
}
RULES = {"shared_costs": {"needle": (1.5, ["lipids", "noise"])}, "requires": {"scan": ["pain"]}}
METHODS = (
    "cascade",
    "greedy",
    "static",
    "planner",
    "tree",
    "forward",
    "gdfs",
    "gsmrl",
    "jafa",
    "genex",
)
# What a model may answer beside its prediction.
EXTRAS = ("probabilities", "sets", "intervals")


def clinic(rows):
    """A table with text, truth values and telling gaps, and a score that depends on it."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=rows)
    x = pd.DataFrame(
        {
            "age": rng.normal(55, 8, rows).round(),
            "pain": pd.cut(risk + rng.normal(size=rows), 3, labels=["none", "mild", "sévère"]),
            "smoker": rng.random(rows) < 0.3,
            "chol": rng.normal(5 + risk / 2, 0.6).round(2),
            "hdl": rng.lognormal(0.2, 0.3, rows).round(2),
            "scan": rng.normal(risk, 0.4).round(2),
            "noise": rng.normal(size=rows).round(2),
        }
    ).astype({"pain": str})
    x.loc[(risk < 0) & (rng.random(rows) < 0.4), "scan"] = np.nan
    return x, risk + x.smoker / 2


def briefly(method):
    fields = POLICIES[method].settings_type.model_fields
    settings = {name: value for name, value in BRIEF.items() if name in fields}
    if method == "jafa":
        settings["encoder"] = "summed"
    return {"method": method, "method_params": settings, **PRICES}


def kinds():
    """By name: an estimator that is not yet fitted, its rows and their targets."""
    x, score = clinic(600)
    labels = np.where(score > 0.5, "ill", "well")
    found = {}
    for method in METHODS:
        found[f"classification-{method}"] = AcquisitionClassifier(**briefly(method)), x, labels
    for method in ("greedy", "planner", "tree", "forward"):
        found[f"regression-{method}"] = AcquisitionRegressor(**briefly(method)), x, score

    classifiers = {
        "rules": RULES | {"max_rounds": 2},
        "error-costs": {"error_costs": {"ill": 5}},
        "promises": {"min_recall": {"ill": 0.9}, "coverage": 0.9},
        "mean-budget": {"mean_budget": 4},
    }
    for name, settings in classifiers.items():
        found[name] = AcquisitionClassifier(**briefly("greedy"), **settings), x, labels
    found["intervals"] = AcquisitionRegressor(**briefly("greedy"), coverage=0.9), x, score
    found["long-tail"] = AcquisitionRegressor(**briefly("greedy")), x, np.exp(1.5 * score)
    targets = np.column_stack([score, x.chol + x.hdl])
    found["several-targets"] = AcquisitionRegressor(**briefly("greedy")), x, targets

    typed = x.assign(chol=x.chol.map(lambda value: f"{value} mmol/l".replace(".", ",")))
    typed.loc[::7, "chol"] = "not done"
    reader = AcquisitionClassifier(**briefly("greedy"), missing=["not done"], decimal=",")
    found["typed-text"] = reader, typed, labels
    found["small-classification"] = AcquisitionClassifier(**PRICES), x[:150], labels[:150]
    found["small-regression"] = AcquisitionRegressor(**PRICES), x[:150], score[:150]
    found["reconstruction"] = InstanceRecognizer(**briefly("greedy")), x[:300], None

    x, score = clinic(1500)
    found["auto"] = AcquisitionClassifier(**PRICES), x, score > 0.5
    digits = datasets.load("digits")
    is_low = digits.y < 2
    images = AcquisitionClassifier(**briefly("greedy") | {"costs": None, "feature_groups": None})
    found["image"] = images.set_params(**digits.settings), digits.X[is_low], digits.y[is_low]
    return found | student_kinds() | rarer_kinds()


def student_kinds():
    """The default policy with each of its optional parts."""
    x, score = clinic(600)
    labels = np.where(score > 0.5, "ill", "well")
    classifiers = {
        "auto-rounds": RULES | {"max_rounds": 2},
        "auto-time": {"time_order": True},
        "auto-error-costs": {"error_costs": {"ill": 5}, "informative_gaps": ["scan"]},
        "auto-guarantees": {"min_recall": {"ill": 0.9}, "coverage": 0.9},
    }
    found = {
        name: (AcquisitionClassifier(**PRICES, **settings), x, labels)
        for name, settings in classifiers.items()
    }
    found["auto-with-gaussian"] = AcquisitionRegressor(**PRICES), x, x.chol + x.age / 10
    return found


def rarer_kinds():
    x, score = clinic(600)
    labels = np.where(score > 0.5, "ill", "well")
    found = {}
    for method in ("random", "eddi"):
        found[f"classification-{method}"] = AcquisitionClassifier(**briefly(method)), x, labels
    for method in ("static", "gdfs", "gsmrl", "jafa"):
        found[f"regression-{method}"] = AcquisitionRegressor(**briefly(method)), x, score
    late_and_free = {"costs": PRICES["costs"] | {"noise": 0}, "time_order": True}
    for method in ("static", "tree", "gsmrl"):
        found[f"time-{method}"] = (
            AcquisitionClassifier(**briefly(method) | late_and_free),
            x,
            labels,
        )
    grouped = {"feature_groups": {"lipids": ["chol", "hdl"], "imaging": ["scan", "noise"]}}
    classifiers = {
        "acflow": {"surrogate": "acflow"},
        "balanced": {"class_weight": "balanced"},
        "alpha": {"alpha": 0.03},
        "prerequisite-in-group": grouped | {"costs": None, "requires": {"lipids": ["scan"]}},
    }
    for name, settings in classifiers.items():
        found[name] = AcquisitionClassifier(**briefly("greedy") | settings), x, labels
    blend = briefly("greedy")
    blend["method_params"] |= {"stacked": False}
    found["blend"] = AcquisitionClassifier(**blend), x, labels
    found["own-method"] = AcquisitionClassifier(**briefly("cheapest")), x, labels
    digits = datasets.load("digits")
    corner = digits.X.iloc[:, [8 * row + column for row in range(2, 6) for column in range(2, 6)]]
    found["image-mixture"] = AcquisitionClassifier(image_shape=(4, 4)), corner, digits.y % 2
    return found


def step_answers(steps):
    """The probabilities or the numbers at each step of `Acquisition.to_frame`."""
    probabilities = steps.filter(like="p(")
    shown = steps.prediction if probabilities.empty else probabilities
    return np.array(shown.to_numpy().tolist(), float)


def record_of(trace, budget):
    steps = trace.to_frame()
    record = {
        "budget": budget,
        "features": steps.features.map(list).tolist(),
        "cost": steps.cost.astype(float).round(5).tolist(),
        "steps": step_answers(steps).round(5).tolist(),
        "prediction": trace.prediction.tolist(),
    }
    extras = {name: getattr(trace, name) for name in EXTRAS}
    return record | {name: value.tolist() for name, value in extras.items() if value is not None}


def predicted(model, rows):
    """What `predict` says of the whole rows, and of the same with every other cell emptied."""
    is_emptied = np.indices(rows.shape).sum(0) % 2 == 0
    predict = getattr(model, "predict_proba", model.predict)
    return predict(pd.concat([rows, rows.mask(is_emptied)])).round(5).tolist()


def stored_case(model, row):
    """A live case with a paid answer and, if it asks on, a skip; and what it asks for next."""
    case = model.start()
    while not case.cost and (request := case.next()):
        case.observe({name: row[name] for name in request.features})
    if request := case.next():
        case.skip(*request.features)
    request = case.next()
    return {"state": case.to_dict(), "next": request and list(request.features), "cost": case.cost}


def register_own_method():
    runpy.run_path(str(Path(__file__).parents[1] / "examples/cheapest.py"), run_name="cheapest")


def main():
    register_own_method()
    FOLDER.mkdir(exist_ok=True)
    for name, (model, x, y) in kinds().items():
        path = FOLDER / f"{name}.afakit"
        if path.exists() or name not in (sys.argv[1:] or [name]):
            continue
        model.fit(x, y)
        rows = json.loads(x[:RECORDED_ROWS].to_json(orient="records"))
        traces = [model.acquire(pd.DataFrame(rows), budget) for budget in BUDGETS]
        record = {"rows": rows, "traces": list(map(record_of, traces, BUDGETS))}
        record["predicted"] = predicted(model, pd.DataFrame(rows))
        record["case"] = stored_case(model, rows[0])
        path.with_suffix(".json").write_text(json.dumps(record) + "\n")
        model.save(path)


if __name__ == "__main__":
    main()
