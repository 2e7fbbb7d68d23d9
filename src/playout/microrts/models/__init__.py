"""Features, datasets and action models."""
