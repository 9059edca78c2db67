"""The report of a threshold fit."""
