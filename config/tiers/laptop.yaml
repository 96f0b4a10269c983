# The real data sets and whole test sets, with training that fits two cores. These are the
# reported results.
#
# The paper's rewards count the loss about twice (docs/methods.md), so an agent that gets them needs
# a higher alpha than its rivals to spend as much. Their curves then meet at equal cost.

published: results/published
record_in_dvc: true

# By policy or surrogate. A data set's settings override these, then a method's, then a run's.
settings:
  acflow: {steps: 1000, resolution: 0.3} # that resolution suits the classification of tables
  partial_vae: {steps: 2000, utility_samples: 4}
  random: {network_steps: 1500}
  static: {network_steps: 1500}
  all_features: {network_steps: 1500}
  agents:
    {checks: 6, validation_rows: 400, network_width: 64, network_steps: 1000, following_steps: 300,
     network_learning_rate: 0.006, loss_baseline: true}
  # The greedy rivals get the agents' predictor network, for as many steps.
  greedy:
    {network_width: 64, network_steps: 1300, network_learning_rate: 0.006, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, mask_rows: 1000}
  eddi:
    {network_width: 64, network_steps: 1300, network_learning_rate: 0.006, network_dropout: 0,
     random_share: 0.15, fresh_rows: true, mask_rows: 1000}
  gsmrl: {encoder: flat, transitions: 40000, validation_rows: 3000, loss_baseline: false}
  gsmrl_paper:
    {transitions: 25000, episodes: 32, epochs: 3, learning_rate: 0.004, encoder_width: 32,
     embedding: 32}
  jafa: {transitions: 150000, episodes: 64, pretraining_steps: 100}

datasets:
  mnist16:
    surrogate: image_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
    alphas: [0.025, 0.07]
    validation_rows: 2000
    settings:
      image_mixture: {per_class: 120}
      acflow: {latent_components: 32, target_weight: 6, jitter: 0.03, resolution: 0.05}
      partial_vae:
        {steps: 27000, batch: 96, embedding: 48, encoder: [64, 48], latent: 50, utility_samples: 3,
         learning_rate: 0.005, target_weight: 100, noise: 2}
      random: {network_width: 256, network_steps: 4000}
      static: {network_width: 256, network_steps: 4000}
      all_features: {network_width: 256, network_steps: 4000}
      greedy: {network_width: 256, network_steps: 4000}
      eddi: {network_width: 256, network_steps: 4000}
      # The ablations study how an agent copes with a late reward, so none gets the loss baseline.
      agents: {network_width: 256, network_steps: 2000, following_steps: 2000, loss_baseline: false}
      gsmrl: {transitions: 100000, learning_rate: 0.0005, checks: 3, validation_rows: 2000}
      # Every agent of Figures 13 to 15 has the same networks, and the same way to train them.
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002, transitions: 200000, surrogate_may_predict: false}
      # A rival's transitions take about as long as GSMRL's, each with its surrogate's training.
      ppo: {encoder: flat, transitions: 2050000}
      ppo_syn: {encoder: flat, transitions: 1000000}
      ppo_embed: {encoder: flat, transitions: 500000}
      jafa: {transitions: 3450000, encoder: summed, embedding: 64, minibatch: 256}
    runs:
      - random
      - static
      - all_features
      - {method: greedy, max_budget: 20}
      - auto
      - {method: gsmrl, max_budget: 20}
      - {method: greedy, surrogate: acflow}
      - eddi
      - jafa
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.07, 0.14], seeds: [0, 1, 2]}
      - {method: gsmrl_no_reward, surrogate: acflow, seeds: [0, 1, 2]}
      # Without side information a transition is quicker, so equal time means more of them.
      - method: gsmrl_no_side
        surrogate: acflow
        alphas: [0.07, 0.14]
        seeds: [0, 1, 2]
        settings: {transitions: 600000}
      - {method: gsmrl_neither, surrogate: acflow, seeds: [0, 1, 2], settings: {transitions: 600000}}
      - {method: gsmrl_corrected, surrogate: acflow, alphas: [0.07], seeds: [0, 1, 2]}
      - {method: ppo, seeds: [0, 1, 2]}
      - {method: ppo_short, seeds: [0, 1, 2], settings: {transitions: 200000}}
      - {method: ppo_syn, surrogate: acflow, seeds: [0, 1, 2]}
      - {method: ppo_embed, seeds: [0, 1, 2]}
      - method: gsmrl_set
        surrogate: acflow
        alphas: [0.07, 0.14]
        settings: {transitions: 52000, encoder_width: 32} # in gsmrl_paper's time
      # These play a little faster, so equal time means more transitions.
      - method: gsmrl_no_stop
        surrogate: acflow
        alphas: [0.07]
        max_budget: 5
        settings: {transitions: 235000}
      - method: gsmrl_no_stop
        surrogate: acflow
        alphas: [0.07]
        max_budget: 10
        settings: {transitions: 235000}
      - method: gsmrl_no_stop
        surrogate: acflow
        alphas: [0.07]
        max_budget: 15
        settings: {transitions: 235000}
      - {method: greedy_no_network, surrogate: acflow, max_budget: 20}
      - {method: eddi_no_network, max_budget: 20}
      - {method: static_no_network, surrogate: acflow, max_budget: 20}
      - {method: static_no_network, surrogate: partial_vae, max_budget: 20}
      # Their networks are trained as those of greedy and EDDI are.
      - method: static_control
        surrogate: acflow
        settings: {network_learning_rate: 0.006, network_dropout: 0, random_share: 0.15}
      - method: static_control
        surrogate: partial_vae
        settings: {network_learning_rate: 0.006, network_dropout: 0, random_share: 0.15}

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
      agents: {network_width: 192, network_steps: 1500, following_steps: 1500, loss_baseline: false}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002, transitions: 200000}
      jafa: {transitions: 1000000, encoder: summed, embedding: 64, minibatch: 256}
    runs:
      - random
      - {method: static, max_budget: 50}
      - all_features
      - {method: greedy, max_budget: 20}
      - {method: auto, max_budget: 50}
      - {method: gsmrl_paper, alphas: [0.07, 0.14], surrogate_settings: {per_class: 20}}
      - jafa

  mnist16_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 7, 10, 15]
    alphas: [0.2, 0.4]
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
      eddi: {network_width: 256, network_steps: 2500}
      agents: {network_width: 256, network_steps: 1500, following_steps: 1000}
      gsmrl_paper:
        {encoder: flat, encoder_width: 64, embedding: 64, episodes: 48, epochs: 2,
         learning_rate: 0.002, transitions: 120000}
      jafa: {transitions: 1200000, encoder: summed, embedding: 64, minibatch: 256}
    runs:
      - random
      - static
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow}
      - eddi
      - {method: jafa, alphas: [0.1, 0.2, 0.4]} # the lowest reaches GSMRL's costs

  cube:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.05]
    validation_rows: 2000
    runs: [random, static, all_features, greedy, gsmrl, eddi, jafa]

  cube_normal:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 4, 6, 8, 10]
    alphas: [0.02]
    validation_rows: 2000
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
      partial_vae: {steps: 18000}
      jafa: {transitions: 480000}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - greedy
      - {method: gsmrl, alphas: [0.015, 0.04]}
      - {method: greedy_sampled, surrogate: acflow}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.04, 0.08, 0.13]}
      - eddi
      - {method: jafa, alphas: [0.015, 0.04, 0.08]}

  parkinsons:
    folds: 4
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.005, 0.02, 0.06]
    settings:
      acflow: {steps: 100}
      partial_vae: {steps: 3000}
      agents:
        {transitions: 12000, network_steps: 400, following_steps: 100, jitter: 0.2,
         head_corrects: false}
      greedy: {network_steps: 500, jitter: 0.2}
      eddi: {network_steps: 500, jitter: 0.2}
      jafa: {transitions: 110000}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - tree
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.02, 0.06]}
      - eddi
      - {method: jafa, alphas: [0.005, 0.02]}

  spambase:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 10]
    alphas: [0.004, 0.012, 0.03, 0.08]
    settings:
      partial_vae: {steps: 8000}
      jafa: {transitions: 480000}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - greedy
      - gdfs
      - {method: gsmrl, alphas: [0.004, 0.012, 0.03]}
      - {method: greedy_sampled, surrogate: acflow}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.012, 0.03, 0.08]}
      - eddi
      - {method: jafa, alphas: [0.004, 0.012, 0.03]}

  heart:
    folds: 4
    surrogate: categorical_mixture
    budgets: [4, 35, 110, 200, 300, 324] # all tests together cost 323.97
    alphas: [0.0002, 0.0005, 0.002, 0.005]
    settings:
      acflow: {steps: 100}
      partial_vae: {steps: 4500}
      agents:
        {transitions: 12000, network_steps: 400, following_steps: 100, jitter: 0.2,
         head_corrects: false}
      greedy: {network_steps: 500, jitter: 0.2}
      eddi: {network_steps: 500, jitter: 0.2}
      jafa: {transitions: 140000}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - auto_stop
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.002, 0.005]}
      - eddi
      - {method: jafa, alphas: [0.0005, 0.002]}

  housing:
    folds: 4
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.005, 0.05, 0.15]
    settings:
      acflow: {steps: 400, resolution: 0.01}
      partial_vae: {steps: 5000}
      agents:
        {transitions: 12000, network_steps: 400, following_steps: 100, jitter: 0.2,
         head_corrects: false}
      greedy: {network_steps: 500, jitter: 0.2}
      eddi: {network_steps: 500, jitter: 0.2}
      jafa: {transitions: 130000}
      random: {network_steps: 600, jitter: 0.2}
      static: {network_steps: 600, jitter: 0.2}
      all_features: {network_steps: 600, jitter: 0.2}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - greedy
      # Eq. 6 is noisy, and needs this many samples (benchmarks/controls.py).
      - {method: greedy_sampled, surrogate: acflow, surrogate_settings: {samples: 128}}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.05, 0.15]}
      - eddi
      - {method: jafa, alphas: [0.005, 0.05]}

  wine:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.003, 0.01, 0.03, 0.06, 0.12]
    settings:
      acflow: {latent_components: 32, resolution: 0.01}
      partial_vae: {steps: 10000}
      jafa: {transitions: 330000}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - greedy
      - {method: gsmrl, alphas: [0.003, 0.01, 0.03]}
      # Eq. 6 is noisy, and needs this many samples (benchmarks/controls.py).
      - {method: greedy_sampled, surrogate: acflow, surrogate_settings: {samples: 128}}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.03, 0.06, 0.12]}
      - eddi
      - {method: jafa, alphas: [0.003, 0.01, 0.03]}

  housing_air:
    folds: 4
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.03, 0.07, 0.15]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {steps: 400, resolution: 0.001}
      # In reconstructing tables, EDDI buys better with more draws (docs/methods.md).
      partial_vae: {steps: 5800, noise: 0.5, utility_samples: 50}
      agents: {transitions: 12000, network_steps: 600, following_steps: 100, head_corrects: false}
      greedy: {network_steps: 700}
      eddi: {network_steps: 700}
      jafa: {transitions: 100000}
    runs:
      - random
      - static
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.07, 0.15]}
      - eddi
      - {method: jafa, alphas: [0.03, 0.15]}

  wine_air:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 5, 8]
    alphas: [0.007, 0.08]
    settings:
      gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
      acflow: {latent_components: 32, resolution: 0.001}
      partial_vae: {steps: 10000, noise: 0.5, utility_samples: 50}
      jafa: {transitions: 220000}
    runs:
      - random
      - static
      - greedy
      - {method: greedy, surrogate: acflow}
      # With the paper's reward it buys all that it may or nothing, so caps give it its curve.
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.08], max_budget: 2}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.08], max_budget: 5}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.08]}
      - eddi
      - {method: jafa, alphas: [0.007], max_budget: 2}
      - {method: jafa, alphas: [0.007], max_budget: 5}
      - {method: jafa, alphas: [0.007]}

  pendigits:
    surrogate: gaussian_mixture
    budgets: [1, 2, 3, 4, 6, 8]
    alphas: [0.01, 0.05, 0.15, 0.4]
    settings:
      gaussian_mixture: {components: [4, 8], noise_floor: [0.02], restarts: 2}
      partial_vae: {steps: 15500}
      jafa: {transitions: 420000}
      # Under a stronger prior they do worse than random order (benchmarks/controls.py).
      greedy: {time_priors: [1.0, 0.3, 0.1]}
      eddi: {time_priors: [1.0, 0.3, 0.1]}
    runs:
      - random
      - static
      - all_features
      - tree
      - greedy
      - {method: gsmrl, alphas: [0.01, 0.05, 0.15]}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.05, 0.15, 0.4]}
      - eddi
      - {method: jafa, alphas: [0.01, 0.05, 0.15]}

  melbourne:
    surrogate: gaussian_mixture
    budgets: [1, 2, 4, 6, 8, 12]
    alphas: [0.01, 0.03, 0.08, 0.2]
    settings:
      gaussian_mixture: {components: [2], noise_floor: [0.01], smoothing: 6}
      partial_vae: {steps: 17000}
      agents: {jitter: 0.1, head_corrects: false}
      greedy: {jitter: 0.1}
      eddi: {jitter: 0.1}
      jafa: {transitions: 470000}
    runs:
      - random
      - static
      - all_features
      - tree
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.03, 0.08, 0.2]}
      - eddi
      - {method: jafa, alphas: [0.01, 0.03, 0.08]}

  # As α rises, GSMRL jumps from its cap to almost nothing. So three caps give it its curve, and JAFA
  # has the same. Both were trained at each cap and each of the four alphas, and validation F1 chose:
  # one alpha for each of JAFA's caps, and one for all of GSMRL's, by its mean over the caps, so
  # that a low cap does not hold down its return. benchmarks/physionet_alphas.py repeats the sweep.
  physionet_strict:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.0005, 0.002, 0.005, 0.015]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
      # Many values were never measured, and asking for one tells nothing.
      greedy: {expects_gaps: true}
      eddi: {expects_gaps: true}
      jafa: {transitions: 400000}
      partial_vae: {steps: 8000}
    runs:
      - random
      - static
      - all_features
      - tree
      - forward
      - auto
      - greedy
      - {method: gsmrl, alphas: [0.002, 0.005, 0.015]}
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.0005], max_budget: 3}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.0005], max_budget: 5}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.0005]}
      - eddi
      - {method: jafa, alphas: [0.0005], max_budget: 3}
      - {method: jafa, alphas: [0.005], max_budget: 5}
      - {method: jafa, alphas: [0.002]}

  physionet_imputed:
    surrogate: categorical_mixture
    budgets: [1, 2, 3, 5, 7, 10]
    alphas: [0.0005, 0.002, 0.005, 0.015]
    settings:
      categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
      jafa: {transitions: 400000}
      partial_vae: {steps: 8000}
    runs:
      - random
      - static
      - all_features
      - tree
      - greedy
      - {method: greedy, surrogate: acflow}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.002], max_budget: 3}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.002], max_budget: 5}
      - {method: gsmrl_paper, surrogate: acflow, alphas: [0.002]}
      - eddi
      - {method: jafa, alphas: [0.015], max_budget: 3}
      - {method: jafa, alphas: [0.0005], max_budget: 5}
      - {method: jafa, alphas: [0.0005]}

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
    runs: [random, static, all_features, tree, auto, auto_stop]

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
    runs: [random, static, all_features, tree, auto]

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
    alphas: [0.03, 0.1]
    settings:
      acflow: {steps: 200, latent_components: 1}
      all_features: {network_steps: 600, jitter: 0.2}
      agents:
        {transitions: 20000, network_width: 128, following_steps: 100, jitter: 0.3,
         head_corrects: false}
      greedy: {network_width: 128, jitter: 0.3}
      eddi: {network_width: 128, jitter: 0.3}
      gsmrl_paper: {encoder: flat}
      jafa: {transitions: 92000, encoder: summed}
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
    runs:
      [random_batch, fixed_batch, all_features, genex, genex_kmeans, genex_gaussians,
       {method: genex_one_bucket, settings: {final_steps: 300}},
       genex_no_generation, genex_no_fallback, genex_always, genex_constant_delta,
       greedy, eddi, jafa, {method: gsmrl_paper, alphas: [0.1, 0.25]}]

  spambase_batch:
    surrogate: categorical_mixture
    budgets: [2, 4, 8, 14]
    alphas: [0.004, 0.02]
    settings:
      partial_vae: {steps: 8000}
      jafa: {transitions: 480000}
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
    runs:
      [random_batch, fixed_batch, all_features, genex, genex_kmeans, genex_gaussians,
       {method: genex_one_bucket, settings: {final_steps: 500}},
       genex_no_generation, genex_no_fallback, genex_always, genex_constant_delta,
       greedy, eddi, jafa, {method: gsmrl_paper, surrogate: acflow, alphas: [0.02, 0.06]}]

  mnist_batch:
    surrogate: categorical_mixture
    budgets: [12, 24, 36, 47]
    alphas: [0.01]
    validation_rows: 2000
    settings:
      acflow: {steps: 600, latent_components: 32, target_weight: 1, resolution: 0.05}
      categorical_mixture:
        {edges: [0.02, 0.25, 0.6], components: [60], tempering: [0.25], rounds: 12, restarts: 1,
         group_outcomes: 16}
      all_features: {network_steps: 2500}
      greedy: {network_width: 128, network_steps: 4400}
      random_batch: {network_steps: 6000, network_learning_rate: 0.005, network_dropout: 0}
      fixed_batch:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 1400,
         order_rows: 1000}
      genex:
        {network_steps: 3000, network_learning_rate: 0.005, network_dropout: 0, final_steps: 700,
         hyperplanes: 1, fewest_rows: 500, generator_steps: 700, scoring_rows: 1500,
         shortlist: 6, retrain_steps: 3, retrain_rate_share: 0.02, most_generated: 4, tolerance: 0.002}
    runs: [random_batch, fixed_batch, all_features, genex, genex_constant_delta, greedy]

  fashion_batch:
    surrogate: categorical_mixture
    budgets: [3, 6, 12, 20]
    alphas: [0.01]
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
    runs: [random_batch, fixed_batch, all_features, genex, genex_constant_delta, greedy]

# The notebooks to execute, with their parameters.
notebooks:
  claims:
    roles: {sequential: [disease_batch, spambase_batch]} # the batch sets that have agents
  curves: {}
  images: {}
  inpainting: {}
  ablations: {}
  genex: {synthetic: [regimes]}
  peers:
    calibrated: [mnist16, mnist28, spambase]
    averaged: {mnist_sefa: accuracy, bank: auroc}
  known_answers: {cubes: [cube, cube_normal]}
