# Just enough to run every policy and notebook, with no network. Its scores mean little.

caveat: >-
  The demo's scores mean little. It only shows that the code runs: every model trains for seconds,
  with one seed, on small data sets that stand in for those of the papers.
published: results/demo/published

# By policy or surrogate. A data set's settings override these, then a method's, then a run's.
settings:
  categorical_mixture: {components: [1, 8, 32], tempering: [1.0]}
  gaussian_mixture: {components: [1, 3], noise_floor: [0.02], restarts: 1}
  acflow: {steps: 50, width: 32, latent_components: 4, samples: 4}
  partial_vae: {steps: 400, utility_samples: 3, learning_rate: 0.01}
  random: {network_steps: 300}
  static: {network_steps: 300}
  all_features: {network_steps: 300}
  agents: {transitions: 4000, checks: 4, network_steps: 150, following_steps: 50}
  gsmrl: {encoder: flat, transitions: 12000, episodes: 128}
  gsmrl_paper: {encoder: flat, episodes: 96, surrogate_may_predict: false}
  ppo: {encoder: flat, episodes: 96}
  ppo_syn: {encoder: flat, episodes: 96}
  ppo_embed: {encoder: flat, episodes: 96}
  jafa: {pretraining_steps: 30}

datasets:
  digits:
    surrogate: image_mixture
    budgets: [1, 2, 4, 6, 8, 12, 16]
    alphas: [0.02]
    settings:
      image_mixture: {per_class: 8, rounds: 2, warp: 0.5}
    runs:
      - random
      - static
      - all_features
      - greedy
      - {method: greedy, surrogate: acflow}
      - auto
      - gsmrl
      - {method: gsmrl_paper, surrogate: acflow}
      - jafa

  breast_cancer:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02]
    settings:
      greedy: {network_steps: 300}
      eddi: {network_steps: 300}
    runs:
      - random
      - static
      - all_features
      - {method: greedy_no_network, surrogate: acflow}
      - eddi_no_network
      - {method: static_no_network, surrogate: acflow}
      - {method: static_no_network, surrogate: partial_vae}
      - {method: static_control, surrogate: acflow}
      - {method: static_control, surrogate: partial_vae}
      - greedy
      - {method: greedy, surrogate: acflow}
      - auto
      - auto_stop
      - {method: forward, max_budget: 3}
      - {method: gdfs, settings: {most_epochs: 10}}
      - gsmrl
      - {method: gsmrl_set, surrogate: acflow, trials: 2, settings: {transitions: 2000}}
      - {method: gsmrl_paper, surrogate: acflow}
      - {method: gsmrl_corrected, surrogate: acflow}
      - {method: gsmrl_no_stop, surrogate: acflow, max_budget: 3}
      - {method: gsmrl_no_reward, surrogate: acflow}
      - {method: gsmrl_no_side, surrogate: acflow}
      - {method: gsmrl_neither, surrogate: acflow}
      - eddi
      - jafa
      - ppo
      - ppo_short
      - tree
      - {method: planner, settings: {judge_steps: 200, value_steps: 200, network_steps: 300}}
      - {method: ppo_syn, surrogate: acflow}
      - ppo_embed

  diabetes:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02]
    runs:
      - random
      - static
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow}
      - eddi
      - jafa

  digits_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4, 8, 12]
    alphas: [0.12]
    runs:
      - random
      - static
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow}
      - eddi
      - jafa

  digit_rows:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4]
    alphas: [0.05]
    runs:
      - random
      - static
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow}
      - eddi
      - jafa

  cube:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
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
    alphas: [0.02]
    settings:
      random_batch: {network_steps: 400}
      fixed_batch: {network_steps: 200, final_steps: 100}
      genex:
        {network_steps: 200, final_steps: 50, hyperplanes: 1, generator_steps: 200,
         retrain_steps: 3, retrain_rate_share: 0.05, scoring_rows: 300, shortlist: 6,
         most_generated: 3, tolerance: 0.02}
    runs:
      [random_batch, fixed_batch, greedy, genex, genex_constant_delta, genex_no_fallback, genex_always]

# The notebooks to execute, with their parameters.
notebooks:
  claims: {roles: {all_agents: [diabetes]}} # this tier's cube has only two runs
  curves: {}
  images: {}
  inpainting: {}
  ablations: {}
  genex: {}
  peers: {}
  known_answers: {}
