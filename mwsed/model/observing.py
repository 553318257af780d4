"""From a galaxy's luminosity to what a telescope measures."""

from collections.abc import Sequence

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.grids.grid import Grid
from mwsed.grids.spectral import SOLAR_LUMINOSITY, pixel_widths
from mwsed.model.igm import igm_transmission
from mwsed.model.outputs import Outputs, response_outputs
from mwsed.photometry.bands import Band

MEGAPARSEC = 3.0856775814913673e24  # cm
MAGGIE = 3.631e-20  # erg/s/cm²/Hz


def maggies_per_luminosity(wavelength: Array, redshift: float) -> Array:
    """Maggies at a luminosity distance of 1 Mpc for each L☉/Hz at these rest wavelengths."""
    at_one_mpc = SOLAR_LUMINOSITY / (4 * np.pi * MEGAPARSEC**2 * MAGGIE)
    return at_one_mpc * (1 + redshift) * igm_transmission(wavelength, redshift)


def band_weights(band: Band, observed: Array, log_widths: Array) -> Array:
    """Weights [W] that give a band's flux from a spectrum per Hz, by sedpy's own sums."""
    blue, red = band.wavelength[[0, -1]]
    inside = slice(np.searchsorted(observed, blue), np.searchsorted(observed, red, "right"))
    curve = np.interp(observed[inside], band.wavelength, band.transmission)
    if not curve.any() or inside.start == 0 or inside.stop == len(observed):
        raise MwsedError(
            f"The grid does not resolve or cover the band {band.name} at this redshift. "
            "Leave it out, or check that its curve is in Å."
        )
    weights = np.zeros(len(observed))
    zero_point = np.trapezoid(band.transmission / band.wavelength, band.wavelength)
    weights[inside] = curve * log_widths[inside] / zero_point
    return weights


def band_outputs(grid: Grid, bands: Sequence[Band], redshift: float) -> Outputs:
    """Each band's flux in maggies at 1 Mpc."""
    rest = grid.wavelength
    observed, log_widths = rest * (1 + redshift), pixel_widths(rest) / rest
    to_maggies = maggies_per_luminosity(rest, redshift)
    responses = (band_weights(band, observed, log_widths) * to_maggies for band in bands)
    return response_outputs(grid, responses)
