# The real data sets, at sizes that let five seeds fit 24 core-hours. These are the reported results.

caveat: >-
  These are small models. The surrogate is close to a Gaussian mixture, with none of ACFlow's couplings,
  and on images a perceptron replaces GSMRL's set transformer. No verdict tests the authors' networks.
surrogate_labels: {acflow: shallow ACFlow}
published: results/published
record_in_dvc: true

# Each agent is trained once for each of its alphas, and all of the arms' alphas stand here. Choose
# them on validation rows (stops.csv), so that the curves share a range of cost. The paper's rewards
# count the loss about twice (docs/methods.md), so an agent that gets them needs a higher alpha than
# its rivals to spend as much. Let rivals share an alpha too: curves that miss each other meet there.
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
      jafa: {pretraining_steps: 10000, fine_tuning_share: 0.15} # its authors' pretraining
    alphas:
      mnist16:
        gsmrl_paper: [0.04, 0.1, 0.16, 0.25]
        jafa: [0.012, 0.02, 0.04, 0.06] # below these, noise outweighs the price of a pixel
        gsmrl_no_side: [0.06, 0.1, 0.16]
        gsmrl_no_reward: [0.035, 0.06, 0.1]
        gsmrl_neither: [0.05, 0.08, 0.12]
        # These go from buying all that they may to buying nothing within a narrow range of alpha.
        # So they get one that they still pay, and caps give them their curves.
        ppo: [0.007]
        ppo_syn: [0.007]
        ppo_embed: [0.015]
        gsmrl_no_stop: [0.07] # its caps give it its curve
        gsmrl_long: [0.01] # at a price that PPO still pays
        ppo_long: [0.01]
      mnist28: {gsmrl_paper: [0.04, 0.1, 0.16, 0.25], jafa: [0.008, 0.014, 0.024, 0.04]}
      spambase: {gsmrl_paper: [0.02, 0.045, 0.08, 0.14], jafa: [0.002, 0.008, 0.025, 0.045]}
      housing: {gsmrl_paper: [0.035, 0.06, 0.1, 0.17], jafa: [0.002, 0.008, 0.018, 0.035]}
      wine: {gsmrl_paper: [0.03, 0.06, 0.09, 0.14], jafa: [0.002, 0.006, 0.012, 0.03]}
      pendigits: {gsmrl_paper: [0.015, 0.05, 0.15, 0.4], jafa: [0.015, 0.04, 0.08, 0.15]}
      melbourne: {gsmrl_paper: [0.03, 0.08, 0.16, 0.3], jafa: [0.008, 0.025, 0.05, 0.08]}
      disease_batch: {gsmrl_paper: [0.015, 0.03, 0.1, 0.25], jafa: [0.005, 0.015, 0.03, 0.05]}
      disease_no_start: {gsmrl_paper: [0.03, 0.12, 0.3], jafa: [0.01, 0.02, 0.03]}
      # On these, GSMRL buys nearly all that it may or nothing. So caps give the agents their curves.
      grid: {agents: [0.01]}
      mnist16_air: {agents: [0.05]}
      housing_air: {agents: [0.015]}
      wine_air: {agents: [0.004]}
      physionet_imputed: {agents: [0.001]}
      # Here they have no stop, so that they meet GENEX at the costs that its authors published.
      mnist_batch: {agents: [0.001]}

  # Everybody has a pretrained predictor. Greedy and EDDI get a stop for each of their alphas.
  strong_rivals:
    seeds: [0, 1, 2]
    surrogate: acflow
    settings:
      agents:
        {network_width: 64, network_steps: 1000, following_steps: 300, network_learning_rate: 0.006}
      jafa: {pretraining_steps: 10000, fine_tuning_share: 0.15}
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
    seeds: [0, 1, 2]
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
  acflow: {steps: 1000, resolution: 0.3} # that resolution suits the classification of tables
  partial_vae: {steps: 2000, utility_samples: 4}
  random: {network_steps: 1500}
  static: {network_steps: 1500}
  all_features: {network_steps: 1500}
  agents: {transitions: 60000, checks: 6, validation_rows: 400}
  # Where the greedy rivals have a predictor network, it is the agents', for as many steps.
  # On time series, noise often outweighs the utilities with the authors' 10 draws for each step.
  greedy:
    {network_width: 64, network_steps: 1300, network_learning_rate: 0.006, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, mask_rows: 1000, time_draws: 100,
     time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}
  eddi:
    {network_width: 64, network_steps: 1300, network_learning_rate: 0.006, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, mask_rows: 1000, time_draws: 100,
     time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}
  gsmrl:
    {encoder: flat, validation_rows: 3000,
     start: {network_width: 64, network_steps: 1300, network_learning_rate: 0.006, network_dropout: 0,
             random_share: 0.15, fresh_rows: true, mask_rows: 1000, time_draws: 100,
             time_priors: [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]}}
  gsmrl_paper: {episodes: 32, epochs: 3, learning_rate: 0.004, encoder_width: 32, embedding: 32}
  # A table's few transitions need small batches. Images have `minibatch: 128`, its authors'.
  jafa: {episodes: 32, minibatch: 32, learning_rate: 0.001}

datasets:
  mnist16:
    surrogate: image_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
    alphas: [0.025, 0.07]
    validation_rows: 2000
    settings:
      acflow: {latent_components: 32, target_weight: 6, jitter: 0.03, resolution: 0.05}
      image_mixture: {per_class: 120}
      partial_vae:
        {steps: 27000, batch: 96, embedding: 48, encoder: [64, 48], latent: 50, utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 2}
      random: {network_width: 256, network_steps: 4000}
      static: {network_width: 256, network_steps: 4000}
      all_features: {network_width: 256, network_steps: 4000}
      greedy: {network_width: 256, network_steps: 4000}
      eddi: {network_width: 256, network_steps: 4000}
      gsmrl:
        {learning_rate: 0.0005, checks: 3, validation_rows: 2000,
         start: {network_width: 256, network_steps: 4000, network_learning_rate: 0.006,
                 network_dropout: 0, random_share: 0.15, fresh_rows: true, mask_rows: 1000}}
      # Every agent of Figures 13 to 15 has the same networks, and the same way to train them.
      agents: {transitions: 400000}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002}
      jafa: {encoder: summed, embedding: 64, episodes: 64, minibatch: 128, learning_rate: 0.002}
      ppo: {encoder: flat}
      ppo_syn: {encoder: flat}
      ppo_embed: {encoder: flat}
    arms:
      paper:
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - {method: eddi, test_rows: 3000, validation_rows: 1000}
          - gsmrl_no_reward
          - gsmrl_no_side
          - gsmrl_neither
          - {method: ppo, caps: [5, 10, 15, 20]}
          - {method: ppo_syn, caps: [5, 10, 15, 20]}
          - {method: ppo_embed, caps: [5, 10, 15, 20]}
          - {method: gsmrl_no_stop, caps: [5, 10, 20]}
          - {method: gsmrl_long, settings: {transitions: 1500000, checks: 20}}
          - {method: ppo_long, settings: {transitions: 1500000, checks: 20}}
          - static_greedy
          - {method: static_eddi, surrogate: partial_vae}
      strong_rivals:
        test_rows: 5000
        settings:
          agents: {network_width: 256, network_steps: 2000, following_steps: 2000}
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - {method: eddi, test_rows: 3000, validation_rows: 1000}
      exact_surrogate:
        runs: [gsmrl_paper, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither, greedy]
    runs:
      - random
      - static
      - all_features
      - {method: greedy, max_budget: 20}
      - auto
      - {method: gsmrl, max_budget: 20}

  mnist28:
    surrogate: image_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
    alphas: [0.025, 0.07]
    validation_rows: 2000
    settings:
      acflow: {steps: 600, latent_components: 32, target_weight: 1, resolution: 0.05}
      image_mixture: {per_class: 120}
      random: {network_width: 192, network_steps: 3500}
      static: {network_width: 192, network_steps: 3500, order_rows: 1000}
      all_features: {network_width: 192, network_steps: 3500}
      greedy: {network_width: 192, network_steps: 3000}
      agents: {transitions: 400000}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002}
      jafa: {encoder: summed, embedding: 64, episodes: 64, minibatch: 128, learning_rate: 0.002}
    arms:
      paper:
        test_rows: 5000
        runs: [gsmrl_paper, jafa]
    runs:
      - random
      - {method: static, max_budget: 50}
      - all_features
      - {method: greedy, max_budget: 20}
      - {method: auto, max_budget: 50}

  mnist16_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15]
    validation_rows: 1000
    settings:
      acflow: {latent_components: 48, resolution: 0.01}
      partial_vae:
        {steps: 12000, batch: 96, embedding: 48, encoder: [64, 48], utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 1, latent: 16}
      gaussian_mixture: {components: [60], noise_floor: [0.001], rank: 16, rounds: 12, restarts: 1}
      random: {network_width: 256, network_steps: 2500}
      static: {network_width: 256, network_steps: 2500, order_rows: 500}
      greedy: {network_width: 256, network_steps: 2500}
      agents: {transitions: 400000}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002}
      jafa: {encoder: summed, embedding: 64, episodes: 64, minibatch: 128, learning_rate: 0.002}
    arms:
      paper:
        test_rows: 2000
        runs:
          - {method: gsmrl_paper, caps: [3, 7, 10, 15]}
          - {method: jafa, caps: [3, 7, 10, 15]}
          - greedy
          - eddi
    runs:
      - {method: random, test_rows: 2000}
      - {method: static, test_rows: 2000}
      - {method: greedy, test_rows: 2000}

  cube:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    settings:
      jafa: {transitions: 150000}
    runs: [random, static, all_features, greedy, gsmrl, eddi, jafa]

  cube_normal:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.02]
    validation_rows: 2000
    settings:
      jafa: {transitions: 150000}
    runs: [random, static, all_features, greedy, gsmrl, eddi, jafa]

  gate:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 12]
    alphas: [0.05]
    seeds: [0, 1, 2]
    settings:
      # Greedy is a poor start here: it prefers the hints.
      gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000, episodes: 256}
    runs: [greedy, gsmrl, {method: auto_stop, seeds: [0]}]

  grid:
    surrogate: categorical_mixture
    budgets: [1, 2, 4, 6, 8, 10]
    alphas: [0.015, 0.04, 0.08, 0.13]
    settings:
      # This flow imputes about 1% worse than the line. A higher imputation_weight nearly closes that
      # gap, but then greedy and GSMRL lose 3 to 5 points at budgets of 8 and 10.
      acflow: {steps: 2000, imputation_weight: 150, target_weight: 150, latent_components: 64}
      partial_vae: {steps: 18000}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [4, 6, 8, 10]}
          - {method: jafa, caps: [4, 6, 8, 10]}
          - greedy
          - eddi
      strong_rivals:
        runs:
          - {method: gsmrl_paper, caps: [4, 6, 8, 10]}
          - {method: jafa, caps: [4, 6, 8, 10]}
          - greedy
          - eddi
    runs: [random, static, all_features, tree, forward, auto, cascade, greedy, {method: gsmrl, alphas: [0.015, 0.04]}]

  spambase:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 10]
    alphas: [0.004, 0.012, 0.03, 0.08]
    settings:
      partial_vae: {steps: 8000}
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs: [random, static, all_features, tree, forward, auto, cascade, greedy, gdfs, gsmrl]

  heart:
    folds: 4
    surrogate: categorical_mixture
    budgets: [4, 35, 110, 200, 300, 324] # all tests together cost 323.97
    alphas: [0.0002, 0.0005, 0.002, 0.005]
    settings:
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs: [random, static, all_features, tree, forward, auto, cascade, auto_stop]

  housing:
    folds: 4
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.005, 0.05, 0.15]
    settings:
      acflow: {steps: 400, resolution: 0.01}
      partial_vae: {steps: 5000}
      greedy: {network_steps: 500, jitter: 0.2}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
      agents: {transitions: 30000, jitter: 0.2}
      jafa: {encoder: summed} # every fold pretrains, which takes its LSTM a minute
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs: [random, static, all_features, tree, forward, auto, cascade, greedy]

  wine:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.03, 0.06, 0.12]
    settings:
      acflow: {latent_components: 32, resolution: 0.01}
      partial_vae: {steps: 10000}
    arms:
      paper:
        runs: [gsmrl_paper, jafa, greedy, eddi]
    runs:
      [random, static, all_features, tree, forward, auto, cascade, greedy, {method: gsmrl, alphas: [0.003, 0.01, 0.03]}]

  housing_air:
    folds: 4
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    settings:
      acflow: {steps: 400, resolution: 0.001}
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      # In reconstructing tables, EDDI buys better with more draws.
      partial_vae: {steps: 5800, noise: 0.5, utility_samples: 50}
      greedy: {network_steps: 700}
      agents: {transitions: 30000}
      jafa: {encoder: summed}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 8]}
          - {method: jafa, caps: [2, 3, 5, 8]}
          - greedy
          - eddi
    runs: [random, static, greedy]

  wine_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    settings:
      acflow: {latent_components: 32, resolution: 0.001}
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      partial_vae: {steps: 10000, noise: 0.5, utility_samples: 50}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 8]}
          - {method: jafa, caps: [2, 3, 5, 8]}
          - greedy
          - eddi
    runs: [random, static, greedy]

  pendigits:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 4, 6, 8]
    alphas: [0.01, 0.05, 0.15, 0.4]
    settings:
      gaussian_mixture: {components: [4, 8], noise_floor: [0.02], restarts: 2}
      partial_vae: {steps: 15500}
    arms:
      paper:
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - eddi
    runs: [random, static, all_features, tree, greedy, {method: gsmrl, alphas: [0.01, 0.05, 0.15]}]

  melbourne:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4, 6, 8, 12]
    alphas: [0.01, 0.03, 0.08, 0.2]
    settings:
      gaussian_mixture: {components: [2], noise_floor: [0.01], smoothing: 6}
      partial_vae: {steps: 17000}
      greedy: {jitter: 0.1}
      agents: {jitter: 0.1}
    arms:
      paper:
        runs:
          - gsmrl_paper
          - jafa
          - greedy
          - eddi
    runs: [random, static, all_features, tree, greedy]

  physionet_strict:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.0005, 0.002, 0.005, 0.015]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
    runs: [random, static, all_features, tree, forward, auto, cascade]

  physionet_imputed:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.0005, 0.002, 0.005, 0.015]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
      partial_vae: {steps: 8000}
    arms:
      paper:
        runs:
          - {method: gsmrl_paper, caps: [2, 3, 5, 10]}
          - {method: jafa, caps: [2, 3, 5, 10]}
          - greedy
          - eddi
    runs: [random, static, all_features, tree, greedy, {method: gsmrl, alphas: [0.002]}]

  # On the next four, the baselines have the stack of predictors that `auto` has.
  thyroid:
    surrogate: categorical_mixture
    budgets: [23, 30, 40, 50, 77] # all tests together cost 76.11
    alphas: [0.0005, 0.002, 0.005]
    settings:
      categorical_mixture: {class_cuts: 4}
      static:
        {stacked: true, network_steps: 1300, network_bins: 8, network_learning_rate: 0.01,
         network_dropout: 0, jitter: 0.05, random_share: 0.15, tree_rounds: 100, tree_rows: 16000}
      random:
        {stacked: true, network_steps: 1300, network_bins: 8, network_learning_rate: 0.01,
         network_dropout: 0, jitter: 0.05, random_share: 0.15, tree_rounds: 100, tree_rows: 16000}
      all_features:
        {stacked: true, network_steps: 1300, network_bins: 8, network_learning_rate: 0.01,
         network_dropout: 0, jitter: 0.05, random_share: 0.15, tree_rounds: 100, tree_rows: 16000}
    runs: [random, static, all_features, tree, auto, cascade, auto_stop]

  syn1:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 7, 11]
    alphas: [0.01, 0.03]
    validation_rows: 5000
    settings:
      static:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
      random:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
      all_features:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
    runs: [random, static, all_features, tree, auto]

  bank:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
    alphas: [0.002, 0.01]
    validation_rows: 5000
    settings:
      categorical_mixture: {components: [16], tempering: [1.0]}
      static:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
      random:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
      all_features:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000, tree_rounds: 100, tree_rows: 100000}
    runs: [random, static, all_features, tree, auto, cascade]

  mnist_sefa:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    alphas: [0.01, 0.05]
    validation_rows: 5000
    settings:
      categorical_mixture: {components: [48], tempering: [1.0], restarts: 1}
      static:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000}
      random:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000}
      all_features:
        {stacked: true, network_steps: 5000, network_layers: 3, network_width: 192, network_bins: 8,
         network_batch: 512, network_learning_rate: 0.01, network_dropout: 0, jitter: 0.05,
         random_share: 0.4, mask_rows: 30000}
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
      random_batch: {network_steps: 2000, network_width: 64}
      fixed_batch: {network_steps: 600, network_width: 64, final_steps: 2000}
      genex:
        {hyperplanes: 5, fewest_rows: 250, network_steps: 600, network_width: 64, most_generated: 2,
         tolerance: 0.03, generator_width: 64, generator_noise: 0.03, beta: 0.2}
    runs: [random_batch, fixed_batch, all_features, genex]

  # The fixed batch and genex_one_bucket have one classifier for each start, and GENEX two. So they
  # get twice the final_steps. The random batch has only the shared classifier, which is trained for
  # longer.
  disease_batch:
    folds: 4
    surrogate: categorical_mixture
    budgets: [5, 10, 20, 35]
    settings:
      acflow: {steps: 200, latent_components: 1}
      all_features: {network_steps: 600, jitter: 0.2}
      greedy: {network_width: 128, jitter: 0.3}
      agents: {transitions: 120000, jitter: 0.3}
      gsmrl_paper: {encoder: flat, episodes: 48, epochs: 2, learning_rate: 0.002}
      jafa: {encoder: summed}
      categorical_mixture: {components: [1], tempering: [1.0], restarts: 1}
      random_batch:
        {network_steps: 1800, network_learning_rate: 0.01, network_batch: 128, network_dropout: 0.3,
         jitter: 0.5}
      fixed_batch:
        {network_steps: 1000, network_learning_rate: 0.01, network_batch: 128, network_dropout: 0.3,
         jitter: 0.5, final_steps: 300}
      genex:
        {network_steps: 1000, network_learning_rate: 0.01, network_batch: 128, network_dropout: 0.3,
         jitter: 0.5, final_steps: 150, hyperplanes: 1, fewest_rows: 1,
         generator_steps: 300, retrain_steps: 5, retrain_rate_share: 0.05, most_generated: 4}
    arms:
      paper:
        settings:
          # With noise or quicker fine-tuning, JAFA never improves on its untrained order here.
          jafa: {jitter: 0, fine_tuning_share: 0.02}
        runs:
          - genex
          - genex_kmeans
          - genex_gaussians
          - genex_no_generation
          - {method: genex_start_only, seeds: [0, 1, 2]}
          - {method: genex_one_bucket, settings: {final_steps: 300}}
          - genex_no_fallback
          - genex_always
          - gsmrl_paper
          - jafa
          - eddi
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

  disease_no_start:
    folds: 4
    budgets: [5, 10, 20, 35]
    settings:
      acflow: {steps: 200, latent_components: 1}
      agents: {transitions: 120000, jitter: 0.3}
      gsmrl_paper: {encoder: flat, episodes: 48, epochs: 2, learning_rate: 0.002}
      jafa: {encoder: summed}
    arms:
      paper:
        settings:
          jafa: {jitter: 0, fine_tuning_share: 0.02}
        seeds: [0, 1, 2]
        runs: [gsmrl_paper, jafa, eddi]

  spambase_batch:
    surrogate: categorical_mixture
    budgets: [2, 4, 8, 14]
    settings:
      partial_vae: {steps: 8000}
      random_batch:
        {network_steps: 3000, network_width: 64, network_learning_rate: 0.005, jitter: 0.1}
      fixed_batch:
        {network_steps: 1200, network_width: 64, network_learning_rate: 0.005, jitter: 0.1,
         final_steps: 500}
      genex:
        {network_steps: 1200, network_width: 64, network_learning_rate: 0.005, jitter: 0.1,
         final_steps: 250, hyperplanes: 1, fewest_rows: 1, generator_steps: 500,
         scoring_rows: 3000, shortlist: 8, retrain_steps: 5, retrain_rate_share: 0.05,
         most_generated: 3, tolerance: 0.003}
    arms:
      paper:
        runs: [genex, genex_no_fallback, genex_always, eddi]
    runs: [random_batch, fixed_batch, all_features, genex_constant_delta, greedy]

  # As GENEX's authors ran it: ten starts, eight buckets for each, and 6% to 16% of the pixels.
  mnist_batch:
    surrogate: categorical_mixture
    budgets: [47, 73, 99, 125]
    validation_rows: 2000
    settings:
      acflow: {steps: 600, latent_components: 32, target_weight: 1, resolution: 0.05}
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [60], tempering: [0.25], rounds: 12, restarts: 1,
         group_outcomes: 16}
      all_features: {network_steps: 2500}
      random_batch: {network_steps: 6000, network_learning_rate: 0.005, network_dropout: 0}
      # Each classifier of both is tuned for as many steps. Delta and beta are the authors' code's.
      fixed_batch:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, pooled_steps: 3000,
         final_steps: 1024, order_rows: 1000}
      genex:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, pooled_steps: 3000,
         final_steps: 1024, hyperplanes: 3, fewest_rows: 1, delta: 0.2, groups_per_step: 5,
         shortlist: 8, scoring_rows: 400, retrain_every: 20, retrain_steps: 3,
         retrain_rate_share: 0.02, most_generated: 40, tolerance: 0.002, generator_steps: 3000,
         latent: 50, beta: 0}
      partial_vae:
        {steps: 15000, batch: 96, embedding: 48, encoder: [64, 48], latent: 50, utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 2}
      agents: {transitions: 400000, stop_action: false, checks: 3, validation_rows: 200}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002}
      jafa: {encoder: summed, embedding: 64, episodes: 64, minibatch: 128, learning_rate: 0.002}
    arms:
      paper:
        runs:
          - genex
          - genex_kmeans
          - genex_gaussians
          - genex_no_generation
          - {method: genex_start_only, seeds: [0, 1, 2]}
          - {method: gsmrl_paper, caps: [47, 73, 99, 125], test_rows: 1500,
             validation_rows: 400}
          - {method: jafa, caps: [47, 73, 99, 125]}
          - {method: eddi, test_rows: 500, validation_rows: 100}
    runs: [random_batch, fixed_batch, all_features]

  fashion_batch:
    surrogate: categorical_mixture
    budgets: [3, 6, 12, 20]
    validation_rows: 2000
    settings:
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [60], tempering: [0.25], rounds: 12, restarts: 1,
         group_outcomes: 16}
      all_features: {network_steps: 2500}
      greedy: {network_width: 128, network_steps: 3200}
      random_batch: {network_steps: 6000, network_learning_rate: 0.005, network_dropout: 0}
      fixed_batch:
        {network_steps: 2000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 1200,
         order_rows: 1000}
      genex:
        {network_steps: 2000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 600,
         hyperplanes: 1, fewest_rows: 500, generator_steps: 700, scoring_rows: 2000,
         shortlist: 6, retrain_steps: 3, retrain_rate_share: 0.02, most_generated: 3, tolerance: 0.002}
    arms:
      paper:
        seeds: [0, 1, 2]
        runs: [genex]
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
