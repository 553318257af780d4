"""Charlot & Fall attenuation (Leja et al. 2017, §3.1.3), as FSPS's `dust_type=4`."""

import numpy as np
from numpy import float32

from mwsed.arrays import Array
from mwsed.compiled import compiled, inlined

V_BAND = 5500.0  # Å
BIRTH_CLOUD_LOG_AGE = 7.0
CALZETTI_JOIN = 6300.0  # Å: the two pieces of the curve meet, with a small step
CALZETTI_END = 1.04e4 / (1.857 - 1.78 / 1.17)  # Å: it reaches zero
OPAQUE = 40.0  # optical depths are capped here, to keep float32 products normal

LOG_WAVELENGTH, CALZETTI, DRUDE, BIRTH_CLOUD = range(4)


def attenuation_curves(wavelength: Array) -> Array:
    """The parts [4, ...] of Eqs. 7 and 8 that depend on wavelength alone."""
    x = 1e4 / wavelength
    blue = -2.156 + 1.509 * x - 0.198 * x**2 + 0.011 * x**3
    red = -1.857 + 1.04 * x
    # FSPS rounds Calzetti's 2.659 and 4.05 to 1.17 / 0.44 and 1.78 / 0.44.
    calzetti = np.maximum(1.17 * np.where(wavelength <= CALZETTI_JOIN, blue, red) + 1.78, 0) / 0.44
    damping = (wavelength * 350.0) ** 2
    drude = damping / ((wavelength**2 - 2175.0**2) ** 2 + damping)
    return np.array(
        [np.log(wavelength / V_BAND), calzetti / 4.05, drude / 4.05, V_BAND / wavelength], float32
    )


@inlined
def vector_exp(x: float32) -> float32:
    """exp(x) for |x| < 80, good to float32. Unlike the library's, it vectorises."""
    power = x * float32(1.4426950408889634)
    whole = np.rint(power)
    f = power - whole
    series = float32(1.3333558e-3) + f * float32(1.5403530e-4)
    series = float32(9.6181291e-3) + f * series
    series = float32(5.5504109e-2) + f * series
    series = float32(2.4022651e-1) + f * series
    series = float32(6.9314718e-1) + f * series
    two_to_the_whole = np.int32((whole + float32(127)) * float32(2**23)).view(float32)
    return (float32(1) + f * series) * two_to_the_whole


@inlined
def birth_cloud_transmission(curves: Array, node: int, dust1: float) -> float32:
    """Eq. 7."""
    return vector_exp(-min(float32(dust1) * curves[BIRTH_CLOUD, node], float32(OPAQUE)))


@inlined
def diffuse_transmission(curves: Array, node: int, dust2: float, dust_index: float) -> float32:
    """Eq. 8, with the bump tied to the slope (Kriek & Conroy 2013)."""
    bump = float32(0.85 - 1.9 * dust_index)
    tilt = vector_exp(float32(dust_index) * curves[LOG_WAVELENGTH, node])
    tau = float32(dust2) * (curves[CALZETTI, node] + bump * curves[DRUDE, node]) * tilt
    return vector_exp(-min(tau, float32(OPAQUE)))


@compiled
def _fill_transmissions(curves: Array, dust: Array, out: Array) -> None:
    for row in range(len(dust)):
        for node in range(curves.shape[1]):
            out[0, row, node] = birth_cloud_transmission(curves, node, dust[row, 0])
            out[1, row, node] = diffuse_transmission(curves, node, dust[row, 1], dust[row, 2])


def optical_depths(wavelength: Array, dust1: Array, dust2: Array, dust_index: Array) -> Array:
    """Birth-cloud and diffuse optical depths [2, n, W] at these wavelengths (Å), up to 40."""
    dust = np.column_stack(np.broadcast_arrays(dust1, dust2, dust_index)).astype(float)
    curves = attenuation_curves(np.atleast_1d(np.asarray(wavelength, float)))
    transmissions = np.empty((2, len(dust), curves.shape[1]), float32)
    _fill_transmissions(curves, dust, transmissions)
    return -np.log(transmissions.astype(float))
