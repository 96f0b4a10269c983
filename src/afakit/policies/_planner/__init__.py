"""The planner: value iteration over all purchases at once."""
