# %% [markdown]
# # Ablations

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/ablations"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml
search_ranges = {}

# %%
from IPython.display import display

from reproduction.claims.checks import stops
from reproduction.report.gallery import Gallery
from reproduction.report.tables import agents, saved, searched

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Figure 13: other ways to use a model

# %%
gallery.show("fig13")

# %% [markdown]
# ## Figure 14: intermediate rewards and side information

# %%
gallery.show("fig14")

# %% [markdown]
# ## Figure 15: rewards during training

# %%
gallery.show("fig15")

# %% [markdown]
# ## Figure 16: static against dynamic acquisition

# %%
gallery.show("fig16")

# %% [markdown]
# ## Figure 17: the stop action

# %%
gallery.show("fig17")

# %% [markdown]
# ## Figure D.7: seeds

# %%
gallery.show("figD7")

# %% [markdown]
# ## Figure D.8: small and large images

# %%
gallery.show("figD8")

# %% [markdown]
# ## Every agent
#
# Means over seeds. The value is the headline metric on test rows. Processor time decides nothing.

# %%
(dataset,) = gallery.datasets("fig14")
saved(agents(gallery.report, dataset), gallery.folder / "agents.csv")

# %% [markdown]
# ## Does every agent stop by itself?
#
# On validation rows. An agent stops by itself if most cases stop while they could still buy. The
# last column says whether it spends less than at the next lower α.

# %%
table = stops(gallery.report)
table[table.dataset == dataset]

# %% [markdown]
# ## Table C.1: the search
#
# The paper's ranges, and what was chosen from them. A run is searched only if its tier gives it
# `trials`. Trial 0 then has the tier's own settings, and the trial with the highest validation
# return is the one whose settings are run and scored.

# %%
saved(searched(gallery.report.search, search_ranges), gallery.folder / "tableC1.csv")

# %%
if not gallery.report.search.empty:
    display(saved(gallery.report.search, gallery.folder / "search.csv"))
