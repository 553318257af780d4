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
    parameters = {name: np.append(best[name], samples[name][picks]) for name in best}
    spectra = forward.spectra(parameters)
    observed, to_maggies = forward.to_observed(parameters)

    rest = spectra.wavelength
    steps = np.arange(*np.log(PLOT_RANGE), 1 / RESOLUTION)
    starts = np.unique(np.minimum(np.searchsorted(rest, np.exp(steps)), len(rest) - 1))

    def averaged(pixels: Array) -> Array:
        return np.add.reduceat(pixels, starts, axis=-1)[..., :-1] / np.diff(starts)

    wavelength, totals = averaged(observed[0]), averaged(spectra.total[1:] * to_maggies[1:])
    if forward.redshift is None:
        shifted = zip(averaged(observed[1:]), totals, strict=True)
        totals = np.array([np.interp(wavelength, *spectrum) for spectrum in shifted])
    nebular = spectra.nebular_continuum[0] + spectra.nebular_lines[0]
    parts = np.array([spectra.stellar[0], nebular, spectra.dust[0], spectra.agn[0]])
    band = np.percentile(totals, PERCENTILES, axis=0)
    return Spectrum(wavelength, band, *averaged(parts * to_maggies[0]))
