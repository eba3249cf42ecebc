"""The hardware that a job may use. None of this is a setting: it never changes a row."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from quasarfit.errors import ModelError
from quasarfit.runs.pools import SPECTRA_PER_WORKER, InProcess, Processes, default_workers
from quasarfit.runs.schedule import Pool, Work, schedule

LARGEST_TASK = {"cpu": 64, "gpu": 8192}  # a GPU's batches run part empty at the end of each task

MOST_WORKERS = {"cpu": 4096, "gpu": 8}  # the Python between fits takes several cores to keep one GPU busy


@dataclass(frozen=True)
class Resources:
    """workers: local processes, or None to choose. client: a Dask client, which replaces them."""

    workers: int | None = None
    device: str = "auto"
    client: Any = None

    def checked(self) -> "Resources":
        """These resources with the device chosen. Raises ModelError if they cannot be had."""
        from quasarfit.engine.devices import default_device, require_device

        if self.workers is not None and (not isinstance(self.workers, int) or self.workers < 1):
            raise ModelError(f"workers must be a whole number, 1 or more, not {self.workers!r}.")
        if self.device not in ("auto", *LARGEST_TASK):
            raise ModelError(f"device must be cpu or gpu, not {self.device!r}.")
        if self.device == "auto":  # this machine says nothing of a cluster's
            return replace(self, device="cpu" if self.client else default_device())
        if not self.client:
            require_device(self.device)
        return self

    def map(
        self,
        work: Work,
        items: Iterable[Any],
        total: int,
        *,
        give_up: Callable[[Any, str], None],
        advance: Callable[[int], None] = lambda n: None,
        isolate: bool = False,
    ) -> Iterator[Any]:
        """`schedule` on a pool that suits the job. `isolate` keeps even a small job out of this process."""
        with closing(self._pool(total, isolate)) as pool:
            taper = self.device == "cpu" and (self.client or pool.size > 1)
            yield from schedule(
                pool,
                work,
                items,
                total=total,
                largest_task=LARGEST_TASK[self.device],
                shares=2 if taper else 1,
                give_up=give_up,
                advance=advance,
            )

    def _pool(self, total: int, isolate: bool) -> Pool:
        if self.client:
            from quasarfit.runs.cluster import Cluster

            return Cluster(self.client, self.device)
        size = min(total, self.workers or min(default_workers(total), MOST_WORKERS[self.device]))
        if size <= 1 and total <= SPECTRA_PER_WORKER and not isolate:
            return InProcess()
        return Processes(size, self.device)
