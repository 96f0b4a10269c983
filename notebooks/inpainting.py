# %% [markdown]
# # Recognising an image from a few pixels
#
# Active instance recognition has no label: the aim is to fill in the pixels that were not bought.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/inpainting"
shown = {}  # the data sets and methods of each figure, from config/figures.yaml

# %%
from reproduction.report.gallery import Gallery

gallery = Gallery(report, figures, shown)

# %% [markdown]
# ## Figure 2: the acquisition process

# %%
gallery.show("fig2")

# %% [markdown]
# ## Figure 5: what was bought when the agent stopped

# %%
gallery.show("fig5")

# %% [markdown]
# ## Figures D.3 and D.4: the agent and greedy on the same cases

# %%
gallery.show("figD3")

# %%
gallery.show("figD4")

# %% [markdown]
# ## Figure D.6: which pixels are bought

# %%
gallery.show("figD6")
