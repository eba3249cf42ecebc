"""The sheap-* presets beside sheap itself: CPU time, memory, loss and measured values."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from benchmarks.samples import FLUX_UNIT, sdss
from benchmarks.timing import DRIVERS, ONE_CORE, measure, table, verdict
from quasarfit.model.lines import LINES
from quasarfit.physics.constants import C_KMS, FWHM_PER_SIGMA
from quasarfit.settings import make_settings

SAMPLES = {  # redshifts like those of the paper's samples, and the lines and continua measured in each
    "sheap-civ": ((2.0, 2.4), ["civ"], [1350]),
    "sheap-mgii": ((0.6, 1.1), ["mgii"], [3000]),
    "sheap-hbeta": ((0.45, 0.8), ["hbeta", "mgii"], [3000, 5100]),
    "sheap-halpha": ((0.0, 0.35), ["halpha", "hbeta"], [5100]),
}
REPEATS = 5


class SheapFits(NamedTuple):
    spectra: list
    fit: Any  # what drivers/with_sheap.py saves
    seconds: float  # a spectrum
    peak_mb: float


def shared_pixels(spectrum, limits):
    """The preset's range, without the pixels of zero or negative flux, which sheap drops."""
    rest = spectrum.wave / (1 + spectrum.z)
    inside = (rest > limits[0]) & (rest < limits[1])
    arrays = {name: getattr(spectrum, name)[inside] for name in ("wave", "flux", "ivar", "sigma_inst_kms")}
    return replace(spectrum, **arrays | {"ivar": arrays["ivar"] * (arrays["flux"] > 0)})


def as_array(spectra):
    """(N, 3, L), in which a flux of zero masks a pixel."""
    rows, length = [], max(len(spectrum.wave) for spectrum in spectra)
    for spectrum in spectra:
        good, padding = spectrum.ivar > 0, (0, length - len(spectrum.wave))
        flux, error = spectrum.flux * good, np.where(good, spectrum.ivar, 1) ** -0.5
        wave, error = np.pad([spectrum.wave, error / FLUX_UNIT], ((0, 0), padding), "edge")
        rows.append([wave, np.pad(flux / FLUX_UNIT, padding), error])
    return np.array(rows)


@cache
def sheap_fits(bench, preset):
    limits, count = make_settings(preset).model.range, bench.size or 4
    spectra = [shared_pixels(s.dereddened(), limits) for s in sdss(bench, count, [SAMPLES[preset][0]])]
    target = (bench.keep or bench.work) / f"{preset}-{count}.npz"
    if target.exists():
        print(f"sheap's fits and times for {preset} are those of an earlier run.\n")
    else:
        folder = bench.folder()
        source, fitted = folder / "spectra.npz", folder / "fitted.npz"
        np.savez(source, spectra=as_array(spectra), z=[s.z for s in spectra], limits=limits)
        usage = measure(bench.need("sheap"), DRIVERS / "with_sheap.py", preset, source, fitted, env=ONE_CORE)
        target.parent.mkdir(parents=True, exist_ok=True)
        np.savez(target, **np.load(fitted), peak_mb=usage.peak_mb)
    fit = dict(np.load(target))
    return SheapFits(spectra, fit, float(fit["seconds"]) / count, float(fit["peak_mb"]))


def logcosh(spectrum, model):
    residual = ((model - spectrum.flux) * np.sqrt(spectrum.ivar))[spectrum.ivar > 0]
    return float(np.mean(np.logaddexp(residual, -residual) - np.log(2)))


def dex(ours, theirs):
    with np.errstate(divide="ignore"):
        return float(np.log10(ours) - np.log10(theirs))


def broad_line(gaussians, line, z):
    """FWHM and observed flux of the sum of sheap's broad Gaussians of one line."""
    centre, peak, shift, fwhm = gaussians[np.abs(gaussians[:, 0] - LINES[line].wave) < 3].T[:, :, None]
    velocity = np.arange(-30_000, 30_000, 5.0)
    profile = np.sum(peak * np.exp(-0.5 * ((velocity - shift) * FWHM_PER_SIGMA / fwhm) ** 2), axis=0)
    wave = centre[0] * (1 + z) * np.exp(velocity / C_KMS)
    return float(np.ptp(velocity[profile >= profile.max() / 2])), np.trapezoid(profile, wave) * FLUX_UNIT


def paired_values(preset, theirs, i, result):
    """(name, ours, sheap's) of what the paper measures, where the spectrum covers it."""
    spectrum, (_, lines, waves) = theirs.spectra[i], SAMPLES[preset]
    rest = spectrum.wave / (1 + spectrum.z)
    for line in (line for line in lines if rest[0] < LINES[line].wave < rest[-1]):
        fwhm, flux = broad_line(theirs.fit["gaussians"][i], line, spectrum.z)
        yield f"{line}_broad_fwhm", result[f"{line}_broad_fwhm"], fwhm
        yield f"{line}_broad_flux", result[f"{line}_broad_flux"], flux
    for wave in (wave for wave in waves if rest[0] < wave < rest[-1]):
        pixel = rest.searchsorted(wave)
        ours = result.components["continuum"][pixel]
        yield f"AGN continuum at {wave} Å", float(ours), theirs.fit["continuum"][i, pixel] * FLUX_UNIT


def presets(bench):
    """The four sheap-* presets beside sheap. Size: spectra for each (4)."""
    times, losses, differences = [], [], []
    for preset in SAMPLES:
        theirs = sheap_fits(bench, preset)
        settings = make_settings(preset, errors="none")
        results, seconds, _ = bench.fit_in_memory(theirs.spectra, settings, REPEATS)
        times.append([preset, seconds, theirs.seconds, *verdict(theirs.seconds / seconds, at_least=30)])
        for i, (spectrum, result) in enumerate(zip(theirs.spectra, results, strict=True)):
            own = logcosh(spectrum, result.curves.model)
            other = logcosh(spectrum, theirs.fit["model"][i, : len(spectrum.wave)] * FLUX_UNIT)
            losses.append([preset, spectrum.id, own, other, *verdict(100 * (own / other - 1), at_most=1)])
            differences += [
                [preset, spectrum.id, name, f"{a:.3g}", f"{b:.3g}", dex(a, b)]
                for name, a, b in paired_values(preset, theirs, i, result)
                if not abs(dex(a, b)) <= 0.1
            ]
    ours, other = (sum(row[k] for row in times) for k in (1, 2))
    times.append(["the four together", ours, other, *verdict(other / ours, at_least=100)])
    table(["Preset", "quasarfit (s a spectrum)", "sheap (s)", "Times less", "Target", "Holds"], times)
    table(["Preset", "Spectrum", "Our mean log cosh", "sheap's", "Excess (%)", "Target", "Holds"], losses)
    table(["Preset", "Spectrum", "Differs by over 0.1 dex", "quasarfit", "sheap", "dex"], differences)


def host(bench):
    """One fixed model with host beside sheap's, once compiled, search included. Size: spectra (4)."""
    theirs = sheap_fits(bench, "sheap-halpha")
    rows = [["sheap: its Hα model", theirs.seconds, theirs.peak_mb]]
    for model in ("sheap-halpha", "default"):
        settings = make_settings(model, select="none", errors="none")
        _, seconds, peak_mb = bench.fit_in_memory(theirs.spectra, settings, REPEATS)
        name = f"quasarfit: `--model {model} --select none`"
        rows.append([name, seconds, peak_mb, *verdict(theirs.seconds / seconds, at_least=150)])
    table(["Fitter", "CPU (s a spectrum)", "Peak memory (MB)", "Times less", "Target", "Holds"], rows)
