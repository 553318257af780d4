"""An atlas galaxy's page, after Figures 6 and 7 of Leja et al. 2017."""

from pathlib import Path

import numpy as np

from mwsed.arrays import Array
from mwsed.batch.folder import file_stem
from mwsed.inference.result import Result
from mwsed.reports.checks_svg import Panel, Scale
from mwsed.reports.page import write_page
from mwsed.reports.style import BLUE, GREEN, INK, RED, default_style
from mwsed.validation.atlas import AtlasValidation
from mwsed.validation.atlas_galaxy import CheckedGalaxy
from mwsed.validation.checks import CHECKS
from mwsed.validation.measure import WindowFit

GALAXIES_FOLDER = "galaxies"
HALF_WIDTH = 445
INSTRUMENTS = {"optical": "Optical", "akari": "Akari", "irs": "Spitzer IRS"}


def galaxy_link(id: str) -> str:
    return f"{GALAXIES_FOLDER}/{file_stem(id)}.html"


@default_style
def write_galaxy_page(validation: AtlasValidation, index: int) -> Path:
    checked = validation.galaxies[index]
    found = checked.measurements
    return write_page(
        "checks_galaxy.html",
        validation.folder / galaxy_link(checked.galaxy.name),
        galaxy=checked.galaxy,
        result=checked.result,
        checks=CHECKS.values(),
        rows={model: table[index] for model, table in validation.checks.items()},
        observed=checked.observed_columns,
        sed=_sed(checked.result),
        residuals=_residuals(checked.result),
        history=_history(checked.result),
        spectra={name: _spectrum(checked, name) for name in checked.observed},
        windows=[_window(fit) for fit in found.windows] if found else [],
    )


def _microns(result: Result) -> Array:
    return np.array([band.effective_wavelength for band in result.photometry.bands]) / 1e4


def _sed(result: Result) -> Panel:
    microns, model = _microns(result), result.spectrum
    # νf_ν in units that put the brightest band at 1.
    per_maggie = 1 / microns / np.max(result.photometry.maggies / microns)
    observed, errors = result.photometry.maggies * per_maggie, result.errors * per_maggie
    panel = Panel(
        Scale("observed wavelength (µm)", 0.1, 1000, log=True),
        Scale.around("relative νfν", observed / 2, observed * 2, log=True),
        height=330,
    )
    wavelength = model.wavelength / 1e4
    to_plot = per_maggie[0] * microns[0] / wavelength
    panel.band(wavelength, model.percentiles[0] * to_plot, model.percentiles[2] * to_plot, BLUE)
    panel.line(wavelength, model.best * to_plot, BLUE, "best fit")
    panel.dots(microns, result.best_maggies * per_maggie, RED, "best fit in each band")
    panel.bars(microns, observed - errors, observed + errors, INK)
    panel.dots(microns, observed, INK, "observed")
    return panel


def _residuals(result: Result) -> Panel:
    microns = _microns(result)
    x = Scale.around("observed wavelength (µm)", microns, log=True)
    panel = Panel(x, Scale.around("(observed − fit) / σ", result.residuals, [-2, 2]), HALF_WIDTH)
    panel.band(np.array([x.low, x.high]), -np.ones(2), np.ones(2), BLUE)
    panel.dots(microns, result.residuals, INK)
    return panel


def _history(result: Result) -> Panel:
    edges = np.maximum(result.sfh.edges / 1e9, result.sfh.edges[1] / 1e10)
    time, (low, median, high) = np.repeat(edges, 2)[1:-1], np.repeat(result.sfh.sfr, 2, axis=1)
    panel = Panel(
        Scale("look-back time (Gyr)", edges[0], edges[-1], log=True),
        Scale.around("SFR (M☉/yr)", np.maximum(low, high.max() / 1e5), high, log=True),
        HALF_WIDTH,
    )
    panel.band(time, low, high, BLUE)
    panel.line(time, median, BLUE, "median, with the 68% interval")
    return panel


def _spectrum(checked: CheckedGalaxy, instrument: str) -> Panel:
    spectrum, optical = checked.observed[instrument], instrument == "optical"
    wavelength = spectrum.wavelength / (1 if optical else 1e4)
    observed, model = np.array([spectrum.flux, checked.model[instrument]]) * spectrum.wavelength
    typical = np.median(np.abs(observed))
    observed, model = observed / typical, model / typical
    panel = Panel(
        Scale(
            f"rest wavelength ({'Å' if optical else 'µm'})",
            wavelength[0],
            wavelength[-1],
            log=instrument == "irs",
        ),
        Scale.around("relative λLλ", np.maximum([observed, model], 0.1), log=True),
        *((900, 320) if optical else (HALF_WIDTH, 260)),
    )
    panel.line(wavelength, observed, INK, INSTRUMENTS[instrument])
    panel.line(wavelength, model, RED, "predicted from the photometry")
    return panel


def _window(fit: WindowFit) -> Panel:
    wavelength = fit.data.wavelength
    curves = np.array([fit.data.flux, fit.continuum + fit.emission, fit.continuum])
    observed, total, continuum = curves = curves / fit.continuum.mean()
    names = " and ".join(line.label for line in fit.window.lines)
    x = Scale(f"rest wavelength (Å): {names}", fit.window.low, fit.window.high)
    panel = Panel(x, Scale.around("relative Lλ", curves), HALF_WIDTH, 290)
    panel.line(wavelength, observed, INK, "observed")
    panel.line(wavelength, continuum, BLUE, "continuum")
    panel.line(wavelength, total, GREEN, "with the lines")
    return panel
