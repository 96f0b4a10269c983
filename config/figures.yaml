# What each figure shows. A tier draws a figure for those of its `datasets` that the tier has.
# Each must have a run of all the `methods`. The `optional` ones are shown where they were run.
#
# A paper's figure shows these in the `paper` arm. A second picture has them in the other arms. It
# also sets the first of them beside the `companion` methods from outside the arms and, with
# `shows_added_methods`, beside every method that has a `module` or `compare_on`.
# A figure with `arm: none` shows only runs outside the arms.
#
# The agents of one figure must play the same number of transitions on each data set.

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
  digits_batch: Digits, free start
  disease_batch: Disease symptoms
  spambase_batch: Spambase, free start
  mnist_batch: MNIST, free start
  disease_no_start: Disease symptoms, rivals without a start
  fashion_batch: Fashion-MNIST

fig1:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]
  details: true

fig2:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]
  details: true

fig4:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]
  optional: [greedy, jafa, eddi, static_greedy]
  details: true

fig5:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]
  optional: [greedy, jafa, eddi, static_greedy]
  details: true

fig6:
  datasets: [grid, spambase, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl, tree]
  shows_added_methods: true

fig7:
  datasets: [housing, wine, diabetes]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl, tree]
  shows_added_methods: true

fig8:
  datasets: [pendigits, melbourne, digit_rows]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl, tree]
  shows_added_methods: true

fig9:
  datasets: [housing_air, wine_air, digits_air]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl]
  shows_added_methods: true

fig10:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl]
  shows_added_methods: true

fig11:
  datasets: [physionet_imputed, breast_cancer]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl, tree]
  shows_added_methods: true

fig12:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper, greedy, jafa, eddi]
  companion: [random, static, greedy, all_features, gsmrl]
  shows_added_methods: true

fig13:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, ppo, ppo_syn, ppo_embed]

fig14:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither]

fig15:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_long, ppo_long]

fig16:
  datasets: [mnist16, breast_cancer]
  methods: [greedy, static_greedy, eddi, static_eddi]

fig17:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_stop, greedy]

figD1:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]
  details: true

figD2:
  datasets: [mnist16, digits]
  methods: [greedy, gsmrl_paper]
  details: true

figD3:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]
  details: true

figD4:
  datasets: [mnist16_air, digits_air]
  methods: [greedy, gsmrl_paper]
  details: true

figD5:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper, greedy]
  details: true

figD6:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper, greedy]
  details: true

figD7:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, greedy, eddi, jafa]

figD8:
  datasets: [mnist16, mnist28, digits]
  methods: [gsmrl_paper, jafa]

genex:
  datasets: [mnist_batch, disease_batch, fashion_batch, spambase_batch, digits_batch]
  methods: [genex]
  optional: [gsmrl_paper, jafa, eddi]
  companion: [genex_constant_delta, random_batch, fixed_batch, greedy, all_features]
  shows_added_methods: true

genex_start:
  datasets: [disease_batch, disease_no_start, digits_batch]
  methods: []
  optional: [genex, gsmrl_paper, jafa, eddi]

genex_ablations:
  datasets: [mnist_batch, disease_batch, digits_batch]
  methods: [genex, genex_kmeans, genex_no_generation]
  optional: [genex_gaussians, genex_one_bucket, genex_start_only]

genex_threshold:
  datasets: [disease_batch, spambase_batch, digits_batch]
  methods: [genex, genex_no_fallback, genex_always]
  details: true

peers_images:
  arm: none
  datasets: [mnist16, mnist28, digits]
  methods: [auto, static, random, all_features]
  optional: [gdfs]
  shows_added_methods: true

peers_tables:
  arm: none
  datasets: [spambase, grid, physionet_strict, housing, wine, heart, breast_cancer]
  methods: [auto, forward, tree, static, random, all_features]
  optional: [auto_stop, cascade, gdfs]
  shows_added_methods: true

peers_planning:
  arm: none
  datasets: [thyroid, syn1, bank, mnist_sefa, breast_cancer]
  methods: [auto, tree, static, random]
  optional: [auto_stop, cascade, all_features]
  metrics: {bank: auroc}
  shows_added_methods: true

rounds:
  arm: none
  datasets:
    [mnist16_1_round, mnist16_2_rounds, mnist16_3_rounds, mnist16_12_rounds, digits_1_round,
     digits_2_rounds]
  methods: []
  optional: [auto, greedy, genex_constant_delta, fixed_batch]
