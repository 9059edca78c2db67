"""The experiment's database."""
