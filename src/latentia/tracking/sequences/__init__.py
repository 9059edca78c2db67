"""Sequences of probabilities and flashes."""
