"""What a result keeps of the model's predictions, so that its report needs no grid."""

import numpy as np

from mwsed.arrays import Array
from mwsed.inference.result import PERCENTILES, History, Spectrum
from mwsed.model.forward import ForwardModel
from mwsed.model.indices import hdelta_index
from mwsed.model.kernel import DUST1

SPECTRA = 100  # samples behind the credible band
RESOLUTION = 200
PLOT_RANGE = (300.0, 3e7)  # rest-frame Å


def derived_samples(forward: ForwardModel, samples: dict[str, Array]) -> dict[str, Array]:
    derived = forward.derived(samples)
    derived["hdelta"] = derived[hdelta_index(derived["t_half"])]  # one index for the whole galaxy
    if "dust_ratio" in forward.model.priors:
        derived["dust1"] = forward.model.values(samples)[:, DUST1]
    return {name: values.astype(np.float32) for name, values in derived.items()}


def history(forward: ForwardModel, samples: dict[str, Array]) -> History:
    edges, sfr = forward.edges(samples), forward.sfr(samples)
    return History(np.median(edges, axis=0), np.percentile(sfr, PERCENTILES, axis=0))


def plot_spectrum(
    forward: ForwardModel, samples: dict[str, Array], best: dict[str, float]
) -> Spectrum:
    picks = np.linspace(0, len(next(iter(samples.values()))) - 1, SPECTRA).astype(int)
    some = {name: values[picks] for name, values in samples.items()}
    spectra = forward.spectra(best)

    rest = spectra.wavelength
    steps = np.arange(np.log(PLOT_RANGE[0]), np.log(PLOT_RANGE[1]), 1 / RESOLUTION)
    starts = np.unique(np.minimum(np.searchsorted(rest, np.exp(steps)), len(rest) - 1))

    def averaged(pixels: Array) -> Array:
        return np.add.reduceat(pixels, starts, axis=-1)[..., :-1] / np.diff(starts)

    observed, to_maggies = forward.to_observed(best)
    wavelength = averaged(observed[0])
    nebular = spectra.nebular_continuum + spectra.nebular_lines
    parts = np.concatenate([spectra.stellar, nebular, spectra.dust, spectra.agn]) * to_maggies
    if forward.redshift is None:
        observed, to_maggies = forward.to_observed(some)
    totals = averaged(forward.total_spectra(some) * to_maggies)
    if forward.redshift is None:
        shifted = zip(averaged(observed), totals, strict=True)
        totals = np.array([np.interp(wavelength, *spectrum) for spectrum in shifted])
    return Spectrum(wavelength, np.percentile(totals, PERCENTILES, axis=0), *averaged(parts))
