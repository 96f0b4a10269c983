"""From each earlier format of a saved model to the next.

Everything here describes files that users already hold, so it must not follow later changes to the
classes. It imports none of them.
"""

import copy
import math
from typing import Any

import numpy as np

Stored = dict[str, Any]
Arrays = dict[str, np.ndarray]

# Format 1 to 2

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


def from_format_1(model: Stored, arrays: Arrays) -> tuple[Stored, Arrays]:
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


# Format 2 to 3

NO_STOP = [-1.0, -1.0, math.inf]
NO_CALIBRATION = {
    "sharpness": 1.0,
    "class_shares": [],
    "shifts": [],
    "rows": 0,
    "cutoffs": [],
    "set_cutoff": None,
    "half_widths": [],
}
# Greedy with the surrogate as its predictor. The sizes here are then without effect.
_PLAIN_GREEDY: Stored = {
    **_GREEDY,
    **CONSTANTS["greedy"],
    "network_steps": 0,
    "network_width": 128,
    "network_learning_rate": 3e-3,
    "network_dropout": 0.0,
    "network_batch": 256,
    "jitter": 0.0,
    "mask_rows": 10_000,
    "random_share": 0.0,
    "extra_predictors": [],
    "time_priors": [10.0],
    "time_draws": 10,
}
# The settings that format 3 added, with the values that format 2 meant.
NEW_IN_3: dict[str, Stored] = {
    "gsmrl": {"marks_gaps": True, "per_feature_actor": False, "start": _PLAIN_GREEDY},
    "jafa": {"stop_action": True, "fine_tuning_share": 1.0},
    "forward": {"marks_gaps": True},
    "acflow": {"imputation_weight": 0.0},
    "genex": {"generator_reads_queried": False, "groups_per_step": 1, "pooled_steps": 0},
}
# >60 was 60, a date was a category, and each cell was taken as it was written.
READING_IN_2: Stored = {
    "step": 0.0,
    "dates": "",
    "choices": [],
    "is_scale": False,
    "skips_text": False,
    "is_literal": True,
}


def _stop(rule: list[float]) -> list[float | None]:
    risk, gain, spend = rule
    return [risk, gain, None if spend == math.inf else spend]


def _take(arrays: Arrays, prefix: str) -> Arrays:
    """Removes the arrays of one owner, and returns them without its prefix."""
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}


def _with_one_stack(state: Arrays) -> Arrays:
    """A ranking policy had a network, and then a stack or a blend with the surrogate."""
    share = float(state.pop("network_share"))
    network, trees = _take(state, "network."), _take(state, "stack.trees.")
    state |= {f"stack.members.network.{name}": values for name, values in network.items()}
    state |= {f"stack.members.trees.{name}": values for name, values in trees.items()}
    blend = [1 - share, share] if network else [1.0]
    state.setdefault("stack.weights", np.array([blend, blend], np.float32))
    state.setdefault("stack.most_known", np.array(1, np.float32))
    return state


def _with_trust_per_plan(state: Arrays) -> Arrays:
    """GENEX had one trust for all plans, and its classifiers had weights that they never read."""
    plans = state["chosen"].shape[1]
    state["trust"] = state["trust"][:, None].repeat(plans, axis=1)
    for number, reads in enumerate(state["predictor.reads"]):
        name = f"predictor.tuned.{number}.layers.0.weight"
        state[name] = np.ascontiguousarray(state[name][:, np.tile(reads, 2)])
    return state


def _with_plain_start(state: Arrays) -> Arrays:
    """GSMRL started from a greedy policy that had no predictor, and no limit on its spend."""
    return state | {
        "start_rule": np.append(state["start_rule"], np.inf),
        "start.time_prior": np.array([10], np.float32),
        "start.stack.weights": np.ones((2, 1), np.float32),
        "start.stack.most_known": np.array(1, np.float32),
    }


def _without_stops(model: Stored, arrays: Arrays) -> dict[str, list[float]]:
    """Takes each stop rule out of its policy, and returns those by name."""
    stops = {}
    for entry in model["policies"]:
        name = entry["name"]
        state = _take(arrays, f"policies/{name}/")
        entry["settings"] |= NEW_IN_3.get(name, {})
        ranks = "network_share" in state  # as a method from outside the package may
        if ranks or name in ("forward", "gdfs"):
            stops[name] = state.pop("thresholds").tolist()
        if ranks:
            state = _with_one_stack(state)
            entry["settings"]["extra_predictors"] = []
        if "time_prior" in state:  # one served all budgets
            state["time_prior"] = state["time_prior"].reshape(1)
        if name == "genex":
            state = _with_trust_per_plan(state)
        if name == "gsmrl":
            state = _with_plain_start(state)
        if name == "gdfs":
            layers = _take(state, "predictor.")
            state |= {f"predictor.layers.{key}": values for key, values in layers.items()}
        arrays |= {f"policies/{name}/{key}": values for key, values in state.items()}
    return stops


def _first_prices(problem: Stored) -> list[float]:
    return [
        price + sum(fee for _, fee, groups in problem["shared_costs"] if group in groups)
        for group, price in enumerate(problem["prices"])
    ]


def _routers(model: Stored, stops: dict[str, list[float]]) -> tuple[Stored, Stored]:
    """The routers by use, and the baselines, from the names and flags that stood for them."""
    choices = model["choices"]
    method, backup = choices["method"], choices.get("backup_method")
    budget_method = choices.get("budget_method") or method
    calibrations = model.get("calibrations", {})
    chosen = calibrations.get(method, NO_CALIBRATION)
    spend_all = [-1.0, 1e-5 / max(*_first_prices(model["problem"]), 1e-9), math.inf]

    def route(name: str, stops_early: bool) -> Stored:
        own = calibrations.get(name, chosen)
        calibration = {key: own[key] for key in ("class_shares", "shifts")}
        rule = NO_STOP if name not in stops else stops[name] if stops_early else spend_all
        return {
            "policy": name,
            "stop": _stop(rule),
            "calibration": calibration | {"inverse_temperature": own["sharpness"]},
        }

    def router(names: list[str], stops_early: bool, thresholds: Stored = chosen) -> Stored:
        own = {key: thresholds[key] for key in ("cutoffs", "set_cutoff", "half_widths")}
        decision: Stored = dict.fromkeys(
            ["levels", "by_budget", "unfinished", "spreads", "bounds"], ()
        )
        decision["at_own_stop"] = own | {"shifts": []}  # which served every stage
        return {
            "routes": [route(name, stops_early) for name in names],
            "decision": decision | {"calibration_rows": thresholds["rows"], "deferral_price": None},
        }

    def backed(name: str) -> list[str]:
        return [name, backup] if backup and name == "tree" else [name]

    routers = {"own_stop": router(backed(method), True)}
    routers["under_budget"] = routers["spending"] = router(backed(budget_method), False)
    if choices["alpha_given"]:
        routers["under_budget"] = router(
            backed(budget_method if method == "tree" else method), True
        )
    baselines = {name: router([name], False) for name in ("static", "random")}
    if any(entry["name"] == "tree" for entry in model["policies"]):
        baselines["tree"] = router(["tree"], False, calibrations.get("tree", chosen))
    return routers, baselines


def from_format_2(model: Stored, arrays: Arrays) -> tuple[Stored, Arrays]:
    new, arrays = copy.deepcopy(model), dict(arrays)
    new["routers"], new["baselines"] = _routers(model, _without_stops(new, arrays))
    new.pop("calibrations", None)
    choices, estimator = new.pop("choices"), new.pop("estimator")
    params = estimator["params"] | {"informative_gaps": None, "feature_info": None}
    params |= {"reference_model": None, "min_agreement": None}
    min_recall, coverage = params["min_recall"] or {"pairs": []}, params["coverage"]
    points = arrays.pop("curve", np.zeros(0)).tolist()
    new |= {
        "params": params,
        "named": estimator["named"],
        "by_position": not estimator["named"],  # only text counted as a column's name
        "seed": choices["seed"],
        "validation": choices.get("validation", {}),
        "guarantee": [min_recall, coverage, None, False]
        if min_recall["pairs"] or coverage
        else None,
        "curve": [[spend, loss, _stop(rule)] for spend, loss, *rule in points],
    }
    new.setdefault("target_range", None)
    new["target"].setdefault("positive", None)
    own_name = [] if estimator["target"] is None else [estimator["target"]]
    new["target"]["names"] = new["target"].get("names") or own_name
    for column in new["columns"]:
        column.setdefault("is_ordered", False)
        column["label"] = ""
    new["subject"] = None
    new["currency"] = ""
    for owner in (new["target"], *new["columns"]):
        owner["reading"] |= READING_IN_2

    # Whatever cost nothing was known from the start, and a prerequisite was a whole group.
    undated = list(range(len(model["problem"]["prices"])))
    new["problem"] |= {"required_values": [], "undated": undated, "informative_gaps": []}
    for entry in new["surrogates"]:  # each knew the gaps that it read as values
        gaps = arrays.pop(f"surrogates/{entry['name']}/telling_gaps", np.zeros(0))
        entry["informative_gaps"] = np.flatnonzero(gaps).tolist()
        entry["settings"] |= NEW_IN_3.get(entry["name"], {})
    return new, arrays


MIGRATIONS = {1: from_format_1, 2: from_format_2}
