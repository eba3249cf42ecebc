"""Every template family of a model: the bundled ones, and the user's own, read like any other table."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from quasarfit.errors import ModelError, ReadError
from quasarfit.model import Model, Template, banks
from quasarfit.model.templates import Family, standard_families
from quasarfit.physics.air import air_to_vacuum
from quasarfit.physics.constants import FWHM_PER_SIGMA
from quasarfit.spectrum import Array

MAX_TEMPLATE_BYTES = 50_000_000
STEP_KMS = 40.0


@lru_cache(maxsize=8)
def families(model: Model) -> tuple[Family, ...]:
    """Raises ModelError when a file of the user's cannot be used."""
    own = [_own(name, template) for name, template in model.templates.items()]
    return (*standard_families(model), *own)


def _own(name: str, template: Template) -> Family:
    try:
        wave, flux = read_template(template.file)
    except (OSError, ReadError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        subject = "" if template.file in cause else f"{template.file}: "
        raise ModelError(f"templates.{name}.file: {subject}{cause}") from None
    x = banks.grid(wave[0] * 0.88, wave[-1] * 1.12, STEP_KMS)
    values = banks.resample(wave, flux, x)
    native, widest = template.native_fwhm / FWHM_PER_SIGMA, template.fwhm.max / FWHM_PER_SIGMA + 300
    bank = banks.make_bank(x, values[:, None] / np.abs(values).max(), native, widest)
    return Family(name, name, bank, (wave[0], wave[-1]))


def read_template(path: str | Path) -> tuple[Array, Array]:
    """Ascending vacuum Å, and f_lambda on any scale. Rows that lack either are left out."""
    from quasarfit.readers import ReadOptions, units
    from quasarfit.readers.columns import spectrum_of
    from quasarfit.readers.source import Source
    from quasarfit.readers.tables import load_table

    with Source(path) as source:
        table = load_table(source, MAX_TEMPLATE_BYTES)
    count = len(table.columns)
    expected = f"Expected two columns, or columns named wavelength and flux; there are {count}."
    if count < 2 or (count > 2 and not table.named):
        raise ReadError(expected)
    try:
        raw = spectrum_of(table, ReadOptions(error_column="none"))
    except ReadError:  # names that say nothing, such as the template's own, go by position
        if count > 2:
            raise ReadError(expected) from None
        raw = spectrum_of(table, ReadOptions(wave_column="1", flux_column="2", error_column="none"))
    if np.ndim(raw.wave) != 1 or np.ndim(raw.flux) != 1:
        raise ReadError("Expected one row for each wavelength.")
    if raw.wave_unit and not units.is_wave_unit(raw.wave_unit):
        raise ReadError(f"{raw.wave_unit!r} is not a unit of wavelength.")
    rows = np.isfinite(raw.wave) & np.isfinite(raw.flux)
    wave, order = np.unique(units.to_angstrom(raw.wave[rows], raw.wave_unit or "Angstrom"), return_index=True)
    flux = raw.flux[rows][order].astype(np.float64)
    if len(wave) < 3 or not flux.any():
        raise ReadError("Expected at least three rows of numbers, with some flux.")
    if len(wave) < 0.8 * rows.sum():
        raise ReadError(
            "Many wavelengths occur twice or more: they were rounded, or are not the first column."
        )
    if wave[0] < 500 or wave[-1] > 50_000 or (not raw.wave_unit and wave[-1] < 1100):
        raise ReadError(
            f"The wavelengths run from {wave[0]:g} to {wave[-1]:g}. They must lie between 500 and 50,000 Å; "
            "another unit goes in the column's name, as in wavelength_nm."
        )
    scale = units.flux_scale(raw.flux_unit) if raw.flux_unit else None
    power = scale.power if scale else -2 * raw.per_frequency
    return air_to_vacuum(wave) if raw.medium == "air" else wave, flux * (wave / wave[0]) ** power
