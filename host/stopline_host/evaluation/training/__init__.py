"""Choosing weights and a threshold, and keeping TEST out of that choice."""
