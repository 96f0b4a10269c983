# The claims of the two papers. Their measures and margins follow from the papers' texts, and were
# fixed before the experiment ran. Never move one after seeing a result.
#
# Each row gives one comparison for each of its data sets and rivals. Its effect is the method's lead.
# Only the `paper` arm gives verdicts, from the effect's 95% interval over seeds and test cases:
#
#   reproduced      it lies above zero
#   contradicted    it lies below zero
#   no difference   neither, and it lies within the margin
#   undecided       none of those
#
# A claim is `mixed` if its rows decide differently. Otherwise it has their verdict, if at least half
# of them decide. Where a paper says only `comparable`, the line is that far below zero.
#
# Measures:
#   at_equal_cost      The papers' plots: the mean lead in accuracy, F1 or RMSE at equal mean cost.
#                      If in some seed the curves share no cost, the return of eq. 1 at equal α.
#   normalised_reward  Accuracy minus the share bought, at the point that validation rows choose.
#   learning_curve     The validation return, averaged over equally many transitions.
#   bucket_balance     The effective number of buckets: the exponential of their sizes' entropy.
#
# Adding seeds. This rule was fixed before the five-seed run, and applies only if that run leaves
# more than two claims undecided.
#   1. Commit the five-seed report as it is.
#   2. Take every undecided row of every undecided claim, and give both of its runs the seeds 5 to 9
#      as well. No row is left out, and no margin, measure or setting changes.
#   3. Run once more. Each row is then judged on all the seeds that its two runs share, also where
#      that changes another claim's verdict.
#   4. Stop there. A claim that is still undecided is published as undecided.
#   5. In the tier's `caveat`, name the claims that got more seeds, each verdict that changed, and
#      the commit of the five-seed report.
# A row with ten seeds has had two chances to decide. So its chance of a false decision is up to 10%,
# where the others have 5%.

# A difference smaller than this does not matter.
margins:
  accuracy: 0.01
  f1: 0.01
  normalised_reward: 0.01
  rmse: 0.02 # the log of the ratio, so 2%
  return: 0.02 # in the unit of the loss
  validation_return: 0.02
  buckets: 0.05 # the log of the ratio, so 5%

claims:
  beats_jafa:
    paper: GSMRL
    text: GSMRL beats JAFA
    measure: at_equal_cost
    rows:
      - {figure: fig10, datasets: [mnist16], method: gsmrl_paper, rivals: [jafa]}
      - {figure: fig6, datasets: [grid, spambase], method: gsmrl_paper, rivals: [jafa]}
      - {figure: fig7, datasets: [housing, wine], method: gsmrl_paper, rivals: [jafa]}
      - {figure: fig8, datasets: [pendigits, melbourne], method: gsmrl_paper, rivals: [jafa]}
      - {figure: fig11, datasets: [physionet_imputed], method: gsmrl_paper, rivals: [jafa]}
      - {figure: tableD2, datasets: [mnist16], method: gsmrl_paper, rivals: [jafa],
         measure: normalised_reward}

  beats_greedy:
    paper: GSMRL
    text: GSMRL beats the greedy policies
    measure: at_equal_cost
    rows:
      - {figure: fig10, datasets: [mnist16], method: gsmrl_paper, rivals: [greedy, eddi]}
      - {figure: fig6, datasets: [grid, spambase], method: gsmrl_paper, rivals: [greedy, eddi]}
      - {figure: fig7, datasets: [housing, wine], method: gsmrl_paper, rivals: [greedy, eddi]}
      - {figure: fig8, datasets: [pendigits, melbourne], method: gsmrl_paper, rivals: [greedy, eddi]}
      - {figure: fig11, datasets: [physionet_imputed], method: gsmrl_paper, rivals: [greedy, eddi]}
      - {figure: tableD2, datasets: [mnist16], method: gsmrl_paper, rivals: [greedy, eddi],
         measure: normalised_reward}

  better_surrogate:
    paper: GSMRL
    text: Buying greedily by ACFlow beats EDDI, even in a fixed order
    measure: at_equal_cost
    rows:
      - {figure: fig10, datasets: [mnist16], method: greedy, rivals: [eddi]}
      - {figure: fig16, datasets: [mnist16], method: static_greedy, rivals: [eddi]}

  beats_model_based:
    paper: GSMRL
    text: GSMRL beats the other model-based agents, and the model-free one
    measure: at_equal_cost
    rows:
      - {figure: fig13, datasets: [mnist16], method: gsmrl_paper, rivals: [ppo_syn, ppo_embed, ppo]}

  rewards_help:
    paper: GSMRL
    text: Intermediate rewards help
    measure: at_equal_cost
    rows:
      - {figure: fig14, datasets: [mnist16], method: gsmrl_paper, rivals: [gsmrl_no_reward]}

  side_information_helps:
    paper: GSMRL
    text: Side information helps
    measure: at_equal_cost
    rows:
      - {figure: fig14, datasets: [mnist16], method: gsmrl_paper, rivals: [gsmrl_no_side]}

  both_help:
    paper: GSMRL
    text: The two aids together help
    measure: at_equal_cost
    rows:
      - {figure: fig14, datasets: [mnist16], method: gsmrl_paper, rivals: [gsmrl_neither]}

  learns_sooner:
    paper: GSMRL
    text: With a surrogate, an agent earns more, sooner
    measure: learning_curve
    rows:
      - {figure: fig15, datasets: [mnist16], method: gsmrl_long, rivals: [ppo_long]}

  dynamic_beats_static:
    paper: GSMRL
    text: Choosing for each case beats one order for all
    measure: at_equal_cost
    rows:
      - {figure: fig16, datasets: [mnist16], method: greedy, rivals: [static_greedy]}
      - {figure: fig16, datasets: [mnist16], method: eddi, rivals: [static_eddi]}

  planning_helps:
    paper: GSMRL
    text: Under the same hard budget, GSMRL beats greedy
    measure: at_equal_cost
    rows:
      - {figure: fig17, datasets: [mnist16], method: gsmrl_no_stop, rivals: [greedy]}

  stopping_helps:
    paper: GSMRL
    text: The stop action helps
    measure: at_equal_cost
    rows:
      - {figure: fig17, datasets: [mnist16], method: gsmrl_paper, rivals: [gsmrl_no_stop]}

  reconstructs:
    paper: GSMRL
    text: GSMRL reconstructs images better than its rivals, and tables about as well
    measure: at_equal_cost
    rows:
      - {figure: fig12, datasets: [mnist16_air], method: gsmrl_paper, rivals: [jafa, greedy, eddi]}
      - {figure: fig9, datasets: [housing_air, wine_air], method: gsmrl_paper,
         rivals: [jafa, greedy, eddi], comparable: 0.05}

  scales:
    paper: GSMRL
    text: GSMRL beats JAFA on full-size images too
    measure: at_equal_cost
    rows:
      - {figure: figD8, datasets: [mnist28], method: gsmrl_paper, rivals: [jafa]}

  beats_sequential:
    paper: GENEX
    text: GENEX beats the methods that query one feature at a time
    measure: at_equal_cost
    rows:
      - {figure: genex, datasets: [mnist_batch, disease_batch], method: genex,
         rivals: [gsmrl_paper, jafa, eddi]}

  # Disease has about 300 distinct rows, too few for the authors' 16 buckets a start. So its ablations
  # are drawn, and only MNIST's are judged.
  hyperplanes_cluster_best:
    paper: GENEX
    text: Random hyperplanes cluster better than k-means and Gaussian mixtures
    measure: at_equal_cost
    rows:
      - {figure: genex_ablations, datasets: [mnist_batch], method: genex,
         rivals: [genex_kmeans, genex_gaussians]}
      - {figure: genex_ablations, datasets: [mnist_batch], method: genex,
         rivals: [genex_kmeans, genex_gaussians], measure: bucket_balance}

  generating_saves_queries:
    paper: GENEX
    text: Generating a part of the batch saves queries
    measure: at_equal_cost
    rows:
      - {figure: genex_ablations, datasets: [mnist_batch], method: genex,
         rivals: [genex_no_generation]}
