"""Projects the grid, once for each galaxy, onto what the kernel is to compute."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwsed.arrays import Array
from mwsed.grids.grid import Grid
from mwsed.model.attenuation import attenuation_curves
from mwsed.model.dust_emission import qpah_nodes
from mwsed.model.model import Model
from mwsed.model.outputs import Outputs, SegmentTables, single, torus_sources
from mwsed.model.populations import Populations

VECTOR = 16  # floats in a cache line; segments are padded to a multiple


class Projection(NamedTuple):
    """The kernel's tables.

    R redshifts (one, unless it is free), S segments and N nodes, with node j of segment s at
    j·S + s. V is R for bands, and 1 for outputs at rest, whose segments do not move.
    """

    redshifts: Array  # [R]
    distance: Array  # [R]: outputs are divided by its square
    logzsol: Array  # [Z]
    metallicity_spread: float
    continuity: bool
    burst_share: float
    surviving_mass: Array  # [R, Z, bins]
    bolometric: Array  # [R, Z, bins]
    old: Array  # [R, Z·bins, N]: light outside birth clouds, of which a burst's bin has none
    young: Array  # [R, Z·young bins, N]
    starts: Array  # [V, outputs + 1]: each output's first segment; the energy's come before
    curves: Array  # [V, 4, N]
    is_energy: Array  # [V, N]
    dust_nodes: tuple[Array, Array]  # q_PAH, U_min
    dust: Array  # [V, Q·U·2, S]
    dust_shape: Array  # [V, N]
    torus_depths: Array  # [T], empty without a torus
    torus: Array  # [V, T, N]
    shown: tuple[float, float, float] = (1.0, 1.0, 1.0)  # factors on stars and gas, dust, torus

    @property
    def outputs(self) -> int:
        return self.starts.shape[1] - 1


class Slice(NamedTuple):
    """One redshift's tables."""

    redshift: float
    distance: float
    surviving_mass: Array
    bolometric: Array
    light: Array  # [Z, row, nodes in a segment, S]
    segments: SegmentTables

    def select(self, outputs: Sequence[int]) -> "Slice":
        """With these outputs alone (counted from 1), in this order."""
        parts = [np.flatnonzero(self.segments.output == output) for output in (0, *outputs)]
        kept = np.concatenate(parts)
        renumbered = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        tables = SegmentTables(renumbered, *(table[..., kept] for table in self.segments[1:]))
        return self._replace(light=self.light[..., kept], segments=tables)


def project_slice(
    model: Model, outputs: Outputs, stars: Populations, light: Array, distance: float = 1.0
) -> Slice:
    """`light` [source pixel, Z, row] is all or part of that of `stars`."""
    weights = outputs.quadrature.weigh(light.reshape(len(light), -1))
    return Slice(
        stars.redshift,
        distance,
        stars.per_bin(outputs.grid.surviving_mass),
        stars.per_bin(outputs.grid.bolometric),
        single(weights).reshape(*light.shape[1:], *weights.shape[1:]),
        outputs.with_torus if "fagn" in model.priors else outputs.without_torus,
    )


def aligned_zeros(*shape: int) -> Array:
    """float32 that starts on a cache line, which halves the time to read it."""
    size = int(np.prod(shape))
    memory = np.zeros(size + VECTOR, np.float32)
    skipped = -memory.ctypes.data % (4 * VECTOR) // 4
    return memory[skipped : skipped + size].reshape(shape)


def assemble(model: Model, grid: Grid, slices: Sequence[Slice]) -> Projection:
    """Stack the slices of all redshifts."""
    views = list({id(part.segments): part.segments for part in slices}.values())
    per_segment, segments = len(views[0].nodes), max(len(view.output) for view in views)
    if per_segment > 1:
        segments += -segments % VECTOR

    def stack(tables: Sequence[Array]) -> Array:
        if len(tables) == 1 and per_segment == 1:  # a spectrum's tables are too big to copy
            return np.ascontiguousarray(tables[0][None], np.float32)
        stacked = aligned_zeros(len(tables), *tables[0].shape[:-1], segments)
        for padded, table in zip(stacked, tables, strict=True):
            padded[..., : table.shape[-1]] = table
        return stacked

    def by_node(tables: Sequence[Array]) -> Array:
        return stack(tables).reshape(len(tables), -1, per_segment * segments)

    bins, outputs = slices[0].surviving_mass.shape[1], 1 + np.arange(views[0].output[-1] + 1)
    return Projection(
        redshifts=np.array([part.redshift for part in slices], float),
        distance=np.array([part.distance for part in slices], float),
        logzsol=np.array(grid.logzsol, float),
        metallicity_spread=float(model.metallicity_spread),
        continuity=model.sfh == "continuity",
        burst_share=model.burst_share,
        surviving_mass=np.array([part.surviving_mass for part in slices], float),
        bolometric=np.array([part.bolometric for part in slices], float),
        old=by_node([part.light[:, int(model.burst_share > 0) : bins] for part in slices]),
        young=by_node([part.light[:, bins:] for part in slices]),
        starts=np.array([np.searchsorted(view.output, outputs) for view in views], np.uint32),
        curves=by_node([attenuation_curves(view.nodes) for view in views]),
        is_energy=by_node([np.broadcast_to(v.output == 0, v.nodes.shape) for v in views])[:, 0],
        dust_nodes=(qpah_nodes(grid), grid.dust_umin.astype(float)),
        dust=stack([view.dust for view in views]),
        dust_shape=by_node([view.dust_shape for view in views])[:, 0],
        torus_depths=torus_sources(grid)[0] if "fagn" in model.priors else np.empty(0),
        torus=by_node([view.torus for view in views]),
    )
