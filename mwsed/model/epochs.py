"""The redshifts at which a model is tabulated, and the age bins at each."""

from typing import Any, NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.grids.grid import Grid
from mwsed.model.cosmology import ages_and_distances
from mwsed.model.model import Model
from mwsed.model.sfh import BURST_YEARS, REFERENCE_REDSHIFT, age_edges

# Steps in ln(1 + z) between the tables of a free redshift. In the bands, lines and breaks cross
# filter edges; at rest, only the age bins move.
BAND_STEP, REST_STEP = 0.005, 0.05


class Epochs(NamedTuple):
    redshifts: Array  # [R]
    distances: Array  # [R], Mpc
    edges: Array  # [R, bins + 1], yr


def redshift_steps(model: Model, step: float) -> Array:
    low, high = np.log1p(model.priors["redshift"].support)
    return np.expm1(np.linspace(low, high, 1 + int(np.ceil((high - low) / step))))


def epochs_at(redshifts: Array, model: Model, grid: Grid, cosmology: Any) -> Epochs:
    ages, distances = ages_and_distances(cosmology, np.maximum(redshifts, 0))
    inner, reference = np.array(model.age_edges), cosmology.age(REFERENCE_REDSHIFT).to_value("yr")
    if not ages[0] <= 10 ** grid.log_age[-1]:
        raise MwsedError(
            f"The universe is {ages[0] / 1e9:.3g} Gyr old, and the grid has no stars that old. "
            "Check the cosmology."
        )
    edges = np.array([age_edges(inner, age, reference) for age in ages])
    if not np.all(np.diff(edges) > 0):
        raise MwsedError(
            f"The age bins do not fit in a universe {ages[-1] / 1e9:.3g} Gyr old. "
            f"Keep age_edges under {np.log10(reference):.2f}, or check the cosmology."
        )
    if model.burst_share:
        edges = np.insert(edges, 1, BURST_YEARS, axis=1)
    return Epochs(redshifts, distances, edges)
