"""The job that scores a trained policy."""

from afakit._core.settings import Settings
from reproduction.specs.fitting import PolicySpec


class ScoreSpec(Settings):
    fit: PolicySpec  # of the first fold; the others differ only in their number
    alphas: tuple[float, ...]  # a stop is tuned for each, unless the policy learned its own
