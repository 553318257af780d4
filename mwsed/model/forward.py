"""A Model on a Grid, placed at a redshift and distance: parameters in, observables out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.grids.ages import age_weights
from mwsed.grids.grid import Grid
from mwsed.model.attenuation import BIRTH_CLOUD_LOG_AGE
from mwsed.model.cosmology import ages_and_distances, load_cosmology
from mwsed.model.derived import derived_outputs, sfh_quantities, spectral_quantities
from mwsed.model.kernel import NEAREST, REDSHIFT, light_and_sfr
from mwsed.model.model import Model, Parameters
from mwsed.model.observing import band_weights, maggies_per_luminosity
from mwsed.model.parameters import COLUMN
from mwsed.model.populations import COMPONENTS, Populations
from mwsed.model.projection import (
    Outputs,
    Projection,
    assemble,
    project_slice,
    response_outputs,
    spectrum_outputs,
    with_line_pixels,
)
from mwsed.model.sfh import BURST_YEARS, REFERENCE_REDSHIFT, age_edges
from mwsed.photometry.bands import Band, as_band
from mwsed.photometry.photometry import MAX_REDSHIFT

LOG_MASS = COLUMN["log_mass"]

# Steps in ln(1 + z) between the tables of a free redshift. In the bands, lines and breaks cross
# filter edges; at rest, only the age bins move.
BAND_STEP, REST_STEP = 0.005, 0.08


@dataclass(frozen=True, eq=False)
class Spectra:
    """Rest-frame spectra [n, W] after dust, in L☉/Hz, at vacuum wavelengths [W] in Å."""

    wavelength: Array
    stellar: Array
    nebular_continuum: Array
    nebular_lines: Array
    dust: Array
    agn: Array

    @property
    def total(self) -> Array:
        return self.stellar + self.nebular_continuum + self.nebular_lines + self.dust + self.agn


@dataclass(frozen=True, eq=False)
class _Epochs:
    """The tabulated redshifts."""

    redshifts: Array
    distances: Array  # Mpc
    edges: Array  # [R, bins + 1], yr


class ForwardModel:
    """Predicts fluxes, spectra and derived quantities for batches of parameters.

    `distance_mpc` is a luminosity distance; without it, the cosmology gives one. A model with a
    free redshift takes neither `redshift` nor a distance.
    """

    def __init__(
        self,
        model: Model,
        grid: Grid,
        *,
        redshift: float | None = None,
        distance_mpc: float | None = None,
        cosmology: Any = None,
    ) -> None:
        model.check_against(grid)
        self.model, self.grid, self.cosmology = model, grid, load_cosmology(cosmology)
        self.redshift, self.distance_mpc = redshift, distance_mpc
        if "redshift" in model.free:
            self.redshift = self.distance_mpc = None
        elif redshift is None:
            raise MwsedError("There is no redshift. Give one, or a model with a redshift prior.")
        elif not -0.1 < redshift <= MAX_REDSHIFT:
            raise MwsedError(f"The redshift {redshift} is out of range. Give 0 to 10.")
        elif redshift <= 0 and distance_mpc is None:
            raise MwsedError(f"A redshift of {redshift} gives no distance. Add distance_mpc.")
        self._band_projections: dict[tuple[Band, ...], Projection] = {}
        self._rest_epochs = self._epochs(REST_STEP)

    @property
    def age_edges(self) -> Array:
        """Look-back times (yr) around the bins of `sfr`; at its lowest, if the redshift is free."""
        return self._rest_epochs.edges[0]

    def edges(self, parameters: Parameters) -> Array:
        """The same for each parameter vector [n, bins + 1]."""
        redshift, epochs = self.model.values(parameters)[:, REDSHIFT], self._rest_epochs
        return np.transpose([np.interp(redshift, epochs.redshifts, e) for e in epochs.edges.T])

    def sfr(self, parameters: Parameters) -> Array:
        """[n, bins] in M☉/yr. With `log_burst`, the last 10 Myr are a bin of their own."""
        return self._emit(self._derived_projections[0], parameters)[1]

    def band_fluxes(self, bands: Iterable[str | Band], parameters: Parameters) -> Array:
        """[n, bands] in maggies."""
        return self._emit(self.band_projection(bands), parameters)[0]

    def spectra(self, parameters: Parameters) -> Spectra:
        whole = self._spectrum_projection
        parts = [part._replace(shown=(1.0, 0.0, 0.0)) for part in self._component_projections]
        parts += [whole._replace(shown=(0.0, 1.0, 0.0)), whole._replace(shown=(0.0, 0.0, 1.0))]
        return Spectra(self.grid.wavelength, *(self._pixels(part, parameters) for part in parts))

    def total_spectra(self, parameters: Parameters) -> Array:
        """`spectra(parameters).total`, in a fifth of the time."""
        return self._pixels(self._spectrum_projection, parameters)

    def to_observed(self, parameters: Parameters) -> tuple[Array, Array]:
        """Observed wavelengths (Å), and the factors [n, W] that turn `spectra` into maggies."""
        redshifts = self.model.values(parameters)[:, REDSHIFT]
        if self.redshift is None:
            distinct, rows = np.unique(redshifts, return_inverse=True)
            distances = np.maximum(ages_and_distances(self.cosmology, distinct)[1], NEAREST)
        else:
            distinct, distances = self._rest_epochs.redshifts, self._rest_epochs.distances
            rows = np.zeros(len(redshifts), int)
        wavelength = self.grid.wavelength
        factors = np.array([maggies_per_luminosity(wavelength, z) for z in distinct])
        return np.outer(1 + distinct, wavelength)[rows], (factors / distances[:, None] ** 2)[rows]

    def derived(self, parameters: Parameters) -> dict[str, Array]:
        whole, without_lines = self._derived_projections
        (total, sfr), continuum = (
            self._emit(whole, parameters),
            self._emit(without_lines, parameters)[0],
        )
        log_mass = self.model.values(parameters)[:, LOG_MASS]
        history = sfh_quantities(log_mass, self.edges(parameters), sfr)
        return history | spectral_quantities(total, continuum, history["t_half"])

    def band_projection(self, bands: Iterable[str | Band]) -> Projection:
        key = tuple(map(as_band, bands))
        if key not in self._band_projections:
            self._band_projections[key] = self._project_bands(key)
        return self._band_projections[key]

    def _emit(self, projection: Projection, parameters: Parameters) -> tuple[Array, Array]:
        values = self.model.values(parameters)
        light, sfr = light_and_sfr(projection, values)
        mass = 10 ** values[:, LOG_MASS, None]
        light *= mass
        return light, sfr * mass

    def _pixels(self, projection: Projection, parameters: Parameters) -> Array:
        return self._emit(projection, parameters)[0][:, : len(self.grid.wavelength)]

    def _epochs(self, step: float) -> _Epochs:
        if self.redshift is None:
            low, high = np.log1p(self.model.priors["redshift"].support)
            redshifts = np.expm1(np.linspace(low, high, 1 + int(np.ceil((high - low) / step))))
        else:
            redshifts = np.array([self.redshift], float)
        ages, distances = ages_and_distances(self.cosmology, np.maximum(redshifts, 0))
        if self.distance_mpc is not None:
            distances = np.array([self.distance_mpc], float)
        inner = np.array(self.model.age_edges)
        reference_age = self.cosmology.age(REFERENCE_REDSHIFT).to_value("yr")
        edges = np.array([age_edges(inner, age, reference_age) for age in ages])
        if np.any(np.diff(edges) <= 0) or ages[0] > 10 ** self.grid.log_age[-1]:
            raise MwsedError(
                f"The age bins do not fit in a universe {ages[-1] / 1e9:.3g} Gyr old, or the "
                "grid has no stars that old. Lower age_edges, or check the cosmology."
            )
        if self.model.burst_share:
            edges = np.insert(edges, 1, np.minimum(BURST_YEARS, edges[:, 1]), axis=1)
        return _Epochs(redshifts, distances, edges)

    def _populations(self, epochs: _Epochs) -> Iterable[Populations]:
        in_cloud = self.grid.log_age <= BIRTH_CLOUD_LOG_AGE + 1e-6
        years = age_weights(self.grid.log_age, epochs.edges[0]) @ in_cloud
        young_bins = int(np.sum(years > 1.0))
        return (Populations(self.grid, edges, young_bins) for edges in epochs.edges)

    @cached_property
    def _rest_populations(self) -> list[Populations]:
        return list(self._populations(self._rest_epochs))

    def _project_bands(self, bands: Sequence[Band]) -> Projection:
        if self.redshift is None:
            epochs = self._epochs(BAND_STEP)
            populations = self._populations(epochs)
        else:
            epochs, populations = self._rest_epochs, self._rest_populations
        wavelength, slices = self.grid.wavelength, []
        for redshift, distance, stars in zip(
            epochs.redshifts, epochs.distances, populations, strict=True
        ):
            observed = wavelength * (1 + redshift)
            to_maggies = maggies_per_luminosity(wavelength, redshift)
            responses = (band_weights(band, observed) * to_maggies for band in bands)
            outputs = response_outputs(self.grid, map(with_line_pixels, responses))
            place = (redshift, distance)
            slices.append(project_slice(self.model, outputs, stars, COMPONENTS, place))
        return assemble(self.model, self.grid, slices)

    def _project_at_rest(self, outputs: Outputs, components: Sequence[str]) -> Projection:
        slices = [
            project_slice(self.model, outputs, stars, components, (redshift, 1.0))
            for redshift, stars in zip(
                self._rest_epochs.redshifts, self._rest_populations, strict=True
            )
        ]
        return assemble(self.model, self.grid, slices)

    @cached_property
    def _spectrum_projection(self) -> Projection:
        return self._project_at_rest(spectrum_outputs(self.grid), COMPONENTS)

    @cached_property
    def _component_projections(self) -> list[Projection]:
        outputs = spectrum_outputs(self.grid)
        return [self._project_at_rest(outputs, [component]) for component in COMPONENTS]

    @cached_property
    def _derived_projections(self) -> list[Projection]:
        outputs = derived_outputs(self.grid)
        return [self._project_at_rest(outputs, part) for part in (COMPONENTS, COMPONENTS[:2])]
