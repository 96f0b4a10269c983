"""The jobs that train."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from afakit._core.settings import Settings

AUTO = "auto"  # in place of a policy and its surrogate: what the estimators would choose
OWN_STOP = "own_stop"  # its one setting: it stops as the estimators do when given no budget
NONE = "none"  # in a table's cell that does not apply, such as the surrogate of JAFA

Values = dict[str, JsonValue]  # the settings of a policy or surrogate, which checks them itself
Inputs = Mapping[str, list[Path]]
Missing = Literal["strict", "imputed", "known"]


class SurrogateSpec(Settings):
    dataset: str
    surrogate: str
    settings: Values
    seed: int
    fold: int  # zero without cross-validation
    device: str


class PolicySpec(Settings):
    dataset: str
    method: str
    policy: str
    surrogate: str
    settings: Values
    budgets: tuple[float, ...]  # in rising order
    alpha: float  # zero, unless the policy is trained for one alpha
    missing: Missing
    validation_rows: int
    seed: int
    fold: int
    device: str


class TrialSpec(Settings):
    number: int
    sample: Values  # what the search drew
    fit: PolicySpec
    alpha: float  # of the validation return that ranks the trials
