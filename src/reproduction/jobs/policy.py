"""Train one policy. Nothing here may import the scoring code, or a new metric would retrain it."""

from pathlib import Path

from afakit._storage import arrays as storage
from reproduction.fitting.stored import TrainedPolicy, save_policy
from reproduction.fitting.training import running, train_policy
from reproduction.fitting.usage import Stopwatch
from reproduction.specs.fitting import Inputs, PolicySpec, TrialSpec


def _best_trial(files: list[Path]) -> TrialSpec:
    manifests = [storage.read(file, None)[0] for file in files]
    best = max(manifests, key=lambda manifest: manifest["validation_return"])
    return TrialSpec(**best["spec"])


def work(spec: PolicySpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    surrogates = inputs["surrogate"]
    number = 0 if surrogates else None
    if inputs["trials"]:
        best = _best_trial(inputs["trials"])
        spec = spec.model_copy(update={"settings": best.fit.settings})
        if len(surrogates) > 1:  # the search was over surrogates, and each trial had its own
            number = best.number

    watch = Stopwatch()
    with running(spec):
        policy, _ = train_policy(spec, data, None if number is None else surrogates[number])
    watch.fitted()
    save_policy(output, TrainedPolicy(policy, watch.usage(), number))
