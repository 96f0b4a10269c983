"""The jobs that lead from scores to tables, figures, notebooks and the published folder."""

import itertools
from functools import partial
from pathlib import Path

from afakit._core.settings import unknown_name
from afakit._core.surrogate import SURROGATES
from afakit.policies._base import POLICIES
from reproduction.plan.config import Config, Method
from reproduction.plan.job import Job
from reproduction.plan.keys import Sources, key, read_notebook
from reproduction.specs.data import DownloadSpec
from reproduction.specs.fitting import AUTO, Values
from reproduction.specs.report import (
    Contents,
    FigureSpec,
    Look,
    Looks,
    NotebookSpec,
    PagesSpec,
    PublishSpec,
    TablesSpec,
)
from reproduction.specs.scoring import ScoreSpec

# No built-in method has these colours. Their counts share no factor, so 42 pairs are distinct.
SPARE_COLOURS = ("#EE3377", "#8C564B", "#17BECF", "#7F3C8D", "#CC3311", "#80BA15", "#3D3D3D")
SPARE_MARKERS = ("*", "p", "d", ">", "X", "<")
TEMPLATES = Path(__file__).parents[1] / "report" / "templates"


class ReportJobs:
    def __init__(self, config: Config, sources: Sources, training: list[Job]) -> None:
        self._config = config
        self._sources = sources
        self._training = training
        self._job = partial(Job, tier=config.name, sources=sources)
        self._folder = f"results/{config.name}/report"
        self._tables_spec = TablesSpec(
            looks=looks_of(config),
            added_methods=config.added_methods,
            claims=config.claims_on(config.tier.datasets),
        )
        self._figures = self._figure_contents()

    def full_report(self) -> list[Job]:
        tables = self._job(
            rule="tables",
            stem="tables",
            spec=self._tables_spec,
            inputs={"scores": self._of_rule("score"), "quality": self._of_rule("quality")},
        )
        notebooks = [self._notebook(name, tables) for name in self._config.tier.notebooks]
        index = self._job(
            rule="index",
            stem="index",
            spec=self._pages_spec(),
            inputs={"tables": [tables], "notebooks": notebooks},
        )
        if (target := self._config.tier.published) is None:
            return [tables, *notebooks, index]
        return [tables, *notebooks, index, self._publish(target, index, tables)]

    def lone_figures(self) -> dict[str, Job]:
        """Each data set's curves, and each figure, from the runs behind it alone."""
        jobs = {}
        for name in self._config.tier.datasets:
            contents = Contents(units=self._units([name]), companion=tuple(self._config.methods))
            jobs[name] = self._lone_figure(name, "curves", contents)
        for name, contents in self._figures.items():
            jobs[name] = self._lone_figure(name, name, contents)
        return jobs

    def _of_rule(self, rule: str) -> list[Job]:
        return [job for job in self._training if job.rule == rule]

    def _units(self, datasets: list[str]) -> dict[str, str]:
        return {name: self._config.datasets[name].unit for name in datasets}

    def _caveat(self) -> str | None:
        seeds = self._config.seeds
        said = [self._config.tier.caveat]
        if seeds == 1:
            said.append("Each run has one seed, so no interval covers the noise of training.")
        elif seeds is not None:
            said.append(f"Each run has at most {seeds} seeds.")
        return " ".join(filter(None, said)) or None

    def _figure_contents(self) -> dict[str, Contents]:
        """Of the figures for which this tier has a data set."""
        contents = {}
        for name, figure in self._config.figures.items():
            added = self._config.added_methods if figure.shows_added_methods else ()
            if datasets := self._config.in_tier(figure.datasets):
                contents[name] = Contents(
                    units=self._units(datasets),
                    arm=figure.arm,
                    methods=figure.methods,
                    optional=figure.optional,
                    companion=figure.companion + added,
                    metrics=figure.metrics,
                )
        return contents

    def _lone_figure(self, name: str, drawing: str, contents: Contents) -> Job:
        methods = contents.every_method
        runs = [
            job
            for job in self._training
            if isinstance(job.spec, ScoreSpec)
            and job.spec.fit.dataset in contents.units
            and job.spec.fit.method in methods
        ]
        claims = self._config.claims_on(contents.units)
        tables = self._tables_spec.model_copy(update={"claims": claims})
        spec = FigureSpec(name=name, drawing=drawing, contents=contents, tables=tables)
        return self._job(rule="figure", stem=name, spec=spec, inputs={"scores": runs})

    def _notebook(self, name: str, tables: Job) -> Job:
        config = self._config
        notebook = read_notebook(name)
        given = config.tier.notebooks[name]
        if unknown := sorted(given.keys() - notebook.parameters):
            hint = unknown_name("parameter", unknown[0], notebook.parameters)
            raise ValueError(f"{config.tier_file}: notebooks.{name}: {hint}")

        # A notebook gets each of these if it declares it. The tier may override single entries.
        offered: dict[str, Values] = {
            "shown": {
                figure: contents.model_dump(mode="json")
                for figure, contents in self._figures.items()
                if figure in notebook.strings
            },
            "search_ranges": {
                model: {setting: list(choices) for setting, choices in ranges.items()}
                for model, ranges in config.search.items()
            },
        }
        parameters = dict(given)
        for parameter in sorted(offered.keys() & notebook.parameters):
            parameters[parameter] = offered[parameter] | self._overrides(name, given, parameter)

        spec = NotebookSpec(
            name=name,
            fingerprint=notebook.fingerprint,
            folder=self._folder,
            parameters=parameters,
            caveat=self._caveat(),
        )
        return self._job(
            rule="notebook",
            stem=name,
            spec=spec,
            inputs={"tables": [tables]},
            modules=self._sources.modules_of_script(notebook.imports),
        )

    def _overrides(self, notebook: str, given: Values, parameter: str) -> Values:
        entries = given.get(parameter, {})
        if not isinstance(entries, dict):
            place = f"{self._config.tier_file}: notebooks.{notebook}.{parameter}"
            raise ValueError(f"{place} must be a mapping.")
        return entries

    def _pages_spec(self) -> PagesSpec:
        return PagesSpec(
            tier=self._config.name,
            folder=self._folder,
            notebooks=tuple(self._config.tier.notebooks),
            templates=key([path.read_text("utf-8") for path in sorted(TEMPLATES.glob("*.j2"))]),
            claim_names={claim.text: name for name, claim in self._config.claims.claims.items()},
            caveat=self._caveat(),
        )

    def _publish(self, target: str, index: Job, tables: Job) -> Job:
        files = [job.spec.file for job in self._training if isinstance(job.spec, DownloadSpec)]
        hashes = {file.name: file.sha256 for file in files}
        spec = PublishSpec(**dict(index.spec), target=target, source_hashes=hashes)
        inputs = index.inputs | {"index": [index], "scores": tables.needs}
        return self._job(rule="publish", stem="publish", spec=spec, inputs=inputs)


def _label(name: str, method: Method) -> str:
    if method.label:
        return method.label
    if method.policy == AUTO:
        return name
    of_policy = POLICIES[method.policy].label
    return of_policy if name == method.policy else f"{of_policy}, {name}"


def looks_of(config: Config) -> Looks:
    spares = zip(itertools.cycle(SPARE_COLOURS), itertools.cycle(SPARE_MARKERS), strict=False)
    methods = {}
    for name, method in config.methods.items():
        colour: str | None = method.colour
        marker: str | None = method.marker
        if colour is None or marker is None:
            spare_colour, spare_marker = next(spares)
            colour = colour or spare_colour
            marker = marker or spare_marker
        methods[name] = Look(label=_label(name, method), colour=colour, marker=marker)
    surrogates = {name: surrogate.label for name, surrogate in SURROGATES.all().items()}
    for name, label in config.tier.surrogate_labels.items():
        if name not in surrogates:
            raise ValueError(f"{config.tier_file}: {unknown_name('surrogate', name, surrogates)}")
        surrogates[name] = label
    return Looks(methods=methods, surrogates=surrogates, titles=config.titles)
