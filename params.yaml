# Every experiment. docs/pipeline.md explains the keys; an unknown one is an error.

methods:
  random: {policy: random}
  static: {policy: static}
  all_features: {policy: all_features}
  greedy: {policy: greedy}
  gsmrl: {policy: gsmrl}
  gsmrl_set: {policy: gsmrl, settings: {encoder: set_transformer}}
  gsmrl_untrained: {policy: gsmrl, settings: {transitions: 0}}

tiers:
  demo:
    settings:
      categorical_mixture: {components: [1, 8, 32], tempering: [1.0]}
      gaussian_mixture: {components: [1, 3], noise_floor: [0.1]}
      random: &brief {network_steps: 500}
      static: *brief
      all_features: *brief
      gsmrl: {encoder: flat, transitions: 30000}
    datasets:
      digits:
        surrogate: categorical_mixture
        budgets: [1, 2, 4, 6, 8, 12, 16]
        alphas: [0.02]
        runs: &basic
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl}
      diabetes: {task: regression, surrogate: gaussian_mixture, budgets: [1, 2, 3, 5, 8], alphas: [0.02], runs: *basic}
      cube: &cube {surrogate: categorical_mixture, budgets: [1, 2, 3, 4, 6, 8, 10], alphas: [0.05], runs: *basic}
      gate: &gate
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 4, 6, 8, 12]
        alphas: [0.05]
        settings:
          gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000}
        runs: *basic
    notebooks:
      curves: {units: {digits: pixels}}
      images: {dataset: digits}
      known_answers: {}
  laptop: &laptop
    settings:
      gsmrl: {encoder: flat, transitions: 150000}
    datasets:
      mnist16:
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30, 40]
        alphas: [0.01]
        settings:
          categorical_mixture: {edges: [0.02, 0.25, 0.6], components: [100], tempering: [0.25], rounds: 12, restarts: 1}
          random: &wide {network_width: 256, network_steps: 5000}
          static: *wide
          all_features: *wide
          gsmrl: {transitions: 400000, rate: 0.0005}
        runs: *basic
      cube: *cube
      gate: {<<: *gate, seeds: [0, 1, 2]}
    notebooks:
      curves: {units: {mnist16: pixels}}
      images: {dataset: mnist16}
      known_answers: {}
  paper: {<<: *laptop, seeds: [0, 1, 2, 3, 4]}
