"""The sweep behind the agents' α on PhysioNet: python benchmarks/physionet_alphas.py DATASET

DATASET is physionet_strict or physionet_imputed. Run `ONLY=DATASET/gsmrl_paper ./run` first.
GSMRL and JAFA are trained as in `laptop`, at each of their caps and each of the data set's alphas.
Only training and validation rows are read. It takes about seven minutes.
"""

import argparse

import pandas as pd
import torch
from sklearn.metrics import f1_score

from afakit._core.evaluator import evaluate
from afakit._stats.metrics import best_cutoff
from reproduction.fitting.training import running, train_policy
from reproduction.plan.graph import load_plan
from reproduction.plan.job import Job

AGENTS = ("gsmrl_paper", "jafa")


def validation_f1(job: Job, alpha: float) -> float:
    spec = job.spec.model_copy(update={"alpha": alpha})
    inputs = job.input_paths()
    surrogate = next(iter(inputs["surrogate"]), None)
    with running(spec):
        policy, valid = train_policy(spec, inputs["data"][0], surrogate)
        prediction = evaluate(policy, valid, spec.budgets[-1], spec.seed).prediction
    cutoff = best_cutoff(policy.problem.task, prediction, valid.y)
    return f1_score(valid.y, prediction[:, 1] > cutoff)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=["physionet_strict", "physionet_imputed"])
    dataset = parser.parse_args().dataset
    torch.set_num_threads(1)
    plan = load_plan("laptop")
    alphas = plan.config.tier.datasets[dataset].alphas
    scores = {}
    for job in plan.jobs("policy"):
        spec = job.spec
        if spec.dataset == dataset and spec.method in AGENTS:
            row = (spec.method, spec.budgets[-1])
            scores[row] = {alpha: validation_f1(job, alpha) for alpha in alphas}
    table = pd.DataFrame.from_dict(scores, orient="index")
    print(table.rename_axis(index=["agent", "cap"], columns="α").round(4))


if __name__ == "__main__":
    main()
