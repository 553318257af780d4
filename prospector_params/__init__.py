"""Prospector parameter files."""
