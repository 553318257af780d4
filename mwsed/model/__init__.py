"""The physical model and its priors (Leja et al. 2017, §3.1)."""
