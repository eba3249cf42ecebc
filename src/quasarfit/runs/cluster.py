"""Tasks on a dask.distributed cluster.

Each thread of a Dask worker hands its tasks to a worker process of our own, as the local pool does. So a
crash takes no neighbouring task with it, and the cluster needs no particular thread settings.
"""

import logging
import threading
import time
from collections import deque
from queue import Empty, SimpleQueue
from typing import Any

from quasarfit.errors import RunError
from quasarfit.runs.schedule import Finished, Step, Task, Work, WorkerDied
from quasarfit.runs.worker import Worker

RECOUNT_SECONDS = 5.0  # workers of a batch queue come and go
CONNECT_SECONDS = 15

_this_thread = threading.local()


def connect(address: str) -> Any:
    """The command line's client."""
    try:
        from distributed import Client
    except ImportError as error:
        raise RunError("--scheduler needs Dask: pip install 'quasarfit[cluster]'.") from error
    for name in ("distributed", "distributed.client"):  # they log tracebacks of faults that we report
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"No Dask scheduler answers at {address}: {error}.") from error


def fit_task(work: Work, items: list[Any], device: str) -> list[Step | Finished]:
    workers = vars(_this_thread).setdefault("workers", {})
    return list(workers.setdefault(device, Worker(device)).events(work, items))


class Cluster:
    def __init__(self, client: Any, device: str) -> None:
        self._client = client
        self._device = device
        self._running: dict[Any, Task] = {}
        self._done: SimpleQueue[Any] = SimpleQueue()
        self._events: deque[tuple[Task, Step | Finished]] = deque()
        self._recount()

    def submit(self, work: Work, task: Task) -> None:
        # The closure keeps Dask from searching the items for keys of its own.
        items, device = task.items, self._device
        future = self._client.submit(lambda: fit_task(work, items, device), pure=False)
        self._running[future] = task
        future.add_done_callback(self._done.put)

    def next_event(self) -> tuple[Task, Step | Finished] | None:
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            self._recount()
        if not self._events:
            try:
                future = self._done.get(timeout=RECOUNT_SECONDS)
            except Empty:
                return None
            task = self._running.pop(future)
            self._events.extend((task, event) for event in _outcome(future))
        return self._events.popleft()

    def close(self) -> None:
        if self._running and self._client.status == "running":
            self._client.cancel(list(self._running))

    def _recount(self) -> None:
        try:
            self.size = max(1, sum(self._client.nthreads().values()))
        except Exception as error:
            raise _lost(error) from error
        self._counted = time.monotonic()


def _outcome(future: Any) -> list[Step | Finished]:
    from distributed import KilledWorker

    try:
        return list(future.result())
    except KilledWorker:
        return [Finished(WorkerDied("Dask lost each worker that tried it"))]
    except Exception as error:
        raise _lost(error) from error
    finally:
        future.release()


def _lost(error: Exception) -> RunError:
    return RunError(f"The Dask cluster failed ({type(error).__name__}: {error}). The same command resumes.")
