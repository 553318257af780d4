"""The atlas's residuals and spectra on common wavelengths (Leja §4.1, §4.2 and §5.2.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.validation.atlas_galaxy import CheckedGalaxy

# Edges at rest, in Å.
BINS = {
    "optical": np.arange(3650.0, 6801, 15),
    "akari": np.geomspace(2.5e4, 4.9e4, 70),
    "irs": np.geomspace(5.3e4, 3.5e5, 110),
}
STACK_ABOVE_LOG_MASS = 10
STACKS = 3


class IrsStack(NamedTuple):
    qpah: Array  # the median q_PAH of each galaxy in it
    spectrum: Array  # λL_λ at the centres of the IRS bins


def centres(instrument: str) -> Array:
    return (BINS[instrument][1:] + BINS[instrument][:-1]) / 2


def photometric_residuals(galaxies: Sequence[CheckedGalaxy]) -> tuple[Array, Array]:
    """The bands' wavelengths, and (observed − best fit) / error [galaxies, bands] or NaN."""
    by_band = [
        dict(zip(galaxy.result.photometry.bands, galaxy.result.residuals, strict=True))
        for galaxy in galaxies
    ]
    bands = sorted(set().union(*by_band), key=lambda band: band.effective_wavelength)
    residuals = np.array([[own.get(band, np.nan) for band in bands] for own in by_band])
    return np.array([band.effective_wavelength for band in bands]), residuals


def spectral_residuals(galaxies: Sequence[CheckedGalaxy], instrument: str) -> Array:
    """log(observed / best fit) [galaxies, bins], NaN where there are no data."""
    residuals = np.full((len(galaxies), len(centres(instrument))), np.nan)
    for row, galaxy in zip(residuals, galaxies, strict=True):
        if spectrum := galaxy.observed.get(instrument):
            observed, model = (
                np.histogram(spectrum.wavelength, BINS[instrument], weights=flux)[0]
                for flux in (spectrum.flux, galaxy.model[instrument])
            )
            row[observed > 0] = np.log10(observed[observed > 0] / model[observed > 0])
    return residuals


def irs_stacks(galaxies: Sequence[CheckedGalaxy], log_mass: Array, qpah: Array) -> list[IrsStack]:
    """Massive galaxies' spectra, each of unit total, in groups of equal size by q_PAH."""
    wavelength, members = centres("irs"), []
    for galaxy, mass, share in zip(galaxies, log_mass, qpah, strict=True):
        spectrum = galaxy.observed.get("irs")
        # A few spectra lack one of the instrument's modules.
        if mass > STACK_ABOVE_LOG_MASS and spectrum and spectrum.covers(6e4, 3e5, resolution=10):
            flux = spectrum.at(wavelength)
            total = np.trapezoid(flux, wavelength)
            members.append(np.r_[share, flux * wavelength / total])
    if len(members) < STACKS:
        return []
    ordered = np.array(sorted(members, key=lambda member: member[0]))
    return [IrsStack(g[:, 0], g[:, 1:].mean(axis=0)) for g in np.array_split(ordered, STACKS)]
