"""Stored runs as files to analyse and share."""
