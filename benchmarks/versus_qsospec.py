"""The whole job beside qsospec's default fit, and the other headline targets."""

import json
import sys
from statistics import mean

import numpy as np

from benchmarks import samples
from benchmarks.samples import FLUX_UNIT, REDSHIFT_BINS, as_inputs, evenly, sdss
from benchmarks.timing import DRIVERS, QUASARFIT, best_of, measure, table, verdict

HEADER = ["Case", "quasarfit (CPU s)", "Compared with (CPU s)", "Ratio", "Target", "Holds"]


def run_qsospec(bench, sources, balmer="on"):
    """What the whole script costs, and the CPU seconds of each fit in it."""
    python, folder = bench.need("qsospec"), bench.folder()
    files = [folder / f"{i}.npz" for i in range(len(sources))]
    for file, source in zip(files, sources, strict=True):
        one = source.dereddened()
        flux, ivar = one.flux / FLUX_UNIT, one.ivar * FLUX_UNIT**2
        np.savez(file, wave=one.wave, flux=flux, ivar=ivar, z=one.z, unit=FLUX_UNIT)
    usage = measure(python, DRIVERS / "with_qsospec.py", balmer, folder / "seconds.json", *files)
    return usage, json.loads((folder / "seconds.json").read_text())


def _beside_qsospec(bench, name, sources, target, *options, balmer=("on",)):
    """Our seconds a spectrum include start-up, reading and writing; qsospec's are those of its fits alone."""
    bench.need("qsospec")
    inputs = as_inputs(bench, sources)
    after = bench.warm_fit(inputs, *options)[0].cpu
    subsample = evenly(sources, min(bench.peer_size, len(sources)))
    for state in balmer:
        theirs = mean(run_qsospec(bench, subsample, state)[1])
        before, after = after, bench.fit(inputs, *options)[0].cpu  # a shared machine's speed drifts
        ours = (before + after) / 2 / len(sources)
        label = f"{name}, {len(sources)} spectra; qsospec on {len(subsample)}, Balmer continuum {state}"
        ratio = verdict(theirs / ours, at_least=target) if state == "on" else [theirs / ours]
        yield [label, ours, theirs, *ratio]


def default(bench):
    """The default job over four redshift bins, beside qsospec. Size: spectra (200)."""
    sources = sdss(bench, bench.size or 200)
    table(HEADER, _beside_qsospec(bench, "Default job", sources, 25, balmer=("on", "off")))


def unseen(bench):
    """The same on new mocks, which nothing was tuned on. Size: spectra (200)."""
    bench.need("qsospec")
    table(HEADER, _beside_qsospec(bench, "New mocks", samples.fresh_mocks(bench, bench.size or 200), 25))


def high_z(bench):
    """The default job at z > 1.7 alone, beside qsospec. Size: spectra (200)."""
    sources = sdss(bench, bench.size or 200, REDSHIFT_BINS[-1:])
    table(HEADER, _beside_qsospec(bench, "z > 1.7", sources, 5, balmer=("on", "off")))


def amaru(bench):
    """--model amaru without errors at z < 0.8, beside qsospec. Size: spectra (100)."""
    options = ("--model", "amaru", "--errors", "none")
    sources = sdss(bench, bench.size or 100, REDSHIFT_BINS[:2])
    table(HEADER, _beside_qsospec(bench, "`--model amaru`", sources, 50, *options))


def desi(bench):
    """DESI quasars beside SDSS ones of the nearest redshifts. Size: spectra (100)."""
    inputs, redshifts = samples.desi(bench, bench.size or 100)
    known = samples.all_sdss(bench)
    nearest = {z: sorted(known, key=lambda source: abs(source.z - z))[:4] for z in set(redshifts)}
    twins = [nearest[z][redshifts[:i].count(z) % len(nearest[z])] for i, z in enumerate(redshifts)]
    ours, other = (bench.warm_fit(one)[0].cpu / len(twins) for one in (inputs, as_inputs(bench, twins)))
    table(
        HEADER,
        [
            [
                f"A DESI spectrum over an SDSS one, of {len(twins)}",
                ours,
                other,
                *verdict(ours / other, at_most=1.5),
            ]
        ],
    )


def one_spectrum(bench):
    """One spectrum from the shell, cache warm and cold, beside a qsospec script. Size: spectra (4)."""

    def rows():
        totals = np.zeros(3)
        sources = sdss(bench, bench.size or len(REDSHIFT_BINS))
        for source in sources:
            theirs = run_qsospec(bench, [source])[0].cpu
            inputs, empty = [source.path, "--z", source.z], {"QUASARFIT_CACHE": str(bench.folder())}
            first, later = (bench.fit(inputs, env=empty)[0].cpu for _ in range(2))
            totals += later, first, theirs
            yield [f"z = {source.z:.2f}, cache warm", later, theirs, later / theirs]
            yield [f"z = {source.z:.2f}, cache cold", first, theirs, first / theirs]
        later, first, theirs = totals / len(sources)
        yield ["Mean, cache warm", later, theirs, *verdict(later / theirs, at_most=1)]
        yield ["Mean, cache cold", first, theirs, *verdict(first / theirs, at_most=6)]

    bench.need("qsospec")
    table(HEADER, rows())


def show_help(bench):
    """quasarfit --help beside python -c pass. Size: tries, of which the best counts (10)."""
    ours = best_of(bench.size or 10, lambda: measure(QUASARFIT, "--help")).cpu
    bare = best_of(bench.size or 10, lambda: measure(sys.executable, "-c", "pass")).cpu
    table(HEADER, [["`--help` over `python -c pass`", ours, bare, *verdict(ours / bare, at_most=10)]])
