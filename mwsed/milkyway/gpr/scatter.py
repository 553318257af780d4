"""How galaxies scatter about the regression: Student's t, of a width that varies among them.

Every width here is a "1σ": half the central 68.3% interval, whatever the tails.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, ndtr, stdtrit

from mwsed.arrays import Array

# Priors on ln(width): its change over one standard deviation of a coordinate, and its curvature.
_SLOPE_SPREAD, _CURVATURE_SPREAD = 0.3, 0.1
_ERROR_FACTOR_SPREAD = 0.3  # in the logarithm
_DOF_RANGE = (1.5, 200.0)
_LEAST_WIDTH = 1e-4  # of the data's spread, so that noiseless data stay finite
_STEP = 1e-5


def scatter_terms(x: Array) -> Array:
    """A quadratic in the coordinates, which level off so that it never runs away. [N, T]"""
    bounded = 2 * np.tanh(x / 2)
    first, second = np.triu_indices(x.shape[1])
    curvature = _CURVATURE_SPREAD * bounded[:, first] * bounded[:, second]
    return np.column_stack([np.ones(len(x)), _SLOPE_SPREAD * bounded, curvature])


def sigma_per_scale(dof: float) -> float:
    return float(stdtrit(dof, ndtr(1)))


def t_log_density(residual: Array, variance: Array, dof: float) -> Array:
    """The log density of Student's t whose 1σ width is √variance."""
    spread = dof * variance / sigma_per_scale(dof) ** 2
    tails = (dof + 1) / 2 * np.log1p(residual**2 / spread)
    return -betaln(0.5, dof / 2) - 0.5 * np.log(spread) - tails


@dataclass(frozen=True, eq=False)
class Scatter:
    coefficients: Array  # [T], of ln(intrinsic width) in `scatter_terms`
    # Catalogues' errors are seldom exact, and calibration errors, common to all, scatter nothing.
    error_factor: float = 1.0
    dof: float = 4.0

    @classmethod
    def unit(cls, terms: Array) -> Self:
        return cls(np.zeros(terms.shape[1]))

    def intrinsic_variance(self, terms: Array) -> Array:
        return np.exp(2 * terms @ self.coefficients) + _LEAST_WIDTH**2

    def variance(self, terms: Array, error: Array) -> Array:
        return self.intrinsic_variance(terms) + (self.error_factor * error) ** 2

    def gaussian_equivalent(self, variance: Array, squared_residual: Array) -> Array:
        """The Gaussian noise variance that weights each row as Student's t does.

        It grows with the residual, which is what mutes outliers. Dividing by ν + 1 would give
        the same fit; (ν + 3) / (ν + 1) more gives the fit the t's Fisher information as well.
        """
        spread = self.dof * variance / sigma_per_scale(self.dof) ** 2
        return (spread + squared_residual) * (self.dof + 3) / (self.dof + 1) ** 2

    def refitted(
        self, terms: Array, error: Array, residual: Array, fit_variance: Array
    ) -> "Scatter":
        """The most probable scatter of held-out residuals, starting from this one."""
        # In these units every parameter is about equally well measured, so few steps are needed.
        unit = 1 / np.sqrt(np.r_[np.sum(terms**2, axis=0) + 1, len(terms) / 4, len(terms) / 25])

        def scatter_at(vector: Array) -> Scatter:
            return Scatter(vector[:-2], float(np.exp(vector[-2])), float(np.exp(vector[-1])))

        def loss(scaled: Array) -> tuple[float, Array]:
            vector = scaled * unit
            trial = scatter_at(vector)
            intrinsic, noise = trial.intrinsic_variance(terms), (trial.error_factor * error) ** 2
            variance = intrinsic + noise + fit_variance
            value = -t_log_density(residual, variance, trial.dof).sum()
            shifted = -t_log_density(residual, variance, trial.dof * np.exp(_STEP)).sum()
            spread = trial.dof * variance / sigma_per_scale(trial.dof) ** 2
            by_width = (1 - (trial.dof + 1) * residual**2 / (spread + residual**2)) / variance
            gradient = np.r_[
                (by_width * (intrinsic - _LEAST_WIDTH**2)) @ terms,
                by_width @ noise,
                (shifted - value) / _STEP,
            ]
            # The prior is flat in the width itself, so a width that the errors hide comes out
            # near its upper limit and not at zero.
            penalty = np.r_[0, vector[1:-2], vector[-2] / _ERROR_FACTOR_SPREAD**2, 0]
            gradient[0] -= 1
            return value + 0.5 * penalty @ vector - vector[0], (gradient + penalty) * unit

        start = np.r_[self.coefficients, np.log([self.error_factor, self.dof])]
        bounds = np.tile([-12.0, 12.0], (len(start), 1))
        bounds[-1] = np.log(_DOF_RANGE)
        best = minimize(
            loss,
            start / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds / unit[:, None],
            options={"gtol": 0.05, "ftol": 0},
        )
        return scatter_at(best.x * unit)
