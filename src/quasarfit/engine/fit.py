"""Fits by name: requests made from a choice of components and a start, and their solutions read back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quasarfit.engine.columns import physical
from quasarfit.engine.layout import Layout, make_layout
from quasarfit.engine.priors import make_priors
from quasarfit.engine.problem import Axis, Job, Problem, Request, Solution, Status
from quasarfit.engine.render import render
from quasarfit.engine.routing import Choice, Key
from quasarfit.engine.scope import Scope
from quasarfit.errors import FitError
from quasarfit.prepare.bins import Bins, make_bins
from quasarfit.prepare.filters import window_sum
from quasarfit.prepare.observation import Observation
from quasarfit.spectrum import Array

# Bins for (the search, the final fit), without and with narrow lines or stars in range.
BIN_COUNTS = {False: (512, 512), True: (512, 1536)}
TOLERANCE = 0.1
MAX_STEPS = 40
BLOCK_KMS = 700.0
EXCESS_REACH_KMS = 12_000.0


class Start(NamedTuple):
    """Named values; what is left out starts where the model says, or at zero."""

    parameters: dict[Key, float]
    amplitudes: dict[Key, float]

    def updated(self, other: "Start") -> "Start":
        return Start(self.parameters | other.parameters, self.amplitudes | other.amplitudes)


COLD = Start({}, {})


@dataclass(frozen=True, eq=False)
class Target:
    """An observation in bins, ready to be fitted with any choice of components."""

    observation: Observation
    scope: Scope
    bins: Bins

    @classmethod
    def of(
        cls, observation: Observation, scope: Scope, final: bool, reweighting: "Array | float" = 1.0
    ) -> "Target":
        size = BIN_COUNTS[scope.coverage.has_sharp_features][final]
        density = scope.density ** (0.7 if size > 1000 else 1)
        return cls(observation, scope, make_bins(observation, size, density, reweighting))

    @cached_property
    def axis(self) -> Axis:
        return self.scope.axis(self.bins.x, self.bins.blur_var)

    @cached_property
    def weight(self) -> Array:
        return np.sqrt(self.bins.ivar).astype(np.float32)

    @cached_property
    def noise_share(self) -> Array:
        """The share of each bin's variance that is noise, and not the model's error floor."""
        observation, used = self.observation, self.observation.used
        share = observation.noise_scale**2 / (observation.stated_ivar * observation.variance)[used]
        return np.interp(self.bins.x, observation.x[used], share).clip(0.2)

    def problem(
        self, layout: Layout, start: Start, tolerance: float = TOLERANCE, max_steps: int = MAX_STEPS
    ) -> Problem:
        theta = np.zeros(layout.size)
        theta[: len(layout.free)] = [start.parameters.get(free.key, free.start) for free in layout.free]
        amplitudes = np.array([start.amplitudes.get(key, 0.0) if key else 0.0 for key in layout.keys])
        amplitudes *= layout.wiring.column == np.arange(len(amplitudes))
        priors = make_priors(layout, self.scope, theta, amplitudes, self.axis.basis**2 @ self.bins.ivar)
        data, limits = self.bins.y.astype(np.float32), (np.float64(tolerance), np.int32(max_steps))
        return Problem(self.axis, data, self.weight, layout.wiring, priors, theta, amplitudes, *limits)

    def solve(self, layout: Layout, problem: Problem) -> Job["Fit"]:
        solution = yield Request(
            problem, tuple(family.bank for family in layout.coverage.families), layout.shapes
        )
        if solution.status == Status.NOT_FINITE:
            raise FitError(
                "The fit overflowed: the fluxes or their errors span too many orders of magnitude."
            )
        return Fit(self, layout, problem, solution)

    def fit(
        self, choice: Choice, start: Start = COLD, tolerance: float = TOLERANCE, max_steps: int = MAX_STEPS
    ) -> Job["Fit"]:
        layout = make_layout(self.scope.coverage, choice)
        return self.solve(layout, self.problem(layout, start, tolerance, max_steps))


@dataclass(frozen=True, eq=False)
class Fit:
    target: Target
    layout: Layout
    problem: Problem
    solution: Solution

    @property
    def choice(self) -> dict[str, int]:
        return dict(self.layout.choice)

    @cached_property
    def chi2(self) -> float:
        """Over the bins, without the priors."""
        return float(np.square(self.solution.residual, dtype=np.float64).sum())

    @cached_property
    def raw(self) -> Array:
        """The amplitude of each raw column."""
        return self.layout.wiring.weight * self.solution.amplitudes[self.layout.wiring.column]

    @cached_property
    def physical(self) -> tuple[Array, Array]:
        return physical(np, self.layout.wiring, self.solution.theta)

    @cached_property
    def start(self) -> Start:
        raw = self.raw.tolist()
        parameters = dict(zip(self.layout.entry, self.solution.theta.tolist(), strict=False))
        return Start(parameters, {key: raw[i] for key, i in self.layout.slot.items()})

    @cached_property
    def scatter(self) -> Array:
        """For each bin, the variance of the residuals around it over that which the weights assume.

        Residuals are first summed in blocks of a line's width, where a model's faults and correlated noise
        show far more than in single pixels.
        """
        bins = self.target.bins
        x, weight = bins.x[: bins.filled], self.target.weight[: bins.filled].astype(float)
        starts = np.flatnonzero(np.diff(x // BLOCK_KMS, prepend=np.nan))
        sums, norms = np.add.reduceat([self.solution.residual[: bins.filled] * weight, weight**2], starts, 1)
        total, count = window_sum(
            x[starts], np.stack([sums**2 / norms, np.ones(len(starts))]), EXCESS_REACH_KMS
        )
        return np.interp(bins.x, x[starts], total / count)

    @cached_property
    def excess(self) -> Array:
        """`scatter`, but at least 1."""
        return np.maximum(1, self.scatter)

    @cached_property
    def noise(self) -> Array:
        """The variance of each weighted bin, for errors: the error floor counts only as far as it shows."""
        return np.maximum(self.target.noise_share, self.scatter)

    def kinematics(self, slot: int) -> tuple[float, float]:
        """Velocity and sigma of a line's raw column."""
        velocity, log_sigma = self.physical[1][self.layout.row(slot), :2]
        return float(velocity), float(np.exp(log_sigma))

    def on_bound(self, row: int) -> bool:
        """Whether the velocity or width of a family or line, by its physical row, is free and on a bound."""
        priors, theta = self.problem.priors, self.solution.theta
        entries = (self.layout.entry_at(row, parameter) for parameter in ("velocity", "log_sigma"))
        return any(j is not None and not priors.low[j] < theta[j] < priors.high[j] for j in entries)

    def light(self) -> "Fit":
        """Without the Jacobian, for keeping many."""
        return replace(self, solution=self.solution._replace(jacobian=None, gram=None))

    def refit(
        self, changes: Choice | None = None, start: Start = COLD, tolerance: float = TOLERANCE
    ) -> Job["Fit"]:
        return self.target.fit(self.choice | dict(changes or {}), self.start.updated(start), tolerance)

    def redo(self, **changes: Any) -> Job["Fit"]:
        """The same problem, priors and all, from this solution unless `changes` say otherwise."""
        here = self.problem._replace(
            theta=self.solution.theta, amplitudes=self.solution.amplitudes, to_beat=np.float64(np.inf)
        )
        return self.target.solve(self.layout, here._replace(**changes))

    def moved(self, start: Start, tolerance: float, max_steps: int) -> Job["Fit"]:
        """The same problem, with some parameters started elsewhere, in the hope of a lower loss."""
        theta = self.solution.theta.copy()
        for key, value in start.parameters.items():
            if key in self.layout.entry:
                theta[self.layout.entry[key]] = value
        limits = {"tolerance": np.float64(tolerance), "max_steps": np.int32(max_steps)}
        return self.redo(theta=theta, to_beat=self.solution.loss, **limits)

    def weighted(self, slots: list[int]) -> Array:
        """The part of the model in these raw columns, over the error of each bin."""
        return self.raw[slots] @ self.solution.jacobian[slots]

    @cached_property
    def components(self) -> dict[str, Array]:
        """The model's parts on the observation's own pixels."""
        return render(self.layout, self.target.scope.native, self.raw, *self.physical)

    @cached_property
    def model(self) -> Array:
        return sum(self.components.values(), np.zeros(len(self.target.observation.x)))

    def on(self, observation: Observation) -> "Fit":
        """The same solution, with the pixels marked as in `observation`."""
        marked = replace(self, target=replace(self.target, observation=observation))
        vars(marked).update(vars(self), target=marked.target)  # what is already computed still holds
        return marked
