"""Choosing each trial's stimulus from the trials so far."""
