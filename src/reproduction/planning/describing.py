"""A run's resolved settings as text: ``./run settings TIER DATASET/METHOD``."""

import yaml

from afakit._core.settings import unknown_name
from reproduction.planning.config import Config, load_config
from reproduction.planning.runs import ResolvedRun, resolve_runs


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""


def _on_one_line(dumper: _Dumper, items: list[object]) -> yaml.SequenceNode:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(list, _on_one_line)


def _described(config: Config, run: ResolvedRun) -> dict[str, object]:
    facts = config.datasets[run.dataset].model_dump(mode="json")
    return {
        "run": f"{run.dataset}/{run.method}",
        "dataset": facts | {"source": facts["source"] or run.dataset},
        "device": config.tier.device,
        "seeds": list(run.seeds),
        "folds": run.folds,
        "budgets": list(run.budgets),
        "alphas": list(run.alphas),
        "validation_rows": run.validation_rows,
        "trials": run.trials,
        "policy": run.policy_name,
        "settings": run.settings,
        "surrogate": run.surrogate_name,
        "surrogate_settings": run.surrogate_settings,
    }


def describe(tier: str, name: str) -> str:
    """A YAML document for each run of a data set, or of a ``DATASET/METHOD``."""
    config = load_config(tier)
    runs: dict[str, list[ResolvedRun]] = {}
    for run in resolve_runs(config, config.tier.datasets):
        runs.setdefault(run.dataset, []).append(run)
        runs.setdefault(f"{run.dataset}/{run.method}", []).append(run)
    if name not in runs:
        raise unknown_name(f"run of the {tier} tier:", name, runs)
    documents = [_described(config, run) for run in runs[name]]
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False)
