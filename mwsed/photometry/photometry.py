"""One galaxy's photometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.photometry.bands import Band, as_band

MAGNITUDES_PER_E_FOLD = 2.5 / np.log(10)


@dataclass(frozen=True, eq=False, kw_only=True)
class Photometry:
    """Fluxes in maggies (3631 Jy), with independent errors or a covariance in magnitudes.

    Where `upper_limit` is true, `maggies` holds the limit and `maggies_err` the 1σ noise.
    `redshift` is None only for a model that fits it. Without `distance_mpc` (a luminosity
    distance), the distance follows from the redshift.
    """

    id: str
    bands: tuple[Band, ...]
    maggies: Array
    maggies_err: Array
    upper_limit: Array
    redshift: float | None
    distance_mpc: float | None = None
    mag_covariance: Array | None = None

    @classmethod
    def from_fluxes(
        cls,
        bands: Sequence[str | Band],
        flux: ArrayLike,
        error: ArrayLike,
        *,
        unit: str,
        redshift: float | None,
        distance_mpc: float | None = None,
        upper_limit: ArrayLike | None = None,
        id: str = "galaxy",
    ) -> Self:
        """Photometry with independent errors."""
        if unit != "maggies":
            raise MwsedError(f"Unknown unit {unit!r}. Use maggies.")
        limits = np.zeros(len(bands)) if upper_limit is None else upper_limit
        return cls(
            id=id,
            bands=tuple(map(as_band, bands)),
            maggies=np.asarray(flux, float),
            maggies_err=np.asarray(error, float),
            upper_limit=np.asarray(limits, bool),
            redshift=redshift,
            distance_mpc=distance_mpc,
        )

    @classmethod
    def from_magnitudes(
        cls,
        bands: Sequence[str | Band],
        magnitudes: ArrayLike,
        covariance: ArrayLike,
        *,
        redshift: float | None,
        distance_mpc: float | None = None,
        id: str = "galaxy",
    ) -> Self:
        """AB magnitudes whose errors are Gaussian in magnitude, with a full covariance."""
        maggies = 10 ** (-0.4 * np.asarray(magnitudes, float))
        covariance = np.asarray(covariance, float)
        return cls(
            id=id,
            bands=tuple(map(as_band, bands)),
            maggies=maggies,
            maggies_err=maggies * np.sqrt(np.diag(covariance)) / MAGNITUDES_PER_E_FOLD,
            upper_limit=np.zeros(len(bands), bool),
            redshift=redshift,
            distance_mpc=distance_mpc,
            mag_covariance=covariance,
        )
