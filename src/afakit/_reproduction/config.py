"""The schema of ``params.yaml``."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from afakit._datasets.catalogue import Source
from afakit._settings import Settings

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]  # becomes part of a file name
Values = dict[str, Any]
Seeds = Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]


class Method(Settings):
    """A policy, with the settings that make it this method in every tier."""

    policy: Name
    settings: Values = Field(default_factory=dict)
    surrogate_settings: Values = Field(default_factory=dict)  # gives it a surrogate of its own


class Run(Settings):
    """One method on one data set. A field that is left out takes the data set's value."""

    method: Name
    surrogate: Name | None = None
    alphas: tuple[PositiveFloat, ...] | None = None
    seeds: Seeds | None = None
    max_budget: PositiveFloat | None = None
    trials: NonNegativeInt = (
        0  # of a search, whose winner is run; the first is the settings as given
    )
    settings: Values = Field(default_factory=dict)
    surrogate_settings: Values = Field(default_factory=dict)


class FreeStart(Settings):
    """Each row starts with one of ``pool`` random sets of ``size`` groups, at no charge."""

    size: PositiveInt
    pool: PositiveInt


class Dataset(Settings):
    source: Name | Source | None = None  # a catalogue entry; by default the one of this name
    task: Literal["classification", "regression", "reconstruction"] = "classification"
    balanced: bool = False  # weighted cross-entropy, and F1 for two classes
    # strict: a gap cannot be had, and asking is charged. imputed: each method fills gaps first.
    missing: Literal["strict", "imputed"] = "strict"
    free: FreeStart | None = None
    unit: str = "features"  # what cost counts, for the axes of figures
    training_rows: PositiveInt | None = None  # a subsample; the test set stays whole
    budgets: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]  # hard caps per case
    alphas: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    surrogate: Name  # for the runs that name none
    seeds: Seeds | None = None
    validation_rows: PositiveInt = 5000  # the most that tune stopping rules and thresholds
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    runs: Annotated[tuple[Run, ...], Field(min_length=1)]


class Figure(Settings):
    """The runs that a figure shows. `afakit._plots.figures` draws it."""

    methods: tuple[Name, ...]  # every data set of the figure must have these
    optional: tuple[Name, ...] = ()  # shown where they were run


class Tier(Settings):
    device: str = "cpu"
    seeds: Seeds = (0,)
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    datasets: dict[Name, Dataset]
    notebooks: dict[Name, Values] = Field(default_factory=dict)  # the parameters of each
    figures: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)  # the data sets of each
    published: str | None = None  # the folder that gets the finished report


class Params(Settings):
    methods: dict[Name, Method]
    # By policy or surrogate, the values that a search may give each setting.
    search: dict[Name, dict[str, Annotated[list[Any], Field(min_length=1)]]] = Field(
        default_factory=dict
    )
    figures: dict[Name, Figure] = Field(default_factory=dict)
    tiers: dict[Name, Tier]


def explain(error: ValidationError, where: str) -> ValueError:
    """One line per fault, each with its place."""
    lines = [
        f"{where}: {'.'.join(map(str, fault['loc']))}: "
        + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    ]
    return ValueError("\n".join(lines))


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """Refuses a repeated key, where YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        if not getattr(node, "checked", False):  # merging repeats keys on purpose
            node.checked, seen = True, set()  # type: ignore[attr-defined]
            for key, _ in node.value:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"repeated key {key.value!r}", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        node.checked = True  # type: ignore[attr-defined]


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(yaml.load(path.read_bytes(), _Loader))
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise explain(error, str(path)) from None
