"""The light of each age bin, before dust, for a galaxy seen at one redshift."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mwsed.arrays import Array
from mwsed.grids.ages import age_weights
from mwsed.grids.grid import Grid
from mwsed.model.attenuation import BIRTH_CLOUD_LOG_AGE

COMPONENTS = ("stellar", "nebular_continuum", "nebular_lines")
BALMER_LINES = {"halpha": 6564.6, "hbeta": 4862.7}  # vacuum Å
YEARS_PER_UNIT = 1e9  # the tables are for 1 M☉ formed per Gyr, which suits float32


def balmer_columns(grid: Grid) -> list[int]:
    return [int(np.argmin(abs(grid.line_wavelength - line))) for line in BALMER_LINES.values()]


def source_wavelength(grid: Grid) -> Array:
    """The grid's pixels, then Hα and Hβ: a line's luminosity is attenuated as a pixel is."""
    return np.append(grid.wavelength, grid.line_wavelength[balmer_columns(grid)])


@dataclass(frozen=True, eq=False)
class Populations:
    """A constant SFR between each pair of `edges` (yr)."""

    grid: Grid
    redshift: float
    edges: Array

    @cached_property
    def mass_by_age(self) -> Array:
        """[bins, A]."""
        return age_weights(self.grid.log_age, self.edges) / YEARS_PER_UNIT

    def per_bin(self, table: Array) -> Array:
        """[Z, bins] of a table [Z, A]."""
        return table @ self.mass_by_age.T

    @cached_property
    def _light(self) -> dict[str, Array]:
        in_cloud = self.grid.log_age <= BIRTH_CLOUD_LOG_AGE + 1e-6
        young = self.mass_by_age * in_cloud
        young = young[: np.sum(self.edges < 10 ** self.grid.log_age[np.sum(in_cloud)])]
        rows = np.vstack([self.mass_by_age * ~in_cloud, young]).astype(np.float32)

        def binned(table: Array) -> Array:
            return rows[:, : table.shape[1]] @ table

        light = {name: binned(getattr(self.grid, name)) for name in COMPONENTS}
        return light | {"balmer": binned(self.grid.line_luminosity[..., balmer_columns(self.grid)])}

    def light(self, components: Iterable[str]) -> Array:
        """[source pixel, Z, row]. The rows are each bin outside birth clouds, then those inside."""
        spectra = sum(self._light[name] for name in components)
        lines = self._light["balmer"] * ("nebular_lines" in components)
        return np.concatenate([spectra, lines], axis=-1).transpose(2, 0, 1).astype(float, order="C")
