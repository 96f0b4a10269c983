# %% [markdown]
# # Asking for a whole batch at once
#
# Every method starts from the same free features. Cost counts every real query, the fallback's
# included. GENEX's authors used CIFAR-100 and Tiny ImageNet, where the real tiers here use
# spambase and Fashion-MNIST (a query is a 2×2 patch). Only MNIST and disease give verdicts.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/genex"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml
synthetic = []

# %%
from reproduction.report.gallery import Gallery
from reproduction.report.tables import against_batches, buckets, saved

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Accuracy against query cost

# %%
gallery.show("genex")

# %% [markdown]
# ## Without the free start
#
# The authors' code gives the start to GENEX alone. This shows what that does to its rivals.

# %%
gallery.show("genex_start")

# %% [markdown]
# ## Against the random batch and the best fixed batch
#
# Under a hard budget. Each margin is that of a paired 95% interval.

# %%
datasets = gallery.datasets("genex") + synthetic
saved(against_batches(gallery.report, datasets), gallery.folder / "genex_baselines.csv")

# %% [markdown]
# ## Ablations

# %%
gallery.show("genex_ablations")

# %%
gallery.show("genex_threshold")

# %% [markdown]
# ## Buckets

# %%
table = buckets(gallery.report, datasets + gallery.datasets("genex_ablations"))
saved(table, gallery.folder / "genex_buckets.csv")
