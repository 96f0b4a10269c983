# The papers' model sizes, five seeds and a search, for a cluster. See docs/cluster.md.

published: results/paper/published
device: cuda
seeds: [0, 1, 2, 3, 4]
record_in_dvc: true

# By policy or surrogate. A data set's settings override these, then a method's, then a run's.
settings:
  acflow:
    {width: 256, blocks: 4, latent: autoregressive, latent_components: 40, latent_layers: 2,
     steps: 20000, batch: 256, learning_rate: 0.001}
  partial_vae:
    {embedding: 20, identity: 10, encoder: [500, 200], decoder: [50, 100], steps: 30000, batch: 100,
     learning_rate: 0.001, samples: 50, utility_samples: 50}
  random: {network_width: 512, network_steps: 30000, network_learning_rate: 0.001}
  static: {network_width: 512, network_steps: 30000, network_learning_rate: 0.001}
  all_features: {network_width: 512, network_steps: 30000, network_learning_rate: 0.001}
  agents:
    {transitions: 2000000, checks: 40, network_width: 512, network_steps: 15000,
     following_steps: 15000, network_learning_rate: 0.001}
  greedy:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, network_dropout: 0,
     random_share: 0.15, fresh_rows: true}
  eddi:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, network_dropout: 0,
     random_share: 0.15, fresh_rows: true}
  gsmrl: {epochs: 5, learning_rate: 0.001}
  gsmrl_paper:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo_syn:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo_embed:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  jafa: {transitions: 5000000, pretraining_steps: 10000, learning_rate: 0.0007, target_period: 100}
  random_batch: {network_width: 512, network_steps: 30000, network_learning_rate: 0.001}
  fixed_batch:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, final_steps: 10000}
  genex:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, generator_steps: 30000,
     generator_width: 512, scoring_rows: 3000, shortlist: 16, retrain_every: 1,
     retrain_rate_share: 0.05, final_steps: 5000}

datasets:
  mnist16:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10, 15, 20]
    alphas: [0.01, 0.03, 0.1]
    validation_rows: 5000
    settings:
      acflow:
        {convolutional: true, blocks: 3, width: 32, latent: gaussian, batch: 64, steps: 100000,
         target_weight: 10}
      gsmrl_paper: {surrogate_may_predict: false} # so that all its rivals have the same predictor
      image_mixture: {per_class: 200}
      gdfs: {width: 512}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl_paper # with no search, so that it has the networks of its ablations
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}
      - gsmrl
      - {method: gdfs, max_budget: 30}
      - {method: auto, max_budget: 30}
      - {method: greedy, surrogate: image_mixture}
      - {method: gsmrl, surrogate: image_mixture}
      - greedy_no_network
      - eddi_no_network
      - static_no_network
      - {method: static_no_network, surrogate: partial_vae}
      - static_control
      - {method: static_control, surrogate: partial_vae}
      - {method: static_control, surrogate: image_mixture}
      - gsmrl_no_reward
      - gsmrl_no_side
      - gsmrl_neither
      - gsmrl_corrected
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 5}
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 10}
      - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 20}
      - ppo
      - ppo_short
      - ppo_syn
      - ppo_embed

  mnist28:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
    alphas: [0.01, 0.03, 0.1]
    validation_rows: 2000
    settings:
      acflow:
        {convolutional: true, blocks: 3, width: 32, latent: gaussian, batch: 64, steps: 100000,
         target_weight: 10}
      gdfs: {width: 512}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
    runs:
      - random
      - static
      - all_features
      - greedy
      - {method: auto, max_budget: 50}
      - {method: gdfs, max_budget: 50}
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  mnist16_air:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10, 15]
    alphas: [0.05, 0.12, 0.3]
    validation_rows: 1000
    settings:
      acflow:
        {convolutional: true, blocks: 3, width: 32, latent: gaussian, batch: 64, steps: 100000,
         target_weight: 10}
      gaussian_mixture: {components: [200], noise_floor: [0.001], rank: 16, restarts: 1}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
    runs:
      - random
      - static
      - greedy
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}
      - {method: greedy, surrogate: gaussian_mixture}
      - {method: gsmrl, surrogate: gaussian_mixture}

  cube:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  cube_normal:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  gate:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 12]
    alphas: [0.05]
    settings:
      # Greedy is a poor start here: it prefers the hints.
      gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000, episodes: 256}
    runs: [greedy, gsmrl]

  grid:
    surrogate: acflow
    budgets: [1, 2, 4, 6, 8, 10]
    alphas: [0.015, 0.03, 0.06]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  parkinsons:
    folds: 5
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.005, 0.02, 0.06]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  spambase:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 10]
    alphas: [0.004, 0.01, 0.03]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  heart:
    folds: 5
    surrogate: acflow
    budgets: [4, 35, 110, 200, 300, 324] # all tests together cost 323.97
    alphas: [0.0001, 0.0004, 0.002]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  housing:
    folds: 5
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {width: 128, latent: gaussian, samples: 32}
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - {method: greedy_sampled, surrogate_settings: {samples: 128}} # eq. 6 is noisy
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  wine:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {width: 128, latent: gaussian, samples: 32}
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - {method: greedy_sampled, surrogate_settings: {samples: 128}} # eq. 6 is noisy
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  housing_air:
    folds: 5
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02, 0.04, 0.1]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {samples: 32, resolution: 0.001}
      partial_vae: {noise: 0.5}
    runs:
      - random
      - static
      - greedy
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}
      - {method: greedy, surrogate: gaussian_mixture}
      - {method: gsmrl, surrogate: gaussian_mixture}

  wine_air:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.007, 0.015, 0.03]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {samples: 32, resolution: 0.001}
      partial_vae: {noise: 0.5}
    runs:
      - random
      - static
      - greedy
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}
      - {method: greedy, surrogate: gaussian_mixture}
      - {method: gsmrl, surrogate: gaussian_mixture}

  pendigits:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8]
    alphas: [0.01, 0.03, 0.1]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  melbourne:
    surrogate: acflow
    budgets: [1, 2, 4, 6, 8, 12]
    alphas: [0.01, 0.025, 0.08]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  physionet_strict:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    settings:
      greedy: {expects_gaps: true}
      eddi: {expects_gaps: true}
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - auto
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  physionet_imputed:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    runs:
      - random
      - static
      - all_features
      - forward
      - tree
      - gdfs
      - greedy
      - greedy_sampled
      - {method: gsmrl_paper, trials: 30}
      - gsmrl
      - {method: eddi, trials: 30}
      - {method: jafa, trials: 30}

  thyroid:
    surrogate: categorical_mixture
    budgets: [23, 30, 40, 50, 77] # all tests together cost 76.11
    alphas: [0.0005, 0.002, 0.005]
    settings:
      categorical_mixture: {class_cuts: 4}
    runs: [random, static, all_features, tree, auto, auto_stop]

  syn1:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 7, 11]
    alphas: [0.01, 0.03]
    validation_rows: 5000
    runs: [random, static, all_features, tree, auto]

  bank:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
    alphas: [0.002, 0.01]
    validation_rows: 5000
    settings:
      categorical_mixture: {components: [16], tempering: [1.0]}
    runs: [random, static, all_features, tree, auto]

  mnist_sefa:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    alphas: [0.01, 0.05]
    validation_rows: 5000
    settings:
      categorical_mixture: {components: [48], tempering: [1.0], restarts: 1}
    runs: [random, static, all_features, tree, auto]

  mnist16_1_round:
    surrogate: image_mixture
    budgets: [12]
    alphas: [0.025]
    validation_rows: 1000
    settings:
      image_mixture: {per_class: 120}
      fixed_batch:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 3000,
         order_rows: 1000}
      genex:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 1500,
         hyperplanes: 1, fewest_rows: 500, generator_steps: 700, scoring_rows: 1500,
         shortlist: 6, retrain_steps: 3, retrain_rate_share: 0.02, most_generated: 4, tolerance: 0.002}
    runs: [auto, fixed_batch, genex_constant_delta]

  mnist16_2_rounds:
    surrogate: image_mixture
    budgets: [12]
    alphas: [0.025]
    validation_rows: 1000
    runs: [auto]

  mnist16_3_rounds:
    surrogate: image_mixture
    budgets: [12]
    alphas: [0.025]
    validation_rows: 1000
    runs: [auto]

  mnist16_12_rounds:
    surrogate: image_mixture
    budgets: [12]
    alphas: [0.025]
    validation_rows: 1000
    settings:
      greedy: {network_steps: 0}
    runs: [greedy]

  regimes:
    surrogate: categorical_mixture
    budgets: [3, 5]
    alphas: [0.02]
    settings:
      genex:
        {hyperplanes: 5, fewest_rows: 250, most_generated: 2, tolerance: 0.03,
         generator_noise: 0.03, beta: 0.2}
    runs: [random_batch, fixed_batch, all_features, genex]

  disease_batch:
    folds: 5
    surrogate: categorical_mixture
    budgets: [5, 10, 20, 35]
    alphas: [0.02, 0.06, 0.15]
    settings:
      agents: {jitter: 0.2}
      greedy: {jitter: 0.2}
      eddi: {jitter: 0.2}
      all_features: {jitter: 0.2}
      categorical_mixture: {components: [1], tempering: [1.0], restarts: 1}
      random_batch: {jitter: 0.5, network_dropout: 0.3}
      fixed_batch: {jitter: 0.5, network_dropout: 0.3}
      genex:
        {hyperplanes: 2, fewest_rows: 1, jitter: 0.5, network_dropout: 0.3,
         most_generated: 4}
    runs:
      [random_batch, fixed_batch, all_features, greedy, gsmrl, jafa, eddi, genex, genex_kmeans,
       genex_gaussians, genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always,
       genex_constant_delta, {method: gsmrl_paper, surrogate: acflow}]

  spambase_batch:
    surrogate: categorical_mixture
    budgets: [2, 4, 8, 14]
    alphas: [0.004, 0.01, 0.03]
    settings:
      random_batch: {jitter: 0.1}
      fixed_batch: {jitter: 0.1}
      genex:
        {hyperplanes: 2, fewest_rows: 1, jitter: 0.1, most_generated: 3,
         tolerance: 0.003}
    runs:
      [random_batch, fixed_batch, all_features, greedy, gsmrl, jafa, eddi, genex, genex_kmeans,
       genex_gaussians, genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always,
       genex_constant_delta, {method: gsmrl_paper, surrogate: acflow}]

  mnist_batch:
    surrogate: categorical_mixture
    budgets: [12, 24, 36, 47]
    alphas: [0.01, 0.03, 0.1]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [200], tempering: [0.25], restarts: 1}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
      genex: {hyperplanes: 2, fewest_rows: 1, latent: 50, tolerance: 0.002}
    runs:
      [random_batch, fixed_batch, all_features, greedy, gsmrl, jafa, eddi, genex, genex_kmeans,
       genex_gaussians, genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always,
       genex_constant_delta, {method: gsmrl_paper, surrogate: acflow}]

  fashion_batch:
    surrogate: categorical_mixture
    budgets: [3, 6, 12, 20]
    alphas: [0.01, 0.03, 0.1]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [200], tempering: [0.25], restarts: 1}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
      genex: {hyperplanes: 2, fewest_rows: 1, latent: 50, tolerance: 0.002}
    runs:
      [random_batch, fixed_batch, all_features, greedy, gsmrl, jafa, eddi, genex, genex_kmeans,
       genex_gaussians, genex_one_bucket, genex_no_generation, genex_no_fallback, genex_always,
       genex_constant_delta, {method: gsmrl_paper, surrogate: acflow}]

  mnist_subsample:
    surrogate: categorical_mixture
    budgets: [10, 20]
    alphas: [0.01]
    validation_rows: 1000
    settings:
      genex:
        {hyperplanes: 2, fewest_rows: 300, network_width: 96, network_steps: 600,
         generator_steps: 300, final_steps: 500, retrain_steps: 10, scoring_rows: 600,
         most_generated: 4, tolerance: 0.02, network_learning_rate: 0.003, generator_width: 128,
         shortlist: 16, retrain_every: 4}
    runs:
      [genex, genex_kmeans, genex_gaussians, genex_one_bucket, genex_no_generation,
       genex_no_fallback, genex_always, genex_constant_delta]

# The notebooks to execute, with their parameters.
notebooks:
  claims: {}
  curves: {}
  images: {}
  inpainting: {}
  ablations: {}
  genex: {synthetic: [regimes]}
  peers:
    calibrated: [mnist16, mnist28, spambase]
    averaged: {mnist_sefa: accuracy, bank: auroc}
  known_answers: {cubes: [cube, cube_normal]}
