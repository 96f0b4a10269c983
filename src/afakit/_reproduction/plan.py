"""Turns a tier of ``params.yaml`` into jobs, each with a key in the name of its output."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from afakit._datasets.catalogue import Source, catalogue
from afakit._experiments.config import Dataset, Params, Run, Values, explain, load_params
from afakit._experiments.keys import Sources, imported_names, key
from afakit._files import sha256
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
        sources, self._catalogue = Sources(), catalogue()
        self._code = cache(lambda modules: key(sources.hashes(modules)))
        self._hashes: dict[str, str] = {}
        self._stems: set[str] = set()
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
        code = self._code((f"afakit._experiments.jobs.{kind}", *modules))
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
        for name, ranges in self.params.search.items():
            for setting, choices in ranges.items():
                places |= {f"search, {name}.{setting} = {c}": {name: {setting: c}} for c in choices}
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
        for path in source.paths:
            if not Path(path).is_file():
                raise ValueError(f"Data set {name}: there is no file {path}.")
            if path not in self._hashes:
                self._hashes[path] = sha256(Path(path))
        spec = (
            {"hashes": [self._hashes[path] for path in source.paths]}
            | source.model_dump(exclude={"files"})
            | dataset.model_dump(include={"task", "balanced", "free", "training_rows"})
        )
        pattern = f"data/{{tier}}/prepared/{name}-s{seed}-{{key}}.safetensors"
        return self._add("prepare", pattern, spec | {"seed": seed}, files, [reader])

    def _add_surrogate(
        self, name: str, surrogate: str, seed: int, data: str, sample: Values
    ) -> str:
        model, dataset = surrogate_type(surrogate), self.tier.datasets[name]
        if dataset.task not in model.tasks:
            raise ValueError(f"Data set {name}: {surrogate} does not handle {dataset.task}.")
        settings = _resolved(model, f"data set {name}", self._settings(dataset, surrogate) | sample)
        spec: dict[str, Any] = {"dataset": name, "surrogate": surrogate, "settings": settings}
        spec |= {"seed": seed, "device": self.tier.device}
        pattern = f"results/{{tier}}/surrogates/{name}/{surrogate}-s{seed}-{{key}}.safetensors"
        return self._add("surrogate", pattern, spec, {"data": data}, [model.__module__])

    def _add_runs(self, name: str, dataset: Dataset, run: Run, seed: int) -> None:
        if run.method not in self.params.methods:
            raise unknown_name("method", run.method, self.params.methods)
        method = self.params.methods[run.method]
        policy, where = policy_type(method.policy), f"data set {name}, run {run.method}"
        inputs, surrogate = {"data": self._add_data(name, dataset, seed)}, "none"
        if dataset.task not in policy.tasks:
            raise ValueError(f"{where}: this method does not handle {dataset.task}.")
        if policy.needs_surrogate:
            surrogate = policy.fixed_surrogate or run.surrogate or dataset.surrogate
            inputs["surrogate"] = self._add_surrogate(
                name,
                surrogate,
                seed,
                inputs["data"],
                method.surrogate_settings | run.surrogate_settings,
            )
        if run.surrogate not in (None, surrogate):
            raise ValueError(f"{where}: this method cannot use the surrogate {run.surrogate}.")
        most, alphas = run.max_budget or max(dataset.budgets), list(run.alphas or dataset.alphas)
        values = self._settings(dataset, method.policy) | method.settings | run.settings
        smaller = [] if policy.trains_per_alpha else [b for b in dataset.budgets if b < most]
        spec = dataset.model_dump(include={"missing", "validation_rows"}) | {
            "dataset": name,
            "method": run.method,
            "policy": method.policy,
            "surrogate": surrogate,
            "settings": _resolved(policy, where, values),
            "budgets": sorted({*smaller, most}),
            "seed": seed,
            "device": self.tier.device,
        }
        inputs |= self._add_trials(spec | {"alphas": alphas[:1]}, inputs, run.trials)
        for group in [[alpha] for alpha in alphas] if policy.trains_per_alpha else [alphas]:
            price = f"-a{group[0]:g}" if policy.trains_per_alpha else ""
            stem = f"{name}/{run.method}-{surrogate}{price}-b{most:g}-s{seed}"
            if stem in self._stems:
                raise ValueError(f"{where}: listed twice. Give one of them another method name.")
            self._stems.add(stem)
            pattern = f"results/{{tier}}/runs/{stem}-{{key}}.safetensors"
            self._add("run", pattern, spec | {"alphas": group}, inputs, [policy.__module__])

    def _add_trials(self, spec: Values, inputs: dict[str, str], trials: int) -> dict[str, str]:
        """Each split has its own search: one seed's validation rows are another's test rows."""
        policy, added = policy_type(spec["policy"]), {}
        # A method that is defined on one surrogate is searched through that surrogate.
        searched = policy.fixed_surrogate or spec["policy"]
        if trials and searched not in self.params.search:
            raise ValueError(f"{PARAMS}: search has no ranges for {searched}.")
        name, seed = spec["dataset"], spec["seed"]
        for trial in range(trials):
            draw = random.Random(f"{searched} {seed} {trial}").choice
            ranges = self.params.search[searched] if trial else {}
            sample, own_spec, own_inputs = (
                {k: draw(v) for k, v in ranges.items()},
                dict(spec),
                dict(inputs),
            )
            if policy.fixed_surrogate:
                surrogate = self._add_surrogate(name, searched, seed, inputs["data"], sample)
                own_inputs["surrogate"] = added[f"surrogate{trial}"] = surrogate
            else:
                own_spec["settings"] = _resolved(policy, "search", spec["settings"] | sample)
            stem = f"{name}/{spec['method']}-{spec['surrogate']}-s{seed}-t{trial}"
            added[f"trial{trial}"] = self._add(
                "trial",
                f"results/{{tier}}/trials/{stem}-{{key}}.safetensors",
                own_spec | {"trial": trial, "sample": sample},
                own_inputs,
                [policy.__module__],
            )
        return added

    def _figures(self) -> dict[str, Values]:
        """What each of the tier's figures shows."""
        figures = {}
        for name, datasets in self.tier.figures.items():
            if name not in self.params.figures:
                raise unknown_name("figure", name, self.params.figures)
            figure = self.params.figures[name]
            for method in {*figure.methods, *figure.optional} - self.params.methods.keys():
                raise unknown_name(f"method in figure {name}:", method, self.params.methods)
            for dataset in set(datasets) - self.tier.datasets.keys():
                raise unknown_name(f"data set in figure {name}:", dataset, self.tier.datasets)
            units = {dataset: self.tier.datasets[dataset].unit for dataset in datasets}
            figures[name] = figure.model_dump(mode="json") | {"units": units}
        return figures

    def _add_report(self) -> None:
        folder, figures = f"results/{self.name}/report", self._figures()
        fitted = {output: output for output in self.outputs("surrogate", "trial", "run")}
        stamp = f"{folder}/stamps/tables-{{key}}"
        stamps = {"tables": self._add("tables", stamp, {"folder": folder}, fitted)}
        for name, parameters in self.tier.notebooks.items():
            path = Path("notebooks", f"{name}.py")
            if not path.is_file():
                raise unknown_name("notebook", name, (p.stem for p in path.parent.glob("*.py")))
            text = path.read_text("utf-8")
            shown = {figure: entry for figure, entry in figures.items() if f'"{figure}"' in text}
            offered = {"shown": shown, "search_ranges": self.params.search}
            parameters = parameters | {k: v for k, v in offered.items() if f"\n{k} = " in text}
            spec = {"name": name, "text": text, "folder": folder, "parameters": parameters}
            stamp, tables = f"{folder}/stamps/{name}-{{key}}", {"tables": stamps["tables"]}
            stamps[name] = self._add("notebook", stamp, spec, tables, imported_names(text))
        if self.tier.published:
            sources = [self.jobs[output].spec["file"] for output in self.outputs("download")]
            spec = {"name": "publish", "tier": self.name, "folder": folder}
            spec |= {"to": self.tier.published, "notebooks": list(self.tier.notebooks)}
            spec |= {"sources": sources, "prepared": self.outputs("prepare")}
            self._add("publish", f"{folder}/stamps/publish-{{key}}", spec, stamps)
        self._add_lone_figures(figures)

    def _add_lone_figures(self, figures: dict[str, Values]) -> None:
        """Each figure, and each data set's curves, from the runs behind it alone."""
        everything = {"methods": [], "optional": list(self.params.methods)}
        entries = {n: everything | {"units": {n: d.unit}} for n, d in self.tier.datasets.items()}
        runs = [self.jobs[output] for output in self.outputs("run")]
        for name, entry in (entries | figures).items():
            methods = {*entry["methods"], *entry["optional"]}
            inputs = {
                run.output: run.output
                for run in runs
                if run.spec["dataset"] in entry["units"] and run.spec["method"] in methods
            }
            spec = {"name": name, "drawing": name if name in figures else "curves", "shown": entry}
            self._add("figure", f"results/{{tier}}/alone/{name}-{{key}}.png", spec, inputs)


def _resolved(model: Any, where: str, values: Values) -> Values:
    """Every setting of a policy or surrogate, defaults included."""
    try:
        resolved: Values = model.settings_type(**values).model_dump(mode="json")
    except ValidationError as error:
        raise explain(error, f"{PARAMS}: {where}") from None
    return resolved


def load_plan(tier: str) -> Plan:
    return Plan(load_params(PARAMS), tier)
