"""The student as a surrogate. docs/default-policy.md sums up the procedure.

Its size and its steps grow with what the table can teach: the rows, times the information that the
teacher found in each.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import SURROGATES, Belief, State, Surrogate, register_surrogate
from afakit._core.tasks import Classification
from afakit._training import randomness
from afakit.surrogates._student.network import Gains, Network
from afakit.surrogates._student.partners import blended, choose_partner

USUAL_NATS = 1000  # that all rows together tell about their targets, in a table of size 1
GROWTH = 0.3  # the size is this power of the nats, over the usual ones
SIZES = (0.5, 1.8)  # the least and the most, for the network and its batches
USUAL_WIDTH, USUAL_BATCH, USUAL_STEPS = 96, 192, 1000
STEPS = (800, 3600)  # the fewest and the most. They go on growing past the largest network
ROWS_PER_STEP = 12  # at most, since many rows can teach even a faint law
MIN_BATCH = 128
DEEP_SIZE = 1.4  # from which the network has a third layer
PIECES = (4, 9)  # of a column's range: the fewest and the most
INPUTS = 400  # to the first layer, about, for a table of size 1 with many columns


class Sizes(NamedTuple):
    pieces: int
    width: int
    depth: int
    batch: int
    steps: float

    @classmethod
    def of(cls, nats: float, rows: int, features: int) -> Self:
        """The more there is to learn, the larger the network and the longer it trains."""
        unlimited = (nats / USUAL_NATS) ** GROWTH
        size = min(max(unlimited, SIZES[0]), SIZES[1])
        affordable_pieces = max(round(INPUTS * size / features), PIECES[0])
        return cls(
            pieces=min(round(3 + 5 * size), PIECES[1], affordable_pieces),
            width=_in_sixteens(USUAL_WIDTH * size**0.7),
            depth=2 if size < DEEP_SIZE else 3,
            batch=max(_in_sixteens(USUAL_BATCH * size**1.3), MIN_BATCH),
            steps=min(max(USUAL_STEPS * unlimited, rows / ROWS_PER_STEP, STEPS[0]), STEPS[1]),
        )


def _in_sixteens(count: float) -> int:
    """Matrix products are quickest at these sizes."""
    return 16 * round(count / 16)


def mean_weight(task: Classification, prediction: Tensor) -> Tensor:
    """(cases,) the expected class weight of each case, from a class-weighted prediction."""
    return 1 / (prediction / task.weights().clamp_min(1e-9)).sum(1)


class StudentSettings(Settings):
    # The most purchases that a case makes in training.
    purchases: PositiveInt = 30
    # Multiplies the steps of training.
    effort: PositiveFloat = 1.0
    # The network's shape, which `fit` sets from the table.
    features: PositiveInt = 1
    ramps: PositiveInt = 1
    width: PositiveInt = 1
    depth: PositiveInt = 1
    # The surrogate that joins it, if `fit` found one that helps, and its share in a prediction.
    partner: str | None = None
    partner_settings: dict[str, Any] = Field(default_factory=dict)
    share: float = Field(0.0, ge=0, le=1)


@register_surrogate
class Student(Surrogate):
    """It learns from the validation rows too, so its `blind` copy is the one to judge on them."""

    name = "student"
    label = "Student network"
    settings_type = StudentSettings
    settings: StudentSettings
    tasks = ("classification", "regression")
    imputes = False
    calibrated_out_of_fold = True  # its teacher is

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__(problem, settings)
        self.network = self._new_network()
        self.partner: Surrogate | None = None
        if self.settings.partner is not None:
            kind = SURROGATES[self.settings.partner]
            self.partner = kind(problem, kind.make_settings(self.settings.partner_settings))

    @property
    def cases_per_batch(self) -> int:  # type: ignore[override]
        return 2048 if self.partner is None else self.partner.cases_per_batch

    @property
    def exact_share(self) -> float:
        """The partner's, in a gain. It works those out exactly, so they count for more."""
        return float(self.settings.share**0.4)

    def _new_network(self) -> Network:
        shape = self.settings
        return Network(self.problem, shape.features, shape.ramps, shape.width, shape.depth)

    def fit(self, train: Rows, valid: Rows) -> None:
        # These import LightGBM, which a loaded model does without.
        from afakit.surrogates._student import lessons, training

        seed = int(randomness.randint(2**31, ()))
        data = lessons.prepare_training_data(self.problem, train, valid, seed)
        sizes = Sizes.of(data.nats, *data.real.shape)
        knots = torch.as_tensor(training.knots_for(data, sizes.pieces))
        shape = {
            "features": len(knots),
            "ramps": knots.shape[1] + 1,
            "width": sizes.width,
            "depth": sizes.depth,
        }
        self.settings = self.settings.model_copy(update=shape)
        self.network = self._new_network()
        features, scales = torch.as_tensor(data.features), torch.as_tensor(data.scales)
        self.network.place_ramps(features, knots, scales)
        self._start_from_the_blind_guess(train)
        steps = math.ceil(sizes.steps * self.settings.effort)
        purchases = min(self.settings.purchases, self.problem.n_groups)
        blind = training.train(self.network, data, steps, sizes.batch, purchases)
        self.partner = None
        if found := choose_partner(self._with(blind), blind.priority, purchases, train, valid):
            self.partner, share = found
            own = self.partner.settings.model_dump(mode="json")
            chosen = {"partner": self.partner.name, "partner_settings": own, "share": share}
            self.settings = self.settings.model_copy(update=chosen)
        self.blind_twin = (self._with(blind),)  # as it was before it met the validation rows

    @torch.no_grad()
    def _start_from_the_blind_guess(self, train: Rows) -> None:
        task = self.problem.task
        if isinstance(task, Classification):
            self.network.outputs.bias.copy_(task.prior(train.y).log())

    def _with(self, network: Network) -> Self:
        with randomness.seeded(0):  # its untrained parts must not use up the caller's numbers
            twin = type(self)(self.problem, self.settings).eval()
        twin.network, twin.partner = network, self.partner
        return twin

    def prior_state(self) -> State:
        rest = () if self.partner is None else self.partner.prior_state()
        return (self.network.precise.first.bias[None], *rest)

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        network = self.network
        code = network.code(values[:, network.features], known[:, network.features])
        other = self._of_the_partner(belief)
        rest = () if other is None else other.updated(values, known).state
        return (self.network.precise.first(code.flatten(1).double()), *rest)

    def _of_the_partner(self, belief: Belief) -> Belief | None:
        if self.partner is not None and "partner" not in belief.scratch:
            belief.scratch["partner"] = replace(belief, model=self.partner, state=belief.state[1:])
        return belief.scratch.get("partner")

    def _top(self, belief: Belief) -> Tensor:
        if "top" not in belief.scratch:
            belief.scratch["top"] = self.network.precise.top(belief.state[0])
        return belief.scratch["top"]

    def predict(self, belief: Belief) -> Tensor:
        task, outputs = self.problem.task, self.network.precise.outputs(self._top(belief)).float()
        if (other := self._of_the_partner(belief)) is not None:
            return blended(outputs, other, self.settings.share)
        return task.from_outputs(outputs, belief.values, belief.known)

    def doubt(self, belief: Belief) -> Tensor:
        """(cases,) the loss that is left to remove."""
        network, top = self.network, self._top(belief).float()
        doubt = network.doubt(network.outputs(top), network.estimates(top))
        other = self._of_the_partner(belief)
        if other is not None and not isinstance(self.problem.task, Classification):
            return doubt[:, 0].lerp(other.target_variance, self.settings.share)
        return (doubt * self._mean_weight(belief))[:, 0]

    def target_variance(self, belief: Belief) -> Tensor:
        return self.doubt(belief)

    def _mean_weight(self, belief: Belief) -> Tensor | float:
        task = self.problem.task
        if not (isinstance(task, Classification) and task.class_weight):
            return 1.0
        return mean_weight(task, belief.prediction)[:, None]

    def _gains(self, belief: Belief) -> Gains:
        if "gains" not in belief.scratch:
            gains = self.network.gains(self._top(belief).float())
            if (other := self._of_the_partner(belief)) is not None:
                theirs = other.utilities
                if not isinstance(self.problem.task, Classification):  # from nats to a variance
                    theirs = other.target_variance[:, None] * -torch.expm1(-2 * theirs)
                change = self.exact_share * (theirs - gains.now)
                gains = Gains(gains.now + change, gains.jointly + change)
            belief.scratch["gains"] = gains
        return belief.scratch["gains"]

    def gains(self, belief: Belief, pending: Tensor) -> Gains:
        """Beside the (cases, groups) ``pending``, which are chosen and have no result yet."""
        network, gains = self.network, self._gains(belief)
        if (waits := pending.any(1, keepdim=True)).any():
            beside = network.gains(
                network.top(network.with_pending(belief.state[0].float(), pending))
            )
            gains = Gains(*(new.where(waits, old) for new, old in zip(beside, gains, strict=True)))
        scale = self._mean_weight(belief) * (self.problem.any_in_group(~belief.known) & ~pending)
        return Gains(*(part * scale for part in gains))

    def guidance(self, belief: Belief) -> Tensor:
        """(cases, groups) by what share each one's result would raise the best next value."""
        return self.network.guidance(self._top(belief).float())

    def utilities(self, belief: Belief) -> Tensor:
        gains = self._gains(belief).now
        if isinstance(self.problem.task, Classification):
            return gains
        return -0.5 * torch.log1p(-(gains / belief.target_variance[:, None]).clamp_max(0.999))
