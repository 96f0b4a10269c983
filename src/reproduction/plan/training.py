"""The jobs that lead from a data set's files to each run's scores."""

import pkgutil
import random
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from afakit._core.settings import unknown_name
from afakit._preprocessing.split import Fold
from afakit._storage.files import sha256
from afakit.datasets import _readers
from afakit.datasets._catalogue import Source, catalogue
from reproduction.plan.config import DATASETS, Config
from reproduction.plan.job import Job
from reproduction.plan.keys import Sources
from reproduction.plan.runs import ResolvedRun, with_defaults
from reproduction.specs.data import DownloadSpec, PrepareSpec
from reproduction.specs.fitting import AUTO, NONE, PolicySpec, SurrogateSpec, TrialSpec, Values
from reproduction.specs.scoring import QualitySpec, ScoreSpec

QUALITY_BUDGET = 10  # greedy gets half of a data set's cap, and at most this


class _Split(NamedTuple):
    """One division of a data set into training, validation and test rows."""

    seed: int
    fold: Fold | None

    @property
    def fold_number(self) -> int:
        return 0 if self.fold is None else self.fold.number

    @property
    def name(self) -> str:
        return f"s{self.seed}" if self.fold is None else f"s{self.seed}-f{self.fold.number}"


class TrainingJobs:
    """Makes each job with its inputs. Runs that need the same data or surrogate share its job."""

    def __init__(self, config: Config, sources: Sources) -> None:
        self._config = config
        self._job = partial(Job, tier=config.name, sources=sources)
        self._prepare = cache(self._new_prepare)
        self._shared: dict[tuple[str, str], Job] = {}  # by rule and spec

    def scores(self, run: ResolvedRun) -> Iterator[Job]:
        """A job for each seed, and for each alpha too if the policy is trained for one.

        With cross-validation, it scores the policies of all the folds.
        """
        groups = [(alpha,) for alpha in run.alphas] if run.trains_per_alpha else [run.alphas]
        for seed in run.seeds:
            splits = _splits(run, seed)
            trials = {
                split: [self._trial(run, split, number) for number in range(run.trials)]
                for split in splits
            }
            for alphas in groups:
                alpha = alphas[0] if run.trains_per_alpha else 0.0
                policies = [self._policy(run, split, alpha, trials[split]) for split in splits]
                fit = self._policy_spec(run, splits[0], alpha, run.settings)
                yield self._job(
                    rule="score",
                    stem=f"{_policy_stem(run, alpha)}-s{seed}",
                    spec=self._score_spec(run, fit, alphas),
                    inputs={
                        "data": _inputs_of(policies, "data"),
                        "surrogate": _inputs_of(policies, "surrogate"),
                        "trials": _inputs_of(policies, "trials"),
                        "policy": policies,
                    },
                )

    def qualities(self, runs: list[ResolvedRun]) -> Iterator[Job]:
        """A job for each data set of the arms. It measures their surrogates of the first seed."""
        by_dataset: dict[str, dict[str, ResolvedRun]] = {}
        for run in runs:
            # The best trial of a search brings its own surrogate, which is not known yet.
            if run.arm != NONE and run.surrogate and not (run.trials and run.searches_surrogate):
                by_dataset.setdefault(run.dataset, {}).setdefault(run.surrogate_name, run)
        for dataset, by_surrogate in by_dataset.items():
            first, *_ = users = by_surrogate.values()
            split = _splits(first, first.seeds[0])[0]
            fitted = [
                job for one in users for job in self._surrogate(one, split, one.surrogate_settings)
            ]
            budget = min(QUALITY_BUDGET, max(self._config.tier.datasets[dataset].budgets) // 2 or 1)
            yield self._job(
                rule="quality",
                stem=dataset,
                spec=QualitySpec(dataset=dataset, seed=split.seed, budget=budget),
                inputs={"data": [self._prepare(dataset, split)], "surrogate": fitted},
            )

    def _score_spec(
        self, run: ResolvedRun, fit: PolicySpec, alphas: tuple[float, ...]
    ) -> ScoreSpec:
        """Its file keeps more of each case only where a figure shows that."""
        figures = [one for one in self._config.figures.values() if one.arm == run.arm]
        figures = [figure for figure in figures if run.dataset in figure.datasets]
        metrics = {one.metrics[run.dataset] for one in figures if run.dataset in one.metrics}
        is_shown = any(figure.details and run.method in figure.methods for figure in figures)
        return ScoreSpec(
            fit=fit,
            arm=run.arm,
            alphas=alphas,
            test_rows=run.test_rows,
            metrics=tuple(sorted(metrics)),
            details=is_shown and fit.seed == min(run.seeds),
        )

    def _policy(self, run: ResolvedRun, split: _Split, alpha: float, trials: list[Job]) -> Job:
        if trials and run.searches_surrogate:  # the best trial brings its own
            surrogate = _inputs_of(trials, "surrogate")
        else:
            surrogate = self._surrogate(run, split, run.surrogate_settings)
        return self._job(
            rule="policy",
            variant=AUTO if run.policy is None else None,
            stem=f"{_policy_stem(run, alpha)}-{split.name}",
            spec=self._policy_spec(run, split, alpha, run.settings),
            inputs={"data": [self._data(run, split)], "surrogate": surrogate, "trials": trials},
            modules=run.modules,
        )

    def _source(self, dataset: str) -> Source:
        source = self._config.datasets[dataset].source or dataset
        if not isinstance(source, Source):
            if source not in catalogue():
                raise unknown_name("data source", source, catalogue())
            source = catalogue()[source]
        # Found without importing it, which would slow the start of every job.
        readers = [module.name for module in pkgutil.iter_modules(_readers.__path__)]
        if source.reader not in readers:
            raise unknown_name("reader", source.reader, readers)
        if absent := [path for path in source.paths if not Path(path).is_file()]:
            raise ValueError(f"There is no file {absent[0]}.")
        return source

    def _new_prepare(self, dataset: str, split: _Split) -> Job:
        try:
            source = self._source(dataset)
        except ValueError as error:
            raise ValueError(f"{DATASETS}: {dataset}: {error}") from None
        downloads = [
            self._job(
                rule="download",
                stem=Path(file.name).name,
                spec=DownloadSpec(file=file, reader=source.reader),
            )
            for file in source.files
        ]
        facts = self._config.datasets[dataset]
        spec = PrepareSpec(
            source=source.model_copy(update={"files": ()}),  # a new URL changes no result
            path_hashes=tuple((path.name, sha256(path)) for path in map(Path, source.paths)),
            task=facts.task,
            balanced=facts.balanced,
            free=facts.free,
            training_rows=facts.training_rows,
            max_rounds=facts.max_rounds,
            seed=split.seed,
            fold=split.fold,
        )
        return self._job(
            rule="prepare",
            stem=f"{dataset}-{split.name}",
            spec=spec,
            inputs={"raw": downloads},
            modules=(f"{_readers.__name__}.{source.reader}",),
        )

    def _data(self, run: ResolvedRun, split: _Split) -> Job:
        """The job that writes the rows on which a policy trains."""
        facts = self._config.datasets[run.dataset]
        # Reconstruction has no label to give away, and its targets must keep their gaps.
        if run.surrogate and facts.missing == "imputed" and facts.task != "reconstruction":
            return self._fitting("fill", run, split, run.surrogate_settings)
        return self._prepare(run.dataset, split)

    def _surrogate(self, run: ResolvedRun, split: _Split, settings: Values) -> list[Job]:
        """One job, or none for a policy without a surrogate."""
        return [self._fitting("surrogate", run, split, settings)] if run.surrogate else []

    def _fitting(self, rule: str, run: ResolvedRun, split: _Split, settings: Values) -> Job:
        """A job that fits the run's kind of surrogate."""
        model = run.surrogate
        assert model is not None
        spec = SurrogateSpec(
            dataset=run.dataset,
            surrogate=model.name,
            settings=settings,
            seed=split.seed,
            fold=split.fold_number,
            device=self._config.tier.device,
        )
        job = self._job(
            rule=rule,
            stem=f"{run.dataset}/{model.name}-{split.name}",
            spec=spec,
            inputs={"data": [self._prepare(run.dataset, split)]},
            modules=(model.__module__,),
        )
        return self._shared.setdefault((rule, spec.model_dump_json()), job)

    def _policy_spec(
        self, run: ResolvedRun, split: _Split, alpha: float, settings: Values
    ) -> PolicySpec:
        return PolicySpec(
            dataset=run.dataset,
            method=run.method,
            policy=run.policy_name,
            surrogate=run.surrogate_name,
            settings=settings,
            budgets=run.budgets,
            alpha=alpha if run.trains_per_alpha else 0.0,
            missing=self._config.datasets[run.dataset].missing,
            validation_rows=run.validation_rows,
            seed=split.seed,
            fold=split.fold_number,
            device=self._config.tier.device,
        )

    def _trial(self, run: ResolvedRun, split: _Split, number: int) -> Job:
        """Each split has its own search: one seed's validation rows are another's test rows."""
        searched = run.searched
        assert searched is not None  # auto takes no trials
        generator = random.Random(f"{searched.name} {split.seed} {number}")
        ranges = self._config.search[searched.name] if number else {}
        sample = {setting: generator.choice(choices) for setting, choices in ranges.items()}

        settings, surrogate_settings = run.settings, run.surrogate_settings
        if run.searches_surrogate:
            surrogate_settings = with_defaults(searched, surrogate_settings | sample)
        else:
            settings = with_defaults(searched, settings | sample)
        alpha = run.alphas[0] if run.alphas else 0.0
        fit = self._policy_spec(run, split, alpha, settings)
        return self._job(
            rule="trial",
            stem=f"{_stem(run)}-{split.name}-t{number}",
            spec=TrialSpec(number=number, sample=sample, fit=fit, alpha=alpha),
            inputs={
                "data": [self._data(run, split)],
                "surrogate": self._surrogate(run, split, surrogate_settings),
            },
            modules=run.modules,
        )


def _stem(run: ResolvedRun) -> str:
    arm = "" if run.arm == NONE else f"-{run.arm}"
    return f"{run.dataset}/{run.method}-{run.surrogate_name}{arm}"


def _policy_stem(run: ResolvedRun, alpha: float) -> str:
    price = f"-a{alpha:g}" if run.trains_per_alpha else ""
    return f"{_stem(run)}{price}-b{run.budgets[-1]:g}"


def _splits(run: ResolvedRun, seed: int) -> list[_Split]:
    if run.folds is None:
        return [_Split(seed, None)]
    return [_Split(seed, Fold(number, run.folds)) for number in range(run.folds)]


def _inputs_of(jobs: list[Job], name: str) -> list[Job]:
    return [needed for job in jobs for needed in job.inputs[name]]
