# %% [markdown]
# # Quality against cost
#
# Each figure first shows the paper's four methods as the paper compares them. An agent stops by
# itself, so its cost is a mean, and a greedy policy has the same cap for every case. A second
# picture has the other arms, and sets our own variants and simple reference policies beside GSMRL.
#
# Stopping rules and predictors were chosen on validation rows. Unless a data set's gaps were
# filled, a value that was never measured cannot be had, and asking for it is charged.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/curves"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml

# %%
from reproduction.report.gallery import Gallery

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Figure 6: classification of tables

# %%
gallery.show("fig6")

# %% [markdown]
# ## Figure 7: regression

# %%
gallery.show("fig7")

# %% [markdown]
# ## Figure 8: time series

# %%
gallery.show("fig8")

# %% [markdown]
# ## Figure 9: reconstruction of tables

# %%
gallery.show("fig9")

# %% [markdown]
# ## Figure 10: classification of images

# %%
gallery.show("fig10")

# %% [markdown]
# ## Figure 11: medical diagnosis

# %%
gallery.show("fig11")

# %% [markdown]
# ## Figure 12: reconstruction of images

# %%
gallery.show("fig12")
