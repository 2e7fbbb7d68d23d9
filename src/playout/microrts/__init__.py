"""microRTS: its engine, files, models, policies, searches, bots, tournaments and training."""
