# %% [markdown]
# # Tasks with a known answer

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/known_answers"
cubes = ["cube"]

# %%
from pathlib import Path

import numpy as np
import pandas as pd

from afakit.datasets._readers.synthetic import cube_ceiling
from reproduction.report.gallery import Gallery
from reproduction.report.tables import returns_against_greedy, saved

results = Gallery(report, figures, {}).report

# %% [markdown]
# ## Gate
#
# One feature names the pair of bits whose XOR is the label, so three purchases always suffice.
# None of the three tells anything alone, which misleads a greedy policy.

# %%
saved(returns_against_greedy(results, "gate"), Path(figures, "gate.csv"))

# %% [markdown]
# ## CUBE
#
# Three features hold the class's bits, and the rest are noise: uniform in `cube`, as in GSMRL's
# code, and normal in `cube_normal`. The return is minus the cross-entropy, minus α times the cost.
# Margins are of paired 95% intervals over test cases.

# %%
returns = {name: returns_against_greedy(results, name) for name in cubes}
saved(pd.concat(returns, names=["dataset"]).reset_index(level=0), Path(figures, "cube.csv"))

# %% [markdown]
# The Bayes classifier sets the ceiling. A method more than three standard errors above it has seen
# what it did not buy, and fails this notebook. The table has each method's highest accuracy.

# %%
rows = results.rows(dataset=cubes, metric="accuracy")
best = rows.loc[rows.groupby(["dataset", "method", "surrogate"]).value.idxmax()]
ceiling = best.dataset.map({name: cube_ceiling(normal=name == "cube_normal") for name in cubes})
errors_above = (best.value - ceiling) / np.sqrt(ceiling * (1 - ceiling) / best.n_test)
assert errors_above.max() <= 3, "A method beats the best possible accuracy: there is a leak."
table = best[["dataset", "mean_cost"]].assign(
    method=results.labels(best), accuracy=best.value, ceiling=ceiling, errors_above=errors_above
)
saved(table, Path(figures, "ceiling.csv"))
