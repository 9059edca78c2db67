"""The two papers' own studies."""
