"""Compilation and its cache, random numbers, workers, errors, safe writes and statistics."""

VERSION = "0.2.0"
