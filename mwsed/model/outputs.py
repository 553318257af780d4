"""What the kernel is to compute, and the tables for that which no galaxy's stars enter."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.grids.grid import Grid
from mwsed.grids.spectral import frequency_widths
from mwsed.grids.torus import torus_templates
from mwsed.model.dust_emission import dust_templates
from mwsed.model.populations import BALMER_LINES, source_wavelength
from mwsed.model.quadrature import ENERGY_STEPS, Quadrature, Segments, split_response

RANGE_SHIFT = 1e10  # the kernel's light is multiplied by this, clear of float32's underflow


class SegmentTables(NamedTuple):
    """Each has the segments as its last axis; q counts the nodes in one."""

    output: Array  # [S]
    nodes: Array  # [q, S], Å
    dust: Array  # [Q·U·2, S]
    dust_shape: Array  # [q, S]: how a segment's dust emission is spread over its nodes
    torus: Array  # [T, q, S]


def single(light: Array) -> Array:
    """As the kernel holds light: float32, shifted, and without specks that would underflow."""
    shifted = np.multiply(light, RANGE_SHIFT, out=np.empty(light.shape, np.float32))
    shifted[np.abs(shifted) < 1e-20] = 0
    return shifted


def with_line_pixels(spectra: Array) -> Array:
    """Extend [W, ...] with zeros to the source pixels."""
    extended = np.zeros((len(spectra) + len(BALMER_LINES), *spectra.shape[1:]))
    extended[: len(spectra)] = spectra
    return extended


@lru_cache(maxsize=2)
def _energy_segments(grid: Grid) -> Segments:
    return split_response(grid.wavelength, frequency_widths(grid.wavelength), ENERGY_STEPS)


@lru_cache(maxsize=2)
def _dust_sources(grid: Grid) -> tuple[Array, Array]:
    """The templates [W, Q·U·2], and their typical shape [W, 1]."""
    templates = dust_templates(grid)
    typical = templates @ (1 / (frequency_widths(grid.wavelength) @ templates))
    return with_line_pixels(templates), with_line_pixels(typical[:, None])


@lru_cache(maxsize=2)
def torus_sources(grid: Grid) -> tuple[Array, Array]:
    depths, spectra = torus_templates(grid.wavelength)
    return depths, with_line_pixels(spectra)


@dataclass(frozen=True, eq=False)
class Outputs:
    grid: Grid
    quadrature: Quadrature

    @cached_property
    def without_torus(self) -> SegmentTables:
        quadrature, (templates, typical) = self.quadrature, _dust_sources(self.grid)
        weights = quadrature.weigh(typical)[0]
        total = weights.sum(axis=0)
        return SegmentTables(
            quadrature.output,
            quadrature.nodes,
            single((quadrature.segment_matrix(typical[:, 0] > 0) @ templates).T),
            np.divide(weights, total, out=np.zeros_like(weights), where=total != 0),
            np.empty((0, *weights.shape)),
        )

    @cached_property
    def with_torus(self) -> SegmentTables:
        torus = single(self.quadrature.weigh(torus_sources(self.grid)[1]))
        return self.without_torus._replace(torus=torus)


def response_outputs(grid: Grid, responses: Iterable[Array]) -> Outputs:
    """Outputs that are weighted sums over the source pixels, or the first of them."""
    wavelength = source_wavelength(grid)
    parts = [_energy_segments(grid), *(split_response(wavelength, row) for row in responses)]
    return Outputs(grid, Quadrature.of_responses(len(wavelength), parts))


@lru_cache(maxsize=2)
def spectrum_outputs(grid: Grid) -> Outputs:
    return Outputs(grid, Quadrature.of_pixels(source_wavelength(grid), _energy_segments(grid)))
