"""The source that takes the place of Prospector's FastStepBasis."""

from pathlib import Path

from mwsed.arrays import Array
from mwsed.grids.grid import Grid
from mwsed.grids.select import load_grid


class GridSource:
    """The `sps` of a ProspectorModel: a grid, with no FSPS and no SPS_HOME behind it."""

    def __init__(self, grid: str | Path | Grid = "bc03") -> None:
        self.grid = load_grid(grid)

    @property
    def wavelengths(self) -> Array:
        """The rest-frame vacuum wavelengths (Å) of predicted spectra."""
        return self.grid.wavelength.copy()

    def __repr__(self) -> str:
        return f"GridSource({self.grid!r})"
