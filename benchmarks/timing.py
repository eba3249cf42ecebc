"""What a command costs, and the Markdown that reports it."""

import os
import pickle
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from quasarfit import cache
from quasarfit.runs import open_run
from quasarfit.runs.threads import ONE_THREAD

DRIVERS = Path(__file__).with_name("drivers")
QUASARFIT = Path(sys.executable).with_name("quasarfit")
ONE_CORE = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "NPROC": "1"}  # for a peer's older JAX


class Skipped(Exception):
    """A case lacks an input or a peer."""


class Usage(NamedTuple):
    cpu: float  # seconds, of the command and all its workers
    wall: float
    peak_mb: float  # of its largest process


def measure(*command, env=None):
    """Run a command to its end with single-threaded libraries, whose idle threads would count as CPU time."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=os.environ | ONE_THREAD | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(process.args)[:300]} failed:\n{log.read()[-3000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(usage.ru_utime + usage.ru_stime, wall, megabytes)


def best_of(repeats, run):
    return min(run() for _ in range(repeats))


def warm(run):
    """The outcome of a run that compiled nothing: one that adds to the cache is done again."""
    before = set(cache.folder().glob("*"))
    outcome = run()
    return outcome if set(cache.folder().glob("*")) == before else run()


@dataclass(frozen=True, eq=False)
class Bench:
    """The inputs and peers that were named, and a folder to work in."""

    work: Path
    data: Path | None = None
    qsospec: Path | None = None
    sheap: Path | None = None
    size: int | None = None
    peer_size: int = 16
    keep: Path | None = None

    def need(self, option):
        if getattr(self, option) is None:
            raise Skipped(f"it needs --{option}")
        return getattr(self, option)

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.work))

    def fit(self, inputs, *options, workers=1, env=None):
        """What one `quasarfit fit` costs, and its run folder."""
        out, hardware = self.folder(), ("--workers", workers, "--device", "cpu")
        usage = measure(QUASARFIT, "fit", *inputs, "-o", out, *hardware, *options, env=env)
        status = open_run(out).read_columns(["status"])["status"]
        if failed := sum(status != "ok"):
            print(f"{failed} of {len(status)} spectra failed, which flatters this time.", file=sys.stderr)
        return usage, out

    def warm_fit(self, *arguments, **options):
        return warm(lambda: self.fit(*arguments, **options))

    def fit_in_memory(self, spectra, settings, repeats=1):
        """Results, CPU seconds a spectrum once compiled, and peak memory."""
        source, target = (self.folder() / "spectra.pickle" for _ in range(2))
        source.write_bytes(pickle.dumps((spectra, settings, repeats)))
        usage = warm(lambda: measure(sys.executable, DRIVERS / "with_quasarfit.py", source, target))
        results, seconds = pickle.loads(target.read_bytes())
        return results, seconds / len(spectra), usage.peak_mb


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    processor = names[0] if names else platform.machine()
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, JAX {version('jax')}"


def verdict(value, at_least=None, at_most=None):
    """The cells of a figure, its target, and whether it holds."""
    if at_most is None:
        target, holds = f"≥ {at_least:g}", value >= at_least
    elif at_least is None:
        target, holds = f"≤ {at_most:g}", value <= at_most
    else:
        target, holds = f"{at_least:g} to {at_most:g}", at_least <= value <= at_most
    return [value, target, "yes" if holds else "**no**"]


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return str(value)


def table(header, rows):
    """Print each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = [*map(_cell, row), *[""] * (len(header) - len(row))]
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
