"""A galaxy's rest-frame SED in absolute magnitudes, and its file, sed.ecsv."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from astropy.table import Column, Table

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.files import atomic_path, refuse_existing
from mwsed.photometry.bands import as_band
from mwsed.photometry.photometry import Photometry

SED_NAME = "sed.ecsv"
FORMAT_VERSION = 1
REFERENCE_BAND = "sdss_r0"
TEN_PARSECS_IN_MPC = 1e-5


@dataclass(frozen=True, eq=False, kw_only=True)
class SED:
    """Rest-frame absolute magnitudes (AB, H0 = 70) by sedpy band name, with their covariance.

    `source` says in a few words where the SED comes from.
    """

    bands: tuple[str, ...]
    abs_mag: Array = field(repr=False)
    covariance: Array = field(repr=False)
    source: str = ""

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read a sed.ecsv."""
        table = Table.read(path, format="ascii.ecsv")
        if "covariance" not in table.meta:
            raise MwsedError(f"{path} has no covariance. Use a sed.ecsv from `mwsed predict`.")
        return cls(
            bands=tuple(map(str, table["band"])),
            abs_mag=np.array(table["abs_mag"]),
            covariance=np.array(table.meta["covariance"]),
            source=table.meta["source"],
        )

    @property
    def abs_mag_err(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def wavelength(self) -> Array:
        """Each band's effective wavelength, in Å."""
        return np.array([as_band(band).effective_wavelength for band in self.bands])

    @property
    def color(self) -> Array:
        """Each band − r; NaN if there is no r band."""
        return self._color_weights() @ self.abs_mag

    @property
    def color_covariance(self) -> Array:
        weights = self._color_weights()
        return weights @ self.covariance @ weights.T

    @property
    def color_err(self) -> Array:
        return np.sqrt(np.diag(self.color_covariance))

    def _color_weights(self) -> Array:
        identity = np.eye(len(self.bands))
        if REFERENCE_BAND not in self.bands:
            return identity * np.nan
        return identity - identity[self.bands.index(REFERENCE_BAND)]

    def color_of(self, blue: str, red: str) -> tuple[float, float]:
        """The colour blue − red, and its error."""
        identity = np.eye(len(self.bands))
        weights = identity[self.bands.index(blue)] - identity[self.bands.index(red)]
        return float(weights @ self.abs_mag), float(np.sqrt(weights @ self.covariance @ weights))

    def photometry(self, id: str = "milky_way") -> Photometry:
        """The SED as the photometry of a galaxy at rest, 10 pc away."""
        return Photometry.from_magnitudes(
            self.bands,
            self.abs_mag,
            self.covariance,
            redshift=0.0,
            distance_mpc=TEN_PARSECS_IN_MPC,
            id=id,
        )

    def table(self) -> Table:
        """The content of sed.ecsv."""
        columns = {
            "abs_mag": "Rest-frame absolute magnitude (AB, H0 = 70)",
            "abs_mag_err": "Its standard error, the part common to all bands included",
            "color": "This band minus r",
            "color_err": "Its standard error",
        }
        meta = {
            "mwsed_format": FORMAT_VERSION,
            "source": self.source,
            "covariance_bands": list(self.bands),
            "covariance": self.covariance.tolist(),
        }
        return Table(
            [Column(self.bands, "band", description="sedpy name")]
            + [Column(getattr(self, n), n, unit="mag", description=d) for n, d in columns.items()],
            meta=meta,
        )

    def write(self, path: str | Path, *, overwrite: bool = False) -> None:
        if not overwrite:
            refuse_existing(Path(path))
        with atomic_path(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
            self.table().write(file, format="ascii.ecsv")
