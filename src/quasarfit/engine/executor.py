"""The stream of fit requests, and the executor that runs them one at a time on the CPU."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np

from quasarfit.engine import steps
from quasarfit.engine.compiled import compiled, prepare_libraries
from quasarfit.engine.problem import Job, Request, Solution
from quasarfit.model.banks import Bank

T = TypeVar("T")

_solvers: dict[Hashable, Callable[..., Solution]] = {}
_resident: dict[tuple[int, Any], tuple[Bank, Bank]] = {}
MAX_RESIDENT = 32


def shape_key(request: Request) -> Hashable:
    problem = request.problem
    arrays = (problem.axis.basis, *problem.axis.envelopes, problem.theta, problem.wiring.centre)
    banks = tuple(bank.values.shape for bank in request.banks)
    return request.shapes, banks, tuple(array.shape for array in arrays)


def resident(banks: tuple[Bank, ...], device: Any) -> tuple[Bank, ...]:
    """The banks on the device, sent once. Holding the originals keeps their ids from being reused."""
    if len(_resident) > MAX_RESIDENT:
        _resident.clear()
    for bank in banks:
        if (id(bank), device) not in _resident:
            _resident[id(bank), device] = (bank, jax.device_put(bank, device))
    return tuple(_resident[id(bank), device][1] for bank in banks)


def solve(request: Request) -> Solution:
    with jax.enable_x64(True):
        device = jax.devices("cpu")[0]
        banks = resident(request.banks, device)
        key = shape_key(request)
        if key not in _solvers:
            prepare_libraries()
            function = partial(steps.solve, shapes=request.shapes)
            _solvers[key] = compiled(function, f"solve {request.shapes}", device, request.problem, banks)
        return Solution(*map(np.asarray, _solvers[key](request.problem, banks)))


def run(job: Job[T]) -> T:
    """Answer a job's requests until it returns."""
    try:
        request = next(job)
        while True:
            request = job.send(solve(request))
    except StopIteration as end:
        return end.value
