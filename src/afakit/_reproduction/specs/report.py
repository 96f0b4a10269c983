"""The jobs that turn scores into tables, figures and notebooks."""

from pydantic import JsonValue

from afakit._core.settings import Settings


class Look(Settings):
    label: str
    colour: str
    marker: str


class Looks(Settings):
    """One label, colour and marker per method, in every figure."""

    methods: dict[str, Look]
    surrogates: dict[str, str]  # their labels

    def of(self, method: str) -> Look:
        return self.methods.get(method) or Look(label=method, colour="#777777", marker=".")

    def label(self, method: str, surrogate: str) -> str:
        name = self.of(method).label
        if surrogate not in self.surrogates:
            return name
        opened = f"{name[:-1]}, " if name.endswith(")") else f"{name} ("
        return f"{opened}{self.surrogates[surrogate]})"


class Contents(Settings):
    """The runs that one figure shows."""

    units: dict[str, str]  # its data sets, each with what cost counts there
    methods: tuple[str, ...] = ()  # every data set must have these
    optional: tuple[str, ...] = ()  # shown where they were run


class TablesSpec(Settings):
    looks: Looks
    added_methods: tuple[str, ...]  # each is compared with the other methods on its data sets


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


class PublishSpec(Settings):
    tier: str
    folder: str  # of the report
    target: str
    notebooks: tuple[str, ...]
    source_hashes: dict[str, tuple[str, ...]]  # those that each download was allowed to have
