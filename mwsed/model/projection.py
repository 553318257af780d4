"""Projects the grid, once for each galaxy, onto what the kernel is to compute."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.grids.grid import Grid
from mwsed.grids.spectral import frequency_widths
from mwsed.grids.torus import torus_templates
from mwsed.model.attenuation import V_BAND, attenuation_curves
from mwsed.model.dust_emission import dust_templates
from mwsed.model.model import Model
from mwsed.model.populations import BALMER_LINES, Populations, source_wavelength
from mwsed.model.quadrature import ENERGY_STEPS, Quadrature, Segments, split_response

VECTOR = 16  # floats in a cache line; segments are padded to a multiple
RANGE_SHIFT = 1e10  # the kernel's tables are multiplied by this, clear of float32's underflow


class Projection(NamedTuple):
    """The kernel's tables.

    R redshifts (one, unless it is free), S segments and N nodes, with node j of segment s at
    j·S + s. Tables of the quadrature alone have one redshift where all share the quadrature.
    """

    redshifts: Array  # [R]
    distance: Array  # [R]: outputs are divided by its square
    logzsol: Array  # [Z]
    metallicity_spread: float
    continuity: bool
    burst_share: float
    surviving_mass: Array  # [R, Z, bins]
    bolometric: Array  # [R, Z, bins]
    old: Array  # [R, Z·bins, N]: light outside birth clouds
    young: Array  # [R, Z·young bins, N]
    starts: Array  # [R, outputs + 1]: each output's first segment; the energy's come before
    curves: Array  # [R, 4, N]
    is_energy: Array  # [R, N]
    dust_nodes: tuple[Array, Array]  # q_PAH, U_min
    dust: Array  # [R, Q·U·2, S]
    dust_shape: Array  # [R, N]: how a segment's dust emission is spread over its nodes
    torus_depths: Array  # [T], empty without a torus
    torus: Array  # [R, T, N]
    shown: tuple[float, float, float] = (1.0, 1.0, 1.0)  # factors on stars and gas, dust, torus

    @property
    def outputs(self) -> int:
        return self.starts.shape[1] - 1


def with_line_pixels(spectra: Array) -> Array:
    """Extend [W, ...] with zeros to the source pixels."""
    return np.concatenate([spectra, np.zeros((len(BALMER_LINES), *spectra.shape[1:]))])


@lru_cache(maxsize=2)
def energy_segments(grid: Grid) -> Segments:
    return split_response(grid.wavelength, frequency_widths(grid.wavelength), ENERGY_STEPS)


@lru_cache(maxsize=2)
def _dust_sources(grid: Grid) -> tuple[Array, Array]:
    templates = with_line_pixels(dust_templates(grid)[1])
    typical = (templates / (frequency_widths(grid.wavelength) @ dust_templates(grid)[1])).mean(1)
    return templates, typical[:, None]


@lru_cache(maxsize=2)
def _torus_sources(grid: Grid) -> tuple[Array, Array]:
    depths, spectra = torus_templates(grid.wavelength)
    return depths, with_line_pixels(spectra)


@dataclass(frozen=True, eq=False)
class Outputs:
    """What to compute, with the tables that do not depend on the galaxy."""

    grid: Grid
    quadrature: Quadrature

    @cached_property
    def dust(self) -> Array:
        return single((self.quadrature.segment_matrix @ _dust_sources(self.grid)[0]).T)

    @cached_property
    def dust_shape(self) -> Array:
        weights = self.quadrature.weigh(_dust_sources(self.grid)[1])[0]
        total = weights.sum(axis=0)
        return np.divide(weights, total, out=np.zeros_like(weights), where=total != 0)

    @cached_property
    def torus(self) -> Array:
        return single(self.quadrature.weigh(_torus_sources(self.grid)[1]))


def response_outputs(grid: Grid, responses: Iterable[Array]) -> Outputs:
    """Outputs that are weighted sums over the source pixels."""
    wavelength = source_wavelength(grid)
    parts = [energy_segments(grid), *(split_response(wavelength, row) for row in responses)]
    return Outputs(grid, Quadrature.of_responses(len(wavelength), parts))


@lru_cache(maxsize=2)
def spectrum_outputs(grid: Grid) -> Outputs:
    return Outputs(grid, Quadrature.of_pixels(source_wavelength(grid), energy_segments(grid)))


def aligned(table: Array) -> Array:
    """A float32 copy that starts on a cache line, which halves the time to read it."""
    memory = np.empty(table.size + VECTOR, np.float32)
    skipped = -memory.ctypes.data % (4 * VECTOR) // 4
    copy = memory[skipped : skipped + table.size].reshape(table.shape)
    copy[...] = table
    return copy


def single(table: Array) -> Array:
    """As the kernel holds light: float32, shifted, and without specks that would underflow."""
    shifted = (table * RANGE_SHIFT).astype(np.float32, order="C")
    shifted[np.abs(shifted) < 1e-20] = 0
    return shifted


class Slice(NamedTuple):
    """One redshift's tables, with segments on the last axis and no padding."""

    redshift: float
    distance: float
    surviving_mass: Array
    bolometric: Array
    light: Array  # [Z, row, nodes in a segment, S]
    shared: dict[str, Array]


def project_slice(
    model: Model,
    outputs: Outputs,
    populations: Populations,
    components: Sequence[str],
    place: tuple[float, float],
) -> Slice:
    """`place` is the redshift and the distance."""
    grid, quadrature = outputs.grid, outputs.quadrature
    light = populations.light(components)
    weights = quadrature.weigh(light.reshape(len(light), -1))
    shared = {
        "nodes": quadrature.nodes,
        "is_energy": np.broadcast_to(quadrature.output == 0, quadrature.nodes.shape),
        "starts": np.searchsorted(quadrature.output, 1 + np.arange(quadrature.outputs)),
        "dust": outputs.dust,
        "dust_shape": outputs.dust_shape,
        "torus": outputs.torus if "fagn" in model.priors else np.empty((0, *weights.shape[1:])),
    }
    return Slice(
        *place,
        populations.per_bin(grid.surviving_mass),
        populations.per_bin(grid.bolometric),
        single(weights).reshape(*light.shape[1:], *weights.shape[1:]),
        shared,
    )


def assemble(model: Model, grid: Grid, slices: Sequence[Slice]) -> Projection:
    """Stack the slices of all redshifts."""
    segments = max(part.light.shape[-1] for part in slices)
    if slices[0].light.shape[-2] > 1:
        segments += -segments % VECTOR

    def stack(tables: Sequence[Array], dtype: type = np.float32, fill: float = 0) -> Array:
        if all(table is tables[0] for table in tables):
            tables = tables[:1]
            if tables[0].shape[-1] == segments:
                return np.ascontiguousarray(tables[0][None], dtype)
        stacked: Array = np.full((len(tables), *tables[0].shape[:-1], segments), fill, dtype)
        for padded, table in zip(stacked, tables, strict=True):
            padded[..., : table.shape[-1]] = table
        return stacked

    def shared(name: str, dtype: type = np.float32, fill: float = 0) -> Array:
        return stack([part.shared[name] for part in slices], dtype, fill)

    nodes = shared("nodes", np.float64, V_BAND)
    views, size = len(nodes), nodes[0].size
    bins = slices[0].surviving_mass.shape[1]
    torus_depths = _torus_sources(grid)[0] if "fagn" in model.priors else np.empty(0)
    torus = shared("torus")[:views]
    return Projection(
        redshifts=np.array([part.redshift for part in slices], float),
        distance=np.array([part.distance for part in slices], float),
        logzsol=np.array(grid.logzsol, float),
        metallicity_spread=float(model.metallicity_spread),
        continuity=model.sfh == "continuity",
        burst_share=model.burst_share,
        surviving_mass=np.array([part.surviving_mass for part in slices], float),
        bolometric=np.array([part.bolometric for part in slices], float),
        old=aligned(
            stack([part.light[:, :bins] for part in slices]).reshape(len(slices), -1, size)
        ),
        young=aligned(
            stack([part.light[:, bins:] for part in slices]).reshape(len(slices), -1, size)
        ),
        starts=np.array([part.shared["starts"] for part in slices[:views]], np.uint32),
        curves=aligned(attenuation_curves(nodes.reshape(views, size)).swapaxes(0, 1)),
        is_energy=aligned(shared("is_energy")[:views].reshape(views, size)),
        dust_nodes=(dust_templates(grid)[0].astype(float), grid.dust_umin.astype(float)),
        dust=shared("dust"),
        dust_shape=aligned(shared("dust_shape").reshape(views, size)),
        torus_depths=torus_depths,
        torus=torus.reshape(views, len(torus_depths), size),
    )
