# What can be run. A method is a policy, with the settings that make it this method in every tier.
#
# A method of your own takes one entry:
#   cheapest: {policy: cheapest, module: examples/cheapest.py, compare_on: [breast_cancer]}
#
# `label`, `colour` and `marker` are for figures, and optional. The colours here are from the
# colour-blind-safe sets of Okabe and Ito, and of Paul Tol.

# What the estimators run by default. It chooses its own policy, surrogate and sizes.
auto: {policy: auto, label: afakit, colour: "#332288", marker: h}

# Reference points
random: {policy: random, colour: "#999999", marker: x}
static: {policy: static, colour: "#E69F00", marker: s}
all_features: {policy: all_features, colour: "#000000", marker: _}

# The same three with the surrogate's own prediction, and no network to help it
random_control:
  policy: random
  settings: {network_steps: 0}
  label: Random order, no network
  colour: "#BBBBBB"
  marker: "+"
static_control:
  policy: static
  settings: {network_steps: 0, order_rows: 500}
  label: Fixed order, no network
  colour: "#DDAA33"
  marker: s
all_control:
  policy: all_features
  settings: {network_steps: 0}
  label: All features, no network
  colour: "#666666"
  marker: _

# Policies that buy one group at a time
greedy: {policy: greedy, colour: "#0072B2", marker: o}
greedy_sampled:
  policy: greedy
  surrogate_settings: {utility: monte_carlo}
  label: Greedy, sampled utilities
  colour: "#6699CC"
  marker: h
forward: {policy: forward, colour: "#117733", marker: P}
gdfs: {policy: gdfs, colour: "#AA4499", marker: X}
eddi: {policy: eddi, colour: "#009E73", marker: ^}
jafa: {policy: jafa, colour: "#CC79A7", marker: v}
ppo: {policy: ppo, colour: "#117733", marker: "8"}
ppo_syn: {policy: ppo_syn, colour: "#DDCC77", marker: "*"}
ppo_embed: {policy: ppo_embed, colour: "#CC6677", marker: P}

# GSMRL and its variants
gsmrl: {policy: gsmrl, colour: "#D55E00", marker: D}
gsmrl_set:
  policy: gsmrl
  settings: {encoder: set_transformer}
  label: GSMRL, set transformer
  colour: "#882255"
  marker: P
gsmrl_untrained:
  policy: gsmrl
  settings: {transitions: 0}
  label: GSMRL before training
  colour: "#56B4E9"
  marker: d
gsmrl_no_stop:
  policy: gsmrl
  settings: {stop_action: false}
  label: GSMRL with no stop action
  colour: "#AA4499"
  marker: H

# GSMRL's ablations start from scratch, since a greedy start would itself be side information.
gsmrl_scratch:
  policy: gsmrl
  settings: {greedy_start: 0}
  label: GSMRL from scratch
  colour: "#661100"
  marker: X
gsmrl_no_reward:
  policy: gsmrl
  settings: {greedy_start: 0, intermediate_reward: false}
  label: No intermediate reward
  colour: "#88CCEE"
  marker: <
gsmrl_no_side:
  policy: gsmrl
  settings: {side_information: false}
  label: No side information
  colour: "#999933"
  marker: ">"
gsmrl_neither:
  policy: gsmrl
  settings: {side_information: false, intermediate_reward: false}
  label: Neither
  colour: "#44AA99"
  marker: p

# Policies that ask for one batch: two baselines, GENEX and its ablations
random_batch: {policy: random_batch, colour: "#999999", marker: x}
fixed_batch: {policy: fixed_batch, colour: "#E69F00", marker: s}
genex: {policy: genex, colour: "#004488", marker: "*"}
genex_kmeans:
  policy: genex
  settings: {clustering: kmeans}
  label: GENEX, k-means
  colour: "#44AA99"
  marker: ^
genex_gaussians:
  policy: genex
  settings: {clustering: gaussian_mixture}
  label: GENEX, Gaussian clusters
  colour: "#999933"
  marker: v
genex_one_bucket:
  policy: genex
  settings: {clustering: single}
  label: GENEX, one bucket
  colour: "#882255"
  marker: s
genex_no_generation:
  policy: genex
  settings: {most_generated: 0}
  label: GENEX, V empty
  colour: "#88CCEE"
  marker: o
genex_no_fallback:
  policy: genex
  settings: {threshold: 0}
  label: GENEX, no fallback
  colour: "#CC6677"
  marker: d
genex_always:
  policy: genex
  settings: {threshold: 2} # no confidence reaches it
  label: GENEX, always falling back
  colour: "#117733"
  marker: P
