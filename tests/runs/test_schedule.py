import heapq
import itertools

import numpy as np
import pytest

from quasarfit.runs.schedule import Finished, Step, WorkerDied, schedule


class Simulated:
    """A pool on a pretend clock: each item is how long it takes, and a negative one kills its worker."""

    def __init__(self, size):
        self.size, self.now, self.events, self.order = size, 0.0, [], itertools.count()

    def submit(self, work, task):
        clock, end = self.now, Finished()
        for n, seconds in enumerate(task.items, 1):
            if seconds < 0:
                end = Finished(WorkerDied("poison"))
                break
            clock += seconds
            heapq.heappush(self.events, (clock, next(self.order), task, Step(n, seconds)))
        heapq.heappush(self.events, (clock, next(self.order), task, end))

    def next_event(self):
        self.now, _, task, event = heapq.heappop(self.events)
        return task, event


def run(pool, items, largest_task=64):
    lost, progress = [], []
    hooks = {"give_up": lambda item, cause: lost.append(item), "advance": progress.append}
    done = list(
        schedule(pool, None, iter(items), total=len(items), largest_task=largest_task, shares=2, **hooks)
    )
    assert sum(progress) == len(items)
    return done, lost


@pytest.mark.parametrize(("n", "size"), [(20, 2), (500, 2), (500, 16)])
def test_all_workers_stay_busy_to_the_end(n, size):
    items = np.random.default_rng(0).uniform(0.5, 1.5, n).tolist()
    pool = Simulated(size)
    assert sorted(run(pool, items)[0]) == sorted(items)
    assert pool.now < sum(items) / size + 2


@pytest.mark.parametrize("largest_task", [1, 64, 8192])
def test_only_deadly_items_are_lost(largest_task):
    items = [-float(i) if i in (1, 2, 700, 999) else float(i) for i in range(1000)]
    done, lost = run(Simulated(3), items, largest_task)
    assert sorted(lost) == [-999, -700, -2, -1] and sorted(done + lost) == sorted(items)
