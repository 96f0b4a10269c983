"""ACFlow: conditional transforms, latent densities, and the surrogate that joins them."""
