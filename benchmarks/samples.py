"""The spectra that are timed: real ones from the data folder, and mocks."""

import csv
import shutil
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.timing import QUASARFIT, Skipped, measure
from quasarfit.physics.dust import extinction_per_ebv, galactic_ebv
from quasarfit.readers import ReadOptions, read, read_file
from quasarfit.simulate import write_mocks

REDSHIFT_BINS = ((0.0, 0.35), (0.35, 0.8), (0.8, 1.7), (1.7, 3.2))
FLUX_UNIT = 1e-17  # in which the peers expect SDSS fluxes


class Source(NamedTuple):
    path: Path
    z: float

    def dereddened(self):
        """The spectrum that every fitter is given."""
        (spectrum,) = read(self.path, z=self.z)
        ebv = galactic_ebv(spectrum.ra, spectrum.dec) if spectrum.ebv is None else spectrum.ebv
        gain = 10 ** (0.4 * ebv * extinction_per_ebv(spectrum.wave, "f99"))
        return replace(spectrum, flux=spectrum.flux * gain, ivar=spectrum.ivar / gain**2, ebv=0.0)


def evenly(items, count):
    """`count` items at even steps through the list; some come twice if it is shorter."""
    return [items[int((i + 0.5) * len(items) / count)] for i in range(count)]


def all_sdss(bench):
    """The AGN of the data folder, in order of redshift."""
    data = bench.need("data")
    with (data / "sdss.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "agn"]
    return sorted((Source(data / "sdss" / row["file"], float(row["z"])) for row in rows), key=lambda s: s.z)


def sdss(bench, count, bins=REDSHIFT_BINS):
    """AGN in equal numbers from each bin."""
    sources, chosen = all_sdss(bench), []
    for (low, high), share in zip(bins, np.array_split(range(count), len(bins)), strict=True):
        inside = [source for source in sources if low <= source.z < high]
        if not inside:
            raise Skipped(f"sdss.csv lists no AGN between z = {low} and {high}")
        chosen += evenly(inside, len(share))
    return chosen


def as_inputs(bench, sources):
    """The arguments of `quasarfit fit` for copies of these files, so that a repeated one is fitted again."""
    folder, meta = bench.folder(), bench.folder() / "meta.csv"
    names = [f"{i:05d}-{source.path.name}" for i, source in enumerate(sources)]
    for name, source in zip(names, sources, strict=True):
        shutil.copyfile(source.path, folder / name)
    with meta.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "z"), *zip(names, (s.z for s in sources), strict=True)])
    return [folder, "--meta", meta]


def mocks(bench, count, distinct=200):
    """A folder of survey-like mocks. Past `distinct` they repeat: a mock takes longer to make than to fit."""
    made, folder = bench.folder(), bench.folder()
    measure(QUASARFIT, "simulate", "-o", made, "-n", min(count, distinct), "--seed", 1000)
    files = sorted(made.rglob("*.fits*"))
    for i in range(count):
        (folder / f"{i:06d}-{files[i % len(files)].name}").hardlink_to(files[i % len(files)])
    return folder


def fresh_mocks(bench, count):
    """Mocks in equal numbers from each redshift bin, of a seed that no run has used before."""
    seed, sources = time.time_ns() % 10**9, []
    for i, (low, high) in enumerate(REDSHIFT_BINS):
        truth = write_mocks(
            bench.folder(), n=count // len(REDSHIFT_BINS), seed=seed + i, z_range=(max(low, 0.03), high)
        )
        with truth.open(newline="") as file:
            sources += [Source(truth.parent / row["file"], float(row["z"])) for row in csv.DictReader(file)]
    return sorted(sources, key=lambda source: source.z)


def desi(bench, count):
    """Arguments for at least `count` DESI quasars, as copies of whole coadds; and the redshift of each."""
    source, folder = bench.need("data") / "formats" / "desi", bench.folder()
    options, redshifts = ReadOptions(meta=source / "QSO_cat_fuji_dark_healpix.fits.gz"), []
    files = {
        path: [getattr(one, "z", None) for one in read_file(str(path), options)]
        for path in source.glob("coadd-*")
    }
    known = sorted(path for path, found in files.items() if found and None not in found)
    if not known:
        raise Skipped(f"{source} holds no coadd whose redshifts are all known")
    for i, path in enumerate(cycle(known)):
        if len(redshifts) >= count:
            break
        copy = folder / f"{i:05d}"
        copy.mkdir()
        for file in (path, *source.glob(path.name.replace("coadd", "redrock"))):
            shutil.copyfile(file, copy / file.name)
        redshifts += files[path]
    return [*sorted(folder.glob("*/coadd-*")), "--meta", options.meta], redshifts
