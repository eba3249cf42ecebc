"""Several arms, segments or orders of one object as one spectrum."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from quasarfit.errors import ReadError
from quasarfit.readers.raw import FACTS
from quasarfit.spectrum import Spectrum


def join_arms(*arms: Spectrum | Iterable[Spectrum]) -> Spectrum:
    """Join spectra without resampling or rescaling.

    Where arms overlap, every pixel is kept with its own weight and resolution, so the noise stays
    independent. Pixels at the very same wavelength are averaged by inverse variance.
    """
    parts = [part for arm in arms for part in (arm if isinstance(arm, Iterable) else [arm])]
    if not parts or not all(isinstance(part, Spectrum) for part in parts):
        raise ReadError("join_arms takes one or more spectra, as made by read or as_spectrum.")
    if len({"flux_uncalibrated" in part.flags for part in parts}) > 1:
        raise ReadError("Only some of the arms have a flux unit; give the others theirs with flux_unit.")
    redshifts = [part.z for part in parts if part.z is not None]
    if redshifts and np.ptp(redshifts) > 1e-3 * (1 + redshifts[0]):
        raise ReadError(f"The arms have different redshifts, {min(redshifts):g} and {max(redshifts):g}.")

    wave, pixel = np.unique(np.concatenate([part.wave for part in parts]), return_inverse=True)
    weights = np.concatenate([part.ivar for part in parts])
    ivar = np.bincount(pixel, weights).astype(np.float64)
    weights = np.where(ivar[pixel] > 0, weights, 1.0)

    def mean(values: list[np.ndarray]) -> np.ndarray:
        return np.bincount(pixel, weights * np.concatenate(values)) / np.bincount(pixel, weights)

    widths = [part.sigma_inst_kms for part in parts if part.sigma_inst_kms is not None]
    known = {
        name: next((value for part in parts if (value := getattr(part, name)) is not None), None)
        for name in FACTS
    }
    return replace(
        parts[0],
        wave=wave,
        flux=mean([part.flux for part in parts]),
        ivar=ivar,
        sigma_inst_kms=mean(widths) if len(widths) == len(parts) else None,
        flags=frozenset().union(*(part.flags for part in parts)),
        **known,  # type: ignore[arg-type]
    )
