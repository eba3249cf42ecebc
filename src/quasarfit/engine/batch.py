"""The executor for a GPU: the requests of many jobs, pooled by shape and stepped together under vmap.

A batch keeps a fixed number of fits on the device. Each turn advances them a few steps, hands back those
that ended and gives their slots to waiting requests, so a slow fit holds only its own slot. Turns run in a
thread while the caller's thread resumes the jobs, because a loop on a GPU blocks the thread that launched it.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from quasarfit.engine import steps
from quasarfit.engine.compiled import compiled, prepare_libraries
from quasarfit.engine.executor import resident, shape_key
from quasarfit.engine.problem import Job, Problem, Request, Solution, Status
from quasarfit.engine.profiles import Shapes
from quasarfit.model.banks import Bank

T = TypeVar("T")

SLOTS = 64
JOBS_IN_FLIGHT = 192
RESULTS_PER_JOB = 4  # how far the others may run ahead of a slow job, in multiples of the jobs in flight
STEPS_PER_TURN = 4
TRANSFER = 8  # fits copied to or from the device in one call
BATCH_BYTES = 2**28  # of the states of one batch; a very large model gets fewer slots
MAX_BATCHES = 16  # past this many, idle ones give their memory back

_programs: dict[Hashable, Callable[..., Any]] = {}


class Ticket(NamedTuple):
    """A job, and the place for what it returns or raises."""

    job: Job[Any]
    outcome: Future[Any]


def _put(problems: Problem, slots: Array, newcomers: Problem) -> Problem:
    return jax.tree.map(lambda old, new: old.at[slots].set(new), problems, newcomers)


def _take(solutions: Solution, slots: Array) -> Solution:
    return jax.tree.map(lambda leaf: leaf[slots], solutions)


def _advance(
    problems: Problem, banks: tuple[Bank, ...], states: steps.State, fresh: Array, shapes: Shapes
) -> tuple[steps.State, Array]:
    """The states a few steps on, those of `fresh` slots from their start; and which fits have ended."""

    def one(problem: Problem, state: steps.State, is_fresh: Array) -> tuple[steps.State, Array]:
        state = jax.tree.map(partial(jnp.where, is_fresh), steps.begin(problem), state)
        last = steps.last_step(problem)
        until = jnp.minimum(state.solution.steps + STEPS_PER_TURN, last)
        state = steps.advance(problem, banks, state, until, shapes)
        return state, (state.solution.status != Status.RUNNING) | (state.solution.steps >= last)

    return jax.vmap(one)(problems, states, fresh)


def _transfers(slots: list[int]) -> Iterator[list[int]]:
    """Groups of one size, so that one program copies them all. The last is filled with repeats."""
    for start in range(0, len(slots), TRANSFER):
        group = slots[start : start + TRANSFER]
        yield group + group[-1:] * (TRANSFER - len(group))


class Batch:
    """Fits of one shape and one set of banks. Slots that nobody owns hold a copy of some earlier fit."""

    def __init__(self, first: Request, device: Any, slots: int) -> None:
        state = jax.eval_shape(steps.begin, first.problem)
        state_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
        self.size = max(1, min(slots, BATCH_BYTES // state_bytes))
        self.first, self.device = first, device  # holding the banks keeps their ids from being reused
        self.banks = resident(first.banks, device)
        self.problems = self._in_every_slot(first.problem)
        self.states = self._in_every_slot(jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), state))
        self.fresh = np.ones(self.size, bool)
        self.owners: dict[int, Ticket] = {}
        self.waiting: deque[tuple[Ticket, Problem]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self.owners or self.waiting)

    def turn(self) -> Iterator[tuple[Ticket, Solution]]:
        self._fill()
        arguments = (self.problems, self.banks, self.states, self.fresh)
        self.states, ended = self._call(_advance, *arguments, shapes=self.first.shapes)
        self.fresh = np.zeros(self.size, bool)
        for group in _transfers([slot for slot in np.flatnonzero(ended).tolist() if slot in self.owners]):
            fetched = jax.device_get(self._call(_take, self.states.solution, np.array(group, np.int32)))
            for i, slot in enumerate(dict.fromkeys(group)):
                # Copies, or a fit that is kept would keep its whole group in memory.
                yield self.owners.pop(slot), Solution(*(np.array(leaf[i]) for leaf in fetched))

    def _fill(self) -> None:
        newcomers = {}
        for slot in range(self.size):
            if self.waiting and slot not in self.owners:
                self.owners[slot], newcomers[slot] = self.waiting.popleft()
                self.fresh[slot] = True
        for group in _transfers(list(newcomers)):
            stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *(newcomers[slot] for slot in group))
            self.problems = self._call(_put, self.problems, np.array(group, np.int32), stacked)

    def _in_every_slot(self, tree: T) -> T:
        repeated = jax.tree.map(lambda leaf: np.repeat(np.asarray(leaf)[None], self.size, axis=0), tree)
        return jax.device_put(repeated, self.device)

    def _call(self, function: Callable[..., Any], *arguments: Any, **fixed: Any) -> Any:
        key = (function, shape_key(self.first), self.size, self.device)
        if key not in _programs:
            name = f"{function.__name__} {fixed} {sha256(Path(__file__).read_bytes()).hexdigest()}"
            _programs[key] = compiled(partial(function, **fixed), name, self.device, *arguments)
        return _programs[key](*arguments)


class Batches:
    """All the work that is on one device, or waiting for it."""

    def __init__(self, device: str, slots: int) -> None:
        self.device, self.slots = jax.devices(device)[0], slots
        self.batches: dict[Hashable, Batch] = {}
        prepare_libraries()

    def turn(self, requests: list[tuple[Ticket, Request]]) -> list[tuple[Ticket, Solution]]:
        """Take these requests, advance every batch, and return the fits that ended."""
        with jax.enable_x64(True):
            for ticket, request in requests:
                key = (shape_key(request), *map(id, request.banks))
                if key not in self.batches:
                    self.batches[key] = Batch(request, self.device, self.slots)
                self.batches[key].waiting.append((ticket, request.problem))
            if len(self.batches) > MAX_BATCHES:
                self.batches = {key: batch for key, batch in self.batches.items() if batch.busy}
            return [pair for batch in self.batches.values() if batch.busy for pair in batch.turn()]


def _resume(answers: Iterable[tuple[Ticket, Any]]) -> Iterator[tuple[Ticket, Request]]:
    """The next request of each job that has one. An exception waits for its job's place in the order."""
    for ticket, solution in answers:
        try:
            request = ticket.job.send(solution)
        except StopIteration as end:
            ticket.outcome.set_result(end.value)
        except Exception as error:
            ticket.outcome.set_exception(error)
        else:
            yield ticket, request


def run_all(
    jobs: Iterable[Job[T]], device: str, slots: int = SLOTS, in_flight: int = JOBS_IN_FLIGHT
) -> Iterator[T]:
    """What each job returns, in order. Jobs are taken as there is room, so memory does not grow with them."""
    batches, unstarted = Batches(device, slots), iter(jobs)
    outcomes: deque[Future[T]] = deque()
    requests: list[tuple[Ticket, Request]] = []
    solved: list[tuple[Ticket, Solution]] = []
    with ThreadPoolExecutor(1, "quasarfit-device") as thread:
        while True:
            turn = thread.submit(batches.turn, requests)
            requests = list(_resume(solved))
            while outcomes and outcomes[0].done():
                yield outcomes.popleft().result()
            running = sum(not outcome.done() for outcome in outcomes)
            room = min(in_flight - running, RESULTS_PER_JOB * in_flight - len(outcomes))
            tickets = [Ticket(job, Future()) for job in islice(unstarted, room)]
            outcomes.extend(ticket.outcome for ticket in tickets)
            requests += _resume((ticket, None) for ticket in tickets)
            solved = turn.result()
            if not outcomes:
                return
