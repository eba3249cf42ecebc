"""The GPU's targets in one command: `python -m benchmarks.gpu`. It needs no data and no peer.

`--device cpu` runs the same batched code on the processor: a test of this script, not a timing.
"""

import argparse
import multiprocessing
import os
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice

import jax
import numpy as np

from benchmarks.timing import machine, table, verdict
from quasarfit.engine import batch, executor
from quasarfit.engine.devices import require_device
from quasarfit.engine.fit import Target
from quasarfit.engine.layout import full_choice
from quasarfit.engine.scope import make_scope
from quasarfit.errors import ModelError
from quasarfit.pipeline import fit_job
from quasarfit.prepare.observation import observe
from quasarfit.runs.pools import default_workers
from quasarfit.runs.threads import worker_environment
from quasarfit.settings import make_settings
from quasarfit.simulate import mocks

WITH_HOST = {"z_range": (0.05, 0.35)}
COMPARED = ("log_l1350", "log_l3000", "log_l5100", "log_mbh", "host_fraction_5100")
COMPARED += tuple(
    f"{line}_broad_{key}" for line in ("halpha", "hbeta", "mgii", "civ") for key in ("fwhm", "log_l")
)


def single_model_jobs(spectra):
    """The default model with host, from its own start to convergence on the fine bins: one request each."""
    model = make_settings().model
    for spectrum in spectra:
        observation = observe(spectrum, model)
        scope = make_scope(model, observation)
        yield Target.of(observation, scope, final=True).fit(full_choice(scope.coverage))


def searched_jobs(spectra):
    settings = make_settings(select="none", errors="none")
    return (fit_job(spectrum, settings) for spectrum in spectra)


def default_jobs(spectra):
    settings = make_settings()
    return (fit_job(spectrum, settings) for spectrum in spectra)


def timed(make_jobs, spectra, count, device, slots, start_line):
    """In a worker: compile, wait for the others, and return the clock before and after `count` jobs."""
    try:
        deque(batch.run_all(make_jobs(spectra), device, slots), maxlen=0)
    except BaseException:
        start_line.abort()
        raise
    start_line.wait()
    start = time.monotonic()
    deque(batch.run_all(make_jobs(islice(cycle(spectra), count)), device, slots), maxlen=0)
    return start, time.monotonic()


def differences(spectra, device, slots):
    """In a worker: the default job's values, batched on the device minus looped on the CPU, in errors."""
    batched = batch.run_all(default_jobs(spectra), device, slots)
    pairs = list(zip(batched, map(executor.run, default_jobs(spectra)), strict=True))
    ours, loop = (
        np.array([[result[name] for name in COMPARED] for result in side])
        for side in zip(*pairs, strict=True)
    )
    errors = np.array([[result[f"{name}_err"] for name in COMPARED] for _, result in pairs])
    with np.errstate(all="ignore"):
        distance = np.where(ours == loop, 0, np.abs(ours - loop) / errors)
    return np.nan_to_num(distance[np.isfinite(ours) | np.isfinite(loop)], nan=np.inf, posinf=np.inf)


def rows(options, pool, manager):
    spread, nearby = (
        [mock.spectrum for mock in mocks("survey", options.distinct, 1000, **o)] for o in ({}, WITH_HOST)
    )
    for name, make_jobs, spectra, count, target in (
        ("Single-model fits with host a second", single_model_jobs, nearby, 5 * options.size, 1000),
        ("The same with the search for the minimum, and measured", searched_jobs, nearby, options.size, None),
        ("Spectra a second, whole default job", default_jobs, spread, options.size, 100),
    ):
        arguments = (
            make_jobs,
            spectra,
            count,
            options.device,
            options.slots,
            manager.Barrier(options.workers),
        )
        starts, ends = zip(*pool.map(timed, *([a] * options.workers for a in arguments)), strict=True)
        rate = count * options.workers / (max(ends) - min(starts))
        yield [name, *(verdict(rate, at_least=target) if target else [rate])]
    distance = pool.submit(differences, spread, options.device, options.slots).result()
    yield ["Median difference from the CPU's loop, in errors", f"{np.median(distance):.1g}"]
    yield [
        f"Share of {len(distance)} values within a tenth of their errors",
        *verdict(float(np.mean(distance < 0.1)), at_least=1),
    ]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu")
    parser.add_argument(
        "--workers", type=int, default=default_workers(10**6), help="processes that share the device"
    )
    parser.add_argument("--size", type=int, default=1000, help="whole jobs for each worker (1000)")
    parser.add_argument("--distinct", type=int, default=100, help="mocks, which then repeat (100)")
    parser.add_argument("--slots", type=int, default=batch.SLOTS, help="fits in a batch (%(default)s)")
    options = parser.parse_args()
    os.environ |= worker_environment(options.device)
    try:
        require_device(options.device)
    except ModelError as error:
        parser.error(str(error))
    print(f"{machine()}; {options.workers} workers on {jax.devices(options.device)[0].device_kind}\n")
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(options.workers, context) as pool:
        table(["Case", "Measured", "Target", "Holds"], rows(options, pool, manager))


if __name__ == "__main__":
    main()
