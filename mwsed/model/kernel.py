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
from mwsed.model.parameters import COLUMN
from mwsed.model.populations import YEARS_PER_UNIT
from mwsed.model.projection import RANGE_SHIFT, Projection
from mwsed.model.sfh import relative_sfr

REDSHIFT, LOGZSOL = COLUMN["redshift"], COLUMN["logzsol"]
DUST1, DUST2, DUST_INDEX = COLUMN["dust1"], COLUMN["dust2"], COLUMN["dust_index"]
UMIN, GAMMA, QPAH = COLUMN["duste_umin"], COLUMN["duste_gamma"], COLUMN["duste_qpah"]
FAGN, AGN_TAU = COLUMN["fagn"], COLUMN["agn_tau"]

STARS, DUST, AGN = range(3)  # STARS includes the nebula
ENERGY = 0  # the output that holds the energy budget
NEAREST = 1e-5  # Mpc: a free redshift may come as close to zero as it likes


class Workspace(NamedTuple):
    sfr: Array  # [bins]
    metallicity: Array  # [Z]
    rows: Array
    weights: Array
    old: Array  # [N]
    young: Array  # [N]
    birth_cloud: Array  # [N]
    diffuse: Array  # [N]
    by_segment: Array  # [3, S]
    dust: Array  # [S]
    by_output: Array  # [3, 1 + outputs]


def new_workspace(projection: Projection) -> Workspace:
    _, metallicities, bins = projection.surviving_mass.shape
    nodes, segments = projection.old.shape[-1], projection.output.shape[-1]
    listed = metallicities * bins + 8 + ROWS_AT_ONCE
    return Workspace(
        np.zeros(bins),
        np.zeros(metallicities),
        np.zeros(listed, np.uint32),
        np.zeros(listed, float32),
        *np.zeros((4, nodes), float32),
        by_segment=np.zeros((3, segments), float32),
        dust=np.zeros(segments, float32),
        by_output=np.zeros((3, 1 + projection.outputs)),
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
def mix_populations(table: Array, work: Workspace, out: Array) -> None:
    """Of a table [Z·bins, N]."""
    bins, count = len(table) // len(work.metallicity), 0
    for node in range(len(work.metallicity)):
        if work.metallicity[node] > 0:
            for age_bin in range(bins):
                work.rows[count] = node * bins + age_bin
                work.weights[count] = work.metallicity[node] * work.sfr[age_bin]
                count += 1
    mix_rows(table, work.rows, work.weights, count, out)


@inlined
def sum_nodes(nodes: Array, segments: Array) -> None:
    size = len(segments)
    for segment in range(size):
        segments[segment] = nodes[segment]
    for start in range(size, len(nodes), size):
        row = nodes[start:]
        for segment in range(size):
            segments[segment] += row[segment]


@inlined
def attenuate_stars(is_energy: Array, work: Workspace) -> None:
    """Light that escapes; at the energy nodes, less all that was emitted: minus the absorbed."""
    old, young, birth_cloud, diffuse = work.old, work.young, work.birth_cloud, work.diffuse
    for node in range(len(old)):
        escaping = (old[node] + young[node] * birth_cloud[node]) * diffuse[node]
        old[node] = escaping - is_energy[node] * (old[node] + young[node])
    sum_nodes(old, work.by_segment[STARS])


@inlined
def attenuate_dust_emission(shape: Array, work: Workspace) -> None:
    """The template in `work.dust`, through the diffuse screen."""
    nodes, diffuse, escaping = work.young, work.diffuse, work.by_segment[DUST]
    for node in range(len(nodes)):
        nodes[node] = shape[node] * diffuse[node]
    sum_nodes(nodes, escaping)
    for segment in range(len(escaping)):
        escaping[segment] *= work.dust[segment]


@inlined
def attenuate_torus(depths: Array, templates: Array, agn_tau: float, work: Workspace) -> None:
    """As in FSPS, it passes the diffuse screen, and what that absorbs is not emitted again."""
    row, share = bracket(depths, agn_tau)
    thin, thick, nodes, diffuse = templates[row], templates[row + 1], work.young, work.diffuse
    for node in range(len(nodes)):
        nodes[node] = (thin[node] + float32(share) * (thick[node] - thin[node])) * diffuse[node]
    sum_nodes(nodes, work.by_segment[AGN])


@inlined
def sum_segments(output: Array, work: Workspace) -> None:
    totals, segments = work.by_output, work.by_segment
    for source in range(3):
        for index in range(totals.shape[1]):
            totals[source, index] = 0.0
    for segment in range(len(output)):
        for source in range(3):
            totals[source, output[segment]] += segments[source, segment]


@inlined
def add_light(
    p: Projection, epoch: int, share: float, values: Array, work: Workspace, light: Array
) -> float:
    """Add `share` of the light at one tabulated redshift. Returns the surviving mass."""
    view = min(epoch, len(p.output) - 1)
    mix_populations(p.old[epoch], work, work.old)
    mix_populations(p.young[epoch], work, work.young)
    birth_cloud_transmission(p.curves[view], values[DUST1], work.birth_cloud)
    diffuse_transmission(p.curves[view], values[DUST2], values[DUST_INDEX], work.diffuse)
    attenuate_stars(p.is_energy[view], work)

    qpah, umin, gamma = values[QPAH], values[UMIN], values[GAMMA]
    count = template_weights(p.dust_nodes, qpah, umin, gamma, work.rows, work.weights)
    mix_rows(p.dust[view], work.rows, work.weights, count, work.dust)
    attenuate_dust_emission(p.dust_shape[view], work)

    agn_luminosity = 0.0
    if len(p.torus_depths):
        attenuate_torus(p.torus_depths, p.torus[view], values[AGN_TAU], work)
        agn_luminosity = values[FAGN] * sum_over_populations(p.bolometric[epoch], work)

    sum_segments(p.output[view], work)
    totals = work.by_output
    # Energy balance: however often it is absorbed again, all that dust took in comes out.
    dust_mass = max(-totals[STARS, ENERGY], 0.0) / totals[DUST, ENERGY]
    surviving = sum_over_populations(p.surviving_mass[epoch], work)
    scale = share / (surviving * RANGE_SHIFT)
    for index in range(p.outputs):
        # Where a band is all but dark, its polynomial may dip below zero.
        light[STARS, index] += scale * max(totals[STARS, index + 1], 0.0)
        light[DUST, index] += scale * max(totals[DUST, index + 1], 0.0) * dust_mass
        light[AGN, index] += scale * max(totals[AGN, index + 1], 0.0) * agn_luminosity
    return surviving


@inlined
def emit_one(p: Projection, values: Array, work: Workspace, light: Array, sfr: Array) -> None:
    relative_sfr(values, p.continuity, p.burst_share, work.sfr)
    triangular_weights(p.logzsol, values[LOGZSOL], p.metallicity_spread, work.metallicity)
    first, later, distance = 0, 0.0, p.distance[0]
    if len(p.redshifts) > 1:
        first, later = bracket(p.redshifts, values[REDSHIFT])
        distance = max((1 - later) * p.distance[first] + later * p.distance[first + 1], NEAREST)
    for source in range(3):
        for index in range(p.outputs):
            light[source, index] = 0.0
    per_mass = 0.0
    for step in range(min(len(p.redshifts), 2)):
        share = later if step else 1 - later
        per_mass += share / add_light(p, first + step, share / distance**2, values, work, light)
    for age_bin in range(len(sfr)):
        sfr[age_bin] = work.sfr[age_bin] * per_mass / YEARS_PER_UNIT


@compiled
def emit(projection: Projection, values: Array, work: Workspace, light: Array, sfr: Array) -> None:
    """Fill `light` [n, source, output] and `sfr` [n, bins] (1/yr) from `values` [n, columns]."""
    for row in range(len(values)):
        emit_one(projection, values[row], work, light[row], sfr[row])


def light_and_sfr(projection: Projection, values: Array) -> tuple[Array, Array]:
    light = np.empty((len(values), 3, projection.outputs))
    sfr = np.empty((len(values), projection.surviving_mass.shape[-1]))
    emit(projection, values, new_workspace(projection), light, sfr)
    return light, sfr
