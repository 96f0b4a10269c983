"""The claims of the papers, as ``config/claims.yaml`` states them."""

from typing import Literal

from pydantic import Field, PositiveFloat

from afakit._core.settings import Settings

MAX_CLAIMS = 16

MeasureName = Literal["at_equal_cost", "normalised_reward", "learning_curve", "bucket_balance"]


class Comparison(Settings):
    """That ``method`` leads each of ``rivals`` on each of ``datasets``."""

    figure: str  # or "tableD2"
    datasets: tuple[str, ...]
    method: str
    rivals: tuple[str, ...] = Field(min_length=1)
    measure: MeasureName | None = None  # by default the claim's
    comparable: PositiveFloat | None = None  # it is only claimed to trail by less than this


class Claim(Settings):
    paper: Literal["GSMRL", "GENEX"]
    text: str
    measure: MeasureName
    rows: tuple[Comparison, ...]


class Claims(Settings):
    margins: dict[str, PositiveFloat] = Field(default_factory=dict)  # by metric
    claims: dict[str, Claim] = Field(default_factory=dict, max_length=MAX_CLAIMS)
