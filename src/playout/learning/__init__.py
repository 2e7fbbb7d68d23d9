"""Training on any simulator: rounds, checkpoints, networks, and measuring what is learned."""
