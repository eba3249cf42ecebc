"""What a fit's Jacobian says about nearby models, without fitting them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from quasarfit.engine.fit import Fit
from quasarfit.spectrum import Array


@dataclass(frozen=True, eq=False)
class Linearised:
    """A fit around its minimum. Unknowns are numbered as in the Gram matrix: amplitudes, then theta."""

    fit: Fit

    @cached_property
    def active(self) -> NDArray[np.intp]:
        """The amplitudes in use and the parameters that are free."""
        layout, solution = self.fit.layout, self.fit.solution
        amplitudes = np.flatnonzero(solution.amplitudes != 0)
        return np.concatenate([amplitudes, len(layout.keys) + np.arange(len(layout.free))])

    @cached_property
    def prior(self) -> Array:
        """The precision of all unknowns without data. Bounds count as a Gaussian of their variance."""
        priors, n = self.fit.problem.priors, len(self.fit.layout.keys)
        matrix = np.zeros_like(self.fit.solution.gram)
        matrix[:n, :n] = priors.amplitude_matrix
        matrix[n:, n:] = priors.theta_matrix + np.diag(12 / np.maximum(priors.high - priors.low, 1e-9) ** 2)
        return matrix

    @cached_property
    def rows(self) -> Array:
        """(R + P, N): the Jacobian, with tied columns added to those that they are tied to."""
        wiring, rows = self.fit.layout.wiring, self.fit.solution.jacobian[:-1].copy()
        for i in np.flatnonzero(wiring.column != np.arange(len(wiring.column))):
            rows[wiring.column[i]] += wiring.weight[i] * rows[i]
        return rows

    @cached_property
    def inverse(self) -> Array:
        """The covariance of the active unknowns, for the noise as stated."""
        return invert((self.fit.solution.gram + self.prior)[np.ix_(self.active, self.active)], 3e-6)

    def gains(self, candidates: Array, most: float) -> tuple[Array, Array, Array]:
        """For each weighted column (C, N), added with an amplitude from 0 to `most` while all else adapts:
        the gain in chi-square, the amplitude, and the change of the active unknowns (A, C)."""
        overlap = (self.rows @ candidates.T)[self.active].astype(float)
        response = self.inverse @ overlap
        norm = np.einsum("cn,cn->c", candidates, candidates)
        novelty = np.maximum(norm - np.einsum("ac,ac->c", overlap, response), 1e-5 * norm + 1e-12)
        pull = candidates @ self.fit.solution.residual
        amplitude = np.clip(pull / novelty, 0, most)
        return amplitude * (2 * pull - amplitude * novelty), amplitude, -response * amplitude

    def cost_of_losing(self, unknowns: list[int], frozen: list[int]) -> float:
        """The rise in chi-square if these went to zero, `frozen` stayed, and all else adapted (Wald)."""
        solution, tested = self.fit.solution, set(unknowns)
        lost = [i for i in self.active.tolist() if i in tested]
        if not lost:
            return 0.0
        rest = np.setdiff1d(self.active, [*lost, *frozen], assume_unique=True)
        matrix = solution.gram + self.prior
        values = np.concatenate([solution.amplitudes, solution.theta])[lost]
        pull = matrix[np.ix_(rest, lost)] @ values
        others = matrix[np.ix_(rest, rest)] * (1 + 3e-6 * np.eye(len(rest)))
        return float(
            values @ solution.gram[np.ix_(lost, lost)] @ values - pull @ np.linalg.solve(others, pull)
        )


@lru_cache(maxsize=2)
def linearised(fit: Fit) -> Linearised:
    """Growing, challenging and pruning often ask about the same fit in turn."""
    return Linearised(fit)


def invert(precision: Array, ridge: float) -> Array:
    scale = np.diag(precision) ** -0.5
    scale = np.outer(scale, scale)
    return np.linalg.inv(precision * scale + ridge * np.eye(len(scale))) * scale
