"""What a claim states: who is compared with whom, where, and by which measure."""

import math
from typing import NamedTuple

from reproduction.claims.effects import Measure


class Side(NamedTuple):
    """A method, as a claim means it."""

    method: str
    surrogate: str | None = None  # the paper's, where the method has a choice
    on_others: bool = True  # whether a run on another surrogate gets a row too
    budget_kind: str | None = None  # measures the points of this kind alone
    must_beat_control: bool = True  # before it counts as a rival
    must_have_finished: bool = True  # likewise
    published_transitions: int | None = None  # what its authors train it for
    note: str | None = None  # for every row of the ledger that has this side


class Claim(NamedTuple):
    source: str
    text: str
    role: str  # names its data sets in config/claims.yaml
    ours: Side
    rival: Side | None
    measure: Measure
    above: float = 0.0  # the effect is claimed to lie between these two
    below: float = math.inf
    same_surrogate: bool = False  # the rival is taken on our method's surrogate
    changes_one_thing: bool = False  # both need the same kind of predictor, and the same cap
    our_variant: str | None = None  # a method of afakit's own, which gets rows where it was run
    rival_role: str | None = None  # where the rival is the same method on other data
    pooled: bool = False  # one row for all the role's data sets
