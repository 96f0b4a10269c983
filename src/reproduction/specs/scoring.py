"""The jobs that score a trained policy, and a data set's surrogates."""

from typing import Literal

from afakit._core.settings import Settings
from reproduction.specs.fitting import PolicySpec

# The arms of the experiment. A run outside them, such as a peer of afakit's default, has "none".
ArmName = Literal["paper", "strong_rivals", "exact_surrogate"]
PAPER = "paper"  # the only one that gives verdicts


class ScoreSpec(Settings):
    fit: PolicySpec  # of the first fold; the others differ only in their number
    arm: str
    alphas: tuple[float, ...]  # a stop is tuned for each, unless the policy learned its own
    test_rows: int | None = None  # a fixed sample of them, for a slow method
    metrics: tuple[str, ...] = ()  # kept for each case, beside the headline metric
    details: bool = False  # keeps what the figures of single cases need


class QualitySpec(Settings):
    dataset: str
    seed: int
    budget: float  # of greedy on each surrogate
