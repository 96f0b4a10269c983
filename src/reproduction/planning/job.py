"""One job of a plan."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from afakit._core.settings import Settings
from reproduction.planning.keys import Sources, key
from reproduction.specs.data import DownloadSpec

# Each rule's output, as in workflow/rules/.
OUTPUTS = {
    "download": "data/{tier}/raw/{name}",
    "prepare": "data/{tier}/prepared/{name}.safetensors",
    "surrogate": "results/{tier}/surrogates/{name}.safetensors",
    "trial": "results/{tier}/trials/{name}.safetensors",
    "policy": "results/{tier}/policies/{name}.safetensors",
    "score": "results/{tier}/runs/{name}.safetensors",
    "figure": "results/{tier}/alone/{name}.png",
    "tables": "results/{tier}/report/stamps/{name}",
    "notebook": "results/{tier}/report/stamps/notebooks/{name}",
    "publish": "results/{tier}/report/stamps/published/{name}",
}
# These rules also write files with stable names, such as curves.csv. They are quick to redo.
REPORTING_RULES = ("figure", "tables", "notebook", "publish")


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

    @property
    def worker(self) -> str:
        return f"reproduction.jobs.{self.variant or self.rule}"

    @cached_property
    def name(self) -> str:
        if isinstance(self.spec, DownloadSpec):  # its checksum alone says whether it is current
            return f"{key(self.spec.file.sha256)}/{self.stem}"
        spec = self.spec.model_dump(mode="json")
        inputs = {name: self.files(name) for name in self.inputs}
        code = self.sources.key((self.worker, *self.modules))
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
