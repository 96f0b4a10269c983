"""Look-ups in front of LightGBM, on bank: python benchmarks/reference_model.py [METHOD [ROWS]]

LightGBM learns from half of the training rows. The policy learns its answers on the other half, or
on ROWS of those, without their labels. Each of the 15 columns is one look-up. The aim is 99%
agreement on the test rows, for at most half of the look-ups. A promise holds on average, so one fit
that is promised 99% may fall just short of it. A higher promise leaves a margin.
"""

import sys
import time
from itertools import product

import numpy as np
from lightgbm import LGBMClassifier

from afakit import AcquisitionClassifier, datasets

PROMISES = (0.99, 0.995)
SEEDS = 3


def main(method: str = "auto", rows: str | None = None) -> None:
    data = datasets.load("bank")
    x = data.X.astype(dict.fromkeys(data.X.select_dtypes(exclude="number"), "category"))
    test_x, test_y = x[data.is_test], data.y[data.is_test]
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~data.is_test))
    labelled, unlabelled = np.array_split(shuffled, 2)
    reference = LGBMClassifier(random_state=0, verbose=-1).fit(x.iloc[labelled], data.y[labelled])
    its_answers = reference.predict(test_x)
    print(
        f"{len(test_x):,} test rows. LightGBM's accuracy is {np.mean(its_answers == test_y):.4f}, "
        f"and it says yes to {np.mean(its_answers == 'yes'):.1%}."
    )
    for promise, seed in product(PROMISES, range(SEEDS)):
        model = AcquisitionClassifier(
            method, reference_model=reference, min_agreement=promise, random_state=seed
        )
        start = time.process_time()
        model.fit(x.iloc[unlabelled[: rows and int(rows)]])
        seconds = time.process_time() - start
        found = model.evaluate(test_x, test_y).summary.iloc[0]
        print(
            f"promise {promise}, seed {seed}, {model.method_}: agreement {found.agreement:.4f} "
            f"({found.agreement_low:.4f} to {found.agreement_high:.4f}), "
            f"{found.mean_cost:.2f} of {x.shape[1]} look-ups ({found.mean_cost / x.shape[1]:.0%}), "
            f"{found.deferred / found.rows:.1%} deferred, accuracy {found.accuracy:.4f}, "
            f"fitted in {seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
