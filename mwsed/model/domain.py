"""Which parameters a ForwardModel can answer for. The kernel holds its tables' ends in silence."""

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError, did_you_mean
from mwsed.grids.grid import Grid
from mwsed.model.model import Model, Parameters
from mwsed.model.parameters import DERIVED, DETAILS, FIRST_SFH_COLUMN

ROUNDING = 1e-6  # a result's samples are float32
LARGEST = 1e300  # in place of an open end, which would let infinity in
PASSED_OVER = {quantity.name for quantity in DERIVED + DETAILS}  # a result's samples hold them


class Domain:
    def __init__(self, model: Model, grid: Grid, redshift: float | None) -> None:
        self.model, self.redshift = model, redshift
        self.limits = [
            model.priors[name].support if name == "redshift" else model.limits(name, grid)
            for name in model.free
        ]
        low, high = np.clip(self.limits, -LARGEST, LARGEST).reshape(-1, 2).T
        self._low, self._high = low - ROUNDING * (1 + abs(low)), high + ROUNDING * (1 + abs(high))

    def values(self, parameters: Parameters) -> Array:
        """As `Model.values`, but refusing what would be clamped or ignored."""
        model = self.model
        others = parameters.keys() - model.free - PASSED_OVER
        for name in others.difference(model.columns):
            raise MwsedError(
                f"The model has no parameter {name!r}.{did_you_mean(name, model.free)} "
                "Give those in model.free."
            )
        values = model.values(parameters)
        free = values[:, model.joint_prior.free_columns]
        inside = (free >= self._low) & (free <= self._high)
        if not inside.all():
            row, axis = np.argwhere(~inside)[0]
            raise MwsedError(
                f"{model.free[axis]} = {free[row, axis]:g} is outside what the model covers. "
                "Keep it within {:.3g} to {:.3g}.".format(*self.limits[axis])
            )
        if model.sfh == "dirichlet" and (values[:, FIRST_SFH_COLUMN:].sum(1) > 1 + ROUNDING).any():
            raise MwsedError("The SFR fractions sum to more than 1. Lower them.")
        for name in others:
            given = np.asarray(parameters[name], float)
            used = values[:, model.columns.index(name)]
            if name == "redshift" and given.any():  # its column holds 0 unless it is free
                used = np.asarray(self.redshift)
            if given.size not in (1, len(values)) or not np.allclose(given, used):
                raise MwsedError(
                    f"{name} is not free in this model, so its value would be ignored. "
                    "Leave it out, or give it a prior."
                )
        return values
