"""Fit with qsospec 0.1.1: `python with_qsospec.py on|off OUT.json IN.npz...`, for its Balmer continuum.

Each IN holds one dereddened spectrum as arrays, because qsospec's own SDSS reader inverts the mask.
OUT holds the CPU seconds of each fit, which is made in memory: no run folder, figure or host.
"""

import json
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import qsospec

LYA = 1215.67


def without_balmer(spectrum):
    """The configuration that qsospec would choose, but for the Balmer continuum."""
    config = qsospec.GlobalContinuumConfig
    default = config.lya_safe() if spectrum.wave_rest[spectrum.valid_mask].min() < LYA else config()
    return replace(default, balmer_pseudocontinuum=replace(default.balmer_pseudocontinuum, enabled=False))


def fit(file, balmer):
    given = np.load(file)
    spectrum = qsospec.Spectrum.from_arrays(
        given["wave"],
        given["flux"],
        ivar=given["ivar"],
        z=float(given["z"]),
        flux_unit="cgs",
        flux_scale=float(given["unit"]),
        galactic_extinction_corrected=True,
    )
    spectrum = qsospec.prepare_spectrum(spectrum)
    qsospec.fit_global_lines(spectrum, None if balmer else without_balmer(spectrum))


def main(balmer, target, *files):
    seconds = []
    for file in files:
        start = time.process_time()
        with suppress(ValueError):  # a spectrum that qsospec refuses counts with the time that it took
            fit(file, balmer == "on")
        seconds.append(time.process_time() - start)
    Path(target).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
