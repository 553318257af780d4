"""From a galaxy's luminosity to what a telescope measures."""

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.grids.spectral import SOLAR_LUMINOSITY, pixel_widths
from mwsed.model.igm import igm_transmission
from mwsed.photometry.bands import Band

MEGAPARSEC = 3.0856775814913673e24  # cm
MAGGIE = 3.631e-20  # erg/s/cm²/Hz


def maggies_per_luminosity(wavelength: Array, redshift: float) -> Array:
    """Maggies at a luminosity distance of 1 Mpc for each L☉/Hz at these rest wavelengths."""
    at_one_mpc = SOLAR_LUMINOSITY / (4 * np.pi * MEGAPARSEC**2 * MAGGIE)
    return at_one_mpc * (1 + redshift) * igm_transmission(wavelength, redshift)


def band_weights(band: Band, observed_wavelength: Array) -> Array:
    """Weights [W] that give a band's flux from a spectrum per Hz, by sedpy's own sums."""
    curve = np.interp(observed_wavelength, band.wavelength, band.transmission, left=0, right=0)
    if not curve.any() or curve[0] > 0 or curve[-1] > 0:
        raise MwsedError(
            f"The grid does not resolve or cover the band {band.name} at this redshift. "
            "Leave it out, or check that its curve is in Å."
        )
    zero_point = np.trapezoid(band.transmission / band.wavelength, band.wavelength)
    return curve * pixel_widths(observed_wavelength) / (observed_wavelength * zero_point)
