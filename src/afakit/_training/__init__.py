"""What all learning code shares: random numbers, layers, the optimiser and random subsets."""
