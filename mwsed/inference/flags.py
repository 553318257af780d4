"""Signs that a fit, converged or not, should not be taken at its word."""

import numpy as np
from scipy.special import chdtrc

from mwsed.arrays import Array
from mwsed.model.model import Model

POOR_FIT_CHANCE = 1e-3
EDGE_SCORE = 1.9  # the outer 3% of the prior, on each side
EDGE_SHARE = 0.01


def fit_flags(model: Model, samples: dict[str, Array], chi2: float, bands: int) -> list[str]:
    flags = []
    # The priors hold the parameters, so no degree of freedom is taken off for them.
    if chdtrc(bands, chi2) < POOR_FIT_CHANCE:
        flags.append(f"poor fit: chi2 is {chi2:.0f} for {bands} bands")
    if "log_mass" in model.free:
        prior = model.priors["log_mass"]
        low, high = prior.at_normal_score(np.array([-EDGE_SCORE, EDGE_SCORE]))
        for side, beyond in (
            ("lower", samples["log_mass"] < low),
            ("upper", samples["log_mass"] > high),
        ):
            if beyond.mean() > EDGE_SHARE:
                flags.append(
                    f"the mass reaches the {side} edge of its prior: "
                    "check the unit and the distance, or read it as a limit"
                )
    return flags
