# What each data set is, in every tier. src/reproduction/plan/config.py lists the keys. With none,
# a data set is the catalogue's entry of that name, to be classified, with cost counted in features.

# Bundled with scikit-learn
breast_cancer: {}
diabetes: {task: regression}
digits: {unit: pixels}
digits_air: {source: digits, task: reconstruction, unit: pixels}
digit_rows: {unit: steps}

# Generated, with a known answer
cube: {}
cube_normal: {}
gate: {}
syn1: {}
regimes: {}

# Images. "air" is active instance recognition: filling in what was not bought.
mnist16: {unit: pixels}
mnist28: {unit: pixels}
mnist16_air: {source: mnist16, task: reconstruction, unit: pixels}

# A few orders per case. With twelve, each pixel is an order of its own.
digits_1_round: {source: digits, unit: pixels, max_rounds: 1}
digits_2_rounds: {source: digits, unit: pixels, max_rounds: 2}
mnist16_1_round: {source: mnist16, unit: pixels, max_rounds: 1}
mnist16_2_rounds: {source: mnist16, unit: pixels, max_rounds: 2}
mnist16_3_rounds: {source: mnist16, unit: pixels, max_rounds: 3}
mnist16_12_rounds: {source: mnist16, unit: pixels} # no limit, so one pixel a round

# The benchmarks of SEFA
mnist_sefa: {}
bank: {missing: known}

# Tables
grid: {}
parkinsons: {}
spambase: {}
heart: {unit: Canadian dollars}
thyroid: {unit: Canadian dollars}
housing: {task: regression}
wine: {task: regression}
housing_air: {source: housing, task: reconstruction}
wine_air: {source: wine, task: reconstruction}
physionet_strict: {source: physionet, balanced: true}
physionet_imputed: {source: physionet, balanced: true, missing: imputed}

# Time series
pendigits: {unit: steps}
melbourne: {unit: steps}

# For batch acquisition. Each case starts with one of `pool` random sets of `size` free groups.
digits_batch: {source: digits, free: {size: 6, pool: 3}}
disease_batch: {source: disease, free: {size: 10, pool: 4}}
disease_no_start: {source: disease} # as the authors' code gave it to GENEX's rivals
spambase_batch: {source: spambase, free: {size: 3, pool: 4}}
mnist_batch: {source: mnist28, free: {size: 10, pool: 10}}
fashion_batch: {source: fashion_patches, free: {size: 3, pool: 10}}
