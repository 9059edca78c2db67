"""Beliefs: how an observer turns outcomes into a probability."""
