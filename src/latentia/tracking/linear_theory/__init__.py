"""The expected error of Robinson's linear models."""
