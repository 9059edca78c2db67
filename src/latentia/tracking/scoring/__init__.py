"""Scoring the slider against the true probability, without a model of the person."""
