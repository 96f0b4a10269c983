# %% [markdown]
# # Tasks with a known answer

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/known_answers"

# %%
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB

from afakit._datasets.synthetic import cube, cube_bayes_labels
from afakit._plots.report import Report, labels
from afakit._plots.tables import returns_against_greedy, saved

results = Report(report)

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
# The return is minus the cross-entropy, minus α times the cost. Margins are of paired 95%
# intervals over test cases.

# %%
saved(returns_against_greedy(results, "cube"), Path(figures, "cube.csv"))

# %% [markdown]
# The Bayes classifier sets the ceiling. A method more than three standard errors above it has seen
# what it did not buy, and fails this notebook. Gaussian naive Bayes, which does not know that the
# other features stay within [0, 1], is a lower mark that a good method may pass.

# %%
sample = cube(400_000, np.random.default_rng(1))
ceiling = (cube_bayes_labels(sample.x) == sample.y).mean()
naive = GaussianNB().fit(sample.x, sample.y).score(sample.x, sample.y)
print(f"Bayes classifier: {ceiling:.3f}. Gaussian naive Bayes: {naive:.3f}.")

rows = results.rows(dataset="cube", metric="accuracy")
best = rows.loc[rows.groupby(["method", "surrogate"]).value.idxmax()]
errors_above = (best.value - ceiling) / np.sqrt(ceiling * (1 - ceiling) / best.n_test)
table = best.assign(method=labels(best), accuracy=best.value, errors_above_ceiling=errors_above)
assert errors_above.max() <= 3, "A method beats the best possible accuracy: there is a leak."
columns = ["method", "mean_cost", "accuracy", "errors_above_ceiling"]
saved(table[columns], Path(figures, "ceiling.csv"))
