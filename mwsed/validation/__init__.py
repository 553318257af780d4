"""The posterior checks of Leja et al. 2017: spectra that were never fitted, and mock galaxies."""
