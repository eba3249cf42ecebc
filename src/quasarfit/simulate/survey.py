"""Random quasars like those of a spectroscopic survey."""

from dataclasses import replace
from math import log10
from typing import Any

import numpy as np
from numpy.random import Generator

from quasarfit.simulate.instrument import SDSS_RANGE, sdss_resolution, sdss_wave
from quasarfit.simulate.lines import BROAD, DOUBLETS, NARROW
from quasarfit.simulate.observation import Mock, observe
from quasarfit.simulate.profiles import Component, Profile, stretched
from quasarfit.simulate.sample import Range, Sample, WaveRange, sky_position
from quasarfit.simulate.source import Source
from quasarfit.simulate.truth import sphere_cm2

_BALMER = ("halpha", "hbeta", "hgamma", "hdelta", "hepsilon")
_HIGH_IONISATION = ("ovi", "lya", "nv", "siiv", "oiv", "niv", "civ", "heii1640", "oiii1663")
_MGII_SPLIT_KMS = 770.0


def _scatter(rng: Generator, dex: float) -> float:
    """A log-normal factor, cut off at 2.5 sigma."""
    return float(10 ** (dex * min(max(rng.normal(), -2.5), 2.5)))


def _gaussians(rng: Generator, fwhm: float, shift: float, skew: float) -> Profile:
    if rng.random() < 0.4:
        return (Component(fwhm, shift),)
    base = fwhm * rng.uniform(1.8, 2.6)
    core = Component(0.85 * fwhm, shift)
    return core, Component(min(base, 14_000), shift + skew * fwhm, weight=rng.uniform(0.3, 1.0))


def _foreign(rng: Generator, fwhm: float, shift: float, skew: float) -> Profile:
    shapes: tuple[dict[str, Any], ...] = (
        {"shape": "voigt", "eta": rng.uniform(0.2, 0.8)},
        {"shape": "sech"},
        {"shape": "logistic"},
        {"h3": rng.uniform(-0.08, 0.08), "h4": rng.uniform(-0.03, 0.1)},
    )
    return (Component(fwhm, shift, skew=skew, **shapes[rng.integers(len(shapes))]),)


def _broad_profiles(rng: Generator, hbeta_fwhm: float, foreign: bool) -> dict[str, Profile]:
    """Hβ, Mg II and C IV each get a profile, which the other lines follow, loosely if `foreign`."""
    draw = _foreign if foreign else _gaussians
    mgii_fwhm = 3700 * (hbeta_fwhm / 4000) ** 0.8 * _scatter(rng, 0.05)
    civ_fwhm = 4600 * (hbeta_fwhm / 4000) ** 0.3 * _scatter(rng, 0.1)
    hbeta = draw(rng, hbeta_fwhm, rng.normal(0, 200), rng.uniform(-0.12, 0.2))
    mgii = draw(rng, mgii_fwhm, rng.normal(0, 150), rng.uniform(-0.1, 0.15))
    civ = draw(rng, civ_fwhm, 100 - rng.gamma(2, 0.06 * civ_fwhm), rng.uniform(-0.3, 0.05))
    profiles = {}
    for name, line in BROAD.items():
        leader = hbeta if line.wave > 3646 else civ if name.split("_")[0] in _HIGH_IONISATION else mgii
        profiles[name] = stretched(leader, _scatter(rng, 0.04), rng.normal(0, 80)) if foreign else leader
    if foreign:
        mgii = stretched(mgii, 1, -_MGII_SPLIT_KMS / 2) + stretched(mgii, 1, _MGII_SPLIT_KMS / 2)
    halpha = stretched(hbeta, 0.9 * _scatter(rng, 0.03), rng.normal(0, 60))
    return profiles | {"halpha_broad": halpha, "hbeta_broad": hbeta, "mgii_broad": mgii, "civ_broad": civ}


def _equivalent_widths(rng: Generator) -> dict[str, float]:
    balmer, ultraviolet, narrow = _scatter(rng, 0.16), _scatter(rng, 0.16), _scatter(rng, 0.28)
    ew = {}
    for name, line in BROAD.items():
        if name.split("_")[0] in _BALMER:
            ew[name] = line.ew * balmer * _scatter(rng, 0.05)
        else:
            ew[name] = line.ew * (balmer if line.wave > 3646 else ultraviolet) * _scatter(rng, 0.12)
    recombination = narrow * _scatter(rng, 0.2)
    for name, line in NARROW.items():
        if name.split("_")[0] in _BALMER:
            ew[name] = line.ew * recombination * _scatter(rng, 0.04)
        elif name not in DOUBLETS:
            ew[name] = line.ew * narrow * _scatter(rng, 0.12)
    ew["sii6731"] = ew["sii6716"] * rng.uniform(0.75, 1.2)
    ew["oii3730"] = ew["oii3727"] * rng.uniform(0.8, 1.4)
    return ew


def _with_narrow_lines(source: Source, rng: Generator, foreign: bool) -> Source:
    core = Component(400 * _scatter(rng, 0.12), rng.normal(0, 40))
    wing = Component(rng.uniform(900, 1500), rng.uniform(-500, -100), weight=rng.uniform(0.2, 1.0))
    if foreign:
        core = replace(core, shape="logistic", skew=rng.uniform(-0.1, 0.05))
        wing = replace(wing, skew=rng.uniform(-0.25, 0))
    lines = source.outflow_lines + (("nev3347", "nev3427", "neiii3870", "neiii3969") if foreign else ())
    return replace(source, narrow=(core,), outflow=wing if rng.random() < 0.6 else None, outflow_lines=lines)


def _with_host(source: Source, rng: Generator) -> Source:
    if source.z >= 1 or rng.random() < 1 / 3:
        return source
    ages = (rng.choice((0.1, 0.3, 1.0)), rng.choice((1.0, 3.0)), rng.choice((9.0, 14.0)))
    metallicities = rng.choice((-0.7, -0.33, 0.0, 0.35), 3, p=(0.1, 0.25, 0.4, 0.25))
    mix = tuple(zip(ages, metallicities, rng.dirichlet((1, 2, 3)), strict=True))
    return replace(
        source, host_fraction=rng.uniform(0, 0.7), host_sigma_kms=rng.uniform(80, 250), host_mix=mix
    )


class Survey(Sample):
    """Redshift is uniform and S/N log-uniform.

    `foreign` gives line shapes that are not sums of Gaussians, and iron multiplets 20% off the templates.
    """

    z_range: Range = (0.03, 3.5)
    snr_range: Range = (5.0, 30.0)
    wave_range: WaveRange = SDSS_RANGE
    foreign: bool = True

    def source(self, rng: Generator) -> Source:
        z = rng.uniform(*self.z_range)
        hbeta_fwhm = 4000 * _scatter(rng, 0.16)
        ew = _equivalent_widths(rng)
        source = Source(
            z=z,
            log_l5100=log10(sphere_cm2(z) * 6e-13 / (1 + z) ** 0.5 * _scatter(rng, 0.25)),  # about 18.5 mag
            slope=rng.normal(-1.5, 0.35),
            curvature=rng.uniform(-0.15, 0.15),
            profiles=_broad_profiles(rng, hbeta_fwhm, self.foreign),
            ew=ew,
            iron_optical_ew=0.55 * ew["hbeta_broad"] * (4000 / hbeta_fwhm) ** 0.7 * _scatter(rng, 0.2),
            iron_uv_ew=1.2 * ew["mgii_broad"] * _scatter(rng, 0.15),
            iron_fwhm_kms=hbeta_fwhm * rng.uniform(0.65, 1.0),
            iron_shift_kms=rng.normal(0, 150),
            iron_scatter=0.2 if self.foreign else 0.0,
            iron_seed=int(rng.integers(2**32)),
            # Case B puts the series' pile-up at 0.002 of the continuum for each Å of Hβ.
            balmer=0.002 * ew["hbeta_broad"] * _scatter(rng, 0.15),
            balmer_temperature=rng.uniform(10_000, 20_000),
            balmer_tau=_scatter(rng, 0.2),
            position=sky_position(rng),
        )
        return _with_host(_with_narrow_lines(source, rng, self.foreign), rng)

    def draw(self, index: int, rng: Generator) -> Mock:
        source, wave = self.source(rng), sdss_wave(*self.wave_range)
        snr = float(np.exp(rng.uniform(*np.log(self.snr_range))))
        mock = observe(
            source, snr, rng, wave=wave, resolution=sdss_resolution(wave) * rng.choice((0.9, 1, 1.1))
        )
        if self.foreign:
            del mock.truth["n_broad"]  # no number of Gaussians is the right one
        return mock
