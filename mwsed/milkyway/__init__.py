"""The Milky Way's SED (Fielder et al. 2021)."""
