"""Compilation and its cache, random numbers, workers and errors."""

VERSION = "0.2.0"
