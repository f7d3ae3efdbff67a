"""Bayesian Cox regression: the partial likelihood under weak normal priors, sampled with emcee."""

from dataclasses import dataclass

import emcee
import numpy as np

from mdoc.stats.metrics import Floats
from mdoc_training.cohort.nomogram.stepwise import PRIOR_SD
from mdoc_training.cohort.survival.cox import RiskSets, fit_cox

CHAINS, WARM_UP, DRAWS = 8, 200, 1000
_TAILS = 10  # degrees of freedom of the proposal


@dataclass(frozen=True)
class Posterior:
    """Draws of the log hazard ratios, with the diagnostics of their chains."""

    draws: Floats  # draw, chain, coefficient
    acceptance: float

    @property
    def r_hat(self) -> Floats:
        """Gelman and Rubin's R-hat for each coefficient, with each chain split in two."""
        halves = np.concatenate(np.split(self.draws, 2), axis=1)
        within, between = halves.var(axis=0, ddof=1).mean(axis=0), halves.mean(axis=0).var(axis=0, ddof=1)
        return np.asarray(np.sqrt(1 - 1 / len(halves) + between / within))

    @property
    def effective_size(self) -> Floats:
        return np.asarray(CHAINS * DRAWS / emcee.autocorr.integrated_time(self.draws, tol=0))

    @property
    def converged(self) -> bool:
        return bool((self.r_hat < 1.05).all() and (self.effective_size > 400).all())


def sample_posterior(risk_sets: RiskSets, features: Floats, seed: int) -> Posterior:
    """Sample with independent Metropolis-Hastings chains.

    Most proposals are drawn from a t distribution around the mode. The rest are short random steps.
    """
    mode = fit_cox(risk_sets, features, 1 / PRIOR_SD**2)
    centre, root, size = mode.coefficients, np.linalg.cholesky(mode.covariance), features.shape[1]
    whiten = np.linalg.inv(root)

    def log_posterior(betas: Floats) -> Floats:
        return np.asarray(
            risk_sets.log_likelihood(features @ betas.T) - (betas**2).sum(axis=1) / (2 * PRIOR_SD**2)
        )

    def log_proposal(betas: Floats) -> Floats:
        distance = np.square((betas - centre) @ whiten.T).sum(axis=1)
        return np.asarray(-(_TAILS + size) / 2 * np.log1p(distance / _TAILS))

    def fresh(betas: Floats, random: np.random.RandomState) -> tuple[Floats, Floats]:
        stretch = np.sqrt(_TAILS / random.chisquare(_TAILS, (len(betas), 1)))
        proposed = centre + stretch * random.standard_normal(betas.shape) @ root.T
        return proposed, log_proposal(betas) - log_proposal(proposed)

    def short(betas: Floats, random: np.random.RandomState) -> tuple[Floats, Floats]:
        return betas + 2.4 / size**0.5 * random.standard_normal(betas.shape) @ root.T, np.zeros(len(betas))

    random = np.random.RandomState(seed)  # the kind of generator that emcee takes
    dispersed = centre + 2 * random.standard_normal((CHAINS, size)) @ root.T
    moves = [(emcee.moves.MHMove(fresh), 0.8), (emcee.moves.MHMove(short), 0.2)]
    sampler = emcee.EnsembleSampler(CHAINS, size, log_posterior, moves=moves, vectorize=True)
    start = emcee.State(dispersed, random_state=random.get_state())
    sampler.run_mcmc(start, WARM_UP + DRAWS, skip_initial_state_check=True)
    return Posterior(sampler.get_chain(discard=WARM_UP), float(sampler.acceptance_fraction.mean()))
