"""One job of a plan."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from afakit._core.settings import Settings
from reproduction.plan.keys import Sources, key
from reproduction.specs.data import DownloadSpec
from reproduction.specs.fitting import AUTO

# Each rule's output, as in workflow/rules/.
OUTPUTS = {
    "download": "data/{tier}/raw/{name}",
    "prepare": "data/{tier}/prepared/{name}.safetensors",
    "fill": "data/{tier}/filled/{name}.safetensors",
    "surrogate": "results/{tier}/surrogates/{name}.safetensors",
    "trial": "results/{tier}/trials/{name}.safetensors",
    "policy": "results/{tier}/policies/{name}.safetensors",
    "score": "results/{tier}/scores/{name}.xz",
    "quality": "results/{tier}/quality/{name}.xz",
    "figure": "results/{tier}/alone/{name}.png",
    "tables": "results/{tier}/report/stamps/{name}",
    "notebook": "results/{tier}/report/stamps/notebooks/{name}",
    "index": "results/{tier}/report/stamps/index/{name}",
    "publish": "results/{tier}/report/stamps/published/{name}",
}
# What these rules write is published, and is all that a report needs.
SCORING_RULES = ("score", "quality")
# These rules also write files with stable names, such as curves.csv. They are quick to redo.
REPORTING_RULES = ("figure", "tables", "notebook", "index", "publish")
# Where a job runs and where its files lie, which differ between machines and are in no key.
NOT_IN_KEY: dict[str, Any] = {"device": True, "fit": {"device"}, "source": {"paths"}}
# How the estimators size a method for a table. Any other job has all its settings in its spec.
SIZING = ("afakit._sizes",)


@dataclass(frozen=True, eq=False)
class Job:
    """Its key is computed on demand, so that a job's process reads only the code behind it."""

    tier: str
    rule: str
    stem: str  # of its name, which the key ends
    spec: Settings
    sources: Sources
    inputs: dict[str, list["Job"]] = field(default_factory=dict)  # by the rule's names for them
    modules: tuple[str, ...] = ()  # what it runs without importing it, such as its policy
    variant: str | None = None  # the module of `jobs` that does it, if not the rule's own

    def __repr__(self) -> str:
        """Short, since its fields would hold every job behind it."""
        return f"<{self.rule} {self.stem}>"

    @property
    def worker(self) -> str:
        return f"reproduction.jobs.{self.variant or self.rule}"

    @property
    def code(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The modules that its key starts from, and those that it imports but never runs."""
        return (self.worker, *self.modules), () if self.variant == AUTO else SIZING

    @property
    def needs(self) -> list["Job"]:
        """The jobs behind all its inputs."""
        return [job for jobs in self.inputs.values() for job in jobs]

    @cached_property
    def name(self) -> str:
        if isinstance(self.spec, DownloadSpec):  # its checksum alone says whether it is current
            return f"{key(self.spec.file.sha256)}/{self.stem}"
        spec = self.spec.model_dump(mode="json", exclude=NOT_IN_KEY)
        inputs = {name: self.files(name) for name in self.inputs}
        code = self.sources.key(*self.code)
        return f"{self.stem}-{key(spec, inputs, code)}"

    @cached_property
    def output(self) -> str:
        return OUTPUTS[self.rule].format(tier=self.tier, name=self.name)

    def could_write(self, output: str) -> bool:
        """Whether all but the key fits."""
        folder = OUTPUTS[self.rule].partition("{name}")[0].format(tier=self.tier)
        return output.startswith(folder) and self.stem in output

    def files(self, input_name: str) -> list[str]:
        """The files of one of the rule's named inputs."""
        return [job.output for job in self.inputs.get(input_name, [])]

    def input_paths(self) -> dict[str, list[Path]]:
        return {name: [Path(file) for file in self.files(name)] for name in self.inputs}
