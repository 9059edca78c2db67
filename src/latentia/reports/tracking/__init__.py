"""The reports of the tracking commands."""
