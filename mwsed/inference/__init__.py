"""From photometry to a posterior (Leja et al. 2017, §3.2)."""
