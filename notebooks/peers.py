# %% [markdown]
# # afakit against its peers
#
# GDFS (Covert et al. 2023) is the strongest published method that we could verify. Forward
# selection with boosted trees is what a practitioner would try first. The cascade is one order for
# all cases, with afakit's own predictor. Each figure has hard budgets, and a second picture has the
# stops. These are single splits.
#
# "afakit" is `auto`, which the estimators run by default. The column `chosen` of `curves.csv` says
# which policy and surrogate it took. Under each figure it is set against the peer that gives it
# the worst verdict on the test rows, and then the least lead, of those with a cost in common.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/peers"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml
calibrated = ["digits"]
averaged = {"breast_cancer": "auroc"}  # the metric of each data set that is averaged over budgets

# %%
from IPython.display import Markdown

from reproduction.claims.comparisons import against_fixed_orders
from reproduction.report.gallery import Gallery
from reproduction.report.spend import in_a_sentence, spend_for_same_quality
from reproduction.report.tables import calibration, means_over_budgets, saved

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
# ### The spend for the same quality
#
# The best fixed order is forward selection or the cascade, whichever has the lower loss on
# validation rows. The quality to reach is a test loss: 95% of the way from the highest of any
# method under a hard budget to that order's lowest. A method's spend is where its curve first gets
# there, and afakit's cases may stop early. The sentence has geometric means.

# %%
spends = spend_for_same_quality(gallery.report)
Markdown(f"**{in_a_sentence(spends, gallery.report.looks)}**")

# %%
saved(spends, gallery.folder / "same_quality.csv")

# %% [markdown]
# The lead of afakit over both fixed orders, at equal mean cost and with 95% intervals. An effect on
# an RMSE is the log of a ratio.

# %%
saved(against_fixed_orders(gallery.report), gallery.folder / "fixed_orders.csv")

# %% [markdown]
# ## Other papers' benchmarks
#
# Thyroid has real prices, and Syn1 needs a policy that looks ahead. SEFA (Norcliffe et al. 2025)
# reports the mean over all budgets. Its figures are quoted from a third party's summary of the
# paper, whose tables we could not read.

# %%
gallery.show("peers_planning")

# %%
saved(means_over_budgets(gallery.report, averaged), gallery.folder / "means_over_budgets.csv")

# %% [markdown]
# ## A few orders per case
#
# afakit fills each order for the case at hand, with `max_rounds` as its limit. With as many orders
# as purchases, that is sequential greedy.

# %%
gallery.show("rounds")

# %% [markdown]
# ## Confidence where the policy stops
#
# The expected calibration error, over 15 bins. A row without α stops for normalised reward.

# %%
table = calibration(gallery.report, calibrated, ["greedy", "auto"])
saved(table, gallery.folder / "calibration.csv")
