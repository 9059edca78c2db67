"""Simulated people, and their sessions under a design."""
