"""From format version 1 to version 2.

Everything here describes files that users already hold, so it must not follow later changes to the
classes. It imports none of them.
"""

import copy
from typing import Any

import numpy as np

# A version 1 file may lack these settings. It then meant the values here.
_RANKING = {"stacked": False, "tree_rounds": 0, "tree_rows": 24_000, "fresh_rows": False}
_GREEDY = _RANKING | {"expects_gaps": False}
DEFAULTS: dict[str, dict[str, Any]] = {
    "greedy": _GREEDY,
    "eddi": _GREEDY,
    "static": _RANKING,
    "random": _RANKING,
}
_NETWORK = {"network_layers": 2, "network_bins": 0}
# An agent had no loss baseline, and no predictor network, whose sizes here are without effect.
_AGENT = _NETWORK | {
    "network_steps": 0,
    "network_width": 128,
    "network_learning_rate": 3e-3,
    "network_dropout": 0.0,
    "network_batch": 256,
    "following_steps": 1000,
    "random_share": 0.15,
    "loss_baseline": False,
    "head_corrects": True,
}
# In version 1 these were constants of the code.
CONSTANTS: dict[str, dict[str, Any]] = {
    "image_mixture": {"shortlist_share": None},
    "gaussian_mixture": {"pooled_rounds": 0, "curved": False},
    "categorical_mixture": {"class_cuts": 0, "blur": 0, "shrinks": False},
    "greedy": _NETWORK | {"fewest_rows_to_tune": 200, "saves_for_best": False},
    "eddi": _NETWORK | {"fewest_rows_to_tune": 200, "saves_for_best": False},
    "static": _NETWORK | {"saves_for_best": False},
    "random": _NETWORK,
    "gsmrl": _AGENT
    | {"stop_sharpness": 3.0, "stop_entropy_bonus": 0.0, "surrogate_may_predict": True},
    "genex": _NETWORK
    | {
        "delta": None,
        "fill_budget": False,
        "borrowed_rows": 0,
        "retrain_rate_share": 0.25,
        "shrink_generated": True,
    },
    "jafa": _AGENT | {"encoder": "set_lstm", "marks_gaps": False},
}
PROBLEM: dict[str, Any] = {
    "shared_costs": [],
    "requires": [],
    "max_rounds": None,
    "n_categories": [],
    "pixel_spread": 4.0,
}
NEW_PARAMS = (
    "method_params",
    "shared_costs",
    "requires",
    "max_rounds",
    "missing",
    "decimal",
    "mean_budget",
    "error_costs",
    "min_recall",
    "coverage",
)
MISSING_IN_TEXT = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"]
MISSING_IN_NUMBERS = [*MISSING_IN_TEXT, "none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"]
RENAMED_SETTINGS = {"rate": "learning_rate", "network_rate": "network_learning_rate"}
WITH_STOP_RULE = ("greedy", "eddi", "static", "random")
NO_SURROGATE = "base"


def _entry(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    complete = DEFAULTS.get(name, {}) | CONSTANTS.get(name, {}) | settings
    renamed = {RENAMED_SETTINGS.get(key, key): value for key, value in complete.items()}
    return {"name": name, "settings": renamed}


def _reading(levels: list[Any] | None) -> dict[str, Any]:
    """Version 1 kept no number style and no range: each file's own cells decide the mark."""
    if levels is None:
        kind, missing = "number", MISSING_IN_NUMBERS
    else:
        learned = {str(level).strip().casefold() for level in levels}
        kind, missing = "category", [word for word in MISSING_IN_TEXT if word not in learned]
    unknown = {"mark": None, "unit": "", "low": None, "high": None, "match_case": False}
    return {"kind": kind, "missing": missing} | unknown


def _with_genex_predictor(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each bucket served every start and read every feature, so no case needs a shared network."""
    if "genex/trust" not in arrays:
        return arrays
    everything = np.ones(arrays["genex/trust"].shape, dtype=bool)
    new = {"genex/buckets.starts": everything, "genex/predictor.reads": everything}
    for name, values in arrays.items():
        new[name.replace("genex/classifiers.", "genex/predictor.tuned.")] = values
        if name.startswith("genex/classifiers.0."):
            new[name.replace("classifiers.0.", "predictor.shared.")] = values
    return new


def migrate(
    model: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    new = copy.deepcopy(model)
    new["problem"] |= PROBLEM
    new["estimator"]["params"] |= dict.fromkeys(NEW_PARAMS)
    for column in new["columns"]:
        column["reading"] = _reading(column["levels"])
    labels = None if model["classes"] is None else model["classes"]["values"]
    new["target"] = {"reading": _reading(labels), "spellings": None}
    if labels and not any(isinstance(label, str | bool) for label in labels):
        new["target"]["reading"]["missing"] = MISSING_IN_NUMBERS
    new["surrogates"] = [_entry(name, settings) for name, settings in model["surrogates"].items()]
    new["policies"] = []
    for name, policy in model["policies"].items():
        surrogate = None if policy["surrogate"] == NO_SURROGATE else policy["surrogate"]
        new["policies"].append(_entry(name, policy["settings"]) | {"surrogate": surrogate})

    new_arrays = {}
    for name, values in _with_genex_predictor(arrays).items():
        owner, _, key = name.partition("/")
        if owner in WITH_STOP_RULE and key == "thresholds":
            values = np.append(values, np.inf)  # a stopping rule now also limits the spend
        if owner in model["policies"]:
            name = f"policies/{name}"
        elif owner in model["surrogates"]:
            name = f"surrogates/{name}"
        new_arrays[name] = values
    return new, new_arrays
