"""Playouts, evaluation, NaiveMCTS and LSI."""
