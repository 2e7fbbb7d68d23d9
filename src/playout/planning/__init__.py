"""Tree search over any simulator."""
