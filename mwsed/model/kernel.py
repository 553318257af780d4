"""The compiled physics: from parameters to the light that leaves a galaxy.

Band fluxes, the spectrum and the derived luminosities all come from `emit`, under different
projections. The light is per solar mass of stars and remnants.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from mwsed.arrays import Array
from mwsed.compiled import compiled, inlined
from mwsed.model.attenuation import birth_cloud_transmission, diffuse_transmission
from mwsed.model.dust_emission import template_weights
from mwsed.model.interpolation import ROWS_AT_ONCE, bracket, mix_rows
from mwsed.model.metallicity import triangular_weights
from mwsed.model.outputs import RANGE_SHIFT
from mwsed.model.parameters import COLUMN
from mwsed.model.populations import YEARS_PER_UNIT
from mwsed.model.projection import Projection, aligned_zeros
from mwsed.model.quadrature import NODES
from mwsed.model.sfh import relative_sfr

REDSHIFT, LOGZSOL = COLUMN["redshift"], COLUMN["logzsol"]
DUST1, DUST2, DUST_INDEX = COLUMN["dust1"], COLUMN["dust2"], COLUMN["dust_index"]
UMIN, GAMMA, QPAH = COLUMN["duste_umin"], COLUMN["duste_gamma"], COLUMN["duste_qpah"]
FAGN, AGN_TAU = COLUMN["fagn"], COLUMN["agn_tau"]

NEAREST = 1e-5  # Mpc: a free redshift may come as close to zero as it likes


class Workspace(NamedTuple):
    sfr: Array  # [bins]
    metallicity: Array  # [Z]
    rows: Array  # with `weights`, the list that mix_rows takes
    weights: Array
    old: Array  # [N]
    young: Array  # [N]
    diffuse: Array  # [N]
    scratch: Array  # [N]
    light: Array  # [S]
    dust: Array  # [S]
    escaping: Array  # [S]


def new_workspace(projection: Projection) -> Workspace:
    _, metallicities, bins = projection.surviving_mass.shape
    nodes, segments = projection.old.shape[-1], projection.dust.shape[-1]
    listed = metallicities * bins + 8 + ROWS_AT_ONCE
    return Workspace(
        np.zeros(bins),
        np.zeros(metallicities),
        np.zeros(listed, np.uint32),
        np.zeros(listed, float32),
        *(aligned_zeros(size) for size in [nodes] * 4 + [segments] * 3),
    )


@inlined
def sum_over_populations(table: Array, work: Workspace) -> float:
    """Of a table [Z, bins]."""
    total = 0.0
    for node in range(len(work.metallicity)):
        if work.metallicity[node] > 0:
            for age_bin in range(len(work.sfr)):
                total += work.metallicity[node] * work.sfr[age_bin] * table[node, age_bin]
    return total


@inlined
def mix_populations(table: Array, first_bin: int, work: Workspace, out: Array) -> None:
    """Of a table [Z·bins, N] whose bins start at `first_bin`."""
    bins, count = len(table) // len(work.metallicity), 0
    for node in range(len(work.metallicity)):
        if work.metallicity[node] > 0:
            for age_bin in range(bins):
                work.rows[count] = node * bins + age_bin
                work.weights[count] = work.metallicity[node] * work.sfr[first_bin + age_bin]
                count += 1
    mix_rows(table, work.rows, work.weights, count, out)


@inlined
def sum_nodes(nodes: Array, segments: Array) -> None:
    size = len(segments)
    if len(nodes) == size:
        for segment in range(size):
            segments[segment] = nodes[segment]
        return
    for segment in range(size):
        total = float32(0)
        for node in range(NODES):
            total += nodes[np.uint64(node * size + segment)]
        segments[segment] = total


@inlined
def attenuate_stars(curves: Array, is_energy: Array, values: Array, work: Workspace) -> None:
    """Light that escapes; at the energy nodes, less all that was emitted: minus the absorbed."""
    old, young, diffuse, nodes = work.old, work.young, work.diffuse, work.scratch
    dust1, dust2, dust_index = values[DUST1], values[DUST2], values[DUST_INDEX]
    for node in range(len(nodes)):
        diffuse[node] = diffuse_transmission(curves, node, dust2, dust_index)
    for node in range(len(nodes)):
        past_clouds = old[node] + young[node] * birth_cloud_transmission(curves, node, dust1)
        nodes[node] = past_clouds * diffuse[node] - is_energy[node] * (old[node] + young[node])
    sum_nodes(nodes, work.light)


@inlined
def through_diffuse_dust(light: Array, work: Workspace, segments: Array) -> None:
    nodes, diffuse = work.scratch, work.diffuse
    for node in range(len(nodes)):
        nodes[node] = light[node] * diffuse[node]
    sum_nodes(nodes, segments)


@inlined
def add_dust_emission(p: Projection, view: int, values: Array, work: Workspace) -> None:
    """Energy balance: however often it is absorbed again, all that dust took in comes out."""
    qpah, umin, gamma = values[QPAH], values[UMIN], values[GAMMA]
    count = template_weights(p.dust_nodes, qpah, umin, gamma, work.rows, work.weights)
    light, template, escaping = work.light, work.dust, work.escaping
    mix_rows(p.dust[view], work.rows, work.weights, count, template)
    through_diffuse_dust(p.dust_shape[view], work, escaping)
    absorbed = emitted = float32(0)
    for segment in range(p.starts[view, 0]):
        absorbed -= light[segment]
        emitted += template[segment] * escaping[segment]
    stars, dust_mass = float32(p.shown[0]), float32(p.shown[1] * max(float(absorbed), 0) / emitted)
    for segment in range(len(light)):
        light[segment] = stars * light[segment] + dust_mass * template[segment] * escaping[segment]


@inlined
def add_torus(p: Projection, view: int, luminosity: float, depth: float, work: Workspace) -> None:
    """As in FSPS, it passes the diffuse screen, and what that absorbs is not emitted again."""
    row, share = bracket(p.torus_depths, depth)
    work.rows[0], work.weights[0] = row, luminosity * (1 - share)
    work.rows[1], work.weights[1] = row + 1, luminosity * share
    mix_rows(p.torus[view], work.rows, work.weights, 2, work.young)
    light, escaping = work.light, work.escaping
    through_diffuse_dust(work.young, work, escaping)
    for segment in range(len(light)):
        light[segment] += escaping[segment]


@inlined
def add_light(
    p: Projection, epoch: int, share: float, values: Array, work: Workspace, out: Array
) -> float:
    """Add `share` of the light at one tabulated redshift. Returns the surviving mass."""
    view = min(epoch, len(p.starts) - 1)
    mix_populations(p.old[epoch], int(p.burst_share > 0), work, work.old)
    mix_populations(p.young[epoch], 0, work, work.young)
    attenuate_stars(p.curves[view], p.is_energy[view], values, work)
    add_dust_emission(p, view, values, work)
    if len(p.torus_depths):
        luminosity = p.shown[2] * values[FAGN] * sum_over_populations(p.bolometric[epoch], work)
        add_torus(p, view, luminosity, values[AGN_TAU], work)

    surviving = sum_over_populations(p.surviving_mass[epoch], work)
    scale, starts, light = share / (surviving * RANGE_SHIFT), p.starts[view], work.light
    for output in range(len(out)):
        total, segment = float32(0), starts[output]
        while segment < starts[output + 1]:
            total += light[segment]
            segment += np.uint32(1)
        out[output] += scale * max(float(total), 0)  # the polynomial may dip in a dark band
    return surviving


@inlined
def emit_one(p: Projection, values: Array, work: Workspace, light: Array, sfr: Array) -> None:
    relative_sfr(values, p.continuity, p.burst_share, work.sfr)
    triangular_weights(p.logzsol, values[LOGZSOL], p.metallicity_spread, work.metallicity)
    first, later, distance = 0, 0.0, p.distance[0]
    if len(p.redshifts) > 1:
        first, later = bracket(p.redshifts, values[REDSHIFT])
        distance = max((1 - later) * p.distance[first] + later * p.distance[first + 1], NEAREST)
    for output in range(len(light)):
        light[output] = 0.0
    per_mass = 0.0
    for step in range(min(len(p.redshifts), 2)):
        share = later if step else 1 - later
        per_mass += share / add_light(p, first + step, share / distance**2, values, work, light)
    for age_bin in range(len(sfr)):
        sfr[age_bin] = work.sfr[age_bin] * per_mass / YEARS_PER_UNIT


@compiled
def emit(projection: Projection, values: Array, work: Workspace, light: Array, sfr: Array) -> None:
    """Fill `light` [n, outputs] and `sfr` [n, bins] (1/yr) from `values` [n, columns]."""
    for row in range(len(values)):
        emit_one(projection, values[row], work, light[row], sfr[row])


def light_and_sfr(projection: Projection, values: Array) -> tuple[Array, Array]:
    light = np.empty((len(values), projection.outputs))
    sfr = np.empty((len(values), projection.surviving_mass.shape[-1]))
    emit(projection, values, new_workspace(projection), light, sfr)
    return light, sfr
