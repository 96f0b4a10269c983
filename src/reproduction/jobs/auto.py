"""Train the estimators' default model, with its calibration.

It is apart from `policy`, so that the methods it may choose are in no other job's key.
"""

from dataclasses import asdict
from pathlib import Path

from afakit._core.problem import Problem
from afakit._estimators.fit import fit_routers
from afakit._estimators.imputation import completed
from afakit._estimators.options import Options
from afakit._model.file import pack_policies, router_as_json, router_from_json, unpack_policies
from afakit._preprocessing.prepare import Prepared
from afakit._storage import arrays as storage
from reproduction.fitting.rows import load_problem, rows_for
from reproduction.fitting.stored import TrainedPolicy
from reproduction.fitting.training import running
from reproduction.fitting.usage import Stopwatch, Usage
from reproduction.specs.fitting import OWN_STOP, Inputs, PolicySpec


def work(spec: PolicySpec, inputs: Inputs, output: Path) -> None:
    (path,) = inputs["data"]
    watch = Stopwatch()
    with running(spec):
        train, valid = rows_for(spec, path, "train", None), rows_for(spec, path, "valid", None)
        data = Prepared(load_problem(path), train, valid, test=valid[:0])
        routers, _ = fit_routers(
            completed(data, spec.seed), Options(max_budget=spec.budgets[-1]), spec.seed
        )
    watch.fitted()
    router = routers.own_stop if spec.settings.get(OWN_STOP) else routers.under_budget
    methods, arrays = pack_policies(route.policy for route in router.routes)
    manifest = methods | {
        "router": router_as_json(router),
        "goal": asdict(router.policy.goal),
        "history": router.policy.history,
        "usage": watch.usage().model_dump(),
    }
    storage.write(output, manifest, arrays)


def load_default_model(path: Path, problem: Problem) -> TrainedPolicy:
    manifest, arrays = storage.read(path)
    router = router_from_json(manifest["router"], unpack_policies(manifest, arrays, problem))
    router.policy.history = manifest["history"]
    return TrainedPolicy(router.policy, Usage(**manifest["usage"]), router=router)
