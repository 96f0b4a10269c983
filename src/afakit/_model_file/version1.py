"""From format version 1 to version 2.

Everything here describes files that users already hold, so it must not follow later changes to the
classes. It imports none of them.
"""

import copy
from typing import Any

import numpy as np

# A version 1 file may lack these settings. It then meant the values here.
_RANKING = {"stacked": False, "tree_rounds": 0, "tree_rows": 24_000}
_GREEDY = _RANKING | {"expects_gaps": False}
DEFAULTS: dict[str, dict[str, Any]] = {
    "greedy": _GREEDY,
    "eddi": _GREEDY,
    "static": _RANKING,
    "random": _RANKING,
}
# In version 1 these were constants of the code.
CONSTANTS: dict[str, dict[str, Any]] = {
    "greedy": {"fewest_rows_to_tune": 200},
    "eddi": {"fewest_rows_to_tune": 200},
    "gsmrl": {"stop_sharpness": 3.0},
}
PROBLEM: dict[str, Any] = {
    "shared_costs": [],
    "requires": [],
    "max_rounds": None,
    "n_categories": [],
    "pixel_spread": 4.0,
}
PARAMS = {"method_params": None, "shared_costs": None, "requires": None, "max_rounds": None}
RENAMED_SETTINGS = {"rate": "learning_rate", "network_rate": "network_learning_rate"}
WITH_STOP_RULE = ("greedy", "eddi", "static", "random")
NO_SURROGATE = "base"


def _entry(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    complete = DEFAULTS.get(name, {}) | CONSTANTS.get(name, {}) | settings
    renamed = {RENAMED_SETTINGS.get(key, key): value for key, value in complete.items()}
    return {"name": name, "settings": renamed}


def migrate(
    model: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    new = copy.deepcopy(model)
    new["problem"] |= PROBLEM
    new["estimator"]["params"] |= PARAMS
    new["surrogates"] = [_entry(name, settings) for name, settings in model["surrogates"].items()]
    new["policies"] = []
    for name, policy in model["policies"].items():
        surrogate = None if policy["surrogate"] == NO_SURROGATE else policy["surrogate"]
        new["policies"].append(_entry(name, policy["settings"]) | {"surrogate": surrogate})

    new_arrays = {}
    for name, values in arrays.items():
        owner, _, key = name.partition("/")
        if owner in WITH_STOP_RULE and key == "thresholds":
            values = np.append(values, np.inf)  # a stopping rule now also limits the spend
        if owner in model["policies"]:
            name = f"policies/{name}"
        elif owner in model["surrogates"]:
            name = f"surrogates/{name}"
        new_arrays[name] = values
    return new, new_arrays
