"""The default sampler: independent emcee ensembles, run until they have converged."""

import numpy as np
from emcee import EnsembleSampler, State

from mwsed.arrays import Array
from mwsed.inference.annealing import anneal
from mwsed.inference.chains import Chains
from mwsed.inference.convergence import diagnose
from mwsed.inference.mixture import make_mixture, refit, split_heaviest
from mwsed.inference.moves import MixtureMove
from mwsed.inference.posterior import Posterior
from mwsed.inference.powell import climb

ENSEMBLES = 2
PARTICLES = 512  # annealed for each ensemble
WALKERS = 128
STEPS = 16  # kept from each walker
POWELL_STARTS = 2  # for each ensemble
COMPONENTS = 8
BURN_IN = 2
BURN_SUB = 3
FIRST_SUBSTEPS = 14
EM_STEPS = 5
MAX_EVALUATIONS = 5e6


class Ensemble:
    def __init__(self, posterior: Posterior, rng: np.random.Generator, particles: int) -> None:
        self.posterior, size = posterior, posterior.dimensions
        prior = make_mixture(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
        self.move = MixtureMove(posterior.log_weight, prior, rng)
        scores, log_weight = anneal(self.move, rng.standard_normal((particles, size)))
        self.optima = self._optimise(scores)
        trace = []
        for _ in range(BURN_IN):
            for _ in range(3):
                self.move.advance(scores, log_weight, BURN_SUB)
                trace.append(scores.copy())
            self.learn(np.concatenate(trace[-4:]), particles, COMPONENTS)
        self.scores = np.concatenate([self.optima, rng.permutation(scores)])[:WALKERS]

    def _optimise(self, scores: Array) -> Array:
        """From the best particle of each of the heaviest components."""
        mixture = self.move.mixture
        best = scores[np.argsort(self.posterior.log_density(scores))[-POWELL_STARTS:]]
        axes = mixture.roots[mixture.weights.argmax()].T
        return np.array([climb(self.posterior, start, axes) for start in best])

    def learn(self, points: Array, distinct: float, components: int) -> None:
        grown = split_heaviest(self.move.mixture, components)
        self.move.mixture = refit(grown, points, np.ones(len(points)), distinct, EM_STEPS)

    def run(self, steps: int, substeps: int, *, tuning: bool) -> Array:
        """Scores [walker, step, d]."""
        self.move.substeps, self.move.tuning = substeps, tuning
        log_density = self.posterior.log_density
        sampler = EnsembleSampler(*self.scores.shape, log_density, moves=self.move, vectorize=True)
        start = State(self.scores, log_density(self.scores))
        self.scores = sampler.run_mcmc(start, steps, skip_initial_state_check=True).coords
        return sampler.get_chain().swapaxes(0, 1)


def sample_with_emcee(posterior: Posterior, rng: np.random.Generator, effort: float) -> Chains:
    ensembles = [Ensemble(posterior, child, PARTICLES) for child in rng.spawn(ENSEMBLES)]
    substeps, components = FIRST_SUBSTEPS, COMPONENTS
    while True:
        for ensemble in ensembles:
            ensemble.run(2, substeps, tuning=True)
        scores = np.array([e.run(STEPS, substeps, tuning=False) for e in ensembles])
        diagnostics = diagnose(posterior.names, posterior.parameters(scores))
        if not diagnostics.faults or posterior.evaluations > MAX_EVALUATIONS * effort:
            optima = np.concatenate([e.optima for e in ensembles])
            return Chains(np.concatenate(scores), optima, diagnostics)
        substeps = int(substeps * 1.7)
        components = min(components + 4, 24)
        for ensemble in ensembles:
            ensemble.learn(
                scores.reshape(-1, posterior.dimensions), diagnostics.ess.mean(), components
            )
