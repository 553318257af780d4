"""Nested sampling with dynesty, which also gives the evidence."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from dynesty import NestedSampler
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from scipy.special import ndtr, ndtri

from mwsed.arrays import Array
from mwsed.inference.annealing import resample
from mwsed.inference.chains import Chains
from mwsed.inference.convergence import Diagnostics
from mwsed.inference.mixture import component_densities, prior_mixture, refit, split_heaviest
from mwsed.inference.moves import MixtureMove
from mwsed.inference.posterior import Posterior

LIVE_POINTS = 1500
QUEUE = 256  # new points made at once
STEPS_PER_DIMENSION = 12  # from a live point to a new one; with 4, widths come out 10% narrow
POINTS_PER_COMPONENT, MOST_COMPONENTS = 250, 24
SAMPLES = 4096
TOLERANCE = 0.05  # in ln evidence, of what the live points may still add
LAST_SCORE = 8.0  # dynesty's unit cube cannot tell scores apart beyond this
MAX_EVALUATIONS = 1e8


class BatchWalk(InternalSampler):
    """Makes a queue of new live points at once, by mixture moves within the likelihood bound.

    dynesty's own random walk takes one likelihood at a time, and stays so near its start that
    these posteriors' medians move by 0.4σ.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.log_likelihood = options["log_likelihood"]
        self.bound = -np.inf
        mixture = prior_mixture(options["ndim"])
        self.move = MixtureMove(self._inside, mixture, options["rng"])

    def _inside(self, scores: Array) -> Array:
        inside = self.log_likelihood(scores) > self.bound
        return np.where(inside & (np.abs(scores).max(axis=1) < LAST_SCORE), 0.0, -np.inf)

    def prepare_sampler(
        self, *, loglstar: float, points: list[Array], nested_sampler: Any, **unused: Any
    ) -> list[SamplerReturn]:
        self.bound, starts = loglstar, np.array(points)
        # A mixture fitted to the starts would carry outliers inwards faster than it returns them.
        live = nested_sampler.live_v[~np.isin(nested_sampler.live_u[:, 0], starts[:, 0])]
        components = min(len(live) // POINTS_PER_COMPONENT, MOST_COMPONENTS)
        mixture = split_heaviest(self.move.mixture, components)
        densities = component_densities(mixture, live)[0]
        self.move.mixture = refit(live, densities, np.ones(len(live)))
        scores = ndtri(starts)
        steps = STEPS_PER_DIMENSION * max(scores.shape[1], 4)
        self.move.advance(scores, np.zeros(len(scores)), steps)
        found = zip(ndtr(scores), scores, self.log_likelihood(scores).tolist(), strict=True)
        return [SamplerReturn(*point, steps, [], None, {}) for point in found]

    @staticmethod
    def sample(prepared: SamplerReturn) -> SamplerReturn:
        return prepared


def sample_with_dynesty(posterior: Posterior, rng: np.random.Generator, effort: float) -> Chains:
    """`posterior` must be explicit, so that its weight is the likelihood."""

    def log_likelihood(scores: Array) -> Array:
        # dynesty would copy a bound method's object, and its count of evaluations with it.
        return posterior.log_weight(scores)

    sampler = NestedSampler(
        lambda scores: log_likelihood(scores[None])[0],
        ndtri,
        posterior.dimensions,
        nlive=round(LIVE_POINTS * max(effort, 1)),
        bound="none",
        sample=BatchWalk(
            log_likelihood=log_likelihood, ndim=posterior.dimensions, rng=rng.spawn(1)[0]
        ),
        first_update={"min_ncall": 0, "min_eff": 100},
        pool=SimpleNamespace(map=map),  # dynesty keeps a queue only for a pool
        queue_size=QUEUE,
        rstate=rng,
    )
    budget = MAX_EVALUATIONS * effort
    sampler.run_nested(dlogz=TOLERANCE, maxcall=budget, print_progress=False, save_bounds=False)
    run = sampler.results
    weights = run.importance_weights()
    kept = rng.permutation(resample(weights, SAMPLES, rng))
    ess = 1 / np.sum((np.bincount(kept) / SAMPLES) ** 2)
    each = np.ones(posterior.dimensions)
    return Chains(
        scores=run.samples[kept][None],
        optima=run.samples[-1:],
        diagnostics=Diagnostics(posterior.names, ess * each, np.nan * each, np.nan * each),
        log_evidence=float(run.logz[-1]),
        log_evidence_err=float(run.logzerr[-1]),
        unfinished="nested sampling had not reached the peak" * (posterior.evaluations > budget),
    )
