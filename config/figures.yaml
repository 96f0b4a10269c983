# What each figure shows. A tier draws a figure for those of its `datasets` that the tier has.
# Each must have a run of all the `methods`. The `optional` ones are shown where they were run, and
# with `shows_added_methods`, so is every method that has a `module` or `compare_on`.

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
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl, tree]
  shows_added_methods: true

fig7:
  datasets: [housing, wine, diabetes]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl, tree]
  shows_added_methods: true

fig8:
  datasets: [pendigits, melbourne, digit_rows]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl]
  shows_added_methods: true

fig9:
  datasets: [housing_air, wine_air, digits_air]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl]
  shows_added_methods: true

fig10:
  datasets: [mnist16, breast_cancer]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl, gsmrl_set, gsmrl_no_stop]
  shows_added_methods: true

fig11:
  datasets: [physionet_imputed, physionet_strict, breast_cancer]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl, tree]
  shows_added_methods: true

fig12:
  datasets: [mnist16_air, digits_air]
  methods: [random, static, greedy, gsmrl_paper, eddi, jafa]
  optional: [all_features, gsmrl]
  shows_added_methods: true

fig13:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, ppo, ppo_syn, ppo_embed]

fig14:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither]

fig15:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither, ppo_short]

fig16:
  datasets: [mnist16, breast_cancer]
  methods: [greedy, eddi, static_control]

fig17:
  datasets: [mnist16, breast_cancer]
  methods: [gsmrl_paper, gsmrl_no_stop, greedy]

figD1:
  datasets: [mnist16, digits]
  methods: [gsmrl_paper]

figD2:
  datasets: [mnist16, digits]
  methods: [greedy]

figD3:
  datasets: [mnist16_air, digits_air]
  methods: [gsmrl_paper]

figD4:
  datasets: [mnist16_air, digits_air]
  methods: [greedy]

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
  optional: [gsmrl]

genex:
  datasets: [disease_batch, mnist_batch, fashion_batch, spambase_batch, digits_batch]
  methods: [genex, random_batch, fixed_batch]
  optional: [all_features, greedy, gsmrl_paper, gsmrl, jafa, eddi]
  shows_added_methods: true

genex_ablations:
  datasets: [disease_batch, spambase_batch, mnist_subsample, digits_batch]
  methods: [genex, genex_no_fallback, genex_always]
  optional:
    [genex_kmeans, genex_gaussians, genex_one_bucket, genex_no_generation, genex_paper_delta]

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
  optional: [gdfs]
  shows_added_methods: true

peers_planning:
  datasets: [thyroid, syn1, bank, mnist_sefa, breast_cancer]
  methods: [auto, tree, static, random]
  optional: [auto_stop, all_features]
  shows_added_methods: true

rounds:
  datasets:
    [mnist16_1_round, mnist16_2_rounds, mnist16_3_rounds, mnist16_12_rounds, digits_1_round,
     digits_2_rounds]
  methods: [greedy]
  optional: [genex, fixed_batch]
