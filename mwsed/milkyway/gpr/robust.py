"""Our method for one magnitude or colour: every galaxy, its own errors, and heavy tails."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mwsed.arrays import Array
from mwsed.milkyway.gpr.curve import SAMPLE_SIZE, Estimate
from mwsed.milkyway.gpr.scatter import Scatter, scatter_terms, t_log_density
from mwsed.milkyway.gpr.sparse import Basis, Kernel, Posterior, tuned_kernel
from mwsed.milkyway.training import Quantity, TrainingSet

TUNING_ROWS = 3000  # ample for the kernel's seven numbers; the regression itself takes every row
TUNING_POINTS, MOST_POINTS = 96, 192  # inducing points
_TOLERANCE = 1e-3  # of the typical noise variance, for what the inducing points leave out
_TUNING_ROUNDS = 2
_REWEIGHTINGS = 3


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Properties as the kernel sees them, at zero mean and unit spread.

    Colours follow the specific SFR more than the SFR, and sizes span decades.
    """

    names: tuple[str, ...]
    center: Array
    spread: Array

    @classmethod
    def of(cls, names: tuple[str, ...], features: Array) -> Self:
        natural = cls(names, np.zeros(1), np.ones(1))(features)
        spread = natural.std(axis=0)
        return cls(names, natural.mean(axis=0), np.where(spread > 1e-9, spread, 1))

    def __call__(self, features: Array) -> Array:
        columns = dict(zip(self.names, features.T, strict=True))
        if "log_sfr" in columns:
            columns["log_sfr"] = columns["log_sfr"] - columns.get("log_mass", 0)
        if "disk_scale_length" in columns:
            columns["disk_scale_length"] = np.arcsinh(columns["disk_scale_length"])
        return (np.column_stack(list(columns.values())) - self.center) / self.spread


@dataclass(frozen=True, eq=False)
class RobustCurve:
    """A sparse Gaussian process with Student-t scatter. Inside, values have unit spread."""

    coordinates: Coordinates
    center: float
    spread: float
    y: Array  # for each galaxy of the training set; NaN if it lacks the quantity
    error: Array
    noise_variance: Array
    basis: Basis
    posterior: Posterior
    scatter: Scatter

    @classmethod
    def fit(cls, training: TrainingSet, quantity: Quantity, rng: np.random.Generator) -> Self:
        values, errors = training.measured(quantity)
        known = np.isfinite(values)
        low, center, high = np.percentile(values[known], [16, 50, 84])
        spread = (high - low) / 2
        coordinates = Coordinates.of(training.feature_names, training.features[known])
        y, error = (values - center) / spread, errors / spread
        rows = _Rows(coordinates(training.features[known]), y[known], error[known])

        kernel, scatter = Kernel.typical(rows.x.shape[1]), Scatter.unit(scatter_terms(rows.x[:1]))
        tuning = rows.sample(TUNING_ROWS, rng)
        noise = scatter.gaussian_equivalent(1 + tuning.error**2, tuning.y**2)
        for _ in range(_TUNING_ROUNDS):
            basis = Basis.chosen_from(tuning.x, kernel, TUNING_POINTS, 0, rng)
            _, scatter, noise = tuning.reweighted(basis, scatter, noise)
            kernel = tuned_kernel(basis, tuning.x, tuning.y, noise)

        tolerance = _TOLERANCE * float(np.median(noise))
        basis = Basis.chosen_from(tuning.x, kernel, MOST_POINTS, tolerance, rng)
        start = Posterior.given(basis(tuning.x), tuning.y, noise)
        noise_variance = np.full(len(y), np.nan)
        posterior, scatter, noise_variance[known] = rows.reweighted(basis, scatter, start)
        return cls(coordinates, center, spread, y, error, noise_variance, basis, posterior, scatter)

    @property
    def n_train(self) -> int:
        return int(np.isfinite(self.y).sum())

    @property
    def error_factor(self) -> float:
        return self.scatter.error_factor

    def predict(self, points: Array) -> Estimate:
        x = self.coordinates(points)
        design = self.basis(x)
        return Estimate(
            self.center + self.spread * self.posterior.mean(design),
            self.spread**2 * self.scatter.intrinsic_variance(scatter_terms(x)),
            self.spread**2 * (self.posterior.variance(design) + self.basis.unexplained(design)),
        )

    def log_density(self, residual: Array, variance: Array) -> Array:
        return t_log_density(residual, variance, self.scatter.dof)

    def held_out(self, features: Array, rows: Array) -> tuple[Array, Estimate]:
        """These training galaxies' residuals, and their estimates, had each been left out."""
        fitted = self.predict(features[rows])
        design = self.basis(self.coordinates(features[rows]))
        gain = _leave_one_out_gain(self.posterior.variance(design), self.noise_variance[rows])
        values = self.center + self.spread * self.y[rows]
        residual = gain * (values - fitted.mean)
        variance = gain * fitted.training_variance
        return residual, Estimate(values - residual, fitted.scatter_variance, variance)

    def retrained(self, features: Array, order: Array) -> Callable[[Array], Array]:
        rows = order[np.isfinite(self.y[order])][:SAMPLE_SIZE]
        x, y = self.coordinates(features[rows]), self.y[rows]
        design, posterior = self.basis(x), self.posterior
        variance = self.scatter.variance(scatter_terms(x), self.error[rows])
        for _ in range(_REWEIGHTINGS):
            noise = self.scatter.gaussian_equivalent(variance, (y - posterior.mean(design)) ** 2)
            posterior = Posterior.given(design, y, noise)

        def mean(points: Array) -> Array:
            return self.center + self.spread * posterior.mean(self.basis(self.coordinates(points)))

        return mean


@dataclass(frozen=True, eq=False)
class _Rows:
    x: Array
    y: Array
    error: Array

    def sample(self, most: int, rng: np.random.Generator) -> "_Rows":
        rows = rng.permutation(len(self.y))[:most]
        return _Rows(self.x[rows], self.y[rows], self.error[rows])

    def reweighted(
        self, basis: Basis, scatter: Scatter, start: Array | Posterior
    ) -> tuple[Posterior, Scatter, Array]:
        """Fit the mean and the scatter in turn, starting from noise variances or from a mean."""
        design, terms = basis(self.x), scatter_terms(self.x)
        if isinstance(start, Posterior):
            squares = (self.y - start.mean(design)) ** 2
            noise = scatter.gaussian_equivalent(scatter.variance(terms, self.error), squares)
        else:
            noise = start
        for _ in range(_REWEIGHTINGS):
            posterior = Posterior.given(design, self.y, noise)
            residual, variance = self.y - posterior.mean(design), posterior.variance(design)
            gain = _leave_one_out_gain(variance, noise)
            held_out_variance = gain * variance + basis.unexplained(design)
            scatter = scatter.refitted(terms, self.error, gain * residual, held_out_variance)
            noise = scatter.gaussian_equivalent(
                scatter.variance(terms, self.error), residual**2 + variance
            )
        return Posterior.given(design, self.y, noise), scatter, noise


def _leave_one_out_gain(fit_variance: Array, noise_variance: Array) -> Array:
    """By how much a row's residual, and the fit's variance there, grow if it is left out."""
    return 1 / np.maximum(1 - fit_variance / noise_variance, 1e-6)
