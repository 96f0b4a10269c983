# The values that a run with `trials` may try, by policy or surrogate: the paper's Table C.1.
# `widths` and `depths` stand for every stack of equal layers: [32, 32], [32, 32, 32], and so on.

gsmrl_paper:
  encoder_width: [32, 64]
  encoder_depth: [1, 2]
  embedding: [32, 64]
  actor: {widths: [32, 64], depths: [2, 3]}
  critic: {widths: [32, 64], depths: [2, 3]}
  predictor: {widths: [64, 128], depths: [2, 3]}

jafa:
  embedding: [16, 32, 64, 128]
  q_network: {widths: [16, 32, 64, 128], depths: [2, 3, 4, 5]}
  predictor: {widths: [16, 32, 64, 128], depths: [2, 3, 4, 5]}

# EDDI is searched through its surrogate.
partial_vae:
  embedding: [10, 20, 50, 100]
  latent: [10, 20, 50, 100]
  encoder: {widths: [32, 64, 128, 256], depths: [3, 4, 5, 6]}
  decoder: {widths: [32, 64, 128, 256], depths: [3, 4, 5, 6]}
