"""Share work among workers that may die. Local processes, Dask and this process all go through here."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import Any, NamedTuple, Protocol

MAX_PIECES = 64  # into which the rest of a task is cut when its worker dies
ATTEMPTS_ALONE = 2  # one death may be somebody's `kill`, or a neighbour's use of memory


class Step(NamedTuple):
    """A worker's word that it has dealt with one more item.

    n_safe: how many of the task's first items would not have to be done again if it died now.
    """

    n_safe: int
    output: Any = None


class Finished(NamedTuple):
    """The last event of a task. `error` is None when all went well."""

    error: BaseException | None = None


class WorkerDied(Exception):
    """A task was lost, possibly by the fault of one of its items."""


Work = Callable[[list[Any]], Iterator[Step]]


@dataclass(eq=False)
class Task:
    items: list[Any]
    deaths: int = 0
    n_steps: int = 0
    n_safe: int = 0


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many tasks can run at once."""

    def submit(self, work: Work, task: Task) -> None: ...

    def next_event(self) -> tuple[Task, Step | Finished] | None:
        """Wait for news of a task. None says only that `size` may have changed."""

    def close(self) -> None:
        """Stop whatever is still running."""


def schedule(
    pool: Pool,
    work: Work,
    items: Iterable[Any],
    *,
    total: int,
    largest_task: int,
    shares: int,
    give_up: Callable[[Any, str], None],
    advance: Callable[[int], None],
) -> Iterator[Any]:
    """Run `work` over the `total` items, and yield the steps' outputs as they come.

    Each task takes 1/`shares` of a worker's part of what is left, so tasks shrink towards the end and all
    workers finish together. `give_up(item, cause)` is told of an item that kills its worker whenever tried.
    """
    fresh = iter(items)
    retries: deque[Task] = deque()
    n_running = 0
    while total or retries or n_running:
        while (total or retries) and n_running < pool.size:
            size = 0 if retries else min(largest_task, ceil(total / (shares * pool.size)))
            pool.submit(work, retries.popleft() if retries else Task(list(islice(fresh, size))))
            total -= size
            n_running += 1
        if (news := pool.next_event()) is None:
            continue
        task, event = news
        if isinstance(event, Step):
            task.n_steps += 1
            task.n_safe = event.n_safe
            advance(1)
            yield event.output
            continue
        n_running -= 1
        if isinstance(event.error, WorkerDied):
            advance(task.n_safe - task.n_steps)
            if len(task.items) == 1 and not task.n_safe and task.deaths + 1 >= ATTEMPTS_ALONE:
                give_up(task.items[0], str(event.error))
                advance(1)
            else:
                retries.extend(_pieces(task))
        elif event.error:
            raise event.error


def _pieces(task: Task) -> list[Task]:
    rest = task.items[task.n_safe :]
    size = ceil(len(rest) / MAX_PIECES) or 1
    deaths = task.deaths + 1 if len(task.items) == 1 else 0
    return [Task(rest[start : start + size], deaths) for start in range(0, len(rest), size)]
