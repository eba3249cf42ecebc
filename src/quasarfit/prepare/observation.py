"""A spectrum dereddened, in the rest frame, and with the pixels that the model leaves out marked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from quasarfit.errors import FitError
from quasarfit.model import Model
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.dust import extinction_per_ebv, galactic_ebv
from quasarfit.physics.velocity import to_wave, to_x
from quasarfit.prepare.filters import median, noise_scale, running_median
from quasarfit.spectrum import Array, Pixel, Spectrum

MIN_PIXELS = 40
ZERO_RUN = 8
MAX_Z = 20.0
FINEST_KMS = 20.0  # finer pixels are merged until they are about twice this wide
MIN_BLUR_PIXELS = 0.4  # a narrower Gaussian would lose or gain flux by where it falls between pixels


@dataclass(frozen=True, eq=False)
class Observation:
    """y is lambda f_lambda in units of `unit`, over x = c ln(rest wavelength / 3000 Å) in the frame of `z`.

    stated_ivar is the file's; `variance` is what the fit uses: rescaled by `noise_scale`, with the floor.
    trust scales the weights of the fit, but not those by which single pixels are judged.
    """

    x: Array
    y: Array
    stated_ivar: Array
    variance: Array
    blur_var: Array
    pixels: NDArray[np.uint8]
    z: float
    unit: float
    ebv: float
    noise_scale: float
    flags: frozenset[str]
    trust: "Array | float" = 1.0

    @cached_property
    def used(self) -> NDArray[np.bool_]:
        return self.pixels == Pixel.USED

    @cached_property
    def ivar(self) -> Array:
        return self.used / self.variance

    @cached_property
    def span(self) -> tuple[float, float]:
        x = self.x[(self.pixels != Pixel.BAD) & (self.pixels != Pixel.EXCLUDED)]
        return float(x[0]), float(x[-1])

    @cached_property
    def _widths_so_far(self) -> Array:
        """Cumulative width of the used pixels, and of the used and clipped ones."""
        return np.cumsum(
            pixel_widths(self.x) * [self.used, self.used | (self.pixels == Pixel.CLIPPED)], axis=1
        )

    def covered(self, low: "float | Array", high: "float | Array", clipped: bool = False) -> Array:
        """The share of the interval of x that used pixels cover, with or without the clipped ones."""
        so_far = self._widths_so_far[int(clipped)]
        return (np.interp(high, self.x, so_far) - np.interp(low, self.x, so_far)) / (high - low)

    def marked(self, where: NDArray[np.bool_], code: Pixel) -> "Observation":
        """With `code` on exactly those usable pixels."""
        pixels = self.pixels * (self.pixels != code.value)  # USED is 0
        pixels[where & (pixels == 0)] = code.value
        return replace(self, pixels=pixels)


def pixel_widths(x: Array) -> Array:
    """The step to the nearer neighbour, so that a gap widens no pixel."""
    steps = np.diff(x)
    return np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))


def observe(spectrum: Spectrum, model: Model, dust_law: Literal["f99", "ccm89"] = "f99") -> Observation:
    if spectrum.z is None or not np.isfinite(spectrum.z):
        raise FitError("The redshift is unknown: give it with --z, or in a table with --meta.")
    if not -0.01 < spectrum.z < MAX_Z:
        raise FitError(
            f"The redshift {spectrum.z:g} is not between -0.01 and {MAX_Z:g}: correct it with --z."
        )
    ebv, flags = _reddening(spectrum)
    good = (spectrum.ivar > 0) & np.isfinite(spectrum.ivar) & np.isfinite(spectrum.flux)
    good &= ~_filled_with_zeros(spectrum.flux)
    if good.sum() < MIN_PIXELS:
        raise FitError(f"Only {good.sum()} pixels are usable; at least {MIN_PIXELS} are needed.")
    gain = spectrum.wave * (10 ** (0.4 * ebv * extinction_per_ebv(spectrum.wave, dust_law)) if ebv else 1)
    y = np.where(good, spectrum.flux, 0) * gain
    error = gain[good] / np.sqrt(spectrum.ivar[good])
    unit = max(abs(median(y[good])), median(error))
    ivar = np.zeros_like(y)
    ivar[good] = (unit / error) ** 2
    blur_var = np.zeros_like(y) if spectrum.sigma_inst_kms is None else spectrum.sigma_inst_kms**2
    x, y, ivar, blur_var = _merge_fine(to_x(spectrum.wave / (1 + spectrum.z)), y / unit, ivar, blur_var)
    good = ivar > 0
    if good.sum() < MIN_PIXELS:
        raise FitError("The spectrum spans too few wavelengths to be fitted: are they in Å? See --wave-unit.")

    scale = noise_scale(y[good], ivar[good])
    variance = np.ones_like(y)
    level = running_median(y[good], 5)
    variance[good] = scale**2 / ivar[good] + (model.error_floor * level) ** 2 + 1e-8 * (1 + level**2)
    blur_var = np.maximum(blur_var, (MIN_BLUR_PIXELS * pixel_widths(x)) ** 2)
    pixels = np.where(good, Pixel.USED, Pixel.BAD).astype(np.uint8)
    whole = Observation(x, y, ivar, variance, blur_var, pixels, spectrum.z, unit, ebv, scale, flags)
    return reframe(whole, model, spectrum.z)


def reframe(observation: Observation, model: Model, z: float) -> Observation:
    """In the frame of `z`, with the model's range and masks applied afresh."""
    x = observation.x + C_KMS * np.log((1 + observation.z) / (1 + z))
    wave = to_wave(x)
    excluded = (wave < model.range[0]) | (wave > model.range[1])
    for low, high in (*model.masks, *((low / (1 + z), high / (1 + z)) for low, high in model.observed_masks)):
        excluded |= (wave >= low) & (wave <= high)
    pixels = np.where(observation.stated_ivar > 0, Pixel.USED, Pixel.BAD).astype(np.uint8)
    pixels[excluded] = Pixel.EXCLUDED
    if (count := np.count_nonzero(pixels == Pixel.USED)) < MIN_PIXELS:
        raise FitError(
            f"At z = {z:.4g} only {count} usable pixels lie in the model's range of {model.range[0]:g} to "
            f"{model.range[1]:g} Å and outside its masks; at least {MIN_PIXELS} are needed."
        )
    return replace(observation, x=x, pixels=pixels, z=z)


def _filled_with_zeros(flux: Array) -> NDArray[np.bool_]:
    """Runs of exact zeros: a gap or a dead arm that the file does not mask."""
    window = np.ones(ZERO_RUN)
    if len(flux) < ZERO_RUN:
        return np.zeros(len(flux), bool)
    return np.convolve(np.convolve(flux == 0, window, "valid") == ZERO_RUN, window) > 0


def _reddening(spectrum: Spectrum) -> tuple[float, frozenset[str]]:
    flags = spectrum.flags | ({"resolution_unknown"} if spectrum.sigma_inst_kms is None else set())
    if spectrum.ebv is not None:
        return spectrum.ebv, flags
    if spectrum.ra is None or spectrum.dec is None or spectrum.z == 0:
        return 0.0, flags | {"not_dereddened"}
    return galactic_ebv(spectrum.ra, spectrum.dec), flags


def _merge_fine(x: Array, y: Array, ivar: Array, blur_var: Array) -> tuple[Array, Array, Array, Array]:
    if median(np.diff(x)) >= FINEST_KMS:
        return x, y, ivar, blur_var
    starts = np.flatnonzero(np.diff(np.floor((x - x[0]) / (2.5 * FINEST_KMS)), prepend=-1))
    weight = ivar + 1e-12 * ivar.max()  # a bin with no good pixel still needs a position
    mean_x, mean_y, _, spread = merge(starts, x, y, weight, blur_var)
    return mean_x, mean_y, np.add.reduceat(ivar, starts), spread


def merge(
    starts: NDArray, x: Array, y: Array, weight: Array, blur_var: Array
) -> tuple[Array, Array, Array, Array]:
    """Weighted means over the runs of pixels that begin at `starts`: x, y, total weight and blur.

    The spread of x in a run joins the blur, so a model evaluated at the mean x is right to second order.
    """
    total, first, second, mean_y = np.add.reduceat(
        weight * np.stack([x**0, x, x * x + blur_var, y]), starts, 1
    )
    return first / total, mean_y / total, total, second / total - (first / total) ** 2
