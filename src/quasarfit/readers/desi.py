"""DESI coadd files, and spectra files, whose exposures are averaged per target."""

import os
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quasarfit.errors import ReadError
from quasarfit.physics.constants import C_KMS
from quasarfit.physics.dust import SFD_SCALE
from quasarfit.readers import units
from quasarfit.readers.fitsfile import Hdu
from quasarfit.readers.meta import load_meta
from quasarfit.readers.options import ReadOptions
from quasarfit.readers.raw import Entry, Raw
from quasarfit.readers.siblings import redrock_file
from quasarfit.readers.source import Source, cause_of
from quasarfit.spectrum import Array

SKY_BIT = 1 << 59  # of TARGETID (desitarget's targetid_mask)
_STRIDE = 16  # pixels between samples of the resolution, which varies over hundreds


class Arm(NamedTuple):
    pixels: np.ndarray  # its place on the merged grid
    pixel_kms: Array
    flux: Any
    ivar: Any
    mask: Any
    resolution: Any


def is_desi(source: Source) -> bool:
    names = [hdu.name for hdu in source.fits.hdus]
    return "FIBERMAP" in names and any(name.endswith("_WAVELENGTH") for name in names)


def entries(source: Source, options: ReadOptions) -> list[Entry]:
    file, kind = _Coadd(source), options.target_type
    return [
        Entry(str(id), partial(file.load, id), not kind or file.spectral_type(id, options) == kind)
        for id in file.rows
    ]


def lsf_sigma_pixels(diagonals: np.ndarray, good: np.ndarray) -> Array:
    """The Gaussian sigma of a banded resolution matrix (11, L) at each pixel; NaN if it has none.

    A Gaussian through the three central diagonals ignores the ringing in the wings. The matrix misbehaves
    near masked pixels, so those samples are dropped, and a running median removes the strays.
    The matrix acts on a model already averaged over pixels, so the pixel's width is added.
    """
    half = len(diagonals) // 2
    clean = sliding_window_view(np.pad(good, half), 2 * half + 1)[::_STRIDE].all(axis=1)
    left, centre, right = diagonals[half - 1 : half + 2, ::_STRIDE].astype(np.float64)
    with np.errstate(all="ignore"):
        variance = 1 / np.log(centre**2 / (left * right))
    usable = (variance > 0.05) & (variance < 25) & (left > 0)
    samples = np.flatnonzero(usable & clean if np.any(usable & clean) else usable)
    if not samples.size:
        return np.full(good.size, np.nan)
    smooth = np.sort(sliding_window_view(np.pad(variance[samples], 2, "reflect"), 5), axis=1)[:, 2]
    return np.interp(np.arange(good.size), samples * _STRIDE, np.sqrt(smooth + 1 / 12))


class _Coadd:
    """Holds the fibre map; the pixels of a target are read when it is loaded."""

    def __init__(self, source: Source) -> None:
        self._source = source
        fibermap = source.fits.find("FIBERMAP")
        assert fibermap is not None
        self._fibres = fibermap.read_columns(
            "TARGETID", "TARGET_RA", "TARGET_DEC", "OBJTYPE", "EBV", "TILEID"
        )
        if "TARGETID" not in self._fibres:
            raise ReadError("The DESI file's FIBERMAP has no TARGETID column.")
        ids = self._fibres["TARGETID"]
        sky = (ids < 0) | (ids & SKY_BIT != 0)
        if "OBJTYPE" in self._fibres:
            sky = (ids < 0) | np.isin(np.strings.strip(self._fibres["OBJTYPE"]), ("SKY", "NON"))
        self.rows: dict[int, list[int]] = {}
        for row in np.flatnonzero(~sky).tolist():
            self.rows.setdefault(int(ids[row]), []).append(row)

    @cached_property
    def _redrock(self) -> dict[int, tuple[float, str]]:
        path = redrock_file(self._source.path)
        if path is None:
            return {}
        try:
            with Source(path) as source:
                hdu = source.fits.find("REDSHIFTS") or source.fits.find("ZBEST")
                table = hdu.read_columns("TARGETID", "Z", "SPECTYPE") if hdu else {}
            if not {"TARGETID", "Z"} <= table.keys():
                raise ReadError("It has no REDSHIFTS table with TARGETID and Z.")
        except Exception as error:
            name = os.path.basename(path)
            raise ReadError(f"{name}, which has the redshifts, is unusable. {cause_of(error)}") from None
        types = table.get("SPECTYPE", np.full(table["Z"].size, "")).tolist()
        return dict(
            zip(table["TARGETID"].tolist(), zip(table["Z"].tolist(), types, strict=True), strict=True)
        )

    def spectral_type(self, target: int, options: ReadOptions) -> str:
        """From the --meta table if it says, since the QSO catalogue corrects redrock."""
        if options.meta and (listed := load_meta(options.meta).spectral_type(str(target))):
            return listed
        if not self._redrock and not (options.meta and load_meta(options.meta).has_types):
            raise ReadError("--target-type needs the redrock file beside this one, or SPECTYPE in --meta.")
        return self._redrock.get(target, (0.0, ""))[1].strip().upper()

    @cached_property
    def _grid(self) -> tuple[Array, list[Arm]]:
        hdus: dict[str, Hdu] = {hdu.name: hdu for hdu in self._source.fits.hdus}
        bands = [name.removesuffix("_WAVELENGTH") for name in hdus if name.endswith("_WAVELENGTH")]
        waves = [hdus[f"{band}_WAVELENGTH"].data.read().astype(np.float64) for band in bands]
        every = np.concatenate(waves)
        rounded, first = np.unique(np.round(every, 2), return_index=True)  # arms differ by rounding errors
        arms = []
        for band, wave in zip(bands, waves, strict=True):
            parts = [hdus.get(f"{band}_{part}") for part in ("FLUX", "IVAR", "MASK", "RESOLUTION")]
            shape = (self._fibres["TARGETID"].size, wave.size)
            if any(part is None or part.shape != shape for part in parts[:2]):
                raise ReadError(
                    f"The DESI file's {band}_FLUX or {band}_IVAR is missing or has the wrong shape."
                )
            pixels, pixel_kms = rounded.searchsorted(np.round(wave, 2)), C_KMS * np.gradient(wave) / wave
            arms.append(Arm(pixels, pixel_kms, *(part and part.data for part in parts)))
        return every[first], arms

    def _merge(self, rows: list[int]) -> tuple[Array, Array, Array]:
        """Flux, inverse variance and resolution on the merged grid, weighted by inverse variance."""
        grid, arms = self._grid
        ivar, flux, width, width_weight = np.zeros((4, grid.size))
        for arm in arms:
            for row in rows:
                values = arm.flux[row : row + 1, :][0].astype(np.float64)
                weight = arm.ivar[row : row + 1, :][0].astype(np.float64)
                good = np.isfinite(values) & np.isfinite(weight) & (weight > 0)
                if arm.mask is not None:
                    good &= arm.mask[row : row + 1, :][0] == 0
                weight = np.where(good, weight, 0.0)
                ivar[arm.pixels] += weight
                flux[arm.pixels] += weight * np.where(good, values, 0.0)
                if arm.resolution is not None and good.any():
                    sigma = lsf_sigma_pixels(arm.resolution[row : row + 1, :, :][0], good) * arm.pixel_kms
                    if np.isfinite(sigma[0]):
                        width[arm.pixels] += weight * sigma
                        width_weight[arm.pixels] += weight
        with np.errstate(invalid="ignore"):
            return flux / ivar, ivar, width / width_weight

    def load(self, target: int) -> Raw:
        rows = self.rows[target]
        flux, ivar, sigma = self._merge(rows)
        fibre = {name: values[rows[0]] for name, values in self._fibres.items()}
        header = self._source.fits.primary.header
        tags = {key.lower(): fibre.get(key, header.get(key)) for key in ("SURVEY", "PROGRAM", "TILEID")}
        return Raw(
            wave=self._grid[0],
            flux=flux,
            error=ivar,
            error_kind="ivar",
            wave_unit=units.ANGSTROM,
            flux_unit=units.SURVEY_FLAM,
            medium="vacuum",
            sigma_inst_kms=sigma,
            z=self._redrock[target][0] if target in self._redrock else None,
            ra=fibre.get("TARGET_RA"),
            dec=fibre.get("TARGET_DEC"),
            ebv=SFD_SCALE * float(fibre["EBV"]) if fibre.get("EBV", 0) > 0 else None,  # 0 means not filled in
            tags={key: str(value) for key, value in tags.items() if value is not None},
        )
