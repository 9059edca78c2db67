"""Fitting observer models to people, and comparing them."""
