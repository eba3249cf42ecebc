"""A fit as fixed-size arrays, so that one compiled function serves every redshift and candidate model.

N pixels, P nonlinear parameters, E line components, R raw columns (continuum, templates, lines, in that
order). Spectra are lambda f_lambda over x = c ln(lambda), where a line's amplitude is its flux.
"""

from collections.abc import Generator
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from quasarfit.engine.profiles import Shapes
from quasarfit.model.banks import Bank

AGN_PARAMETERS = ("slope", "curve2", "curve3", "curve4", "reddening", "slope_change", "break")
HOST_PARAMETERS = ("tilt", "bend2", "bend3")  # dust and flux calibration, as a factor on the starlight
CONTINUUM_PARAMETERS = AGN_PARAMETERS + HOST_PARAMETERS
LINE_UNIT_KMS = 1000.0  # an amplitude of 1 is a flux of one unit of the spectrum over this velocity


class Axis(NamedTuple):
    """Where the model is evaluated."""

    x: Any  # (N,) km/s
    blur_var: Any  # (N,) variance of the instrument and of the bin, (km/s)²
    features: Any  # (5, N) d ln(continuum) / d of the first five CONTINUUM_PARAMETERS
    basis: Any  # (C, N) the continuum's columns, before that factor
    envelopes: tuple[Any, ...]  # for each family (1, N), or (columns, N) that split its one template


class Wiring(NamedTuple):
    """How parameters and amplitudes reach the columns."""

    index: Any  # (Q,) the entry of theta that each physical parameter adds to its offset; P for none
    offset: Any  # (Q,) Q = 10 for the continua, then 5 for each family and for each line component
    centre: Any  # (E,) x of each line at rest
    column: Any  # (R,) the amplitude that each raw column takes: its own, or that of the one it is tied to
    weight: Any  # (R,) the ratio to that amplitude; 0 in an unused slot
    signed: Any  # (R,) whether the amplitude may be negative


class Priors(NamedTuple):
    """Bounds, and the penalty: constant + v' matrix v - 2 vector' v, for v = theta and v = amplitudes."""

    low: Any
    high: Any
    reach: Any  # (P,) a step over which the model stays about linear
    theta_matrix: Any
    theta_vector: Any
    amplitude_matrix: Any
    amplitude_vector: Any
    constant: Any


class Problem(NamedTuple):
    axis: Axis
    data: Any  # (N,)
    weight: Any  # (N,) 1 / error; 0 in padding
    wiring: Wiring
    priors: Priors
    theta: Any  # (P,) start
    amplitudes: Any  # (R,) start
    tolerance: Any  # stop when a step promises less than this in chi-square
    max_steps: Any
    to_beat: Any = np.float64(np.inf)  # a fit that creeps along far above this loss stops early


class Request(NamedTuple):
    """What restarts, selection, clipping and error draws hand to an executor."""

    problem: Problem
    banks: tuple[Bank, ...]
    shapes: Shapes


class Status(IntEnum):
    RUNNING = 0
    CONVERGED = 1
    OUT_OF_STEPS = 2
    NOT_FINITE = 3


class Solution(NamedTuple):
    theta: Any
    amplitudes: Any
    loss: Any  # chi-square plus the priors' penalties
    residual: Any  # (N,) weighted
    jacobian: Any  # (R + P + 1, N) weighted raw columns, then d model / d theta; the last row is spare
    gram: Any  # (R + P, R + P) of the tied columns and the derivatives
    steps: Any
    status: Any


T = TypeVar("T")
Job = Generator[Request, Solution, T]  # yields requests, is sent their solutions, and returns a T
