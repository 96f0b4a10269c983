# %% [markdown]
# # Classifying images, one pixel at a time

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/images"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml

# %%
from reproduction.report.gallery import Gallery
from reproduction.report.tables import normalised_rewards, returns_against_greedy, saved

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Figure 1: the acquisition process

# %%
gallery.show("fig1")

# %% [markdown]
# ## Figure 4: what was bought, and how much each policy adapts

# %%
gallery.show("fig4")

# %% [markdown]
# ## Figures D.1 and D.2: the agent and greedy on the same cases

# %%
gallery.show("figD1")

# %%
gallery.show("figD2")

# %% [markdown]
# ## Figure D.5: which pixels are bought

# %%
gallery.show("figD5")

# %% [markdown]
# ## Table D.2: normalised reward
#
# Accuracy minus the share of the features bought, with a 95% interval over test cases and seeds.
# Validation rows chose each method's budget, stopping rule or α. The column Paper has the figures
# of Li and Oliva (2021) for MNIST 16×16. Our copy of their table lacks its labels, so which rival
# has which figure is a guess.

# %%
(dataset,) = gallery.datasets("fig10")
saved(normalised_rewards(gallery.report, dataset), gallery.folder / "tableD2.csv")

# %%
gallery.show_effects("tableD2")

# %% [markdown]
# ## What does our agent add to its greedy start?
#
# The return is minus the cross-entropy, minus α times the cost. Margins are paired, and of 95%.

# %%
saved(returns_against_greedy(gallery.report, dataset), gallery.folder / "returns.csv")
