"""Empirical k-corrections and filter offsets (Fielder et al. 2021, Appendix C)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError

LEAST_GALAXIES = 200
_BIN_SIZE, _FEWEST_BINS, _MOST_BINS = 500, 4, 20
# Galaxies with larger errors (mag) are corrected, but take no part in the fit.
ERROR_LIMITS = {"wise_w1": 0.125, "wise_w2": 0.25}


@dataclass(frozen=True, eq=False)
class KCorrection:
    """Observed minus rest-frame colour: a₁z + a₂z², each a linear in rest-frame g − r (C.1)."""

    coefficients: Array  # [2, 2]: a₁ and a₂, as an intercept and a slope
    error: float  # mag, at the median redshift; it is common to all galaxies

    @classmethod
    def fit(cls, observed_color: Array, redshift: Array, rest_g_r: Array) -> Self:
        rows = np.flatnonzero(np.isfinite(observed_color + redshift + rest_g_r))
        if len(rows) < LEAST_GALAXIES:
            raise MwsedError(
                f"a k-correction needs {LEAST_GALAXIES} well-measured galaxies, and there are "
                f"{len(rows)}. Give rest-frame magnitudes, or leave the band out."
            )
        count = np.clip(len(rows) // _BIN_SIZE, _FEWEST_BINS, _MOST_BINS)
        bins = np.array_split(rows[np.argsort(rest_g_r[rows], kind="stable")], count)
        if np.ptp(rest_g_r[rows]) == 0 or min(len(np.unique(redshift[b])) for b in bins) < 3:
            raise MwsedError(
                "a k-correction needs a spread of redshifts and of colours. "
                "Give rest-frame magnitudes."
            )
        typical = np.median(redshift[rows])
        fits = [_redshift_trend(observed_color[b], redshift[b], typical) for b in bins]
        trends, variances = map(np.array, zip(*fits, strict=True))
        colors = np.array([rest_g_r[b].mean() for b in bins])
        coefficients = np.array([huber_fit(colors[:, None], a) for a in trends.T])
        # A line through the bins has, on average over them, twice the variance of their mean.
        return cls(coefficients, float(np.sqrt(2 * variances.mean() / count)))

    def __call__(self, redshift: Array, rest_g_r: Array) -> Array:
        first, second = (intercept + slope * rest_g_r for intercept, slope in self.coefficients)
        return first * redshift + second * redshift**2


def filter_offset(offset: Array, rest_g_r: Array, filters: Array) -> Array:
    """Each galaxy's M_r(other filter) − M_r(SDSS), from a line in g − r for its filter (C.2)."""
    fitted = np.full(len(offset), np.nan)
    for name in np.unique(filters):
        members = filters == name
        known = members & np.isfinite(offset + rest_g_r)
        if len(np.unique(rest_g_r[known])) < 3:
            raise MwsedError(
                f"the filter {str(name)!r} has offsets for fewer than 3 galaxies. Give more."
            )
        intercept, slope = huber_fit(rest_g_r[known, None], offset[known])
        fitted[members] = intercept + slope * rest_g_r[members]
    return fitted


def huber_fit(x: Array, y: Array) -> Array:
    """The intercept and slopes of a linear fit that resists outliers."""
    from sklearn.linear_model import HuberRegressor

    # Its optimiser stops early unless the columns are uncorrelated and all is of unit size.
    center, spread = x.mean(axis=0), y.std() or 1.0
    whitening = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(x, rowvar=False)))).T
    fit = HuberRegressor(alpha=0, max_iter=1000).fit((x - center) @ whitening, y / spread)
    slopes = spread * whitening @ fit.coef_
    return np.r_[spread * fit.intercept_ - center @ slopes, slopes]


def _redshift_trend(color: Array, redshift: Array, typical: float) -> tuple[Array, float]:
    """a₁ and a₂ in one bin of g − r, and the variance of the correction at a typical redshift."""
    powers = np.vander(redshift, 3, increasing=True)
    coefficients = huber_fit(powers[:, 1:], color)
    width = np.percentile(np.abs(color - powers @ coefficients), 68.3)
    leverage = np.array([0, typical, typical**2]) @ np.linalg.pinv(powers)
    return coefficients[1:], float(width**2 * leverage @ leverage)
