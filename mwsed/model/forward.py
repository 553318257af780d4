"""A Model on a Grid, placed at a redshift and distance: parameters in, observables out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from mwsed.arrays import Array
from mwsed.errors import MwsedError
from mwsed.grids.grid import Grid
from mwsed.model.cosmology import ages_and_distances, load_cosmology
from mwsed.model.derived import derived_outputs, sfh_quantities, spectral_quantities
from mwsed.model.epochs import BAND_STEP, REST_STEP, Epochs, epochs_at, redshift_steps
from mwsed.model.kernel import NEAREST, REDSHIFT, light_and_sfr
from mwsed.model.model import Model, Parameters
from mwsed.model.observing import band_outputs, maggies_per_luminosity
from mwsed.model.outputs import Outputs, spectrum_outputs
from mwsed.model.parameters import COLUMN
from mwsed.model.populations import COMPONENTS, Populations
from mwsed.model.projection import Projection, Slice, assemble, project_slice
from mwsed.photometry.bands import Band, as_band
from mwsed.photometry.photometry import MAX_REDSHIFT

LOG_MASS = COLUMN["log_mass"]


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
        self._bands: tuple[Band, ...] = ()  # all that were asked for, and their tables
        self._band_slices: list[Slice] = []
        self._projections: dict[tuple[Band, ...], Projection] = {}  # the latest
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
        wanted = tuple(map(as_band, bands))
        if wanted not in self._projections:
            # A catalogue's galaxies lack different bands. A free redshift's tables take seconds,
            # so they are made for all, and each galaxy's are picked out.
            if not set(wanted) <= set(self._bands):
                known = tuple(dict.fromkeys(self._bands + wanted))
                self._bands, self._band_slices = known, self._project_bands(known)
            outputs = [1 + self._bands.index(band) for band in wanted]
            slices = [part.select(outputs) for part in self._band_slices]
            self._projections = {wanted: assemble(self.model, self.grid, slices)}
        return self._projections[wanted]

    def _emit(self, projection: Projection, parameters: Parameters) -> tuple[Array, Array]:
        values = self.model.values(parameters)
        light, sfr = light_and_sfr(projection, values)
        mass = 10 ** values[:, LOG_MASS, None]
        light *= mass
        return light, sfr * mass

    def _pixels(self, projection: Projection, parameters: Parameters) -> Array:
        return self._emit(projection, parameters)[0][:, : len(self.grid.wavelength)]

    def _epochs(self, step: float) -> Epochs:
        free = self.redshift is None
        redshifts = redshift_steps(self.model, step) if free else np.array([self.redshift], float)
        epochs = epochs_at(redshifts, self.model, self.grid, self.cosmology)
        given = self.distance_mpc
        return epochs if given is None else epochs._replace(distances=np.array([given], float))

    def _populations(self, epochs: Epochs) -> list[Populations]:
        return [Populations(self.grid, z, edges) for z, _, edges in zip(*epochs, strict=True)]

    @cached_property
    def _rest_populations(self) -> list[Populations]:
        return self._populations(self._rest_epochs)

    def _project_bands(self, bands: Sequence[Band]) -> list[Slice]:
        light = np.array([stars.light(COMPONENTS) for stars in self._rest_populations])
        if self.redshift is None:
            epochs = self._epochs(BAND_STEP)
            lights = map(
                make_interp_spline(self._rest_epochs.redshifts, light, k=1), epochs.redshifts
            )
        else:
            epochs, lights = self._rest_epochs, light
        return [
            project_slice(self.model, band_outputs(self.grid, bands, stars.redshift), stars, *rest)
            for stars, *rest in zip(
                self._populations(epochs), lights, epochs.distances, strict=True
            )
        ]

    def _project_at_rest(self, outputs: Outputs, components: Sequence[str]) -> Projection:
        slices = [
            project_slice(self.model, outputs, stars, stars.light(components))
            for stars in self._rest_populations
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
