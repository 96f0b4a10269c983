# Just enough to run every policy and notebook, with no network. Its scores mean little.

caveat: >-
  The demo's scores mean little. It only shows that the code runs: every model trains for seconds,
  with one seed, on small data sets that stand in for those of the papers.
surrogate_labels: {acflow: shallow ACFlow}
published: results/demo/published

# The claims name the real data sets. These take their place.
stand_ins:
  mnist16: breast_cancer # the ablations are quicker on a table
  mnist28: digits
  mnist16_air: digits_air
  mnist_batch: digits_batch
  grid: breast_cancer
  wine: diabetes
  wine_air: digits_air
  pendigits: digit_rows
  physionet_imputed: breast_cancer

arms:
  # As the authors tested their claims. Nobody has a pretrained predictor, and greedy cannot stop.
  paper:
    surrogate: acflow
    settings:
      agents: {network_steps: 0}
      gsmrl_paper: {surrogate_may_predict: true}
      greedy: {network_steps: 0}
      eddi: {network_steps: 0}
      static: {network_steps: 0}
    alphas:
      digits: {agents: [0.02]}
      breast_cancer: {agents: [0.02]}
      diabetes: {agents: [0.02]}
      digits_air: {agents: [0.12]}
      digit_rows: {agents: [0.05]}

  # Everybody has a pretrained predictor. Greedy and EDDI get a stop for each of their alphas.
  strong_rivals:
    surrogate: acflow
    settings:
      agents: {network_steps: 150, following_steps: 50}
      greedy: {network_steps: 200}
    alphas:
      breast_cancer: {agents: [0.02], greedy: [0.02]}

  # The ablations with a surrogate that conditions exactly, and with our per-feature actor.
  exact_surrogate:
    surrogate: categorical_mixture
    settings:
      categorical_mixture: {components: [4], restarts: 1, tempering: [1.0]}
      agents: {network_steps: 0}
      gsmrl_paper: {per_feature_actor: true, surrogate_may_predict: true}
      greedy: {network_steps: 0}
    alphas:
      breast_cancer: {agents: [0.02]}

# By policy or surrogate. A data set's settings override these, then an arm's, then that arm's on the
# data set, then a method's, then a run's.
settings:
  categorical_mixture: {components: [1, 8, 32], tempering: [1.0]}
  gaussian_mixture: {components: [1, 3], noise_floor: [0.02], restarts: 1}
  acflow: {steps: 50, width: 32, latent_components: 4, samples: 4}
  partial_vae: {steps: 400, utility_samples: 3, learning_rate: 0.01}
  student: {effort: 0.3}
  random: {network_steps: 300}
  static: {network_steps: 300}
  all_features: {network_steps: 300}
  agents: {transitions: 4000, checks: 4}
  gsmrl: {encoder: flat, episodes: 128}
  gsmrl_paper: {encoder: flat, episodes: 96}
  ppo: {encoder: flat, episodes: 96}
  ppo_syn: {encoder: flat, episodes: 96}
  ppo_embed: {encoder: flat, episodes: 96}
  jafa: {pretraining_steps: 100}

datasets:
  digits:
    surrogate: image_mixture
    budgets: [1, 2, 4, 6, 8, 12, 16]
    alphas: [0.02]
    settings:
      image_mixture: {per_class: 8, rounds: 2, warp: 0.5}
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy]
    runs: [random, static, all_features, greedy, auto]

  breast_cancer:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02]
    arms:
      paper:
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - {method: eddi, test_rows: 80}
          - gsmrl_no_reward
          - gsmrl_no_side
          - gsmrl_neither
          - ppo
          - ppo_syn
          - ppo_embed
          - {method: gsmrl_no_stop, max_budget: 3}
          - gsmrl_long
          - ppo_long
          - static_greedy
          - {method: static_eddi, surrogate: partial_vae}
      strong_rivals:
        runs: [gsmrl_paper, jafa, greedy]
      exact_surrogate:
        runs: [gsmrl_paper, gsmrl_no_side]
    runs:
      - random
      - static
      - all_features
      - greedy
      - auto
      - auto_stop
      - {method: forward, max_budget: 3}
      - {method: gdfs, settings: {most_epochs: 10}}
      - gsmrl
      - method: gsmrl_set
        surrogate: acflow
        trials: 2
        settings: {transitions: 2000, network_steps: 0}
      - tree
      - cascade
      - adaptive
      - {method: planner, settings: {judge_steps: 200, value_steps: 200, network_steps: 300}}

  diabetes:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02]
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs: [random, static]

  digits_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4, 8, 12]
    alphas: [0.12]
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs: [random, static]

  digit_rows:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4]
    alphas: [0.05]
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs: [random, static]

  cube:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    settings:
      gsmrl: {transitions: 12000}
    runs: [greedy, gsmrl]

  gate:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 12]
    alphas: [0.05]
    settings:
      # Greedy is a poor start here: it prefers the hints.
      gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000, episodes: 256}
    runs: [greedy, gsmrl]

  digits_1_round:
    surrogate: categorical_mixture
    budgets: [4]
    alphas: [0.02]
    settings:
      categorical_mixture: {components: [4], restarts: 1}
    runs: [greedy]

  digits_2_rounds:
    surrogate: categorical_mixture
    budgets: [4]
    alphas: [0.02]
    settings:
      categorical_mixture: {components: [4], restarts: 1}
    runs: [greedy]

  digits_batch:
    surrogate: categorical_mixture
    budgets: [3, 6, 10]
    settings:
      random_batch: {network_steps: 400}
      fixed_batch: {network_steps: 200, final_steps: 100}
      genex:
        {network_steps: 200, final_steps: 50, hyperplanes: 1, generator_steps: 200,
         retrain_steps: 3, retrain_rate_share: 0.05, scoring_rows: 300, shortlist: 6,
         most_generated: 3, tolerance: 0.02}
    arms:
      paper:
        runs: [genex, genex_kmeans, genex_no_generation, genex_no_fallback, genex_always]
    runs: [random_batch, fixed_batch, greedy]

# The notebooks to execute, with their parameters.
notebooks:
  claims: {}
  curves: {}
  images: {}
  inpainting: {}
  ablations: {}
  genex: {}
  peers: {}
  known_answers: {}
