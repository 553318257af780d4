"""Filter curves."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError, did_you_mean


@dataclass(frozen=True, eq=False)
class Band:
    """A filter curve in sedpy's convention: signal per photon against vacuum wavelength (Å)."""

    name: str
    wavelength: Array = field(repr=False)
    transmission: Array = field(repr=False)

    @cached_property
    def effective_wavelength(self) -> float:
        """The mean of ln λ under the curve, in Å (Fukugita et al. 1996)."""
        log_wave = np.log(self.wavelength)
        weighted = np.trapezoid(self.transmission * log_wave, log_wave)
        return float(np.exp(weighted / np.trapezoid(self.transmission, log_wave)))


def as_band(band: "str | Band") -> Band:
    """The band with this name, or the band itself."""
    return band if isinstance(band, Band) else _sedpy_band(band)


@cache
def _sedpy_band(name: str) -> Band:
    from sedpy.observate import Filter, list_available_filters

    if name not in list_available_filters():
        raise MwsedError(
            f"Unknown band {name!r}.{did_you_mean(name, list_available_filters())} "
            "`mwsed bands` lists them all."
        )
    curve = Filter(name)
    return Band(name, curve.wavelength, curve.transmission)
