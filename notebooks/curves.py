# %% [markdown]
# # Quality against cost
#
# One figure per data set. On the left every case has the same cap. On the right the policy stops
# by itself, so the cost is a mean. Stopping rules and predictors were chosen on validation rows.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/curves"
units = {}  # what cost counts, by data set; by default features

# %%
# %matplotlib inline
from pathlib import Path

import matplotlib.pyplot as plt

from afakit._plots.curves import quality_against_cost
from afakit._plots.report import Report, provenance
from afakit._plots.style import finish, use_style

use_style()
results = Report(report)
for dataset in units:
    results.rows(dataset=dataset)  # a mistyped name fails here

# %%
for dataset, rows in results.rows(metric="headline").groupby("dataset"):
    figure = quality_against_cost(rows, units.get(dataset, "features"))
    finish(figure, f"{provenance(rows)} Bars are 95% intervals.", Path(figures, f"{dataset}.png"))
    plt.show()
