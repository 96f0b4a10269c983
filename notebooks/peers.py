# %% [markdown]
# # afakit against its peers
#
# GDFS (Covert et al. 2023) is the strongest published method that we could verify. Forward
# selection with boosted trees is what a practitioner would try first. These are single splits;
# `benchmarks/peers.py` compares the tables over five.
#
# "afakit" is `auto`, which the estimators run by default. The column `chosen` of `curves.csv` says
# which policy and surrogate it took.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/peers"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml
calibrated = ["digits"]

# %%
from afakit._reproduction.plots.figures import Gallery
from afakit._reproduction.plots.tables import calibration, saved

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Images

# %%
gallery.show("peers_images")

# %% [markdown]
# ## Tables

# %%
gallery.show("peers_tables")

# %% [markdown]
# ## Confidence where the policy stops
#
# The expected calibration error, over 15 bins. A row without α stops for normalised reward.

# %%
table = calibration(gallery.report, calibrated, ["greedy", "auto"])
saved(table, gallery.folder / "calibration.csv")
