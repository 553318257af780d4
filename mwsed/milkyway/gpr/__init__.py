"""Gaussian process regression from properties to photometry (Fielder et al. 2021, §3.2)."""
