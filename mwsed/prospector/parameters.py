"""An mwsed Model in Prospector's terms: its parameter table, and what FSPS needs to be told."""

from typing import Any

import numpy as np
from prospect.models.priors import TopHat

from mwsed.arrays import Array
from mwsed.compiled import compiled
from mwsed.model.model import Model
from mwsed.model.parameters import COLUMN, describe
from mwsed.model.priors import Prior
from mwsed.model.sfh import BURST_YEARS, REFERENCE_REDSHIFT, age_edges, relative_sfr

# Prospector-α's physics, as FSPS's switches. FSPS ignores the IGM at zred = 0.
FSPS_SETTINGS = {
    "sfh": 3,
    "imf_type": 1,
    "dust_type": 4,
    "add_dust_emission": True,
    "add_neb_emission": True,
    "add_neb_continuum": True,
    "nebemlineinspec": True,
    "gas_logu": -2.0,
    "add_igm_absorption": True,
}
# Optimisers start at these quantiles of the prior, else at its median: an ordinary galaxy.
START_QUANTILES = {"logzsol": 0.8, "dust2": 0.02, "dust_index": 0.75}


class PriorEntry(TopHat):
    """A parameter's bounds, and a range for Prospector to draw starting points from.

    The density is the Model's joint one, which Prospector's one prior a parameter cannot hold.
    """

    def __init__(self, prior: Prior, likely: Array) -> None:
        super().__init__(name=str(prior), mini=likely[0], maxi=likely[1])
        self.support = prior.support

    def bounds(self, **_: Any) -> tuple[float, float]:
        return self.support

    def __repr__(self) -> str:
        return self.name


def free_entries(model: Model) -> dict[str, dict[str, Any]]:
    start = model.from_unit_cube([START_QUANTILES.get(name, 0.5) for name in model.free])
    draws = model.draw(1000, np.random.default_rng(0))
    entries = {}
    for name in model.free:
        likely = np.percentile(draws[name], [5, 95])
        entries[name] = {
            "N": 1,
            "isfree": True,
            "init": start[name].item(),
            "prior": PriorEntry(model.priors[name], likely),
            "units": describe(name).description,
            "init_disp": 0.01 * np.ptp(likely),
            "disp_floor": 0.001 * np.ptp(likely),
        }
    return entries


@compiled
def _relative_sfr(values: Array, continuity: bool, burst_share: float, bins: int) -> Array:
    sfr = np.zeros(bins)
    relative_sfr(values, continuity, burst_share, sfr)
    return sfr


def fsps_parameters(model: Model, values: Array, redshift: float, cosmology: Any) -> dict[str, Any]:
    """For a row of the kernel's values. `mass` is formed mass, but sums to the stellar mass."""
    now, reference = cosmology.age([max(redshift, 0), REFERENCE_REDSHIFT]).to_value("yr")
    edges = age_edges(np.array(model.age_edges), now, reference)
    if model.burst_share:
        edges = np.insert(edges, 1, BURST_YEARS)
    sfr = _relative_sfr(values, model.sfh == "continuity", model.burst_share, len(edges) - 1)
    # FSPS divides by each bin's SFR.
    formed = np.maximum(sfr, 1e-20) * np.diff(edges)
    log_edges = np.log10(np.maximum(edges, 1.0))
    return {
        "zred": redshift,
        "agebins": np.transpose([log_edges[:-1], log_edges[1:]]),
        "mass": 10 ** values[COLUMN["log_mass"]] * formed / formed.sum(),
        "gas_logz": values[COLUMN["logzsol"]],
        **{name: values[COLUMN[name]] for name in ("dust1", "fagn", "agn_tau")},
    }
