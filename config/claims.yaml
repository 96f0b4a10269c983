# The data sets on which each kind of claim is judged. A tier uses those that it has.
# The claims are in src/reproduction/claims/claims.py.

images: [mnist16, breast_cancer] # the demo runs the ablations on a table, which is quicker
large_images: [mnist28]
tables: [grid, parkinsons, spambase, heart, breast_cancer]
regression: [housing, wine, diabetes]
series: [pendigits, melbourne, digit_rows]
diagnosis: [physionet_imputed, physionet_strict]
table_reconstruction: [housing_air, wine_air]
image_reconstruction: [mnist16_air, digits_air]
sampled: [grid, spambase, housing, wine] # greedy with sampled utilities
batches: [disease_batch, mnist_batch, fashion_batch, spambase_batch, digits_batch]
sequential: [disease_batch, mnist_batch, fashion_batch, spambase_batch] # GENEX against the agents
ablated: [disease_batch, spambase_batch, mnist_subsample] # GENEX's ablations
all_agents:
  [mnist16, mnist16_air, grid, parkinsons, spambase, heart, housing, wine, housing_air,
   wine_air, pendigits, melbourne, physionet_strict, physionet_imputed, diabetes]
