"""Turns a tier of ``params.yaml`` into jobs, each with a key in the name of its output."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from afakit._datasets.catalogue import Source, catalogue
from afakit._experiments.config import Dataset, Params, Run, Values, explain, load_params
from afakit._experiments.keys import Sources, imported_names, key
from afakit._policies.base import policy_type
from afakit._settings import exports, unknown_name
from afakit._surrogates.base import surrogate_type

PARAMS = Path("params.yaml")


@dataclass(frozen=True)
class Job:
    kind: str  # the module of `afakit._experiments.jobs` that does it
    output: str
    spec: dict[str, Any]
    inputs: dict[str, str]


class Plan:
    """``jobs`` maps each output path to the job that writes it."""

    def __init__(self, params: Params, tier: str) -> None:
        if tier not in params.tiers:
            raise unknown_name("tier", tier, params.tiers)
        self.params, self.name, self.tier = params, tier, params.tiers[tier]
        self.jobs: dict[str, Job] = {}
        self._sources, self._catalogue = Sources(), catalogue()
        self._check_settings()
        for name, dataset in self.tier.datasets.items():
            for run in dataset.runs:
                for seed in run.seeds or dataset.seeds or self.tier.seeds:
                    self._add_runs(name, dataset, run, seed)
        self._add_report()

    def outputs(self, *kinds: str) -> list[str]:
        return [output for output, job in self.jobs.items() if job.kind in kinds]

    def _add(
        self,
        kind: str,
        pattern: str,
        spec: dict[str, Any],
        inputs: dict[str, str],
        modules: Iterable[str] = (),
    ) -> str:
        code = self._sources.hashes([f"afakit._experiments.jobs.{kind}", *modules])
        output = pattern.format(tier=self.name, key=key(spec, inputs, code))
        self.jobs[output] = Job(kind, output, spec, inputs)
        return output

    def _check_settings(self) -> None:
        """Settings that no run uses are checked too."""
        types = exports("afakit._policies", "POLICY") | exports("afakit._surrogates", "SURROGATE")
        for name, method in self.params.methods.items():
            _resolved(policy_type(method.policy), f"methods.{name}", method.settings)
        places = {f"tiers.{self.name}": self.tier.settings}
        places |= {f"data set {name}": entry.settings for name, entry in self.tier.datasets.items()}
        for place, settings in places.items():
            for name, values in settings.items():
                if name not in types:
                    raise unknown_name(
                        f"policy or surrogate in the settings of {place}:", name, types
                    )
                _resolved(types[name], f"{place}, settings of {name}", values)

    def _settings(self, dataset: Dataset, name: str) -> Values:
        return self.tier.settings.get(name, {}) | dataset.settings.get(name, {})

    def _add_data(self, name: str, dataset: Dataset, seed: int) -> str:
        source = dataset.source or name
        if not isinstance(source, Source):
            if source not in self._catalogue:
                raise unknown_name("data source", source, self._catalogue)
            source = self._catalogue[source]
        reader, files = f"afakit._datasets.{source.reader}", {}
        for number, file in enumerate(source.files):
            # Its checksum alone says whether a download is current.
            output = f"data/{self.name}/raw/{key(file.sha256)}/{Path(file.name).name}"
            spec = {"file": file.model_dump(), "reader": source.reader}
            self.jobs[output] = Job("download", output, spec, {})
            files[f"file{number:03}"] = output
        spec = source.model_dump(exclude={"files"}) | dataset.model_dump(
            include={"task", "balanced"}
        )
        pattern = f"data/{{tier}}/prepared/{name}-s{seed}-{{key}}.safetensors"
        return self._add("prepare", pattern, spec | {"seed": seed}, files, [reader])

    def _add_surrogate(
        self, name: str, dataset: Dataset, surrogate: str, seed: int, data: str
    ) -> str:
        model = surrogate_type(surrogate)
        if dataset.task not in model.tasks:
            raise ValueError(f"Data set {name}: {surrogate} does not handle {dataset.task}.")
        settings = _resolved(model, f"data set {name}", self._settings(dataset, surrogate))
        spec = {"dataset": name, "surrogate": surrogate, "settings": settings}
        spec |= {"seed": seed, "device": self.tier.device}
        pattern = f"results/{{tier}}/surrogates/{name}/{surrogate}-s{seed}-{{key}}.safetensors"
        return self._add("surrogate", pattern, spec, {"data": data}, [model.__module__])

    def _add_runs(self, name: str, dataset: Dataset, run: Run, seed: int) -> None:
        if run.method not in self.params.methods:
            raise unknown_name("method", run.method, self.params.methods)
        method = self.params.methods[run.method]
        policy, where = policy_type(method.policy), f"data set {name}, run {run.method}"
        inputs, surrogate = {"data": self._add_data(name, dataset, seed)}, "none"
        if policy.needs_surrogate:
            surrogate = policy.fixed_surrogate or run.surrogate or dataset.surrogate
            inputs["surrogate"] = self._add_surrogate(
                name, dataset, surrogate, seed, inputs["data"]
            )
        if run.surrogate not in (None, surrogate):
            raise ValueError(f"{where}: this method cannot use the surrogate {run.surrogate}.")
        most = run.max_budget or max(dataset.budgets)
        values = self._settings(dataset, method.policy) | method.settings | run.settings
        spec: dict[str, Any] = {
            "dataset": name,
            "method": run.method,
            "policy": method.policy,
            "surrogate": surrogate,
            "settings": _resolved(policy, where, values),
            "seed": seed,
            "device": self.tier.device,
            "validation_rows": dataset.validation_rows,
        }
        alphas = run.alphas or dataset.alphas
        if policy.trains_per_alpha:
            goals = {f"-a{alpha:g}": {"alphas": [alpha], "budgets": [most]} for alpha in alphas}
        else:
            budgets = sorted({most, *(budget for budget in dataset.budgets if budget < most)})
            goals = {"": {"alphas": list(alphas), "budgets": budgets}}
        for suffix, goal in goals.items():
            stem = f"{name}/{run.method}-{surrogate}{suffix}-b{most:g}-s{seed}"
            prefix = f"results/{self.name}/runs/{stem}-"
            if any(output.startswith(prefix) for output in self.jobs):
                raise ValueError(f"{where}: listed twice. Give one of them another method name.")
            self._add("run", prefix + "{key}.safetensors", spec | goal, inputs, [policy.__module__])

    def _add_report(self) -> None:
        folder = f"results/{self.name}/report"
        fitted = {output: output for output in self.outputs("surrogate", "run")}
        stamp = f"{folder}/stamps/tables-{{key}}"
        tables = self._add("tables", stamp, {"folder": folder}, fitted)
        for name, parameters in self.tier.notebooks.items():
            path = Path("notebooks", f"{name}.py")
            if not path.is_file():
                raise unknown_name("notebook", name, (p.stem for p in path.parent.glob("*.py")))
            text = path.read_text("utf-8")
            spec = {"name": name, "text": text, "folder": folder, "parameters": parameters}
            stamp = f"{folder}/stamps/{name}-{{key}}"
            self._add("notebook", stamp, spec, {"tables": tables}, imported_names(text))


def _resolved(model: Any, where: str, values: Values) -> Values:
    """Every setting of a policy or surrogate, defaults included."""
    try:
        resolved: Values = model.settings_type(**values).model_dump(mode="json")
    except ValidationError as error:
        raise explain(error, f"{PARAMS}: {where}") from None
    return resolved


def load_plan(tier: str) -> Plan:
    return Plan(load_params(PARAMS), tier)
