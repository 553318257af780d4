"""Bands, one galaxy's photometry, and catalogues."""
