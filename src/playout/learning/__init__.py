"""Feedback-based tree search (Jiang, Ekwedike and Liu 2018) and its baselines."""
