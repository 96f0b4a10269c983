"""EDDI (Ma et al. 2019): greedy acquisition by a partial VAE's information reward."""

from typing import Any

from afakit._core.problem import Problem
from afakit._sizes import MIN_ROWS_TO_TUNE
from afakit.policies._base import register
from afakit.policies._greedy import Greedy
from afakit.surrogates._partial_vae import PartialVAE


@register
class EDDI(Greedy):
    """The reward itself, eq. B.3 and B.7, is the partial VAE's utility."""

    name = "eddi"
    label = "EDDI"
    fixed_surrogate = PartialVAE

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return cls.settings_without_stack(problem, rows) | {"fewest_rows_to_tune": MIN_ROWS_TO_TUNE}
