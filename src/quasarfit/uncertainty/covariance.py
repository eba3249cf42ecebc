"""The covariance of a fit's unknowns, with the noise raised wherever the residuals exceed it."""

from functools import cached_property

import numpy as np

from quasarfit.engine.fit import Fit
from quasarfit.engine.linear import invert, linearised
from quasarfit.measure.variations import Values, Variations
from quasarfit.spectrum import Array

STEP = 1e-4  # of each unknown's error, for finite differences


class Covariance:
    def __init__(self, fit: Fit) -> None:
        linear = linearised(fit)
        self.fit, self.active = fit, linear.active
        self.scale = fit.noise**-0.5
        self.rows = linear.rows[self.active] * self.scale
        self.precision = self.rows @ self.rows.T + linear.prior[np.ix_(self.active, self.active)]
        self.matrix = invert(self.precision, 1e-11)
        self.n_amplitudes = len(self.active) - len(fit.layout.free)

    def _sums(self, groups: list[list[int]]) -> Array:
        """(groups, active amplitudes): the derivative of each sum of raw amplitudes."""
        wiring = self.fit.layout.wiring
        members = np.zeros((len(groups), len(wiring.column)))
        for row, slots in zip(members, groups, strict=True):
            row[slots] = wiring.weight[slots]
        return members @ (wiring.column[:, None] == self.active[: self.n_amplitudes])

    def error_of_sums(self, groups: list[list[int]]) -> Array:
        sums, n = self._sums(groups), self.n_amplitudes
        return np.sqrt(np.einsum("ga,ga->g", sums @ self.matrix[:n, :n], sums))

    def velocity_error(self, row: int) -> float:
        """Of a family or a line component, by its row among the physical parameters."""
        entry = self.fit.layout.entry_at(row, "velocity")
        if entry is None:
            return 0.0
        return float(np.sqrt(self.matrix[self.n_amplitudes + entry, self.n_amplitudes + entry]))

    def fit_instead(self, column: Array, slots: list[int]) -> tuple[float, float]:
        """Amplitude and error of a weighted column put in place of these raw columns, all else adapting."""
        layout = self.fit.layout
        parts = {layout.key(i)[0] for i in slots}
        own = {*layout.wiring.column[slots].tolist()}
        own |= {len(layout.keys) + j for key, j in layout.entry.items() if key[0] in parts}
        rest = np.array([k for k, i in enumerate(self.active.tolist()) if i not in own], int)
        column = column * self.scale
        data = (self.fit.solution.residual + self.fit.weighted(slots)) * self.scale
        overlap, adapted = (self.rows @ np.stack([column, data], axis=1))[rest].T
        precision = self.precision[np.ix_(rest, rest)]
        response = np.linalg.solve(precision + np.diag(1e-11 * np.diag(precision)), overlap)
        novelty = max(float(column @ column - overlap @ response), 1e-12)
        return float(column @ data - response @ adapted) / novelty, novelty**-0.5

    def significance(self, slots: list[int]) -> float:
        """Of these raw columns together, in their fitted shape."""
        amplitude, error = self.fit_instead(self.fit.weighted(slots), slots)
        return amplitude / error

    @cached_property
    def steps(self) -> Array:
        return STEP * np.sqrt(np.diag(self.matrix))

    @cached_property
    def variations(self) -> Variations:
        """The best fit, then one small step in each active unknown."""
        solution = self.fit.solution
        unknowns = np.tile(np.concatenate([solution.amplitudes, solution.theta]), (len(self.active) + 1, 1))
        unknowns[1 + np.arange(len(self.active)), self.active] += self.steps
        n = len(solution.amplitudes)
        return Variations(self.fit, unknowns[:, n:], unknowns[:, :n])

    def propagate(self, values: Values) -> dict[str, float]:
        """The 1 sigma error of quantities measured on `variations`."""
        if not values:
            return {}
        table = np.array(list(values.values()))
        with np.errstate(all="ignore"):
            slopes = (table[:, 1:] - table[:, :1]) / self.steps
            errors = np.sqrt(np.einsum("va,va->v", slopes @ self.matrix, slopes))
        return dict(zip(values, errors.tolist(), strict=True))
