"""Whether chains have converged, judged on normalised ranks (Vehtari et al. 2021)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from mwsed.arrays import Array

LEAST_SAMPLES = 1000.0  # effective, for every free parameter
MOST_BETWEEN_ENSEMBLES = 1.01
MOST_BETWEEN_WALKERS = 1.05  # each walker then gives six independent samples or more


@dataclass(frozen=True)
class Diagnostics:
    """For each free parameter. Nested sampling has no chains, and so no R̂ (NaN)."""

    names: tuple[str, ...]
    ess: Array  # effective sample size
    rhat: Array  # between the halves of independent ensembles, in location or in width
    walker_rhat: Array  # between single walkers

    @property
    def ess_min(self) -> float:
        return float(self.ess.min())

    @property
    def rhat_max(self) -> float:
        return float(self.rhat.max())

    @property
    def shortfall(self) -> float:
        """Roughly how many times longer the run would have to be."""
        return max(
            LEAST_SAMPLES / self.ess_min,
            (self.rhat_max - 1) / (MOST_BETWEEN_ENSEMBLES - 1),
            (float(self.walker_rhat.max()) - 1) / (MOST_BETWEEN_WALKERS - 1),
        )

    @property
    def faults(self) -> list[str]:
        """Why the fit has not converged; nothing if it has."""
        faults = []
        if not self.ess_min >= LEAST_SAMPLES:
            faults.append(
                f"{self.names[self.ess.argmin()]} has an effective sample size of "
                f"{self.ess_min:.0f}, under {LEAST_SAMPLES:.0f}"
            )
        for who, rhat, most in (
            ("independent ensembles", self.rhat, MOST_BETWEEN_ENSEMBLES),
            ("walkers", self.walker_rhat, MOST_BETWEEN_WALKERS),
        ):
            if rhat.max() > most:
                name = self.names[rhat.argmax()]
                faults.append(f"{who} disagree on {name} (R-hat {rhat.max():.3f}, over {most})")
        return faults


@lru_cache(maxsize=8)
def _normal_ranks(count: int) -> Array:
    return ndtri((np.arange(count) + 0.5) / count).astype(np.float32)


def rank_normalise(samples: Array) -> Array:
    """Along all axes but the first."""
    flat = np.ascontiguousarray(samples).reshape(len(samples), -1)
    normal = np.empty(flat.shape, np.float32)
    np.put_along_axis(normal, flat.argsort(axis=1), _normal_ranks(flat.shape[1]), axis=1)
    return normal.reshape(samples.shape)


def scale_reduction(chains: Array) -> Array:
    """Gelman and Rubin's R̂ of [parameter, chain, draw]."""
    within = np.maximum(chains.var(axis=2, ddof=1).mean(axis=1), 1e-12)
    return np.sqrt(1 - 1 / chains.shape[2] + chains.mean(axis=2).var(axis=1, ddof=1) / within)


def effective_sample_size(chains: Array) -> Array:
    """Of [parameter, chain, draw], from the scatter of the means of many independent chains.

    Unlike a sum over autocorrelations, this misses no correlation that outlasts the run.
    """
    _, count, length = chains.shape
    variance_of_mean = chains.mean(axis=2).var(axis=1, ddof=1) / count
    return np.minimum(chains.var(axis=(1, 2)) / variance_of_mean, count * length)


def diagnose(names: tuple[str, ...], samples: Array) -> Diagnostics:
    """Of samples [parameter, ensemble, walker, step], with an even number of steps."""
    parameters, ensembles, _, steps = samples.shape
    normal = rank_normalise(samples)
    walkers = normal.reshape(parameters, -1, steps)
    halves = np.concatenate(np.split(normal, 2, axis=3), axis=1)
    halves = halves.reshape(parameters, 2 * ensembles, -1)
    rhat = np.maximum(scale_reduction(halves), scale_reduction(np.abs(halves)))
    statistics = effective_sample_size(walkers), rhat, scale_reduction(walkers)
    return Diagnostics(names, *(values.astype(float) for values in statistics))
