"""A fit's spectra at the grid's full resolution, in the form that is measured."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mwsed.grids.grid import Grid
from mwsed.grids.spectral import SPEED_OF_LIGHT
from mwsed.inference.result import Result
from mwsed.validation.spectrum import RestSpectrum

DRAWS = 19


class PosteriorSpectra(NamedTuple):
    """In L☉/Å."""

    best: RestSpectrum
    continuum: RestSpectrum  # without emission lines: the best fit's, then those of some samples


def posterior_spectra(result: Result, grid: str | Path | Grid | None = None) -> PosteriorSpectra:
    picks = np.linspace(0, result.log_probability.size - 1, DRAWS).astype(int)
    parameters = {
        name: np.r_[best, result.samples[name][picks]] for name, best in result.best.items()
    }
    spectra = result.forward(grid).spectra(parameters)
    total, per_angstrom = spectra.total, SPEED_OF_LIGHT / spectra.wavelength**2
    return PosteriorSpectra(
        best=RestSpectrum(spectra.wavelength, total[0] * per_angstrom),
        continuum=RestSpectrum(spectra.wavelength, (total - spectra.nebular_lines) * per_angstrom),
    )
