"""The synthetic spectra of the AMARU paper (A&A 707, A206, section 6.3.1), and a random sample like them."""

from dataclasses import replace
from typing import ClassVar

from numpy.random import Generator
from pydantic import Field, PositiveFloat

from quasarfit.simulate.instrument import BOSS_RANGE, sdss_wave
from quasarfit.simulate.lines import BROAD, DOUBLETS, LINES
from quasarfit.simulate.observation import Mock, observe
from quasarfit.simulate.profiles import Component
from quasarfit.simulate.sample import Range, Sample, WaveRange, sky_position
from quasarfit.simulate.source import Source

SNRS = (5.0, 10.0, 20.0, 30.0)
WIND_SHARES = (0.2, 0.5, 1.0)  # of the flux of the [O III] core
_WIND_SHIFT_KMS = -346.0
_SECOND_SHARE = 0.3  # of the flux of the first broad component
_NARROW_BALMER_SHARE = 0.12  # likewise
_EXACT_SNR = 100.0  # sets the errors that the noise-free spectra state

_FLUXES = {  # in the composite of Vanden Berk et al. 2001, where Lyα has 100
    "lya_broad": 100.0,
    "nv_broad": 2.46,
    "oi1304_broad": 1.99,
    "cii1335_broad": 0.69,
    "siiv_broad": 8.92,
    "civ_broad": 25.29,
    "heii1640_broad": 0.52,
    "oiii1663_broad": 0.48,
    "niii_broad": 0.38,
    "aliii_broad": 0.33,
    "siiii_broad": 0.16,
    "ciii_broad": 15.94,
    "cii2326_broad": 0.18,
    "mgii_broad": 14.73,
    "hdelta_broad": 1.07,
    "hgamma_broad": 2.62,
    "heii4687_broad": 0.14,
    "hbeta_broad": 8.65,
    "hei5877_broad": 0.80,
    "halpha_broad": 30.83,
    "neiv2424": 0.44,
    "nev3427": 0.41,
    "oii3727": 0.21,
    "oii3730": 0.21,
    "neiii3870": 0.35,
    "oiii4364": 0.16,
    "oiii5007": 2.49,
    "oi6300": 0.15,
    "nii6583": 0.29,
    "sii6716": 0.24,
    "sii6731": 0.19,
}
_FLUXES |= {
    f"{line}_narrow": _NARROW_BALMER_SHARE * _FLUXES[f"{line}_broad"]
    for line in ("halpha", "hbeta", "hgamma", "hdelta")
}


def _with_lines(source: Source, anchor: str, luminosity: float, **fluxes: float) -> Source:
    """Add iron, and lines in the composite's ratios with `anchor` at `luminosity` in erg/s."""
    ratios = {name: 0.0 for name in LINES if name not in DOUBLETS} | _FLUXES | fluxes
    ew = {}
    for name, ratio in ratios.items():
        under = source.continuum if name in BROAD else source.undiluted
        ew[name] = luminosity * ratio / ratios[anchor] / float(under(LINES[name].wave))
    fwhm = source.broad[0].fwhm_kms
    iron = 0.5 * 4000 / fwhm * luminosity * ratios["hbeta_broad"] / ratios[anchor]
    iron_ew = iron / float(source.continuum(4559.0))
    return replace(source, ew=ew, iron_optical_ew=iron_ew, iron_uv_ew=ew["mgii_broad"], iron_fwhm_kms=fwhm)


def _with_second_broad(source: Source, fwhm_kms: float) -> Source:
    ew = {name: value * (1 + _SECOND_SHARE * (name in BROAD)) for name, value in source.ew.items()}
    return replace(source, broad=(*source.broad, Component(fwhm_kms, weight=_SECOND_SHARE)), ew=ew)


def _with_wind(source: Source, fwhm_kms: float, share: float) -> Source:
    return replace(source, outflow=Component(fwhm_kms, _WIND_SHIFT_KMS, weight=share))


def _low_redshift(z: float, fwhm_kms: float) -> Source:
    """An AGN continuum of 1e45 erg/s, and a host with a tenth of the light."""
    mix = ((0.5, 0.0, 0.5), (5.0, 0.0, 0.3), (11.0, 0.0, 0.02))
    return Source(z=z, log_l5100=45.0458, broad=(Component(fwhm_kms),), host_fraction=0.1, host_mix=mix)


def _high_redshift() -> Source:
    source = Source(z=1.8, log_l5100=44.8848, broad=(Component(7000.0),))  # 1e45 erg/s at 3000 Å
    narrow = {f"{line}_narrow": 0.003 * _FLUXES[f"{line}_broad"] for line in ("lya", "civ", "mgii")}
    civ_flux = (1 + _SECOND_SHARE) * _FLUXES["civ_broad"]
    mgii = 10 ** (2.22 + 0.909 * 45)  # Shen et al. 2011
    source = _with_lines(source, "mgii_broad", mgii, civ_broad=civ_flux, **narrow)
    return replace(source, profiles={"civ_broad": (*source.broad, Component(10_000, -1000, _SECOND_SHARE))})


def _labelled(mock: Mock, source: Source) -> Mock:
    """Add the paper's model number: 1 plain, 2 a second broad set, 3 a wind, 4 both."""
    wind = source.outflow.weight if source.outflow else 0.0
    return Mock(mock.spectrum, mock.truth | {"model": len(source.broad) + 2 * (wind > 0), "wind_share": wind})


class Paper(Sample):
    """Nine sources without noise, then the same nine at each S/N."""

    size: ClassVar[int] = 45

    def draw(self, index: int, rng: Generator) -> Mock:
        noise_level, case = divmod(index, 9)
        if case == 8:
            source = _high_redshift()
        else:
            halpha = 5.25e42 * 10**1.157  # Greene & Ho 2005
            source = _with_lines(_low_redshift(0.5, 5000.0), "halpha_broad", halpha)
            source = _with_second_broad(source, 10_000.0) if case >= 4 else source
            source = _with_wind(source, 1000.0, WIND_SHARES[case % 4 - 1]) if case % 4 else source
        source = replace(source, position=sky_position(rng))
        mock = observe(
            source, (_EXACT_SNR, *SNRS)[noise_level], rng, wave=sdss_wave(*BOSS_RANGE), noise=noise_level > 0
        )
        mock.truth["noise_free"] = noise_level == 0
        return _labelled(mock, source)


class Selection(Sample):
    """The low-redshift source with random widths and strengths. Each of the four models is equally likely."""

    z_range: Range = (0.1, 0.6)
    snrs: tuple[PositiveFloat, ...] = Field(SNRS, min_length=1)
    wave_range: WaveRange = BOSS_RANGE

    def draw(self, index: int, rng: Generator) -> Mock:
        source = _low_redshift(rng.uniform(*self.z_range), rng.uniform(3000, 5000))
        hbeta = rng.uniform(50, 100) * float(source.continuum(LINES["hbeta_broad"].wave))
        oiii = rng.uniform(0.2, 0.6) * _FLUXES["hbeta_broad"]
        source = _with_lines(replace(source, position=sky_position(rng)), "hbeta_broad", hbeta, oiii5007=oiii)
        if rng.random() < 0.5:
            source = _with_second_broad(source, rng.uniform(9000, 11_000))
        if rng.random() < 0.5:
            source = _with_wind(source, rng.uniform(900, 1100), float(rng.choice(WIND_SHARES)))
        mock = observe(source, self.snrs[index % len(self.snrs)], rng, wave=sdss_wave(*self.wave_range))
        return _labelled(mock, source)
