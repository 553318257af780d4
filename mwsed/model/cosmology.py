"""Distances and ages."""

from typing import Any

import numpy as np
from astropy.cosmology import FLRW, Cosmology, realizations
from scipy.interpolate import CubicSpline

from mwsed.arrays import Array
from mwsed.errors import MwsedError, did_you_mean

SPLINE_POINTS = 40


def load_cosmology(cosmology: Any = None) -> Any:
    """An astropy cosmology, or the built-in one of this name. The default is the paper's WMAP9."""
    if isinstance(cosmology, FLRW):
        return cosmology
    name = str(cosmology or "WMAP9")
    if name.startswith("!astropy.cosmology"):
        return Cosmology.from_format(name, format="yaml")  # astropy's safe loader: it runs no code
    for known in realizations.available:
        if known.lower() == name.lower():
            return getattr(realizations, known)
    raise MwsedError(
        f"Unknown cosmology {name!r}.{did_you_mean(name, realizations.available)} "
        f"Choose from {', '.join(realizations.available)}, or pass an astropy cosmology in Python."
    )


def cosmology_text(cosmology: Any) -> str:
    """What `load_cosmology` turns back into it: a built-in's name, or else YAML."""
    loaded = load_cosmology(cosmology)
    built_in = loaded.name in realizations.available and loaded == load_cosmology(loaded.name)
    return loaded.name if built_in else loaded.to_format("yaml")


def ages_and_distances(cosmology: Any, redshifts: Array) -> tuple[Array, Array]:
    """The age of the universe (yr) and the luminosity distance (Mpc) at ascending redshifts."""
    if len(redshifts) <= SPLINE_POINTS:
        ages = cosmology.age(redshifts).to_value("yr")
        return ages, cosmology.luminosity_distance(redshifts).to_value("Mpc")
    # Each value costs astropy a numerical integral.
    knots = np.linspace(np.log1p(redshifts[0]), np.log1p(redshifts[-1]), SPLINE_POINTS)
    spline = CubicSpline(knots, ages_and_distances(cosmology, np.expm1(knots)), axis=1)
    ages, distances = spline(np.log1p(redshifts))
    return ages, distances
