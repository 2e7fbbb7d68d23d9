"""Compiled random, scripted and model policies, and path finding."""
