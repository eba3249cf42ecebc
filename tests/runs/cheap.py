"""A fitter that costs nothing, and inputs for it, for the tests of scheduling."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quasarfit.readers import ReadOptions
from quasarfit.result import Curves, Result
from quasarfit.runs.execute import Job
from quasarfit.runs.resources import Resources
from quasarfit.settings import make_settings

WAVE = np.linspace(4000.0, 6000.0, 120)


@dataclass(frozen=True)
class Cheap:
    """Reports the mean flux as `snr`. Notes each fit in `log`, and crashes on the ids it is told to."""

    log: Path | None = None
    seconds: float = 0.0
    dies_on: tuple = ()
    raises_on: tuple = ()

    def __call__(self, spectra, settings, device):
        for spectrum in list(spectra) if device == "gpu" else spectra:  # a batched engine reads ahead
            if spectrum.id in self.dies_on:
                os.kill(os.getpid(), signal.SIGKILL)
            if spectrum.id in self.raises_on:
                raise ZeroDivisionError("a bug")
            if self.log:
                with open(self.log, "a") as log:
                    log.write(f"{spectrum.id} {os.getpid()} {os.getppid()}\n")
            time.sleep(self.seconds)
            values = {"id": spectrum.id, "file": spectrum.file, "status": "ok", "reliable": True}
            values |= {"z": spectrum.z, "snr": spectrum.flux.mean() * 1e17, "n_pixels": spectrum.wave.size}
            pixels = np.zeros(spectrum.wave.size, np.uint8)
            curves = Curves(
                spectrum.wave, spectrum.flux, spectrum.ivar**-0.5, pixels, {"continuum": spectrum.flux}
            )
            yield Result(
                values, curves=curves, details={"seed": settings.seed}, draws={"snr": np.arange(3.0)}
            )


def write_spectrum(path, level):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = np.c_[WAVE, np.full(WAVE.size, level), np.ones(WAVE.size)]
    np.savetxt(path, columns, fmt="%.3f", header="wavelength flux error")


def write_spectra(folder, n):
    """Spectrum i is called s00i, and its flux is i + 1."""
    for i in range(n):
        write_spectrum(folder / f"s{i:03}.txt", i + 1)
    return folder


def job(inputs, out, *, seed=0, z=0.2, workers=1, client=None, fitter=None, **fields):
    return Job(
        [str(path) for path in (inputs if isinstance(inputs, list) else [inputs])],
        Path(out),
        make_settings(seed=seed),
        ReadOptions(z=z, flux_unit="1e-17 erg/s/cm2/Angstrom"),
        Resources(workers, "cpu", client),
        fitter=fitter or Cheap(),
        **fields,
    )


def logged(log):
    """(id, worker's process, its parent) of each fit begun."""
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    return [
        (name, int(pid), int(parent)) for name, pid, parent in (x.split() for x in lines if x[-1] == "\n")
    ]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
