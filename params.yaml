# Every experiment. docs/pipeline.md explains the keys; an unknown one is an error.

methods:
  random: {policy: random}
  static: {policy: static}
  all_features: {policy: all_features}
  greedy: {policy: greedy}
  # What the estimators' `auto` runs on large images: the largest mixture, calibrated.
  greedy_large:
    policy: greedy
    settings: {stacked: true, mask_rows: 1000}
    surrogate_settings: {per_class: null}
  greedy_stack:
    policy: greedy
    settings: {stacked: true, network_steps: 1500, network_rate: 0.01, network_dropout: 0, jitter: 0.05,
               tree_rounds: 100, expects_gaps: true}
  greedy_sampled: {policy: greedy, surrogate_settings: {utility: monte_carlo}}
  forward: {policy: forward}
  gdfs: {policy: gdfs}
  eddi: {policy: eddi}
  jafa: {policy: jafa}
  gsmrl: {policy: gsmrl}
  gsmrl_set: {policy: gsmrl, settings: {encoder: set_transformer}}
  gsmrl_untrained: {policy: gsmrl, settings: {transitions: 0}}
  # Controls: the surrogate's own prediction, with no network to help it.
  random_control: {policy: random, settings: {network_steps: 0}}
  static_control: {policy: static, settings: {network_steps: 0, order_rows: 500}}
  all_control: {policy: all_features, settings: {network_steps: 0}}
  # The ablations start from scratch, since a greedy start would itself be side information.
  gsmrl_scratch: {policy: gsmrl, settings: {greedy_start: 0}}
  gsmrl_no_reward: {policy: gsmrl, settings: {greedy_start: 0, intermediate_reward: false}}
  gsmrl_no_side: {policy: gsmrl, settings: {side_information: false}}
  gsmrl_neither: {policy: gsmrl, settings: {side_information: false, intermediate_reward: false}}
  gsmrl_no_stop: {policy: gsmrl, settings: {stop_action: false}}
  ppo: {policy: ppo}
  ppo_syn: {policy: ppo_syn}
  ppo_embed: {policy: ppo_embed}
  random_batch: {policy: random_batch}
  fixed_batch: {policy: fixed_batch}
  genex: {policy: genex}
  genex_kmeans: {policy: genex, settings: {clustering: kmeans}}
  genex_gaussians: {policy: genex, settings: {clustering: gaussian_mixture}}
  genex_one_bucket: {policy: genex, settings: {clustering: single}}
  genex_no_generation: {policy: genex, settings: {most_generated: 0}}
  genex_no_fallback: {policy: genex, settings: {threshold: 0}}
  genex_always: {policy: genex, settings: {threshold: 2}} # always falls back

# Table C.1. EDDI's ranges are those of its partial VAE.
search:
  gsmrl:
    encoder_width: [32, 64]
    encoder_depth: [1, 2]
    embedding: [32, 64]
    actor: &small_heads [[32, 32], [32, 32, 32], [64, 64], [64, 64, 64]]
    critic: *small_heads
    predictor: [[64, 64], [64, 64, 64], [128, 128], [128, 128, 128]]
  jafa:
    embedding: [16, 32, 64, 128]
    q_network: &jafa_heads
      [[16, 16], [16, 16, 16], [16, 16, 16, 16], [16, 16, 16, 16, 16],
       [32, 32], [32, 32, 32], [32, 32, 32, 32], [32, 32, 32, 32, 32],
       [64, 64], [64, 64, 64], [64, 64, 64, 64], [64, 64, 64, 64, 64],
       [128, 128], [128, 128, 128], [128, 128, 128, 128], [128, 128, 128, 128, 128]]
    predictor: *jafa_heads
  partial_vae:
    embedding: [10, 20, 50, 100]
    latent: [10, 20, 50, 100]
    encoder: &eddi_stacks
      [[32, 32, 32], [32, 32, 32, 32], [32, 32, 32, 32, 32], [32, 32, 32, 32, 32, 32],
       [64, 64, 64], [64, 64, 64, 64], [64, 64, 64, 64, 64], [64, 64, 64, 64, 64, 64],
       [128, 128, 128], [128, 128, 128, 128], [128, 128, 128, 128, 128], [128, 128, 128, 128, 128, 128],
       [256, 256, 256], [256, 256, 256, 256], [256, 256, 256, 256, 256], [256, 256, 256, 256, 256, 256]]
    decoder: *eddi_stacks

# The runs behind each figure. A tier names its data sets.
figures:
  fig1: &agent {methods: [gsmrl]}
  fig2: *agent
  fig4: *agent
  fig5: *agent
  fig6: &compared {methods: [random, static, greedy, gsmrl, eddi, jafa], optional: [all_features]}
  fig7: *compared
  fig8: *compared
  fig9: *compared
  fig10: *compared
  fig11: *compared
  fig12: *compared
  fig13: {methods: [gsmrl_scratch, ppo, ppo_syn, ppo_embed]}
  fig14: {methods: [gsmrl_scratch, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither]}
  fig15: {methods: [gsmrl_scratch, gsmrl_no_reward, gsmrl_no_side, gsmrl_neither, ppo]}
  fig16: {methods: [greedy, eddi, static_control]}
  fig17: {methods: [gsmrl, gsmrl_no_stop, greedy]}
  figD1: *agent
  figD2: &greedy {methods: [greedy]}
  figD3: *agent
  figD4: *greedy
  figD5: &both {methods: [gsmrl, greedy]}
  figD6: *both
  figD7: {methods: [gsmrl, greedy, eddi, jafa]}
  figD8: {methods: [gsmrl, greedy, jafa]}
  genex: {methods: [genex, random_batch, fixed_batch], optional: [all_features, greedy, gsmrl, jafa, eddi]}
  genex_ablations:
    methods: [genex, genex_no_fallback, genex_always]
    optional: [genex_kmeans, genex_gaussians, genex_one_bucket, genex_no_generation]
  genex_threshold: {methods: [genex, genex_no_fallback, genex_always]}
  peers_images: {methods: [greedy_large, static, random, all_features], optional: [gdfs]}
  peers_tables: {methods: [greedy_stack, forward, static, random, all_features], optional: [gdfs]}

tiers:
  demo:
    published: results/demo/published
    settings:
      categorical_mixture: {components: [1, 8, 32], tempering: [1.0]}
      gaussian_mixture: {components: [1, 3], noise_floor: [0.02], restarts: 1}
      acflow: {steps: 200, blocks: 1, width: 32, batch: 64, samples: 4, rate: 0.01}
      partial_vae: {steps: 400, utility_samples: 3, rate: 0.01}
      random: &brief {network_steps: 300}
      static: *brief
      all_features: *brief
      gsmrl: &short {encoder: flat, transitions: 12000, episodes: 128, checks: 3}
      ppo: *short
      ppo_syn: *short
      ppo_embed: *short
      jafa: {transitions: 6000, pretraining_steps: 200, checks: 3}
    datasets:
      digits:
        unit: pixels
        surrogate: image_mixture
        budgets: [1, 2, 4, 6, 8, 12, 16]
        alphas: [0.02]
        settings: {image_mixture: {per_class: 8, rounds: 2, warp: 0.5}}
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: greedy_large}
          - {method: gsmrl}
          - {method: jafa}
      breast_cancer:
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 8]
        alphas: [0.02]
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: static_control}
          - {method: static_control, surrogate: partial_vae}
          - {method: greedy}
          - {method: greedy, surrogate: acflow}
          - {method: greedy_stack, settings: {network_steps: 300}}
          - {method: forward, max_budget: 3}
          - {method: gdfs, settings: {most_epochs: 10}}
          - {method: gsmrl}
          - {method: gsmrl_set, trials: 2, settings: {transitions: 2000}}
          - {method: gsmrl_scratch}
          - {method: gsmrl_no_stop, max_budget: 3}
          - {method: gsmrl_no_reward}
          - {method: gsmrl_no_side}
          - {method: gsmrl_neither}
          - {method: eddi}
          - {method: jafa}
          - {method: ppo}
          - {method: ppo_syn}
          - {method: ppo_embed}
      diabetes:
        task: regression
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 8]
        alphas: [0.02]
        runs: &demo_runs
          - {method: random}
          - {method: static}
          - {method: greedy}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
      digits_air:
        source: digits
        task: reconstruction
        surrogate: gaussian_mixture
        budgets: [1, 2, 4, 8, 12]
        alphas: [0.12]
        unit: pixels
        runs: *demo_runs
      digit_rows:
        {unit: steps, surrogate: gaussian_mixture, budgets: [1, 2, 4], alphas: [0.05], runs: *demo_runs}
      cube: &cube
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 4, 6, 8, 10]
        alphas: [0.05]
        validation_rows: 2000
        runs: [{method: greedy}, {method: gsmrl}]
      gate: &gate
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 4, 6, 8, 12]
        alphas: [0.05]
        # Greedy is a poor start here: it prefers the hints.
        settings: {gsmrl: {greedy_start: 0, entropy_bonus: 0.02, transitions: 150000, episodes: 256}}
        runs: [{method: greedy}, {method: gsmrl}]
      digits_batch:
        source: digits
        free: {size: 6, pool: 3}
        surrogate: categorical_mixture
        budgets: [3, 6, 10]
        alphas: [0.02]
        settings:
          random_batch: *brief
          fixed_batch: *brief
          genex:
            {hyperplanes: 2, network_steps: 200, generator_steps: 200, final_steps: 80, retrain_steps: 8,
             scoring_rows: 300, most_generated: 3, tolerance: 0.02}
        runs:
          - {method: random_batch}
          - {method: fixed_batch}
          - {method: greedy}
          - {method: genex}
          - {method: genex_no_fallback}
          - {method: genex_always}
    figures:
      {fig1: [digits], fig4: [digits], figD1: [digits], figD2: [digits], figD5: [digits], figD8: [digits],
       peers_images: [digits], fig2: [digits_air], fig5: [digits_air], figD3: [digits_air],
       figD4: [digits_air], figD6: [digits_air], fig9: [digits_air], fig12: [digits_air],
       fig7: [diabetes], fig8: [digit_rows], fig6: &cancer [breast_cancer], fig10: *cancer, fig11: *cancer,
       fig13: *cancer, fig14: *cancer, fig15: *cancer, fig16: *cancer, fig17: *cancer, figD7: *cancer,
       peers_tables: *cancer, genex: [digits_batch], genex_ablations: [digits_batch],
       genex_threshold: [digits_batch]}
    notebooks:
      claims:
        roles:
          {images: *cancer, large_images: [], tables: *cancer, regression: [diabetes], series: [digit_rows],
           diagnosis: [], table_reconstruction: [], image_reconstruction: [digits_air], sampled: [],
           batches: [digits_batch], sequential: [], ablated: [], all_agents: [diabetes]}
      curves: {}
      images: {}
      inpainting: {}
      ablations: {}
      genex: {}
      peers: {}
      known_answers: {}

  laptop:
    published: results/published
    settings:
      acflow: {steps: 1000, blocks: 1, width: 48, batch: 64, samples: 4, rate: 0.005}
      partial_vae: {steps: 2000, utility_samples: 4}
      random: &table_network {network_steps: 1500}
      static: *table_network
      all_features: *table_network
      # On each data set, GSMRL on a mixture and JAFA get the same transitions and the same cap.
      gsmrl: {encoder: flat, transitions: 80000, checks: 8}
      jafa: {transitions: 80000, rate: 0.001, pretraining_steps: 800, validation_rows: 1000, checks: 8}
    datasets:
      mnist16: &mnist16
        unit: pixels
        surrogate: image_mixture
        budgets: [1, 2, 3, 5, 7, 10, 15, 20]
        alphas: [0.01, 0.03, 0.06]
        validation_rows: 2000
        settings: &mnist_settings
          image_mixture: {per_class: 120}
          acflow: {steps: 3000, width: 96, rate: 0.002}
          partial_vae: &pixel_vae
            {steps: 4000, batch: 96, embedding: 48, encoder: [64, 48], utility_samples: 3, rate: 0.005,
             target_weight: 100, noise: 2}
          random: &pixel_network {network_width: 256, network_steps: 5000}
          static: *pixel_network
          all_features: *pixel_network
          gsmrl: &pixel_agent
            {encoder: flat, transitions: 120000, rate: 0.002, checks: 3, validation_rows: 2000}
          ppo: *pixel_agent
          ppo_syn: *pixel_agent
          ppo_embed: *pixel_agent
          jafa: {transitions: 120000, pretraining_steps: 2000, embedding: 64, rate: 0.002, checks: 5}
        runs:
          - {method: random, max_budget: 40}
          - {method: static, max_budget: 40}
          - {method: all_features}
          - {method: greedy}
          - {method: greedy_large, max_budget: 30}
          - {method: gsmrl, seeds: [0, 1, 2], settings: &gently {rate: 0.0005}}
          - {method: eddi}
          - {method: jafa}
          - {method: static_control}
          - {method: static_control, surrogate: partial_vae}
          - {method: static_control, surrogate: acflow, max_budget: 10}
          - {method: all_control, surrogate: acflow}
          - {method: greedy, surrogate: acflow, max_budget: 10}
          - method: gsmrl
            surrogate: acflow
            alphas: [0.03, 0.06, 0.12]
            max_budget: 10
            settings: {transitions: 10000, rate: 0.0005, episodes: 128, checks: 1, validation_rows: 500}
          - {method: gsmrl_scratch, alphas: &two_prices [0.03, 0.06]}
          - {method: gsmrl_no_reward, alphas: *two_prices}
          - {method: gsmrl_no_side, alphas: *two_prices}
          - {method: gsmrl_neither, alphas: *two_prices}
          - {method: ppo, alphas: *two_prices}
          - {method: ppo_syn, alphas: *two_prices}
          - {method: ppo_embed, alphas: *two_prices}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 5, settings: *gently}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 10, settings: *gently}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 15, settings: *gently}
      mnist28: &mnist28
        unit: pixels
        surrogate: image_mixture
        budgets: [1, 2, 3, 5, 7, 10, 15, 20, 30]
        alphas: [0.01, 0.03, 0.06]
        validation_rows: 2000
        settings:
          <<: *mnist_settings
          random: &wide_network {network_width: 192, network_steps: 3500}
          static: {<<: *wide_network, order_rows: 1000}
          all_features: *wide_network
          gsmrl: {transitions: 50000, rate: 0.0003, checks: 1, validation_rows: 2000}
          jafa: {transitions: 50000, pretraining_steps: 2000, embedding: 64, rate: 0.002, checks: 4}
        runs:
          - {method: random}
          - {method: static, max_budget: 50}
          - {method: all_features}
          - {method: greedy, max_budget: 20}
          - &large_greedy
            method: greedy_large
            surrogate: image_mixture
            max_budget: 50
            surrogate_settings: {per_class: 800, edges: [0.02, 0.25, 0.6], tempering: 0.27, negligible: 0.03}
          - {method: gsmrl, max_budget: 20}
          - {method: jafa, max_budget: 20}
      mnist16_air: &mnist16_air
        unit: pixels
        source: mnist16
        task: reconstruction
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 7, 10, 15]
        alphas: [0.15, 0.3, 0.6]
        validation_rows: 1000
        settings:
          <<: *mnist_settings
          gaussian_mixture: {components: [60], noise_floor: [0.001], rank: 16, rounds: 12, restarts: 1}
          partial_vae: {<<: *pixel_vae, latent: 16, noise: 1, steps: 3000}
          random: &inpainter {network_width: 256, network_steps: 2500}
          static: {<<: *inpainter, order_rows: 500}
          gsmrl: {transitions: 30000, rate: 0.0005, checks: 1, validation_rows: 1000}
          jafa: {transitions: 30000, pretraining_steps: 2000, embedding: 64, rate: 0.002, checks: 3}
        runs:
          - {method: random}
          - {method: static}
          - {method: greedy}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
      cube:
        <<: *cube
        alphas: [0.02, 0.05, 0.1]
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: all_control, surrogate: acflow}
          - {method: greedy, surrogate: acflow}
      cube_normal:
        <<: *cube
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl, trials: 2, settings: &half {transitions: 40000}}
          - {method: eddi, trials: 2}
          - {method: jafa, trials: 2, alphas: [0.02], settings: *half}
      gate:
        <<: *gate
        seeds: [0, 1, 2]
        runs:
          - {method: random, seeds: [0]}
          - {method: static, seeds: [0]}
          - {method: all_features, seeds: [0]}
          - {method: greedy}
          - {method: gsmrl}
      grid: &grid
        surrogate: categorical_mixture
        budgets: [1, 2, 4, 6, 8, 10]
        alphas: [0.015, 0.03, 0.06]
        settings: {acflow: {latent: autoregressive, width: 32}, gsmrl: &brisk {transitions: 40000}, jafa: *brisk}
        runs: &sampled_runs
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: forward}
          - {method: greedy}
          - {method: greedy_stack}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: greedy, surrogate: acflow}
          - {method: greedy_sampled, surrogate: acflow}
          - &flow_agent
            method: gsmrl
            surrogate: acflow
            settings: {transitions: 15000, episodes: 128, checks: 3, validation_rows: 500}
      parkinsons: &parkinsons
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 8]
        alphas: [0.005, 0.02, 0.06]
        settings: &small_table
          acflow: {latent: autoregressive, width: 32, steps: 500}
          gsmrl: {transitions: 30000, jitter: 0.2}
          jafa: {transitions: 30000, jitter: 0.2}
          random: &small_network {network_steps: 600, jitter: 0.2}
          static: *small_network
          all_features: *small_network
        runs: &table_runs
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: forward}
          - {method: greedy}
          - {method: greedy_stack}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: greedy, surrogate: acflow}
          - *flow_agent
      spambase: &spambase
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 5, 10]
        alphas: [0.004, 0.01, 0.03]
        settings: {gsmrl: *brisk, jafa: *brisk}
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: forward}
          - {method: gdfs}
          - {method: greedy}
          - {method: greedy_stack}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: greedy, surrogate: acflow}
          - *flow_agent
      heart: &heart
        unit: Canadian dollars
        surrogate: categorical_mixture
        budgets: [4, 35, 110, 200, 300, 450]
        alphas: [0.0001, 0.0004, 0.002]
        settings: *small_table
        runs: *table_runs
      housing: &housing
        task: regression
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 8]
        alphas: [0.003, 0.01, 0.04]
        settings: {<<: *small_table, acflow: {samples: 32}}
        runs: *sampled_runs
      wine: &wine {<<: *housing, settings: {acflow: {samples: 16}}}
      housing_air: &housing_air
        source: housing
        task: reconstruction
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 5, 8]
        alphas: [0.02, 0.04, 0.1]
        settings: &table_air
          gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
          acflow: {samples: 32, resolution: 0.001}
          partial_vae: {noise: 0.5}
          gsmrl: {transitions: 50000}
          jafa: {transitions: 50000}
        runs: &air_runs
          - {method: random}
          - {method: static}
          - {method: greedy}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: greedy, surrogate: acflow}
          - *flow_agent
      wine_air: &wine_air {<<: *housing_air, source: wine, alphas: [0.007, 0.015, 0.03]}
      pendigits: &pendigits
        unit: steps
        surrogate: gaussian_mixture
        budgets: [1, 2, 3, 4, 6, 8]
        alphas: [0.01, 0.03, 0.1]
        settings:
          gaussian_mixture: {components: [4, 8], noise_floor: [0.02], restarts: 2}
          gsmrl: {transitions: 60000}
          jafa: {transitions: 60000}
        runs: &plain_runs
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
          - {method: greedy, surrogate: acflow}
          - *flow_agent
      melbourne: &melbourne
        unit: steps
        surrogate: gaussian_mixture
        budgets: [1, 2, 4, 6, 8, 12]
        alphas: [0.01, 0.025, 0.08]
        settings:
          gaussian_mixture: {components: [2], noise_floor: [0.01], smoothing: 6}
          gsmrl: {transitions: 80000, jitter: 0.1, entropy_bonus: 0.01}
          jafa: {transitions: 80000, jitter: 0.1}
        runs: *plain_runs
      physionet_strict: &physionet
        source: physionet
        balanced: true
        surrogate: categorical_mixture
        budgets: [1, 2, 3, 5, 7, 10]
        alphas: [0.002, 0.005, 0.02]
        settings:
          categorical_mixture: {components: [4, 16], bins: [6], smoothing: 20}
          gsmrl: *brisk
          jafa: *brisk
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: forward}
          - {method: greedy}
          - {method: greedy_stack}
          - {method: gsmrl}
          - {method: eddi}
          - {method: jafa}
      physionet_imputed: {<<: *physionet, missing: imputed, runs: *plain_runs}
      regimes: &regimes
        surrogate: categorical_mixture
        budgets: [3, 5]
        alphas: [0.02]
        settings:
          genex:
            {hyperplanes: 5, fewest_rows: 250, network_steps: 300, network_width: 64, most_generated: 2,
             tolerance: 0.03, generator_width: 64, generator_noise: 0.03, beta: 0.2}
        runs: [{method: random_batch}, {method: fixed_batch}, {method: all_features}, {method: genex}]
      disease_batch: &disease_batch
        source: disease
        free: {size: 10, pool: 4}
        surrogate: categorical_mixture
        budgets: [5, 10, 20, 35]
        alphas: [0.02, 0.06, 0.15]
        settings:
          <<: *small_table
          categorical_mixture: {components: [1], tempering: [1.0], restarts: 1}
          random_batch: *small_network
          fixed_batch: *small_network
          genex:
            {hyperplanes: 2, fewest_rows: 40, network_steps: 500, generator_steps: 400, final_steps: 200,
             retrain_steps: 10, jitter: 0.2, most_generated: 4}
        runs: &small_batch_runs
          - {method: random_batch}
          - {method: fixed_batch}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl}
          - {method: jafa}
          - {method: eddi}
          - {method: genex}
          - {method: genex_kmeans}
          - {method: genex_gaussians}
          - {method: genex_one_bucket}
          - {method: genex_no_generation}
          - {method: genex_no_fallback}
          - {method: genex_always}
      spambase_batch: &spambase_batch
        source: spambase
        free: {size: 3, pool: 4}
        surrogate: categorical_mixture
        budgets: [2, 4, 8, 14]
        alphas: [0.004, 0.01, 0.03]
        settings:
          random_batch: *table_network
          fixed_batch: *table_network
          genex:
            {hyperplanes: 2, fewest_rows: 200, network_steps: 600, generator_steps: 500, final_steps: 250,
             retrain_steps: 10, jitter: 0.1, most_generated: 3, tolerance: 0.003}
        runs:
          - {method: random_batch}
          - {method: fixed_batch}
          - {method: all_features}
          - {method: greedy}
          - {method: genex}
          - {method: genex_kmeans}
          - {method: genex_gaussians}
          - {method: genex_one_bucket}
          - {method: genex_no_generation}
          - {method: genex_no_fallback}
          - {method: genex_always}
      mnist_batch: &mnist_batch
        source: mnist28
        free: {size: 10, pool: 10}
        surrogate: categorical_mixture
        budgets: [12, 24, 36, 47]
        alphas: [0.01]
        validation_rows: 2000
        settings:
          categorical_mixture:
            {edges: [0.02, 0.25, 0.6], components: [60], tempering: [0.25], rounds: 12, restarts: 1,
             group_outcomes: 16}
          random_batch: &batch_network {network_width: 128, network_steps: 2500}
          fixed_batch: {<<: *batch_network, order_rows: 1000}
          all_features: *batch_network
          genex:
            {hyperplanes: 2, fewest_rows: 3000, network_width: 128, network_steps: 2500, generator_steps: 700,
             final_steps: 1400, own_share: 0.15, most_generated: 5, tolerance: 0.002}
        runs:
          - {method: random_batch}
          - {method: fixed_batch}
          - {method: all_features}
          - {method: greedy, max_budget: 12}
          - {method: genex}
    figures: &real_figures
      {fig1: &images [mnist16], fig4: *images, fig10: *images, fig13: *images, fig14: *images, fig15: *images,
       fig16: *images, fig17: *images, figD1: *images, figD2: *images, figD5: *images, figD7: *images,
       fig2: &air [mnist16_air], fig5: *air, fig12: *air, figD3: *air, figD4: *air, figD6: *air,
       fig6: &tables [grid, parkinsons, spambase, heart], fig7: [housing, wine],
       fig8: [pendigits, melbourne], fig9: [housing_air, wine_air],
       fig11: [physionet_imputed, physionet_strict], figD8: [mnist16, mnist28],
       peers_images: [mnist16, mnist28],
       peers_tables: [spambase, grid, physionet_strict, housing, wine, heart],
       genex: &batches [disease_batch, mnist_batch, spambase_batch],
       genex_ablations: &ablated [disease_batch, spambase_batch], genex_threshold: *ablated}
    notebooks: &real_notebooks
      claims:
        roles: &real_roles
          images: *images
          large_images: [mnist28]
          tables: *tables
          regression: [housing, wine]
          series: [pendigits, melbourne]
          diagnosis: [physionet_imputed, physionet_strict]
          table_reconstruction: [housing_air, wine_air]
          image_reconstruction: *air
          sampled: [grid, housing, wine]
          batches: *batches
          sequential: [disease_batch]
          ablated: *ablated
          all_agents:
            [mnist16, mnist16_air, cube, grid, parkinsons, spambase, heart, housing, wine, housing_air, wine_air,
             pendigits, melbourne, physionet_strict, physionet_imputed]
      curves: {}
      images: {}
      inpainting: {}
      ablations: {}
      genex: {synthetic: [regimes]}
      peers: {calibrated: [mnist16, mnist28, spambase]}
      known_answers: {cubes: [cube, cube_normal]}

  paper:
    published: results/paper/published
    device: cuda
    seeds: [0, 1, 2, 3, 4]
    settings:
      acflow:
        {width: 256, blocks: 4, latent: autoregressive, latent_components: 40, latent_layers: 2,
         steps: 20000, batch: 256, rate: 0.001}
      partial_vae:
        {embedding: 20, identity: 10, encoder: [500, 200], decoder: [50, 100], steps: 30000, batch: 100,
         rate: 0.001, samples: 50, utility_samples: 50}
      random: &large_network {network_width: 512, network_steps: 30000, network_rate: 0.001}
      static: *large_network
      all_features: *large_network
      gsmrl: &large_agent {transitions: 2000000, epochs: 5, rate: 0.001, checks: 40}
      ppo: *large_agent
      ppo_syn: *large_agent
      ppo_embed: *large_agent
      jafa: {transitions: 1000000, pretraining_steps: 10000, rate: 0.0007, target_period: 100, checks: 40}
    datasets:
      mnist16:
        <<: *mnist16
        surrogate: acflow
        alphas: &three_prices [0.01, 0.03, 0.1]
        validation_rows: 5000
        settings: &full_image_models
          acflow: {convolutional: true, blocks: 3, width: 32, latent: gaussian, batch: 64, steps: 100000, target_weight: 10}
          categorical_mixture: {edges: [0.02, 0.25, 0.6], components: [200], tempering: [0.25], restarts: 1}
          image_mixture: {per_class: 200}
          gdfs: {width: 512}
          gaussian_mixture: {components: [200], noise_floor: [0.001], rank: 16, restarts: 1}
          partial_vae: {latent: 100, target_weight: 100, noise: 2}
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - {method: gsmrl_scratch, trials: 30}
          - {method: eddi, trials: 30}
          - {method: jafa, trials: 30}
          - {method: gsmrl}
          - {method: gsmrl_untrained}
          - {method: gdfs, max_budget: 30}
          - {method: greedy_large, surrogate: image_mixture, max_budget: 30}
          - {method: greedy, surrogate: image_mixture}
          - {method: gsmrl, surrogate: image_mixture}
          - {method: static_control}
          - {method: static_control, surrogate: partial_vae}
          - {method: static_control, surrogate: image_mixture}
          - {method: gsmrl_no_reward}
          - {method: gsmrl_no_side}
          - {method: gsmrl_neither}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 5}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 10}
          - {method: gsmrl_no_stop, alphas: [0.03], max_budget: 20}
          - {method: ppo}
          - {method: ppo_syn}
          - {method: ppo_embed}
      mnist28:
        <<: *mnist28
        surrogate: acflow
        alphas: *three_prices
        settings: *full_image_models
        runs:
          - {method: random}
          - {method: static}
          - {method: all_features}
          - {method: greedy}
          - *large_greedy
          - {method: gdfs, max_budget: 50}
          - {method: gsmrl_scratch, trials: 30}
          - {method: gsmrl}
          - {method: eddi, trials: 30}
          - {method: jafa, trials: 30}
      mnist16_air:
        <<: *mnist16_air
        surrogate: acflow
        alphas: [0.05, 0.12, 0.3]
        settings: *full_image_models
        runs: &paper_air_runs
          - {method: random}
          - {method: static}
          - {method: greedy}
          - {method: gsmrl_scratch, trials: 30}
          - {method: gsmrl}
          - {method: eddi, trials: 30}
          - {method: jafa, trials: 30}
          - {method: greedy, surrogate: gaussian_mixture}
          - {method: gsmrl, surrogate: gaussian_mixture}
      cube:
        <<:
          - &in_full
            surrogate: acflow
            settings: {}
            runs: &paper_runs
              - {method: random}
              - {method: static}
              - {method: all_features}
              - {method: forward}
              - {method: gdfs}
              - {method: greedy}
              - {method: greedy_sampled}
              - {method: greedy_stack, surrogate: gaussian_mixture}
              - {method: gsmrl_scratch, trials: 30}
              - {method: gsmrl}
              - {method: eddi, trials: 30}
              - {method: jafa, trials: 30}
          - *cube
      cube_normal: {<<: [*in_full, *cube]}
      gate: *gate
      grid: {<<: [*in_full, *grid]}
      parkinsons: {<<: [*in_full, *parkinsons]}
      spambase: {<<: [*in_full, *spambase]}
      heart: {<<: [*in_full, *heart]}
      housing:
        <<: [*in_full, *housing]
        settings: &regression_flow {acflow: {width: 128, latent: gaussian, samples: 32}}
      wine: {<<: [*in_full, *wine], settings: *regression_flow}
      housing_air:
        <<: *housing_air
        surrogate: acflow
        settings: &full_table_air
          gaussian_mixture: {noise_floor: [0.0003, 0.002], resolution: 0.001}
          acflow: {samples: 32, resolution: 0.001}
          partial_vae: {noise: 0.5}
        runs: *paper_air_runs
      wine_air: {<<: *wine_air, surrogate: acflow, settings: *full_table_air, runs: *paper_air_runs}
      pendigits: {<<: [*in_full, *pendigits]}
      melbourne: {<<: [*in_full, *melbourne]}
      physionet_strict: &full_physionet {<<: [*in_full, *physionet]}
      physionet_imputed: {<<: *full_physionet, missing: imputed}
      regimes: *regimes
      disease_batch: *disease_batch
      spambase_batch: {<<: *spambase_batch, runs: *small_batch_runs}
      mnist_batch: &full_batch
        <<: *mnist_batch
        alphas: *three_prices
        settings:
          <<: *full_image_models
          random_batch: *large_network
          fixed_batch: *large_network
          genex:
            {<<: *large_network, hyperplanes: 4, fewest_rows: 1000, generator_steps: 30000, generator_width: 512,
             latent: 50, scoring_rows: 3000, shortlist: 128, retrain_every: 1, final_steps: 10000, tolerance: 0.002}
        runs: *small_batch_runs
      fashion_batch: {<<: *full_batch, source: fashion_patches, free: {size: 3, pool: 10}, budgets: [3, 6, 12, 20]}
      mnist_subsample:
        <<: *mnist_batch
        training_rows: 8000
        budgets: [10, 20]
        validation_rows: 1000
        settings:
          genex:
            {hyperplanes: 2, fewest_rows: 300, network_width: 96, network_steps: 600, generator_steps: 300,
             final_steps: 500, retrain_steps: 10, scoring_rows: 600, most_generated: 4, tolerance: 0.02}
        runs:
          - {method: genex}
          - {method: genex_kmeans}
          - {method: genex_gaussians}
          - {method: genex_one_bucket}
          - {method: genex_no_generation}
          - {method: genex_no_fallback}
          - {method: genex_always}
    figures:
      <<: *real_figures
      genex: &all_batches [disease_batch, mnist_batch, fashion_batch, spambase_batch]
      genex_ablations: &all_ablated [disease_batch, spambase_batch, mnist_subsample]
      genex_threshold: *all_ablated
    notebooks:
      <<: *real_notebooks
      claims:
        roles: {<<: *real_roles, batches: *all_batches, sequential: *all_batches, ablated: *all_ablated}
