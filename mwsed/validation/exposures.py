"""Mock photometry whose errors say nothing about the truth that the fluxes do not.

An error of 5% of the true flux gives the truth away, so a Gaussian likelihood is then not the
likelihood, and ranks need not be uniform. One fixed error will not do either, over nine decades
of mass. So each band is observed as a telescope would: in ever deeper exposures, each with an
error that is fixed beforehand, until the *measured* flux is sure enough. A stopping rule that sees
only the data leaves the posterior as it is, and the exposures' weighted mean holds all they say.
"""

import numpy as np

from mwsed.arrays import Array

# The error of the stack after each exposure, in maggies: each is 10% below the one before.
STACK_ERRORS = 1e9 * 1.1 ** -np.arange(950.0)
_STACK_WEIGHTS = STACK_ERRORS[:, None] ** -2
_EXPOSURE_WEIGHTS = np.diff(_STACK_WEIGHTS, axis=0, prepend=0)


def expose(
    flux: Array, signal_to_noise: float, depth: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The measured maggies and their errors.

    A band stops at `signal_to_noise`, or at an error `depth` times below the one at which half
    the bands had stopped. So a band that dust or the IGM has emptied is a non-detection.
    """
    noise = rng.standard_normal((len(STACK_ERRORS), len(flux))) * np.sqrt(_EXPOSURE_WEIGHTS)
    stacks = flux + np.cumsum(noise, axis=0) / _STACK_WEIGHTS
    sure = stacks > signal_to_noise * STACK_ERRORS[:, None]
    sure[-1] = True
    last = sure.argmax(axis=0)
    deepest = STACK_ERRORS[np.sort(last)[len(last) // 2]] / depth
    last = np.minimum(last, np.count_nonzero(deepest <= STACK_ERRORS) - 1)
    return stacks[last, np.arange(len(flux))], STACK_ERRORS[last]
