"""Powell's method from several starts (Leja et al. 2017, §3.2.2)."""

import numpy as np
from scipy.optimize import minimize

from mwsed.arrays import Array
from mwsed.inference.posterior import Posterior

EVALUATIONS = 200  # for each start: it needs to find its mode, not the mode's very top


def climb(posterior: Posterior, start: Array, axes: Array) -> Array:
    """The scores of the optimum near `start`. `axes` [d, d] are the first search directions."""
    optimum = minimize(
        lambda scores: -posterior.log_density(scores[None])[0],
        start,
        method="Powell",
        options={"direc": np.array(axes), "maxfev": EVALUATIONS, "xtol": 1e-2, "ftol": 1e-3},
    )
    return optimum.x
