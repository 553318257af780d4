"""Draine & Li emission (Leja et al. 2017, §3.1.4)."""

import numpy as np
from scipy.interpolate import make_interp_spline

from mwsed.arrays import Array
from mwsed.compiled import inlined
from mwsed.grids.grid import Grid
from mwsed.grids.spectral import frequency_widths
from mwsed.model.interpolation import bracket
from mwsed.model.parameters import describe


def qpah_nodes(grid: Grid) -> Array:
    """The grid's, and the parameter's limits, to which the templates are extrapolated linearly."""
    return np.union1d(grid.dust_qpah, describe("duste_qpah").limits).astype(float)


def dust_templates(grid: Grid) -> Array:
    """[W, Q·U·2], per unit dust mass. One common factor brings the brightest to 1 L☉."""
    extended = make_interp_spline(grid.dust_qpah, grid.dust_emission, k=1)(qpah_nodes(grid))
    templates = np.maximum(extended, 0, out=extended).reshape(-1, len(grid.wavelength))
    templates /= np.max(templates @ frequency_widths(grid.wavelength))
    return templates.T


@inlined
def template_weights(
    nodes: tuple[Array, Array], qpah: float, umin: float, gamma: float, rows: Array, weights: Array
) -> int:
    """Eq. 9, bilinear in q_PAH and U_min. Fills `rows` and `weights`, and returns how many."""
    qpahs, umins = nodes
    q, q_share = bracket(qpahs, qpah)
    u, u_share = bracket(umins, umin)
    for corner in range(4):
        q_up, u_up = corner // 2, corner % 2
        weight = (q_share if q_up else 1 - q_share) * (u_share if u_up else 1 - u_share)
        row = 2 * ((q + q_up) * len(umins) + u + u_up)
        rows[2 * corner], weights[2 * corner] = row, weight * (1 - gamma)
        rows[2 * corner + 1], weights[2 * corner + 1] = row + 1, weight * gamma
    return 8
