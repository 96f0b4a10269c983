"""GSMRL as Li and Oliva (2021) describe it: from scratch, with uncorrected rewards."""

from typing import Any

from pydantic import NonNegativeFloat

from afakit._core.problem import Problem
from afakit.policies._base import register
from afakit.policies._gsmrl import GSMRL, GSMRLSettings


class PaperSettings(GSMRLSettings):
    # Repays the potential on stopping, which the paper does not do.
    terminal_correction: bool = False
    # Above 0, the agent starts as the greedy policy, which the paper's does not.
    greedy_start: NonNegativeFloat = 0.0


@register
class PaperGSMRL(GSMRL):
    name = "gsmrl_paper"
    label = "GSMRL (paper)"
    reproduction_only = True
    settings_type = PaperSettings

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return super().default_settings(problem, rows) | {"encoder": "set_transformer"}
