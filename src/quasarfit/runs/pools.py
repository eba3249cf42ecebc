"""Where tasks run on this machine: in worker processes, or in this one."""

import os
from collections.abc import Generator
from math import ceil
from queue import SimpleQueue
from threading import Thread
from typing import Any, cast

from quasarfit.runs.schedule import Finished, Step, Task, Work
from quasarfit.runs.worker import Worker, events

SPECTRA_PER_WORKER = 8  # fewer take less time to fit than a worker takes to start
BYTES_PER_WORKER = 2**30


def default_workers(n_spectra: int) -> int:
    """As many as the job, the cores allotted to this process and the machine's memory make worthwhile."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if hasattr(os, "sysconf"):
        cores = min(cores, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // BYTES_PER_WORKER)
    return max(1, min(cores, ceil(n_spectra / SPECTRA_PER_WORKER)))


class InProcess:
    """No start-up cost, and no protection from a crash."""

    size = 1
    _events: Generator[Step | Finished] | None = None

    def submit(self, work: Work, task: Task) -> None:
        self._task = task
        self._events = cast("Generator[Step | Finished]", events(work, task.items))

    def next_event(self) -> tuple[Task, Step | Finished]:
        assert self._events
        return self._task, next(self._events)

    def close(self) -> None:
        if self._events:
            self._events.close()


class Processes:
    """Each worker has a thread here, which relays its events."""

    def __init__(self, size: int, device: str) -> None:
        self.size = size
        self._tasks: SimpleQueue[tuple[Work, Task] | None] = SimpleQueue()
        self._events: SimpleQueue[tuple[Task, Any]] = SimpleQueue()
        self._workers = [Worker(device) for _ in range(size)]
        self._threads = [Thread(target=self._relay, args=[worker], daemon=True) for worker in self._workers]
        for thread in self._threads:
            thread.start()

    def submit(self, work: Work, task: Task) -> None:
        self._tasks.put((work, task))

    def next_event(self) -> tuple[Task, Step | Finished]:
        return self._events.get()

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()

    def _relay(self, worker: Worker) -> None:
        for work, task in iter(self._tasks.get, None):
            try:
                for event in worker.events(work, task.items):
                    self._events.put((task, event))
            except Exception as error:  # raised in the main thread, which would otherwise wait for ever
                self._events.put((task, Finished(error)))
        worker.reap()
