# What can be run. A method is a policy, with the settings that make it this method in every tier.
#
# A method of your own takes one entry:
#   cheapest: {policy: cheapest, module: examples/cheapest.py, compare_on: [breast_cancer]}
#
# `label`, `colour` and `marker` are for figures, and optional. A colour has one meaning in the whole
# report. The papers' main methods have the colour-blind-safe ones of Okabe and Ito, and of Paul Tol.

# What the estimators run by default. It chooses its own policy, surrogate and sizes.
auto: {policy: auto, label: afakit, colour: "#000000", marker: D}
auto_stop:
  policy: auto
  settings: {own_stop: true}
  label: afakit, own stop
  colour: "#E31A1C"
  marker: "*"

# Reference points
random: {policy: random, colour: "#BBBBBB", marker: x}
static: {policy: static, colour: "#999933", marker: s}
all_features: {policy: all_features, colour: "#555555", marker: _}

# Figure 16: one order for all cases, from the utilities of greedy's surrogate or of EDDI's
static_greedy:
  policy: static
  settings: {order_rows: 500}
  label: Static greedy
  colour: "#56B4E9"
  marker: s
static_eddi:
  policy: static
  settings: {order_rows: 500}
  label: Static EDDI
  colour: "#A1D99B"
  marker: <

# Policies that buy one group at a time
greedy: {policy: greedy, colour: "#0072B2", marker: o}
greedy_sampled:
  policy: greedy
  surrogate_settings: {utility: monte_carlo}
  label: Greedy, sampled utilities
  colour: "#6699CC"
  marker: h
forward: {policy: forward, colour: "#0B5D1E", marker: p}
tree: {policy: tree, colour: "#88CCEE", marker: ">"}
cascade: {policy: cascade, colour: "#882255", marker: P}
adaptive: {policy: adaptive, colour: "#445577", marker: d}
planner: {policy: planner, colour: "#225555", marker: "<"}
gdfs: {policy: gdfs, colour: "#B66DFF", marker: h}
eddi: {policy: eddi, colour: "#009E73", marker: ^}
jafa: {policy: jafa, colour: "#CC79A7", marker: v}
ppo: {policy: ppo, colour: "#004D40", marker: "8"}
ppo_syn: {policy: ppo_syn, colour: "#00B8D4", marker: "*"}
ppo_embed:
  policy: ppo_embed
  surrogate_settings: {latent: 50} # a mean and a scale for each make the paper's 100 numbers
  colour: "#7CB342"
  marker: P

# Our agent, which starts as the greedy policy
gsmrl:
  policy: gsmrl
  settings: {network_steps: 0} # its prediction head corrects the surrogate
  label: GSMRL from greedy (ours)
  colour: "#A50F15"
  marker: X

# The paper's agent, and its ablations. Each of them changes what its label says.
gsmrl_paper: {policy: gsmrl_paper, label: GSMRL, colour: "#D55E00", marker: D}
gsmrl_set:
  policy: gsmrl_paper
  settings: {encoder: set_transformer}
  label: GSMRL with the set transformer
  colour: "#FDBF6F"
  marker: P
gsmrl_no_stop:
  policy: gsmrl_paper
  settings: {stop_action: false}
  label: GSMRL with no stop action
  colour: "#FB9A99"
  marker: s
gsmrl_corrected:
  policy: gsmrl_paper
  settings: {terminal_correction: true}
  label: GSMRL with the terminal correction
  colour: "#B15928"
  marker: d
gsmrl_no_reward:
  policy: gsmrl_paper
  settings: {intermediate_reward: false}
  label: GSMRL with no intermediate reward
  colour: "#F0B400"
  marker: <
gsmrl_no_side:
  policy: gsmrl_paper
  settings: {side_information: false}
  label: GSMRL with no side information
  colour: "#7A4A12"
  marker: ">"
gsmrl_neither:
  policy: gsmrl_paper
  settings: {side_information: false, intermediate_reward: false}
  label: GSMRL with neither aid
  colour: "#4A7C8C"
  marker: p

# Figure 15 trains these two for longer
gsmrl_long: {policy: gsmrl_paper, label: GSMRL, colour: "#D55E00", marker: D}
ppo_long: {policy: ppo, label: Model-free PPO, colour: "#004D40", marker: "8"}

# Policies that ask for one batch: two baselines, GENEX and its ablations
random_batch: {policy: random_batch, colour: "#BBBBBB", marker: x}
fixed_batch: {policy: fixed_batch, colour: "#999933", marker: s}
genex: {policy: genex, colour: "#332288", marker: "*"}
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
  colour: "#DDCC77"
  marker: v
genex_one_bucket:
  policy: genex
  settings: {clustering: single}
  label: GENEX, one bucket per start
  colour: "#661100"
  marker: s
genex_constant_delta:
  policy: genex
  settings: {delta: 0.95}
  label: GENEX with a constant Δ (ours)
  colour: "#AA4499"
  marker: X
genex_no_generation:
  policy: genex
  settings: {most_generated: 0}
  label: GENEX, generating nothing
  colour: "#9E9AF0"
  marker: o
genex_start_only:
  policy: genex
  settings: {generator_reads_queried: false}
  label: GENEX, generating from the start alone
  colour: "#FF6E9C"
  marker: X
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
  colour: "#5E3C99"
  marker: P
