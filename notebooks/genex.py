# %% [markdown]
# # Asking for a whole batch at once
#
# Every method starts from the same free features. Cost counts every real query, the fallback's
# included. GENEX's authors used CIFAR-100 and Tiny ImageNet, where the real tiers here use
# Fashion-MNIST (a query is a 2×2 patch) and spambase.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/genex"
datasets = ["digits_batch"]
ablated = ["digits_batch"]
synthetic = []

# %%
# %matplotlib inline
from pathlib import Path

from afakit._plots import batches
from afakit._plots.report import Report, provenance
from afakit._plots.style import finish, use_style
from afakit._plots.tables import saved

use_style()
results = Report(report)

# %% [markdown]
# ## Accuracy against query cost

# %%
caption = (
    f"{provenance(results.rows(dataset=datasets))} Bars are 95% intervals. Greedy, GSMRL and the "
    "fixed batch's order use the categorical mixture."
)
finish(batches.accuracy_against_queries(results, datasets), caption, Path(figures, "genex.png"))

# %% [markdown]
# ## Against the random batch and the best fixed batch
#
# Under a hard budget. Each margin is that of a paired 95% interval.

# %%
saved(batches.against_batches(results, datasets + synthetic), Path(figures, "baselines.csv"))

# %% [markdown]
# ## Ablations

# %%
caption = f"{provenance(results.rows(dataset=ablated))} The fallback may exceed each plan's budget."
finish(batches.ablations(results, ablated), caption, Path(figures, "ablations.png"))

# %%
caption += " Each line is one plan, for the first seed."
finish(batches.threshold_sweep(results, ablated), caption, Path(figures, "threshold.png"))

# %% [markdown]
# ## Buckets

# %%
saved(batches.buckets(results, datasets + ablated + synthetic), Path(figures, "buckets.csv"))
