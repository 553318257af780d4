"""Quantities that follow from the parameters."""

from functools import lru_cache

import numpy as np

from mwsed.arrays import Array
from mwsed.grids.grid import Grid
from mwsed.grids.spectral import SPEED_OF_LIGHT, pixel_widths
from mwsed.model.indices import WIDE_INDEX_BELOW, index_windows, indices_from_means, window_mean
from mwsed.model.outputs import Outputs, response_outputs
from mwsed.model.populations import BALMER_LINES
from mwsed.model.sfh import SFR_YEARS, half_mass_time, mass_formed_since

INFRARED = (8e4, 1e7)  # Å
CONTINUUM_HALF_WIDTH = 100.0  # Å: wide, so that stellar absorption hardly lowers the continuum
FAINTEST = 1e-30  # in place of zero, under a logarithm


@lru_cache(maxsize=2)
def derived_outputs(grid: Grid) -> Outputs:
    """L_IR, the two Balmer lines, the continuum under each, then the index windows."""
    wavelength = grid.wavelength
    infrared = pixel_widths(SPEED_OF_LIGHT / np.clip(wavelength, *INFRARED))
    continua = [
        window_mean(wavelength, line - CONTINUUM_HALF_WIDTH, line + CONTINUUM_HALF_WIDTH, 0)
        for line in BALMER_LINES.values()
    ]
    lines = np.eye(len(BALMER_LINES), len(wavelength) + len(BALMER_LINES), len(wavelength))
    return response_outputs(grid, [infrared, *lines, *continua, *index_windows(wavelength)])


def log(value: Array) -> Array:
    return np.log10(np.maximum(value, FAINTEST))


def sfh_quantities(log_mass: Array, edges: Array, sfr: Array) -> dict[str, Array]:
    """From edges [n, bins + 1] in yr and `sfr` [n, bins] in M☉/yr."""
    log_sfr = log(mass_formed_since(SFR_YEARS, edges, sfr) / SFR_YEARS)
    return {
        "log_mass_formed": log(mass_formed_since(np.inf, edges, sfr)),
        "log_sfr": log_sfr,
        "log_ssfr": log_sfr - log_mass,
        "t_half": half_mass_time(edges, sfr) / 1e9,
    }


def spectral_quantities(total: Array, continuum: Array, t_half: Array) -> dict[str, Array]:
    """From `derived_outputs` [n, outputs], with emission lines and without."""
    infrared, halpha, hbeta = total[:, :3].T
    quantities = {
        "log_lir": log(infrared),
        "log_halpha": log(halpha),
        "log_hbeta": log(hbeta),
        "balmer_decrement": halpha / np.maximum(hbeta, FAINTEST),
    }
    for index, (name, wavelength) in enumerate(BALMER_LINES.items()):
        per_angstrom = continuum[:, 3 + index] * SPEED_OF_LIGHT / wavelength**2
        quantities[f"{name}_ew"] = total[:, 1 + index] / per_angstrom
    quantities |= indices_from_means(total[:, 5:])
    for name, values in indices_from_means(continuum[:, 5:]).items():
        if name.startswith("hdelta"):
            quantities[f"{name}_absorption"] = values
    wide, narrow = quantities["hdelta_wide"], quantities["hdelta_narrow"]
    return quantities | {"hdelta": np.where(t_half < WIDE_INDEX_BELOW, wide, narrow)}
