"""What every surrogate owes to the policies, as checks on one setup."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from afakit._contracts.setups import Setup, blind_loss, require
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification
from afakit._storage.methods import pack, restored
from afakit._training import randomness
from afakit.policies._fitting import fit_surrogate

LEARNED = 0.8  # its loss must be below this share of a blind guess's


def _readings(belief: Belief) -> dict[str, Tensor]:
    readings = {"prediction": belief.prediction, "utility": belief.utilities}
    if belief.model.imputes:
        readings["imputed mean"], readings["imputed variance"] = belief.imputation
    if not isinstance(belief.model.problem.task, Classification):
        readings["variance of the target"] = belief.target_variance
    return readings


def _are_close(first: dict[str, Tensor], second: dict[str, Tensor]) -> bool:
    pairs = zip(first.values(), second.values(), strict=True)
    return all(torch.allclose(one, other, atol=2e-3, rtol=1e-3) for one, other in pairs)


def _only(x: Tensor, features: list[int]) -> Tensor:
    return x.where(torch.isin(torch.arange(x.shape[1]), torch.tensor(features)), torch.nan)


def _check_shapes(surrogate: Surrogate, x: Tensor) -> None:
    problem = surrogate.problem
    readings = _readings(surrogate.given(_only(x, [0, 3])))
    widths = {
        "prediction": problem.task.n_outputs,
        "imputed mean": problem.n_features,
        "imputed variance": problem.n_features,
        "utility": problem.n_groups,
    }
    for name, width in widths.items():
        if (reading := readings.get(name)) is not None:
            require(reading.shape == (len(x), width), f"Its {name} must be (cases, {width}).")
            require(reading.isfinite().all(), f"Its {name} is not finite.")
    if surrogate.imputes:
        is_unsure = readings["imputed variance"][:, 1] > 0
        require(is_unsure.all(), "It is certain of a feature that it has not seen.")
    require(
        readings["utility"].any(),
        "All its utilities are zero, though every feature is informative.",
    )
    if isinstance(problem.task, Classification):
        total = readings["prediction"].sum(1)
        require((total - 1).abs().max() < 1e-4, "Its predictions do not sum to one.")


def _check_order_does_not_matter(surrogate: Surrogate, x: Tensor) -> None:
    belief = surrogate.start(len(x))
    for features in ([5], [5, 0], [5, 0, 1, 2]):
        belief = belief.updated(x, ~_only(x, features).isnan())
    at_once = surrogate.given(_only(x, [0, 1, 2, 5]))
    require(
        _are_close(_readings(belief), _readings(at_once)),
        "Its belief depends on the order in which the features were bought.",
    )


def _check_batch_does_not_matter(surrogate: Surrogate, x: Tensor) -> None:
    partial = x.masked_fill(randomness.rand_like(x) < 0.6, torch.nan)
    together = {name: each[4:5] for name, each in _readings(surrogate.given(partial)).items()}
    alone = _readings(surrogate.given(partial[4:5]))
    require(_are_close(alone, together), "It reads a case differently alone and in a batch.")


def _check_is_saved_whole(surrogate: Surrogate, x: Tensor) -> None:
    entry, arrays = pack(surrogate)
    kind = type(surrogate)
    fresh = kind(surrogate.problem, kind.make_settings(entry["settings"]))
    restored(fresh, copy.deepcopy(arrays))
    advice = (
        "Keep all that `fit` learns in parameters, or in buffers that the constructor registers."
    )
    try:
        before, after = (_readings(s.eval().given(_only(x, [3]))) for s in (surrogate, fresh))
    except (AttributeError, TypeError) as error:
        raise AssertionError(f"Rebuilt from its state dict, it fails: {error}. {advice}") from error
    is_same = all(map(torch.equal, before.values(), after.values()))
    require(is_same, f"Rebuilt, it reads otherwise. {advice}")


def _check_learns(surrogate: Surrogate, setup: Setup) -> None:
    prediction = surrogate.given(_only(setup.test.x, [1, 2, 3])).prediction
    loss = float(setup.problem.task.loss(prediction, setup.test.y).mean())
    blind = blind_loss(setup)
    require(
        loss < LEARNED * blind,
        f"From three informative features its loss is {loss:.3f}, and a guess from none has "
        f"{blind:.3f}. Has it been given enough training?",
    )


def check_on_setup(kind: type[Surrogate], values: Mapping[str, Any], setup: Setup) -> None:
    sized = kind.candidate_settings(setup.problem, len(setup.train))[0] | dict(values)
    settings = kind.make_settings(sized)
    surrogate = fit_surrogate(kind, settings, setup.problem, setup.train, setup.valid)
    x = setup.test.x[:9].nan_to_num()
    with torch.no_grad():
        _check_shapes(surrogate, x)
        _check_order_does_not_matter(surrogate, x)
        _check_batch_does_not_matter(surrogate, x)
        _check_is_saved_whole(surrogate, x)
        _check_learns(surrogate, setup)
