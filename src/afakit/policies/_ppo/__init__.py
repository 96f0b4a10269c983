"""PPO, and the agents that build on it: GSMRL, PPO+Syn and PPO+Embed."""
