"""The star formation history (Leja et al. 2017, §3.1.1)."""

import numpy as np

from mwsed.arrays import Array
from mwsed.compiled import inlined
from mwsed.model.parameters import COLUMN, FIRST_SFH_COLUMN

SFH_PARAMETER = {"dirichlet": "sfr_fraction", "continuity": "logsfr_ratio"}
BURST_YEARS = 1e7
SFR_YEARS = 1e8
REFERENCE_REDSHIFT = 0.1  # up to here the age bins are as the model states them
LOG_BURST = COLUMN["log_burst"]


def age_edges(inner_log_edges: Array, universe_age: float, reference_age: float) -> Array:
    """Bin edges in years of look-back time, from 0 to the age of the universe.

    In a universe younger than `reference_age`, edges past 100 Myr close up evenly in log age.
    """
    pivot = np.log10(SFR_YEARS)
    squeeze = min(1.0, (np.log10(universe_age) - pivot) / (np.log10(reference_age) - pivot))
    inner = np.minimum(inner_log_edges, pivot + (inner_log_edges - pivot) * squeeze)
    return np.concatenate([[0.0], 10**inner, [universe_age]])


@inlined
def sfr_from_fractions(fractions: Array, sfr: Array) -> None:
    """Eq. 5: the oldest bin takes what is left."""
    left = 1.0
    for index in range(len(fractions)):
        sfr[index] = fractions[index]
        left -= fractions[index]
    sfr[-1] = max(left, 0.0)


@inlined
def sfr_from_log_ratios(log_ratios: Array, sfr: Array) -> None:
    """The continuity SFH of Leja et al. 2019, scaled so that the highest SFR is 1."""
    sfr[0] = peak = 0.0
    for index in range(len(log_ratios)):
        sfr[index + 1] = sfr[index] - log_ratios[index]
        peak = max(peak, sfr[index + 1])
    for index in range(len(sfr)):
        sfr[index] = np.exp(np.log(10.0) * max(sfr[index] - peak, -20.0))


@inlined
def split_off_burst(log_burst: float, burst_share: float, sfr: Array) -> None:
    """Divide the youngest bin, held in sfr[1], at 10 Myr and keep its mean."""
    burst = np.exp(np.log(10.0) * log_burst)
    sfr[0] = sfr[1] * burst
    sfr[1] *= max(1 - burst * burst_share, 0.0) / (1 - burst_share)


@inlined
def relative_sfr(values: Array, continuity: bool, burst_share: float, sfr: Array) -> None:
    """Fill `sfr`, in arbitrary units. `burst_share` is 10 Myr over the youngest bin, or 0."""
    whole_bins = sfr[1:] if burst_share > 0 else sfr[0:]
    if continuity:
        sfr_from_log_ratios(values[FIRST_SFH_COLUMN:], whole_bins)
    else:
        sfr_from_fractions(values[FIRST_SFH_COLUMN:], whole_bins)
    if burst_share > 0:
        split_off_burst(values[LOG_BURST], burst_share, sfr)


def mass_formed_since(years: float, edges: Array, sfr: Array) -> Array:
    return np.sum(sfr * np.diff(np.minimum(edges, years)), axis=-1)


def half_mass_time(edges: Array, sfr: Array) -> Array:
    """Look-back time (yr) at which half of all the mass had formed."""
    formed = sfr * np.diff(edges)
    cumulative = np.cumsum(formed, axis=-1)
    still_to_form = cumulative[:, -1:] / 2 - (cumulative - formed)
    return np.sum(np.clip(still_to_form / np.maximum(sfr, 1e-200), 0, np.diff(edges)), axis=-1)
