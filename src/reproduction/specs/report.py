"""The jobs that turn scores into tables, figures and notebooks."""

from pydantic import Field, JsonValue

from afakit._core.settings import Settings
from reproduction.specs.claims import Claims
from reproduction.specs.scoring import PAPER


class Look(Settings):
    label: str
    colour: str
    marker: str


class Looks(Settings):
    """One label, colour and marker per method, and one title per data set, in every figure."""

    methods: dict[str, Look]
    surrogates: dict[str, str]  # their labels
    titles: dict[str, str] = Field(default_factory=dict)

    def title(self, dataset: str) -> str:
        return self.titles.get(dataset) or dataset.replace("_", " ").capitalize()

    def of(self, method: str) -> Look:
        return self.methods.get(method) or Look(label=method, colour="#777777", marker=".")

    def label(self, method: str, surrogate: str) -> str:
        return self.label_with(method, self.surrogates.get(surrogate))

    def label_with(self, method: str, remark: str | None) -> str:
        name = self.of(method).label
        if remark is None:
            return name
        opened = f"{name[:-1]}, " if name.endswith(")") else f"{name} ("
        return f"{opened}{remark})"


class Contents(Settings):
    """The runs that one figure shows."""

    units: dict[str, str]  # its data sets, each with what cost counts there
    arm: str = PAPER  # of the runs in its main picture
    methods: tuple[str, ...] = ()  # every data set must have these
    optional: tuple[str, ...] = ()  # shown where they were run
    companion: tuple[str, ...] = ()  # likewise, but in a picture of their own
    metrics: dict[str, str] = Field(default_factory=dict)  # where not the data set's headline

    @property
    def every_method(self) -> list[str]:
        return list(dict.fromkeys(self.methods + self.optional + self.companion))


class TablesSpec(Settings):
    looks: Looks
    added_methods: tuple[str, ...]  # each is compared with the other methods on its data sets
    claims: Claims  # on the tier's own data sets


class FigureSpec(Settings):
    name: str
    drawing: str
    contents: Contents
    tables: TablesSpec


class NotebookSpec(Settings):
    name: str
    fingerprint: str  # of its text
    folder: str  # of the report
    parameters: dict[str, JsonValue]
    caveat: str | None = None


class PagesSpec(Settings):
    tier: str
    folder: str  # of the report
    notebooks: tuple[str, ...]
    templates: str  # a hash of their text
    claim_names: dict[str, str]  # by the claim's text
    caveat: str | None = None


class PublishSpec(PagesSpec):
    target: str
    source_hashes: dict[str, tuple[str, ...]]  # those that each download was allowed to have
