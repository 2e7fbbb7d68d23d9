"""Compilation and its cache, random numbers, workers and errors."""
