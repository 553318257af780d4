"""The mass in white dwarfs, neutron stars and black holes (Renzini & Ciotti 1993)."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from mwsed.arrays import Array


def add_remnants(living_mass: Array) -> Array:
    """Stars plus remnants per unit mass formed, for a Kroupa IMF from 0.1 to 100 M☉.

    The turn-off is taken as the mass below which the IMF holds `living_mass`.
    """
    mass = np.geomspace(0.1, 100.0, 20_000)
    number = np.where(mass < 0.5, 2 * mass**-1.3, mass**-2.3)
    remnant = np.select([mass < 8.5, mass < 40.0], [0.48 + 0.077 * mass, 1.4], 0.5 * mass)
    formed_below = cumulative_trapezoid(number * mass, mass, initial=0)
    remnants_below = cumulative_trapezoid(number * remnant, mass, initial=0)
    remnants_above = (remnants_below[-1] - remnants_below) / formed_below[-1]
    return living_mass + np.interp(living_mass, formed_below / formed_below[-1], remnants_above)
