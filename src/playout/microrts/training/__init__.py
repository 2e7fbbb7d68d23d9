"""Self-play and tuning, on the shared rounds of `playout.learning`."""
