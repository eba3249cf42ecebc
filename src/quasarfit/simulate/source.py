"""A quasar as physical parameters, from which `observe` makes a spectrum."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quasarfit.errors import ModelError
from quasarfit.simulate.absorption import Doublet, Trough
from quasarfit.simulate.lines import BROAD, DOUBLETS, LINES
from quasarfit.simulate.profiles import Component, Profile
from quasarfit.spectrum import Array


@dataclass(frozen=True, kw_only=True)
class Source:
    """The defaults are a plain type 1 AGN: a power law and Gaussian lines of typical strength.

    log_l5100: log10 of lambda L_lambda in erg/s of the AGN continuum and the host together.
    slope, curvature: ln f_lambda = slope x + curvature x², with x = ln(lambda / 3000 Å).
    broad, narrow: the profile of every broad and every narrow line, unless `profiles` names the line.
    ew: rest equivalent widths in Å, by the names of `quasarfit.simulate.LINES`. Lines that it omits
        have their typical one times `broad_scale` or `narrow_scale`, or follow their doublet's partner.
        Those of broad lines and iron are against the AGN continuum. Those of narrow lines are against
        that continuum scaled up to `log_l5100`, so a galaxy with no AGN continuum can keep them.
    outflow: a wing on each of `outflow_lines`; its weight is its flux over the core's.
    iron_optical_ew, iron_uv_ew: over 4434-4684 Å and 2250-2650 Å.
    iron_scatter: rms error of the templates' multiplets, drawn with `iron_seed`.
    balmer: the Balmer continuum over the AGN continuum at the edge. The high-order lines join it.
    host_mix: rows of age in Gyr, [Z/H] and light at 5100 Å; each takes the nearest population.
    position: ra and dec in degrees, which bring the Galactic dust of that direction.
    """

    z: float = 0.3
    log_l5100: float = 44.5
    slope: float = -1.5
    curvature: float = 0.0
    broad: Profile = (Component(4000.0),)
    narrow: Profile = (Component(400.0),)
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    ew: Mapping[str, float] = field(default_factory=dict)
    broad_scale: float = 1.0
    narrow_scale: float = 1.0
    outflow: Component | None = None
    outflow_lines: tuple[str, ...] = ("oiii4959", "oiii5007")
    iron_optical_ew: float = 0.0
    iron_uv_ew: float = 0.0
    iron_fwhm_kms: float = 3000.0
    iron_shift_kms: float = 0.0
    iron_template: str = "bg92"
    iron_scatter: float = 0.0
    iron_seed: int = 0
    balmer: float = 0.0
    balmer_temperature: float = 15_000.0
    balmer_tau: float = 1.0
    host_fraction: float = 0.0
    host_sigma_kms: float = 150.0
    host_mix: tuple[tuple[float, float, float], ...] = ((1.0, 0.0, 0.3), (9.0, 0.0, 0.7))
    troughs: tuple[Trough, ...] = ()
    doublets: tuple[Doublet, ...] = ()
    forest: bool = True
    position: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if unknown := sorted({*self.ew, *self.profiles, *self.outflow_lines} - LINES.keys()):
            raise ModelError(f"no line is called {', '.join(unknown)}; the lines are {', '.join(LINES)}")
        if not (self.z > 0 and 0 <= self.host_fraction <= 1):
            raise ModelError("a source needs z > 0 and a host_fraction from 0 to 1")
        if self.iron_template not in ("bg92", "park22", "veron04"):
            raise ModelError(f"iron_template must be bg92, park22 or veron04, not {self.iron_template!r}")

    def _shape(self, wave_rest: ArrayLike) -> Any:
        x = np.log(np.divide(wave_rest, 3000.0))
        return np.exp(self.slope * x + self.curvature * x**2)

    def undiluted(self, wave_rest: ArrayLike) -> Array:
        """L_lambda in erg/s/Å of an AGN continuum that gave all the light at 5100 Å."""
        return 10**self.log_l5100 / 5100 * self._shape(wave_rest) / self._shape(5100.0)

    def continuum(self, wave_rest: ArrayLike) -> Array:
        """L_lambda of the AGN continuum in erg/s/Å."""
        return (1 - self.host_fraction) * self.undiluted(wave_rest)

    def profile(self, name: str) -> Profile:
        return self.profiles.get(name, self.broad if name in BROAD else self.narrow)

    def luminosity(self, name: str) -> float:
        """A line's luminosity in erg/s, without its outflow."""
        if name in DOUBLETS and name not in self.ew:
            partner, ratio = DOUBLETS[name]
            return ratio * self.luminosity(partner)
        wave, typical = LINES[name]
        if name in BROAD:
            return self.ew.get(name, typical * self.broad_scale) * float(self.continuum(wave))
        return self.ew.get(name, typical * self.narrow_scale) * float(self.undiluted(wave))

    def outflow_luminosity(self, name: str) -> float:
        if self.outflow is None or name not in self.outflow_lines:
            return 0.0
        return self.outflow.weight * self.luminosity(name)
