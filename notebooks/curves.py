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
from afakit._plots.tables import against_random, saved

use_style()
results = Report(report)
for dataset in units:
    results.rows(dataset=dataset)  # a mistyped name fails here

# %%
MAIN = ["random", "static", "all_features", "greedy", "greedy_network", "gsmrl", "gsmrl_set"]
shown = results.rows(metric="headline", method=[*MAIN, "eddi", "jafa"])
batch_sets = results.curves.dataset[results.curves.method == "genex"]  # in their own notebook
for dataset, rows in shown[~shown.dataset.isin(batch_sets)].groupby("dataset"):
    figure = quality_against_cost(rows, units.get(dataset, "features"))
    caption = f"{provenance(rows)} Bars are 95% intervals."
    if (rows.missing == "imputed").any():
        caption += " The paper's protocol: each method imputes gaps first, and can buy the result."
    if (rows.task == "reconstruction").any():
        caption += " The error is over the features that were not bought, each scaled to [0, 1]."
    finish(figure, caption, Path(figures, f"{dataset}.png"))
    plt.show()

# %% [markdown]
# Except where a caption says otherwise, a value that was never measured cannot be had, and asking
# for it is charged.
#
# ## Does each method beat random order at equal cost?
#
# `lead` is over random order with a well-trained predictor. Where that is negative but
# `lead_over_control` is positive, the method chooses well and its own predictor is the weak part.

# %%
leads = saved(against_random(results), Path(figures, "against_random.csv"))
leads.style.hide().format(precision=3, na_rep="")
