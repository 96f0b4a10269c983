# What each figure shows. A tier draws a figure for those of its `datasets` that the tier has.
# Each must have a run of all the `methods`. The `optional` ones are shown where they were run.
#
# A paper's figure shows only these, on the paper's surrogates. A second picture adds the `companion`
# methods, the runs on other surrogates and, with `shows_added_methods`, every method that has a
# `module` or `compare_on`. A figure of our own shows them all in one picture.

# What figures and reports call each data set
titles:
  breast_cancer: Breast cancer
  diabetes: Diabetes
  digits: Digits 8×8
  digits_air: Digits 8×8 inpainting
  digit_rows: Digits row by row
  cube: CUBE
  cube_normal: CUBE with normal noise
  gate: Gate
  syn1: Syn1
  regimes: Regimes
  mnist16: MNIST 16×16
  mnist28: MNIST 28×28
  mnist16_air: MNIST 16×16 inpainting
  digits_1_round: Digits 8×8
  digits_2_rounds: Digits 8×8
  mnist16_1_round: MNIST 16×16
  mnist16_2_rounds: MNIST 16×16
  mnist16_3_rounds: MNIST 16×16
  mnist16_12_rounds: MNIST 16×16
  mnist_sefa: Twenty pixels of MNIST
  bank: Bank marketing
  grid: Grid stability
  parkinsons: Parkinson's disease
  spambase: Spambase
  heart: Heart disease
  thyroid: Thyroid disease
  housing: Boston housing
  wine: Wine quality
  housing_air: Boston housing features
  wine_air: Wine features
  physionet_strict: PhysioNet with its gaps
  physionet_imputed: PhysioNet with gaps filled
  pendigits: Pen digits
  melbourne: Melbourne pedestrians
  digits_batch: Digits 8×8
  disease_batch: Disease symptoms
  spambase_batch: Spambase
  mnist_batch: MNIST 28×28
  mnist_subsample: A subsample of MNIST
  fashion_batch: Fashion-MNIST

fig1:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]

fig2:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]

fig4:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]

fig5:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]

fig6:
  datasets: [grid, parkinsons, spambase, heart, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl, tree]
  shows_added_methods: true

fig7:
  datasets: [housing, wine, diabetes]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl, tree]
  shows_added_methods: true

fig8:
  datasets: [pendigits, melbourne, digit_rows]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl, tree]
  shows_added_methods: true

fig9:
  datasets: [housing_air, wine_air, digits_air]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl]
  shows_added_methods: true

fig10:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl, gsmrl_set]
  shows_added_methods: true

fig11:
  datasets: [physionet_imputed, physionet_strict, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl, tree]
  shows_added_methods: true

fig12:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, all_features, gsmrl]
  shows_added_methods: true

fig13:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, ppo, ppo_syn, ppo_embed]

fig14:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither]
  companion: [gsmrl_corrected]

fig15:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, ppo_short]
  companion: [gsmrl_no_reward, gsmrl_no_side, gsmrl_neither]

fig16:
  datasets: [mnist16, breast_cancer]
  methods: [greedy_no_network, eddi_no_network, static_no_network]
  companion: [greedy, eddi, static_control]

fig17:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_stop, greedy]

figD1:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]

figD2:
  datasets: [mnist16, digits]
  methods: [greedy, gsmrl_paper]

figD3:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]

figD4:
  datasets: [mnist16_air, digits_air]
  methods: [greedy, gsmrl_paper]

figD5:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper, greedy]

figD6:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper, greedy]

figD7:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, greedy, eddi, jafa]

figD8:
  datasets: [mnist16, mnist28, digits]
  methods: [gsmrl_paper, greedy, jafa]
  companion: [gsmrl]

genex:
  datasets: [disease_batch, mnist_batch, fashion_batch, spambase_batch, digits_batch]
  methods: [genex]
  optional: [gsmrl_paper, greedy, jafa, eddi]
  companion: [genex_constant_delta, random_batch, fixed_batch, all_features, gsmrl]
  shows_added_methods: true

genex_ablations:
  datasets: [disease_batch, spambase_batch, mnist_subsample, digits_batch]
  methods: [genex, genex_no_fallback, genex_always]
  optional: [genex_kmeans, genex_gaussians, genex_one_bucket, genex_no_generation]
  companion: [genex_constant_delta]

genex_threshold:
  datasets: [disease_batch, spambase_batch, mnist_subsample, digits_batch]
  methods: [genex, genex_no_fallback, genex_always]

peers_images:
  datasets: [mnist16, mnist28, digits]
  methods: [auto, static, random, all_features]
  optional: [gdfs]
  shows_added_methods: true

peers_tables:
  datasets: [spambase, grid, physionet_strict, housing, wine, heart, breast_cancer]
  methods: [auto, forward, tree, static, random, all_features]
  optional: [auto_stop, gdfs]
  shows_added_methods: true

peers_planning:
  datasets: [thyroid, syn1, bank, mnist_sefa, breast_cancer]
  methods: [auto, tree, static, random]
  optional: [auto_stop, all_features]
  metrics: {bank: auroc}
  shows_added_methods: true

rounds:
  datasets:
    [mnist16_1_round, mnist16_2_rounds, mnist16_3_rounds, mnist16_12_rounds, digits_1_round,
     digits_2_rounds]
  methods: []
  optional: [auto, greedy, genex_constant_delta, fixed_batch]
