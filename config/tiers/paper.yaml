# The papers' model sizes, five seeds and a search, for a cluster. See docs/cluster.md.

published: results/paper/published
device: cuda
seeds: [0, 1, 2, 3, 4]
record_in_dvc: true

# The alphas are those of `laptop`, which says how to choose them. Inpainting has alphas in place of
# its caps, as each cap would need a search of its own on the convolutional flow.
arms:
  # As the authors tested their claims. Nobody has a pretrained predictor, and greedy cannot stop.
  paper:
    seeds: [0, 1, 2, 3, 4]
    surrogate: acflow
    settings:
      agents: {network_steps: 0}
      gsmrl_paper: {surrogate_may_predict: true}
      greedy: {network_steps: 0}
      eddi: {network_steps: 0}
      static: {network_steps: 0}
    alphas:
      mnist16:
        gsmrl_paper: [0.04, 0.1, 0.16, 0.25]
        jafa: [0.012, 0.02, 0.035, 0.06] # below these, noise outweighs the price of a pixel
        gsmrl_no_side: [0.06, 0.1, 0.16]
        gsmrl_no_reward: [0.035, 0.06, 0.1]
        gsmrl_neither: [0.05, 0.08, 0.12]
        # These go from buying all that they may to buying nothing within a narrow range.
        ppo: [0.009, 0.012, 0.016, 0.025]
        ppo_syn: [0.007, 0.01, 0.014, 0.02]
        ppo_embed: [0.015, 0.022, 0.03, 0.04]
        gsmrl_no_stop: [0.07] # its caps give it its curve
        gsmrl_long: [0.01] # at a price that PPO still pays
        ppo_long: [0.01]
      mnist28: {gsmrl_paper: [0.04, 0.1, 0.16, 0.25], jafa: [0.008, 0.014, 0.024, 0.04]}
      mnist16_air: {gsmrl_paper: [0.2, 0.3, 0.4, 0.6], jafa: [0.05, 0.1, 0.2, 0.3]}
      spambase: {gsmrl_paper: [0.02, 0.045, 0.08, 0.14], jafa: [0.002, 0.008, 0.025, 0.045]}
      housing: {gsmrl_paper: [0.035, 0.06, 0.1, 0.17], jafa: [0.002, 0.008, 0.018, 0.035]}
      wine: {gsmrl_paper: [0.03, 0.06, 0.09, 0.14], jafa: [0.002, 0.006, 0.012, 0.03]}
      pendigits: {gsmrl_paper: [0.015, 0.05, 0.15, 0.4], jafa: [0.015, 0.04, 0.08, 0.15]}
      melbourne: {gsmrl_paper: [0.03, 0.08, 0.16, 0.3], jafa: [0.008, 0.025, 0.05, 0.08]}
      disease_batch: {gsmrl_paper: [0.015, 0.03, 0.1, 0.25], jafa: [0.005, 0.015, 0.03, 0.05]}
      disease_no_start: {gsmrl_paper: [0.03, 0.12, 0.3], jafa: [0.01, 0.02, 0.03]}
      # On these, GSMRL buys nearly all that it may or nothing. So caps give the agents their curves.
      grid: {agents: [0.01]}
      housing_air: {agents: [0.015]}
      wine_air: {agents: [0.004]}
      physionet_imputed: {agents: [0.001]}
      # Here they have no stop, so that they meet GENEX at the costs that its authors published.
      mnist_batch: {agents: [0.001]}

  # Everybody has a pretrained predictor. Greedy and EDDI get a stop for each of their alphas.
  strong_rivals:
    seeds: [0, 1, 2, 3, 4]
    surrogate: acflow
    settings:
      agents:
        {network_width: 512, network_steps: 15000, following_steps: 15000,
         network_learning_rate: 0.001}
    alphas:
      mnist16:
        gsmrl_paper: [0.04, 0.07, 0.11, 0.16]
        jafa: [0.015, 0.025, 0.04, 0.07]
        greedy: [0.015, 0.025, 0.04, 0.07]
        eddi: [0.015, 0.025, 0.04, 0.07]
      grid:
        agents: [0.01]
        greedy: [0.008, 0.02, 0.04, 0.08]
        eddi: [0.008, 0.02, 0.04, 0.08]

  # The ablations with a surrogate that conditions exactly, and with our per-feature actor.
  exact_surrogate:
    seeds: [0, 1, 2, 3, 4]
    surrogate: image_mixture
    settings:
      image_mixture: {per_class: 48}
      agents: {network_steps: 0}
      gsmrl_paper: {per_feature_actor: true, surrogate_may_predict: true}
      greedy: {network_steps: 0}
    alphas:
      mnist16:
        gsmrl_paper: [0.02, 0.035, 0.07]
        gsmrl_no_side: [0.02, 0.04, 0.07, 0.11, 0.16]
        gsmrl_no_reward: [0.01, 0.02, 0.04]
        gsmrl_neither: [0.01, 0.02, 0.04]

# By policy or surrogate. A data set's settings override these, then an arm's, then that arm's on the
# data set, then a method's, then a run's.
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
  agents: {transitions: 1500000, checks: 40} # the length of the paper's Figure 15
  greedy:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, time_draws: 100,
     time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}
  eddi:
    {network_width: 512, network_steps: 30000, network_learning_rate: 0.001, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, time_draws: 100,
     time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}
  gsmrl:
    {epochs: 5, learning_rate: 0.001,
     start: {network_width: 512, network_steps: 30000, network_learning_rate: 0.001,
             network_dropout: 0, random_share: 0.15, fresh_rows: true, time_draws: 100,
             time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}}
  gsmrl_paper:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo_syn:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  ppo_embed:
    {episodes: 16, epochs: 5, minibatch: 500, learning_rate: 0.001, stop_entropy_bonus: 0}
  jafa: {pretraining_steps: 10000, learning_rate: 0.0007, target_period: 100}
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
      image_mixture: {per_class: 200}
      gdfs: {width: 512}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
    arms:
      # Nobody has a search here, so that GSMRL has the networks of its ablations.
      paper:
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - eddi
          - gsmrl_no_reward
          - gsmrl_no_side
          - gsmrl_neither
          - ppo
          - ppo_syn
          - ppo_embed
          - {method: gsmrl_no_stop, caps: [5, 10, 15, 20]}
          - gsmrl_long
          - ppo_long
          - static_greedy
          - {method: static_eddi, surrogate: partial_vae}
      strong_rivals:
        runs: [gsmrl_paper, jafa, greedy, eddi]
      exact_surrogate:
        runs: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither, greedy]
    runs:
      - random
      - static
      - all_features
      - greedy
      - gsmrl
      - {method: gdfs, max_budget: 30}
      - {method: auto, max_budget: 30}
      - {method: greedy, surrogate: image_mixture}
      - {method: gsmrl, surrogate: image_mixture}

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
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
    runs:
      - random
      - static
      - all_features
      - greedy
      - {method: auto, max_budget: 50}
      - {method: gdfs, max_budget: 50}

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
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs:
      - random
      - static
      - {method: greedy, surrogate: gaussian_mixture}
      - {method: gsmrl, surrogate: gaussian_mixture}

  cube:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs: [random, static, all_features, greedy, gsmrl, eddi, jafa]

  cube_normal:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs: [random, static, all_features, greedy, gsmrl, eddi, jafa]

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
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [4, 6, 8, 10], trials: 30}
          - {method: jafa, caps: [4, 6, 8, 10], trials: 30}
          - {method: eddi, trials: 30}
          - greedy
      strong_rivals:
        runs:
          - {method: gsmrl_paper, caps: [4, 6, 8, 10], trials: 30}
          - {method: jafa, caps: [4, 6, 8, 10], trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, forward, tree, gdfs, greedy, auto, gsmrl]

  spambase:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 10]
    alphas: [0.004, 0.01, 0.03]
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, forward, tree, gdfs, greedy, auto, gsmrl]

  heart:
    folds: 5
    surrogate: acflow
    budgets: [4, 35, 110, 200, 300, 324] # all tests together cost 323.97
    alphas: [0.0001, 0.0004, 0.002]
    runs: [random, static, all_features, tree, forward, gdfs, auto]

  housing:
    folds: 5
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {width: 128, latent: gaussian, samples: 32}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, forward, tree, gdfs, greedy, auto, gsmrl]

  wine:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.04]
    settings:
      acflow: {width: 128, latent: gaussian, samples: 32}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, forward, tree, gdfs, greedy, auto, gsmrl]

  housing_air:
    folds: 5
    surrogate: acflow
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.02, 0.04, 0.1]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {samples: 32, resolution: 0.001}
      partial_vae: {noise: 0.5}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 8], trials: 30}
          - {method: jafa, caps: [2, 3, 5, 8], trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs:
      - random
      - static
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
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 8], trials: 30}
          - {method: jafa, caps: [2, 3, 5, 8], trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs:
      - random
      - static
      - {method: greedy, surrogate: gaussian_mixture}
      - {method: gsmrl, surrogate: gaussian_mixture}

  pendigits:
    surrogate: acflow
    budgets: [1, 2, 3, 4, 6, 8]
    alphas: [0.01, 0.03, 0.1]
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, tree, greedy, gsmrl]

  melbourne:
    surrogate: acflow
    budgets: [1, 2, 4, 6, 8, 12]
    alphas: [0.01, 0.025, 0.08]
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, trials: 30}
          - {method: jafa, trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, tree, greedy, gsmrl]

  physionet_strict:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    runs: [random, static, all_features, tree, forward, gdfs, auto]

  physionet_imputed:
    surrogate: acflow
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.002, 0.005, 0.02]
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 10], trials: 30}
          - {method: jafa, caps: [2, 3, 5, 10], trials: 30}
          - {method: eddi, trials: 30}
          - greedy
    runs: [random, static, all_features, tree, greedy, gsmrl]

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
    arms:
      paper:
        runs:
          - genex
          - genex_kmeans
          - genex_gaussians
          - genex_no_generation
          - genex_start_only
          - genex_one_bucket
          - genex_no_fallback
          - genex_always
          - gsmrl_paper
          - jafa
          - eddi
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

  disease_no_start:
    folds: 5
    budgets: [5, 10, 20, 35]
    settings:
      agents: {jitter: 0.2}
    arms:
      paper:
        runs: [gsmrl_paper, jafa, eddi]

  spambase_batch:
    surrogate: categorical_mixture
    budgets: [2, 4, 8, 14]
    settings:
      random_batch: {jitter: 0.1}
      fixed_batch: {jitter: 0.1}
      genex:
        {hyperplanes: 2, fewest_rows: 1, jitter: 0.1, most_generated: 3,
         tolerance: 0.003}
    arms:
      paper:
        runs: [genex, genex_no_fallback, genex_always, eddi]
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

  mnist_batch:
    surrogate: categorical_mixture
    budgets: [47, 73, 99, 125]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [200], tempering: [0.25], restarts: 1}
      agents: {stop_action: false}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
      genex:
        {hyperplanes: 3, fewest_rows: 1, most_generated: 40, groups_per_step: 5, latent: 50,
         tolerance: 0.002}
    arms:
      paper:
        runs:
          - genex
          - genex_kmeans
          - genex_gaussians
          - genex_no_generation
          - genex_start_only
          - genex_one_bucket
          - {method: gsmrl_paper, caps: [47, 73, 99, 125]}
          - {method: jafa, caps: [47, 73, 99, 125]}
          - eddi
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

  fashion_batch:
    surrogate: categorical_mixture
    budgets: [3, 6, 12, 20]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [200], tempering: [0.25], restarts: 1}
      partial_vae: {latent: 100, target_weight: 100, noise: 2}
      genex: {hyperplanes: 2, fewest_rows: 1, latent: 50, tolerance: 0.002}
    arms:
      paper:
        runs: [genex, eddi]
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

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
