"""Fitting many galaxies into an output folder."""
