"""Nested sampling with dynesty, which also gives the evidence."""

import numpy as np
from dynesty import NestedSampler
from scipy.special import ndtri

from mwsed.inference.annealing import resample
from mwsed.inference.chains import Chains
from mwsed.inference.convergence import Diagnostics
from mwsed.inference.posterior import Posterior

LIVE_POINTS = 600
SAMPLES = 4096
TOLERANCE = 0.05  # in ln evidence, of what the live points may still add
MAX_EVALUATIONS = 2e7


def sample_with_dynesty(posterior: Posterior, rng: np.random.Generator, effort: float) -> Chains:
    """`posterior` must sample the mass explicitly, so that its weight is the likelihood."""
    sampler = NestedSampler(
        lambda scores: posterior.log_weight(scores[None])[0],
        ndtri,
        posterior.dimensions,
        nlive=round(LIVE_POINTS * max(effort, 1)),
        sample="rwalk",
        walks=20 + 3 * posterior.dimensions,
        bootstrap=0,
        rstate=rng,
    )
    budget = MAX_EVALUATIONS * effort
    sampler.run_nested(dlogz=TOLERANCE, maxcall=budget, print_progress=False)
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
