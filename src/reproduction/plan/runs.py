"""Resolving a tier's runs: every setting of each, from all the places that may give one."""

import importlib
import importlib.util
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from afakit._core.registry import Method as Model
from afakit._core.settings import unknown_name
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit.policies._base import POLICIES, Policy
from afakit.policies._papers.agent import Agent, AgentSettings
from reproduction.plan.config import (
    AGENTS,
    METHODS,
    SEARCH,
    Config,
    Dataset,
    Experiment,
    Run,
    load_config,
)
from reproduction.specs.fitting import AUTO, NONE, OWN_STOP, Values


@dataclass(frozen=True)
class ResolvedRun:
    """One method on one data set, over all its seeds and alphas."""

    dataset: str
    arm: str
    method: str
    policy: type[Policy] | None  # None for auto
    settings: Values
    surrogate: type[Surrogate] | None
    surrogate_settings: Values
    budgets: tuple[float, ...]
    alphas: tuple[float, ...]
    seeds: tuple[int, ...]
    folds: int | None
    validation_rows: int
    test_rows: int | None
    trials: int
    modules: tuple[str, ...]  # the code of its policy

    @property
    def policy_name(self) -> str:
        return self.policy.name if self.policy else AUTO

    @property
    def surrogate_name(self) -> str:
        if self.policy is None:
            return AUTO
        return self.surrogate.name if self.surrogate else NONE

    @property
    def trains_per_alpha(self) -> bool:
        return self.policy is not None and self.policy.trains_per_alpha

    @property
    def searches_surrogate(self) -> bool:
        """A policy that is defined on one surrogate is searched through that surrogate."""
        return self.policy is not None and self.policy.fixed_surrogate is not None

    @property
    def searched(self) -> type[Model] | None:
        return self.surrogate if self.searches_surrogate else self.policy


def with_defaults(model: type[Model], values: Values) -> Values:
    """Every setting of a policy or surrogate."""
    return model.make_settings(values).model_dump(mode="json")


def resolve_runs(config: Config, datasets: Iterable[str]) -> list[ResolvedRun]:
    outside = _import_outside_methods(config)
    _check_unused_settings(config)
    resolved = []
    for dataset in datasets:
        for arm, run in _runs(config, dataset, config.tier.datasets[dataset]):
            try:
                resolved.append(_resolve(config, dataset, arm, run, outside.get(run.method, ())))
            except ValueError as error:
                raise ValueError(f"{config.tier_file}: {dataset}/{run.method}: {error}") from None
    return resolved


def _comparisons(config: Config) -> Iterator[tuple[str, str, set[str]]]:
    """The place, the data set and the methods of each figure and each row of a claim."""
    for name, figure in config.figures.items():
        for dataset in figure.datasets:
            yield name, dataset, {*figure.methods, *figure.optional, *figure.companion}
    for name, claim in config.claims_on(config.tier.datasets).claims.items():
        for row in claim.rows:
            for dataset in row.datasets:
                yield f"the claim {name}", dataset, {row.method, *row.rivals}


def refuse_unequal_training(config: Config, runs: list[ResolvedRun]) -> None:
    """Agents that are compared play as many transitions, and in one arm get as many trials."""
    agents = [run for run in runs if run.policy is not None and issubclass(run.policy, Agent)]
    for place, dataset, methods in _comparisons(config):
        compared = [run for run in agents if run.dataset == dataset and run.method in methods]
        for first, second in itertools.combinations(compared, 2):
            amounts = {"transitions": [run.settings["transitions"] for run in (first, second)]}
            if first.arm == second.arm:
                amounts["trials"] = [first.trials, second.trials]
            for name, (ours, theirs) in amounts.items():
                if ours != theirs:
                    raise ValueError(
                        f"{config.tier_file}: {dataset}: {first.method} has {ours} {name} and "
                        f"{second.method} has {theirs}, but {place} compares them. Make them equal."
                    )


def _import_outside_methods(config: Config) -> dict[str, tuple[str, ...]]:
    """The dotted name of each method's outside module."""
    modules: dict[str, tuple[str, ...]] = {}
    for name, method in config.methods.items():
        if method.module is not None:
            try:
                modules[name] = (import_outside(method.module),)
            except ValueError as error:
                raise ValueError(f"{METHODS}: {name}: {error}") from None
    return modules


def _runs(config: Config, dataset: str, experiment: Experiment) -> Iterator[tuple[str, Run]]:
    """Each with its arm: those that the tier lists, and those that ``compare_on`` adds."""
    listed: list[tuple[str, Run]] = [(NONE, run) for run in experiment.runs]
    listed += [(arm, run) for arm, part in experiment.arms.items() for run in part.runs]
    for arm, run in listed:
        for cap in run.caps or [run.max_budget]:
            yield arm, run.model_copy(update={"max_budget": cap})
    names = {run.method for _, run in listed}
    for name, method in config.methods.items():
        if dataset in method.compare_on and name not in names:
            yield NONE, Run(method=name)


class _Defaults(NamedTuple):
    """What a run takes from its arm, or outside the arms from its data set."""

    surrogate: str | None
    alphas: Mapping[str, tuple[float, ...]]  # by method, or for all agents
    seeds: tuple[int, ...]
    test_rows: int | None
    settings: list[dict[str, Values]]  # each overrides those before it


def _defaults(config: Config, dataset: str, arm: str, method: str) -> _Defaults:
    tier, experiment = config.tier, config.tier.datasets[dataset]
    shared = [tier.settings, experiment.settings]
    for name, part in experiment.arms.items():
        if name == arm:
            about = tier.arms[name]
            settings = [*shared, about.settings, part.settings]
            alphas = about.alphas.get(dataset, {})
            seeds = part.seeds or about.seeds
            return _Defaults(about.surrogate, alphas, seeds, part.test_rows, settings)
    seeds = experiment.seeds or tier.seeds
    return _Defaults(experiment.surrogate, {method: experiment.alphas}, seeds, None, shared)


def _written_settings(config: Config) -> Iterator[tuple[str, str, Values]]:
    """Each set of settings in the files: its place, its policy or surrogate, and its values."""
    tier = config.tier
    places = {"settings": tier.settings}
    places |= {f"arms.{arm}.settings": about.settings for arm, about in tier.arms.items()}
    for dataset, experiment in tier.datasets.items():
        places[f"{dataset}.settings"] = experiment.settings
        for arm, part in experiment.arms.items():
            places[f"{dataset}.arms.{arm}.settings"] = part.settings
    for place, settings in places.items():
        for model, values in settings.items():
            yield f"{config.tier_file}: {place}", model, values
    for model, ranges in config.search.items():
        for setting, choices in ranges.items():
            yield from ((str(SEARCH), model, {setting: choice}) for choice in choices)


def _check_unused_settings(config: Config) -> None:
    """A mistake is found even in settings that no run uses."""
    policies = POLICIES.all()
    for name, method in config.methods.items():
        if method.policy == AUTO:
            continue
        if method.policy not in policies:
            raise ValueError(
                f"{METHODS}: {name}: {unknown_name('policy', method.policy, policies)} "
                "A policy of your own needs `@register`, and its file under `module`."
            )
        _check(f"{METHODS}: {name}", policies[method.policy], method.settings)

    models: dict[str, type[Model]] = {**policies, **SURROGATES.all()}
    for place, model, values in _written_settings(config):
        if model == AGENTS:
            if unknown := sorted(values.keys() - AgentSettings.model_fields):
                error = unknown_name("setting of agents", unknown[0], AgentSettings.model_fields)
                raise ValueError(f"{place}: {error}")
            continue
        if model not in models:
            raise ValueError(f"{place}: {unknown_name('policy or surrogate', model, models)}")
        _check(place, models[model], values)


def _check(place: str, model: type[Model], values: Values) -> None:
    try:
        model.make_settings(values)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _resolve(
    config: Config, dataset: str, arm: str, run: Run, outside: tuple[str, ...]
) -> ResolvedRun:
    facts = config.datasets[dataset]
    experiment = config.tier.datasets[dataset]
    method = config.methods[run.method]
    defaults = _defaults(config, dataset, arm, run.method)
    settings = method.settings | run.settings
    surrogate_settings = method.surrogate_settings | run.surrogate_settings

    def on_top_of_the_tier(model: type[Model], values: Values) -> Values:
        names = [AGENTS, model.name] if issubclass(model, Agent) else [model.name]
        merged: Values = {}
        for place in defaults.settings:
            for name in names:
                merged |= place.get(name, {})
        return with_defaults(model, merged | values)

    policy, surrogate, modules = None, None, outside
    if method.policy == AUTO:
        _check_auto(
            facts, run, has_settings=bool(settings.keys() - {OWN_STOP} or surrogate_settings)
        )
    else:
        policy = POLICIES[method.policy]
        surrogate = _surrogate_of(policy, run, defaults.surrogate)
        _check_fit(policy, surrogate, facts)
        settings = on_top_of_the_tier(policy, settings)
        parts = (policy, *policy.parts(policy.make_settings(settings)))
        modules = (*(part.__module__ for part in parts), *outside)
    if surrogate is not None:
        surrogate_settings = on_top_of_the_tier(surrogate, surrogate_settings)
    elif surrogate_settings:
        raise ValueError("It uses no surrogate, so it takes no surrogate_settings.")

    most = run.max_budget or max(experiment.budgets)
    budgets = {most}
    is_agent = policy is not None and policy.trains_per_alpha
    if not (is_agent or run.caps):  # one fit then serves the lower budgets too
        budgets.update(budget for budget in experiment.budgets if budget < most)

    alphas = run.alphas or defaults.alphas.get(run.method, ())
    if policy is not None and policy.trains_per_alpha:
        alphas = alphas or defaults.alphas.get(AGENTS, ())
        if not alphas:
            place = f"{dataset}.alphas" if arm == NONE else f"arms.{arm}.alphas.{dataset}"
            raise ValueError(f"It is trained for each alpha, and {place} gives it none.")

    resolved = ResolvedRun(
        dataset=dataset,
        arm=arm,
        method=run.method,
        policy=policy,
        settings=settings,
        surrogate=surrogate,
        surrogate_settings=surrogate_settings,
        budgets=tuple(sorted(budgets)),
        alphas=alphas,
        seeds=(run.seeds or defaults.seeds)[: config.seeds],
        folds=experiment.folds,
        validation_rows=run.validation_rows or experiment.validation_rows,
        test_rows=run.test_rows or defaults.test_rows,
        trials=run.trials,
        modules=modules,
    )
    if run.trials and resolved.searched and resolved.searched.name not in config.search:
        raise ValueError(f"{SEARCH} has no ranges for {resolved.searched.name}.")
    return resolved


def _check_auto(facts: Dataset, run: Run, has_settings: bool) -> None:
    if has_settings or run.surrogate or run.trials:
        raise ValueError(
            "auto chooses its own surrogate and settings, so it takes none, and no trials."
        )
    if facts.missing == "imputed":
        raise ValueError(
            "auto cannot run with `missing: imputed`. There a method's surrogate fills the gaps "
            "before it trains, and auto has none until it has trained."
        )


def _surrogate_of(policy: type[Policy], run: Run, default: str | None) -> type[Surrogate] | None:
    surrogate = None
    if policy.needs_surrogate:
        name = run.surrogate or default
        surrogate = policy.fixed_surrogate or (SURROGATES[name] if name else None)
        if surrogate is None:
            raise ValueError("It needs a `surrogate`.")
    if run.surrogate and (surrogate is None or surrogate.name != run.surrogate):
        raise ValueError(f"This method cannot use the surrogate {run.surrogate}.")
    return surrogate


def _check_fit(policy: type[Policy], surrogate: type[Surrogate] | None, facts: Dataset) -> None:
    for model in (policy, surrogate):
        if model is not None and facts.task not in model.tasks:
            raise ValueError(f"{model.name} does not handle {facts.task}.")
    if facts.max_rounds and "max_rounds" not in policy.honours:
        raise ValueError(f"{policy.name} cannot honour max_rounds.")


def _make_importable(folder: Path) -> None:
    # Last on the path, so that a user's file can never hide an installed library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _name_of(path: Path) -> str:
    """Make a file or a package's folder importable, and return its dotted name."""
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    top = path.resolve()
    parts = [top.stem]
    while (top.parent / "__init__.py").is_file():
        top = top.parent
        parts.insert(0, top.name)
    if any("." in part for part in parts):
        raise ValueError(f"Python cannot import {path}, as a name in it has a dot. Rename it.")
    _make_importable(top.parent)

    found = importlib.util.find_spec(parts[0])
    expected = top / "__init__.py" if top.is_dir() else top
    if found is None or Path(found.origin or "").resolve() != expected:
        raise ValueError(f"Python has another module called {parts[0]!r}. Rename {top.name}.")
    return ".".join(parts)


def import_outside(module: str) -> str:
    """Import a file, a package's folder or a dotted name. Returns the dotted name."""
    if module.endswith(".py") or "/" in module or Path(module).is_dir():
        name = _name_of(Path(module).expanduser())
    else:
        _make_importable(Path.cwd())
        name = module
    try:
        importlib.import_module(name)
    except Exception as error:  # the user's code may raise anything
        raise ValueError(f"Importing {module} failed. {type(error).__name__}: {error}") from error
    return name


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""


def _on_one_line(dumper: _Dumper, items: list[object]) -> yaml.SequenceNode:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(list, _on_one_line)


def _described(config: Config, run: ResolvedRun) -> dict[str, object]:
    facts = config.datasets[run.dataset].model_dump(mode="json")
    return {
        "run": f"{run.dataset}/{run.method}",
        "arm": run.arm,
        "dataset": facts | {"source": facts["source"] or run.dataset},
        "device": config.tier.device,
        "seeds": list(run.seeds),
        "folds": run.folds,
        "budgets": list(run.budgets),
        "alphas": list(run.alphas),
        "validation_rows": run.validation_rows,
        "test_rows": run.test_rows,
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
