"""The template families of a model: iron, Balmer emission and the host."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quasarfit import cache
from quasarfit.errors import ModelError
from quasarfit.model import banks, stars
from quasarfit.model.parts import Balmer, Host, Iron
from quasarfit.model.spec import Model
from quasarfit.physics.balmer import BALMER_EDGE, balmer_continuum
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.physics.tables import load_table
from quasarfit.physics.velocity import to_wave, to_x

IRON_SPLIT = 3500.0  # the UV template ends, and the optical ones begin
BROAD_SIGMA_MAX = 11_000.0
HOST_STEP_KMS = 40.0
LINE_SIGMA = 100.0  # templates built from line lists start at this width


class Family(NamedTuple):
    """Templates that share one velocity and width."""

    name: str
    part: str  # the key of `Model.kinematics`, and the component that it is drawn as
    bank: banks.Bank
    wave_range: tuple[float, float]
    age_gyr: NDArray = np.empty(0)
    metallicity: NDArray = np.empty(0)


def standard_families(model: Model) -> list[Family]:
    found = []
    if model.iron.enabled and (model.iron.uv != "none" or model.iron.optical not in ("none", "atomic")):
        found.append(_iron(model.iron))
    if model.iron.enabled and model.iron.optical == "atomic":
        found.append(_atomic_iron())
    if model.balmer.enabled:
        found.append(_balmer(model.balmer))
    if model.host.enabled:
        found.append(_host(model.host, repr(model.file_digests())))
    return found


def _iron(iron: Iron) -> Family:
    x = banks.grid(1000, 8000, 100.0)
    tables = [
        load_table(f"iron_{name}") for name in (iron.uv, iron.optical) if name not in ("none", "atomic")
    ]
    native = max(float(table["fwhm_kms"]) for table in tables) / FWHM_PER_SIGMA
    total = np.zeros((len(x), 1))
    for table in tables:
        values = banks.resample(table["wave"], table["flux"], x)[:, None]
        extra = native**2 - (float(table["fwhm_kms"]) / FWHM_PER_SIGMA) ** 2
        values = banks.broaden(values, 100.0, np.array([max(extra, 0)]))[0]
        bump = (2250, 2650) if table["wave"][0] < IRON_SPLIT / 2 else (4434, 4684)
        total += values / values[(to_wave(x) > bump[0]) & (to_wave(x) < bump[1])].mean()
    span = (min(table["wave"][0] for table in tables), max(table["wave"][-1] for table in tables))
    return Family("iron", "iron", banks.make_bank(x, total, native, BROAD_SIGMA_MAX), span)


def _atomic_iron() -> Family:
    table = load_table("iron_atomic")
    x = banks.grid(3400, 11_800, 70.0)
    members = [table["group"] == group for group in np.unique(table["group"])]
    groups = np.stack(
        [banks.spikes(table["wave"][m], table["strength"][m], x, LINE_SIGMA) for m in members], 1
    )
    bank = banks.make_bank(x, 1000 * groups / (70.0 * groups.sum(axis=0)), LINE_SIGMA, BROAD_SIGMA_MAX)
    return Family("iron_atomic", "iron", bank, (table["wave"].min(), table["wave"].max()))


def _balmer(balmer: Balmer) -> Family:
    """Two templates: the continuum with the lines past n = 50, and the lines from n = 8 to 50.

    Equal amplitudes join them without a step: the lines' mean level at the series limit is the edge's.
    Hε (n = 7) is an ordinary line.
    """
    table = load_table("balmer_lines")
    x = banks.grid(1000, 4400, 70.0)
    wave = to_wave(x)
    high = table["n"] >= 8
    lines = banks.spikes(table["wave"][high], table["ratio"][high], x, LINE_SIGMA)
    last = table["wave"].min()
    lines /= lines[(wave > last + 3) & (wave < last + 15)].mean()
    continuum = balmer_continuum(np.minimum(wave, BALMER_EDGE - 0.1), balmer.temperature, balmer.tau)
    continuum *= (
        wave / BALMER_EDGE * np.where(wave < last + 3, np.clip(1 - lines * (wave > last - 4), 0, 1), 0)
    )
    bank = banks.make_bank(x, np.stack([continuum, lines], 1), LINE_SIGMA, BROAD_SIGMA_MAX)
    return Family("balmer", "balmer", bank, (1000.0, 3900.0))


def _stored(key: str, make: Callable[[], dict[str, NDArray]]) -> dict[str, NDArray]:
    def packed() -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **make())
        return buffer.getvalue()

    code = "".join(Path(str(file)).read_text("utf-8") for file in (__file__, banks.__file__, stars.__file__))
    with np.load(io.BytesIO(cache.cached("host", key + code, packed))) as archive:
        return dict(archive)


def _host(host: Host, digests: str) -> Family:
    def reduced() -> dict[str, NDArray]:
        library = stars.load_library(host.library, host.medium)
        usable = np.flatnonzero(library.age_gyr >= host.min_age_gyr * (1 - 1e-6))
        if not len(usable):
            raise ModelError(f"host.min_age_gyr: the library has nothing as old as {host.min_age_gyr:g} Gyr.")
        x = banks.grid(max(library.wave[0], 1200) + 1, min(library.wave[-1], 25_000) - 1, HOST_STEP_KMS)
        wave = to_wave(x)
        spectra = np.stack([banks.resample(library.wave, flux, x) for flux in library.flux[usable]])
        spectra /= spectra[:, (wave > 5050) & (wave < 5150)].mean(axis=1, keepdims=True)
        chosen = stars.representatives(spectra[:, (wave > 3650) & (wave < 7000)], host.members)
        # Resampling blurs by the library's cells and by ours, and interpolating in a fit by ours again.
        cell = np.interp(4600, library.wave[1:], np.diff(to_x(library.wave)))
        native = np.sqrt(library.sigma_kms**2 + cell**2 / 12 + HOST_STEP_KMS**2 / 4)
        bank = banks.make_bank(x, spectra[chosen].T, native, 1.2 * host.fwhm.max / FWHM_PER_SIGMA + 300)
        ages, metals = library.age_gyr[usable][chosen], library.metallicity[usable][chosen]
        return bank._asdict() | {"age_gyr": ages, "metallicity": metals, "span": wave[[0, -1]]}

    key = (host.library, host.medium, host.members, host.min_age_gyr, host.fwhm.max, digests)
    table = _stored(repr(key), reduced)
    bank = banks.Bank(*(table[field] for field in banks.Bank._fields))
    return Family("host", "host", bank, tuple(table["span"]), table["age_gyr"], table["metallicity"])
