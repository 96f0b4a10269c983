"""The schema of the files in ``config/``."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from afakit._core.settings import Settings, unknown_name
from afakit._training.runtime import parse_device
from afakit.datasets._catalogue import Source
from reproduction.specs.claims import Claims
from reproduction.specs.data import FreeStart, TaskName
from reproduction.specs.fitting import Missing, Values
from reproduction.specs.scoring import ArmName

CONFIG = Path("config")
METHODS = CONFIG / "methods.yaml"
DATASETS = CONFIG / "datasets.yaml"
FIGURES = CONFIG / "figures.yaml"
CLAIMS = CONFIG / "claims.yaml"
SEARCH = CONFIG / "search.yaml"
TIERS = CONFIG / "tiers"

AGENTS = "agents"  # among a tier's settings and alphas: what all reinforcement learners get alike
TABLE_D2 = "tableD2"  # a claim may name it in place of a figure

T = TypeVar("T")
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]  # becomes part of a file name
OneOrMore = Annotated[tuple[T, ...], Field(min_length=1)]
Colour = Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]
Marker = Literal[
    ".", "o", "v", "^", "<", ">", "8", "s", "p", "P", "*", "h", "H", "+", "x", "X", "D", "d", "_"
]  # Matplotlib's


class Method(Settings):
    """A policy, with the settings that make it this method in every tier."""

    policy: Name
    module: str | None = None  # what registers a policy from outside afakit
    compare_on: tuple[Name, ...] = ()  # it is run on these data sets, in each tier that has them
    settings: Values = Field(default_factory=dict)
    surrogate_settings: Values = Field(default_factory=dict)  # gives it a surrogate of its own
    label: str | None = None
    colour: Colour | None = None
    marker: Marker | None = None

    @property
    def is_added(self) -> bool:
        """Whether it is a newcomer, to be compared with the other methods."""
        return bool(self.module or self.compare_on)


class Dataset(Settings):
    """What a data set is, in every tier."""

    source: Name | Source | None = None  # a catalogue entry; by default the one of this name
    task: TaskName = "classification"
    balanced: bool = False  # weighted cross-entropy, and F1 for two classes
    # strict: a gap cannot be had, and asking is charged. imputed: each method fills gaps first.
    # known: each case knows its gaps beforehand, and never asks for them.
    missing: Missing = "strict"
    free: FreeStart | None = None
    max_rounds: PositiveInt | None = None
    unit: str = "features"  # what cost counts, for the axes of figures
    training_rows: PositiveInt | None = None  # a subsample; the test set stays whole


class Figure(Settings):
    """The runs that a figure shows. `reproduction.figures.catalogue` draws it."""

    datasets: OneOrMore[Name]  # a tier uses those that it has
    arm: ArmName | Literal["none"] = "paper"  # the other arms are in its companion
    methods: tuple[Name, ...]  # every data set of the figure must have these
    optional: tuple[Name, ...] = ()  # shown where they were run
    companion: tuple[Name, ...] = ()  # likewise, but in a picture beside the paper's
    shows_added_methods: bool = False
    details: bool = False  # it shows single cases of its methods' first seed
    metrics: dict[Name, str] = Field(default_factory=dict)  # where not the data set's headline


class _FiguresFile(BaseModel, extra="allow"):
    """Every key but ``titles`` is a figure."""

    titles: dict[Name, str] = Field(default_factory=dict)
    __pydantic_extra__: dict[Name, Figure]


class Stacks(Settings):
    """Every stack of equal layers with one of these widths and depths."""

    widths: OneOrMore[PositiveInt]
    depths: OneOrMore[PositiveInt]

    def choices(self) -> tuple[JsonValue, ...]:
        return tuple([width] * depth for width in self.widths for depth in self.depths)


class Run(Settings):
    """One method on one data set. A field that is left out takes the data set's value."""

    method: Name
    surrogate: Name | None = None
    alphas: OneOrMore[PositiveFloat] | None = None
    seeds: OneOrMore[NonNegativeInt] | None = None
    max_budget: PositiveFloat | None = None
    caps: OneOrMore[PositiveFloat] | None = None  # in place of that: one fit and point for each
    validation_rows: PositiveInt | None = None
    test_rows: PositiveInt | None = None  # a fixed sample, on which its rivals meet it
    trials: NonNegativeInt = 0  # of a search; the first has the settings as given
    settings: Values = Field(default_factory=dict)
    surrogate_settings: Values = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_name_alone(cls, entry: object) -> object:
        return {"method": entry} if isinstance(entry, str) else entry


class Arm(Settings):
    """What one arm of the experiment does on every data set."""

    seeds: OneOrMore[NonNegativeInt] = (0,)
    surrogate: Name  # for the runs that name none
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    # By data set, and then by method or for all "agents". A method with none has hard budgets only.
    alphas: dict[Name, dict[Name, OneOrMore[PositiveFloat]]] = Field(default_factory=dict)


class ArmRuns(Settings):
    """What one arm runs on one data set."""

    seeds: OneOrMore[NonNegativeInt] | None = None  # fewer, where no claim needs the arm's
    test_rows: PositiveInt | None = None
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    runs: OneOrMore[Run]


class Experiment(Settings):
    """What one tier runs on one data set. Its surrogate, alphas and seeds serve only ``runs``."""

    surrogate: Name | None = None  # for the runs that name none
    budgets: OneOrMore[PositiveFloat]  # hard caps per case
    alphas: tuple[PositiveFloat, ...] = ()
    seeds: OneOrMore[NonNegativeInt] | None = None
    # Of a cross-validation, for each seed. Each has its own validation rows, scaling and models.
    folds: int | None = Field(None, ge=2)
    validation_rows: PositiveInt = 5000  # the most that tune stopping rules and thresholds
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    arms: dict[ArmName, ArmRuns] = Field(default_factory=dict)
    runs: tuple[Run, ...] = ()  # those outside the arms


class Tier(Settings):
    device: str = "cpu"
    seeds: OneOrMore[NonNegativeInt] = (0,)
    settings: dict[Name, Values] = Field(default_factory=dict)  # by policy or surrogate
    arms: dict[ArmName, Arm] = Field(default_factory=dict)
    datasets: dict[Name, Experiment]
    stand_ins: dict[Name, Name] = Field(default_factory=dict)  # for data sets that claims name
    notebooks: dict[Name, Values] = Field(default_factory=dict)  # the parameters of each
    # What reports call a surrogate, where this tier's settings make it another than its paper's.
    surrogate_labels: dict[Name, str] = Field(default_factory=dict)
    caveat: str | None = None  # what a reader must know first; it heads the report
    published: str | None = None  # the folder that gets the finished report
    record_in_dvc: bool = False  # after every finished run, which changes dvc.lock

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        parse_device(device)
        return device


@dataclass(frozen=True)
class Config:
    """One tier, with all that the tiers share."""

    name: str
    tier: Tier
    methods: dict[str, Method]
    datasets: dict[str, Dataset]
    figures: dict[str, Figure]
    titles: dict[str, str]  # of the data sets, in words
    claims: Claims
    search: dict[str, dict[str, tuple[JsonValue, ...]]]  # by policy or surrogate, then by setting
    seeds: int | None = None  # each run keeps only so many of its own

    @property
    def tier_file(self) -> Path:
        return TIERS / f"{self.name}.yaml"

    @property
    def added_methods(self) -> tuple[str, ...]:
        return tuple(name for name, method in self.methods.items() if method.is_added)

    def in_tier(self, datasets: tuple[str, ...]) -> list[str]:
        return [name for name in datasets if name in self.tier.datasets]

    def claims_on(self, datasets: Collection[str]) -> Claims:
        """With the tier's stand-ins, and without the rows on other data sets."""
        stated = self.claims.model_dump()
        for claim in stated["claims"].values():
            for row in claim["rows"]:
                names = (self.tier.stand_ins.get(name, name) for name in row["datasets"])
                row["datasets"] = [name for name in names if name in datasets]
        return Claims.model_validate(stated)


def explain(error: ValidationError, where: object) -> ValueError:
    """One line per mistake, each with its place."""
    lines = []
    for mistake in error.errors():
        place = ".".join(map(str, mistake["loc"])) or "the whole file"
        cause = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            cause = "unknown key"
        lines.append(f"{where}: {place}: {cause}")
    return ValueError("\n".join(lines))


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """Refuses a repeated key, where YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"repeated key {key.value!r}", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read(path: Path, schema: type[T]) -> T:
    if not path.is_file():
        raise ValueError(f"There is no {path}. Run this from the top of the project.")
    try:
        entries = yaml.load(path.read_bytes(), _Loader)
        return TypeAdapter(schema).validate_python(entries or {})
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise explain(error, path) from None


def _read_search() -> dict[str, dict[str, tuple[JsonValue, ...]]]:
    written = _read(SEARCH, dict[Name, dict[str, Stacks | OneOrMore[JsonValue]]])
    return {
        model: {
            setting: choices.choices() if isinstance(choices, Stacks) else choices
            for setting, choices in ranges.items()
        }
        for model, ranges in written.items()
    }


def _check_names(config: Config) -> None:
    """Every name of a data set or method must be defined, even if this tier does not use it."""

    def check(where: str, kind: str, names: tuple[str, ...]) -> None:
        defined = config.methods if kind == "method" else config.datasets
        home = METHODS if kind == "method" else DATASETS
        if unknown := [name for name in names if name not in defined]:
            hint = unknown_name(kind, unknown[0], defined)
            raise ValueError(f"{where}: {hint} A new one needs an entry in {home}.")

    check(str(config.tier_file), "data set", tuple(config.tier.datasets))
    for name, experiment in config.tier.datasets.items():
        where = f"{config.tier_file}: {name}"
        for runs in (experiment.runs, *(part.runs for part in experiment.arms.values())):
            check(where, "method", tuple(run.method for run in runs))
        if undefined := experiment.arms.keys() - config.tier.arms.keys():
            raise ValueError(f"{where}: the tier's `arms` has no entry for {min(undefined)}.")
    for arm, about in config.tier.arms.items():
        for name, alphas in about.alphas.items():
            where = f"{config.tier_file}: arms.{arm}.alphas.{name}"
            check(where, "data set", (name,))
            check(where, "method", tuple(alphas.keys() - {AGENTS}))
    stand_ins = config.tier.stand_ins
    check(f"{config.tier_file}: stand_ins", "data set", (*stand_ins, *stand_ins.values()))
    for name, method in config.methods.items():
        check(f"{METHODS}: {name}", "data set", method.compare_on)
    for name, figure in config.figures.items():
        check(f"{FIGURES}: {name}", "data set", (*figure.datasets, *figure.metrics))
        check(f"{FIGURES}: {name}", "method", figure.methods + figure.optional + figure.companion)
    check(f"{FIGURES}: titles", "data set", tuple(config.titles))
    figures = [*config.figures, TABLE_D2]
    for name, claim in config.claims.claims.items():
        for row in claim.rows:
            check(f"{CLAIMS}: {name}", "data set", row.datasets)
            check(f"{CLAIMS}: {name}", "method", (row.method, *row.rivals))
            if row.figure not in figures:
                raise ValueError(f"{CLAIMS}: {name}: {unknown_name('figure', row.figure, figures)}")


def load_config(tier: str, seeds: int | None = None) -> Config:
    methods = _read(METHODS, dict[Name, Method])
    tiers = [path.stem for path in TIERS.glob("*.yaml")]
    if tier not in tiers:
        raise unknown_name("tier", tier, tiers)
    figures = _read(FIGURES, _FiguresFile)
    config = Config(
        name=tier,
        tier=_read(TIERS / f"{tier}.yaml", Tier),
        methods=methods,
        datasets=_read(DATASETS, dict[Name, Dataset]),
        figures=figures.model_extra or {},
        titles=figures.titles,
        claims=_read(CLAIMS, Claims),
        search=_read_search(),
        seeds=seeds,
    )
    _check_names(config)
    return config
