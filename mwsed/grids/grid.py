"""The Grid: everything that stellar, nebular and dust physics contribute to the model."""

import hashlib
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError

# Compiled code indexes the arrays unchecked, so their shapes are checked here. A digit is a length.
AXES = {
    **{"wavelength": "W", "log_age": "A", "logzsol": "Z", "dust_qpah": "Q", "dust_umin": "U"},
    **{"stellar": "ZAW", "surviving_mass": "ZA", "bolometric": "ZA", "dust_emission": "QU2W"},
    **{"nebular_continuum": "ZNW", "nebular_lines": "ZNW"},
    **{"line_wavelength": "L", "line_luminosity": "ZNL"},
}
ASCENDING = ("wavelength", "log_age", "logzsol", "dust_qpah", "dust_umin")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Grid:
    """Simple stellar populations per solar mass formed, and dust templates.

    Wavelengths are in vacuum Å, spectra in L☉/Hz and luminosities in L☉, with astropy's L☉.
    Between ages the light is linear in log age, and between metallicities linear in log Z.
    Axes: Z metallicity, A age, N the first ages (those with a nebula), W wavelength, L line.
    """

    name: str
    description: str  # one line for reports: isochrones, library, IMF
    citations: tuple[str, ...]
    provenance: dict[str, str] = field(default_factory=dict)

    wavelength: Array  # [W], ascending
    log_age: Array  # [A], yr
    logzsol: Array  # [Z]
    stellar: Array  # [Z, A, W], without the ionising photons that the nebula absorbs
    surviving_mass: Array  # [Z, A], stars plus remnants
    bolometric: Array  # [Z, A], the stars' luminosity before gas and dust

    nebular_continuum: Array  # [Z, N, W]
    nebular_lines: Array  # [Z, N, W], the lines as they appear in a spectrum
    line_wavelength: Array  # [L]
    line_luminosity: Array  # [Z, N, L]

    dust_qpah: Array  # [Q], per cent
    dust_umin: Array  # [U]
    dust_emission: Array  # [Q, U, 2, W], per Hz and unit dust mass: U_min alone, then power law

    def __post_init__(self) -> None:
        lengths = {"2": 2}
        for name, axes in AXES.items():
            array = getattr(self, name)
            shape = np.shape(array)
            expected = tuple(lengths.setdefault(*pair) for pair in zip(axes, shape, strict=False))
            if len(shape) != len(axes) or shape != expected:
                fault = f"has the shape {shape}, which does not fit [{', '.join(axes)}]"
            elif not np.isfinite(array).all():
                fault = "holds values that are not finite"
            elif name in ASCENDING and not (len(array) > 1 and np.all(np.diff(array) > 0)):
                fault = "is not two or more rising values"
            else:
                continue
            raise MwsedError(f"In the grid {self.name}, {name} {fault}. Mend it, or build it anew.")

    def arrays(self) -> dict[str, Array]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @cached_property
    def hash(self) -> str:
        """SHA-256 of the numbers alone: equal for two grids that give the same model."""
        digest = hashlib.sha256()
        for name, array in self.arrays().items():
            digest.update(f"{name}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"<Grid {self.name}: {self.description}>"
