# The real data sets and whole test sets, with training that fits two cores. These are the
# reported results. On each data set, GSMRL on a mixture and JAFA get the same transitions and cap.

published: results/published
record_in_dvc: true

# By policy or surrogate. A data set's settings override these, then a method's, then a run's.
settings:
  acflow: {steps: 1000, blocks: 1, width: 48, batch: 64, samples: 4, learning_rate: 0.005}
  partial_vae: {steps: 2000, utility_samples: 4}
  random: {network_steps: 1500}
  static: {network_steps: 1500}
  all_features: {network_steps: 1500}
  gsmrl: {encoder: flat, transitions: 80000, checks: 8}
  jafa:
    {transitions: 80000, learning_rate: 0.001, pretraining_steps: 800, validation_rows: 1000,
     checks: 8}

datasets:
  mnist16:
    surrogate: image_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15, 20]
    alphas: [0.01, 0.03, 0.06]
    validation_rows: 2000
    settings:
      image_mixture: {per_class: 120}
      acflow: {steps: 3000, width: 96, learning_rate: 0.002}
      partial_vae:
        {steps: 4000, batch: 96, embedding: 48, encoder: [64, 48], utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 2}
      random: {network_width: 256, network_steps: 5000}
      static: {network_width: 256, network_steps: 5000}
      all_features: {network_width: 256, network_steps: 5000}
      gsmrl: {transitions: 120000, learning_rate: 0.002, checks: 3, validation_rows: 2000}
      ppo:
        {encoder: flat, transitions: 120000, learning_rate: 0.002, checks: 3, validation_rows: 2000}
      ppo_syn:
        {encoder: flat, transitions: 120000, learning_rate: 0.002, checks: 3, validation_rows: 2000}
      ppo_embed:
        {encoder: flat, transitions: 120000, learning_rate: 0.002, checks: 3, validation_rows: 2000}
      jafa:
        {transitions: 120000, pretraining_steps: 2000, embedding: 64, learning_rate: 0.002,
         checks: 5}
    runs:
      - {method: random, max_budget: 40}
      - {method: static, max_budget: 40}
      - all_features
      - greedy
      - {method: auto, max_budget: 30}
      - {method: gsmrl, seeds: [0, 1, 2], settings: {learning_rate: 0.0005}}
      - eddi
      - jafa
      - static_control
      - {method: static_control, surrogate: partial_vae}
      - {method: static_control, surrogate: acflow, max_budget: 10}
      - {method: greedy, surrogate: acflow, max_budget: 10}
      - method: gsmrl_paper
        surrogate: acflow
        alphas: [0.03, 0.06, 0.12]
        max_budget: 10
        settings:
          {transitions: 10000, learning_rate: 0.0005, episodes: 128, checks: 1,
           validation_rows: 500}
      - {method: gsmrl_no_reward, alphas: [0.03, 0.06]}
      - {method: gsmrl_no_side, alphas: [0.03, 0.06]}
      - {method: gsmrl_neither, alphas: [0.03, 0.06]}
      - {method: ppo, alphas: [0.03, 0.06]}
      - {method: ppo_syn, alphas: [0.03, 0.06]}
      - {method: ppo_embed, alphas: [0.03, 0.06]}
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 5, settings: {learning_rate: 0.0005}}
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 10, settings: {learning_rate: 0.0005}}
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 15, settings: {learning_rate: 0.0005}}

  mnist28:
    surrogate: image_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
    alphas: [0.01, 0.03, 0.06]
    validation_rows: 2000
    settings:
      image_mixture: {per_class: 120}
      random: {network_width: 192, network_steps: 3500}
      static: {network_width: 192, network_steps: 3500, order_rows: 1000}
      all_features: {network_width: 192, network_steps: 3500}
      gsmrl: {transitions: 50000, learning_rate: 0.0003, checks: 1, validation_rows: 2000}
      jafa:
        {transitions: 50000, pretraining_steps: 2000, embedding: 64, learning_rate: 0.002,
         checks: 4}
    runs:
      - random
      - {method: static, max_budget: 50}
      - all_features
      - {method: greedy, max_budget: 20}
      - {method: auto, max_budget: 50}
      - {method: gsmrl, max_budget: 20}
      - {method: jafa, max_budget: 20}

  mnist16_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15]
    alphas: [0.15, 0.3, 0.6]
    validation_rows: 1000
    settings:
      partial_vae:
        {steps: 3000, batch: 96, embedding: 48, encoder: [64, 48], utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 1, latent: 16}
      random: {network_width: 256, network_steps: 2500}
      static: {network_width: 256, network_steps: 2500, order_rows: 500}
      gsmrl: {transitions: 30000, learning_rate: 0.0005, checks: 1, validation_rows: 1000}
      jafa:
        {transitions: 30000, pretraining_steps: 2000, embedding: 64, learning_rate: 0.002,
         checks: 3}
      gaussian_mixture: {components: [60], noise_floor: [0.001], rank: 16, rounds: 12, restarts: 1}
    runs: [random, static, greedy, gsmrl, eddi, jafa]

  cube:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.02, 0.05, 0.1]
    validation_rows: 2000
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}

  cube_normal:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs:
      - random
      - static
      - all_features
      - greedy
      - {method: gsmrl_paper, trials: 2, settings: {transitions: 40000}}
      - {method: eddi, trials: 2}
      - {method: jafa, trials: 2, alphas: [0.02], settings: {transitions: 40000}}

  gate:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 12]
    alphas: [0.05]
    seeds: [0, 1, 2]
    settings:
      # Greedy is a poor start here: it prefers the hints.
      gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000, episodes: 256}
    runs:
      - {method: random, seeds: [0]}
      - {method: static, seeds: [0]}
      - {method: all_features, seeds: [0]}
      - greedy
      - gsmrl

  grid:
    surrogate: categorical_mixture
    budgets: [1, 2, 4, 6, 8, 10]
    alphas: [0.015, 0.03, 0.06]
    settings:
      acflow: {latent: autoregressive, width: 32}
      gsmrl: {transitions: 40000}
      jafa: {transitions: 40000}
    runs:
      - random
      - static
      - all_features
      - forward
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - {method: greedy_sampled, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  parkinsons:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.005, 0.02, 0.06]
    settings:
      acflow: {latent: autoregressive, width: 32, steps: 500}
      gsmrl: {transitions: 30000, jitter: 0.2}
      jafa: {transitions: 30000, jitter: 0.2}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - forward
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  spambase:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 10]
    alphas: [0.004, 0.01, 0.03]
    settings:
      gsmrl: {transitions: 40000}
      jafa: {transitions: 40000}
    runs:
      - random
      - static
      - all_features
      - forward
      - gdfs
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  heart:
    surrogate: categorical_mixture
    budgets: [4, 35, 110, 200, 300, 324] # all tests together cost 323.97
    alphas: [0.0001, 0.0004, 0.002]
    settings:
      acflow: {latent: autoregressive, width: 32, steps: 500}
      gsmrl: {transitions: 30000, jitter: 0.2}
      jafa: {transitions: 30000, jitter: 0.2}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - forward
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  housing:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {samples: 32}
      gsmrl: {transitions: 30000, jitter: 0.2}
      jafa: {transitions: 30000, jitter: 0.2}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - forward
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - {method: greedy_sampled, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  wine:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {samples: 16}
    runs:
      - random
      - static
      - all_features
      - forward
      - greedy
      - auto
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - {method: greedy_sampled, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  housing_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02, 0.04, 0.1]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {samples: 32, resolution: 0.001}
      partial_vae: {noise: 0.5}
      gsmrl: {transitions: 50000}
      jafa: {transitions: 50000}
    runs:
      - random
      - static
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  wine_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.007, 0.015, 0.03]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {samples: 32, resolution: 0.001}
      partial_vae: {noise: 0.5}
      gsmrl: {transitions: 50000}
      jafa: {transitions: 50000}
    runs:
      - random
      - static
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  pendigits:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 4, 6, 8]
    alphas: [0.01, 0.03, 0.1]
    settings:
      gaussian_mixture: {components: [4, 8], noise_floor: [0.02], restarts: 2}
      gsmrl: {transitions: 60000}
      jafa: {transitions: 60000}
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  melbourne:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4, 6, 8, 12]
    alphas: [0.01, 0.025, 0.08]
    settings:
      gaussian_mixture: {components: [2], noise_floor: [0.01], smoothing: 6}
      gsmrl: {jitter: 0.1, entropy_bonus: 0.01}
      jafa: {jitter: 0.1}
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  physionet_strict:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
      gsmrl: {transitions: 40000}
      jafa: {transitions: 40000}
    runs: [random, static, all_features, forward, greedy, auto, gsmrl, eddi, jafa]

  physionet_imputed:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
      gsmrl: {transitions: 40000}
      jafa: {transitions: 40000}
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl
      - eddi
      - jafa
      - {method: greedy, surrogate: acflow}
      - method: gsmrl_paper
        surrogate: acflow
        settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}

  regimes:
    surrogate: categorical_mixture
    budgets: [3, 5]
    alphas: [0.02]
    settings:
      genex:
        {hyperplanes: 5, fewest_rows: 250, network_steps: 300, network_width: 64, most_generated: 2,
         tolerance: 0.03, generator_width: 64, generator_noise: 0.03, beta: 0.2}
    runs: [random_batch, fixed_batch, all_features, genex]

  disease_batch:
    surrogate: categorical_mixture
    budgets: [5, 10, 20, 35]
    alphas: [0.02, 0.06, 0.15]
    settings:
      gsmrl: {transitions: 30000, jitter: 0.2}
      jafa: {transitions: 30000, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
      categorical_mixture: {components: [1], tempering: [1.0], restarts: 1}
      random_batch: {network_steps: 600, jitter: 0.2}
      fixed_batch: {network_steps: 600, jitter: 0.2}
      genex:
        {hyperplanes: 2, fewest_rows: 40, network_steps: 500, generator_steps: 400,
         final_steps: 200, retrain_steps: 10, jitter: 0.2, most_generated: 4}
    runs:
      [random_batch, fixed_batch, all_features, greedy, gsmrl, jafa, eddi, genex, genex_kmeans,
       genex_gaussians, genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always]

  spambase_batch:
    surrogate: categorical_mixture
    budgets: [2, 4, 8, 14]
    alphas: [0.004, 0.01, 0.03]
    settings:
      random_batch: {network_steps: 1500}
      fixed_batch: {network_steps: 1500}
      genex:
        {hyperplanes: 2, fewest_rows: 200, network_steps: 600, generator_steps: 500,
         final_steps: 250, retrain_steps: 10, jitter: 0.1, most_generated: 3, tolerance: 0.003}
    runs:
      [random_batch, fixed_batch, all_features, greedy, genex, genex_kmeans, genex_gaussians,
       genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always]

  mnist_batch:
    surrogate: categorical_mixture
    budgets: [12, 24, 36, 47]
    alphas: [0.01]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [60], tempering: [0.25], rounds: 12, restarts: 1,
         group_outcomes: 16}
      random_batch: {network_width: 128, network_steps: 2500}
      fixed_batch: {network_width: 128, network_steps: 2500, order_rows: 1000}
      all_features: {network_width: 128, network_steps: 2500}
      genex:
        {hyperplanes: 2, fewest_rows: 3000, network_width: 128, network_steps: 2500,
         generator_steps: 700, final_steps: 1400, own_share: 0.15, most_generated: 5,
         tolerance: 0.002}
    runs:
      - random_batch
      - fixed_batch
      - all_features
      - {method: greedy, max_budget: 12}
      - genex

# The notebooks to execute, with their parameters.
notebooks:
  claims: {roles: {sequential: [disease_batch]}} # the only batch set on which the agents are run
  curves: {}
  images: {}
  inpainting: {}
  ablations: {}
  genex: {synthetic: [regimes]}
  peers: {calibrated: [mnist16, mnist28, spambase]}
  known_answers: {cubes: [cube, cube_normal]}
