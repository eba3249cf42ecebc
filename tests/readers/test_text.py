import re

import numpy as np
import pytest
from readers.saving import FLUX, LOGLAM, SIGMA, WAVE, assert_same, converted, text

from quasarfit.errors import ModelError, ReadError
from quasarfit.physics.air import vacuum_to_air
from quasarfit.readers import read


def commas(content):
    return content.replace(".", ",")


RESAVED = {
    "no header": lambda s: s.partition("\n")[2],
    "commented header": lambda s: "# made by hand, in 3 steps\n# " + s + "# end\n",
    "facts and no header": lambda s: "# OBJECT = NGC4151\n# DEC = +39:24:21\n" + s.partition("\n")[2],
    "commas": lambda s: s.replace(" ", ","),
    "commas and spaces": lambda s: s.replace(" ", ", "),
    "trailing separators": lambda s: s.replace(" ", ",").replace("\n", ",,\n"),
    "tabs": lambda s: s.replace(" ", "\t"),
    "doubled tabs": lambda s: s.replace(" ", "\t\t"),
    "tabs and spaces": lambda s: re.sub(r"(?m)^(\S+) ", "\\1\t", s),
    "aligned": lambda s: s.replace(" ", "    ").replace("\n", "  \n  "),
    "header with commas": lambda s: s.replace("wave flux err", "#wave,flux,err"),
    "semicolons": lambda s: commas(s.replace(" ", ";")),
    "decimal commas and tabs": lambda s: commas(s.replace(" ", "\t")),
    "decimal commas and spaces": commas,
    "quoted decimal commas": lambda s: re.sub(r"\S+", lambda m: f'"{commas(m[0])}"', s).replace(" ", ","),
    "grouped digits": lambda s: re.sub(r"(?m)^(\d)(\d{3})", r"\1,\2", s.replace(" ", "\t")),
    "excel": lambda s: "\ufeffsep=;\r\nObject 3C 273;;\r\n;;\r\n" + s.replace(" ", ";").replace("\n", "\r\n"),
    "old mac": lambda s: s.replace("\n", "\r"),
    "title and footer": lambda s: "Spectrum of NGC 4151\n\n" + s + "\nExported 2024\n",
    "blank rows": lambda s: s.replace("\n", "\n\n"),
    "rule": lambda s: s.replace("err\n", "err\n------ ---- ---\n"),
    "fortran": lambda s: s.replace("e-", "D-"),
    "typeset minus": lambda s: s.replace("-", "−"),
    "descending": lambda s: "\n".join([s.splitlines()[0], *s.splitlines()[:0:-1]]),
    "index column": lambda s: "\n".join(
        f"{i - 1 if i else ''},{line.replace(' ', ',')}" for i, line in enumerate(s.splitlines())
    ),
}


@pytest.mark.parametrize("change", RESAVED)
def test_resaved_text_gives_the_same_spectrum(tmp_path, change):
    path = text(tmp_path / "s.txt")
    path.write_bytes(RESAVED[change](path.read_text()).encode())
    assert_same(read(path)[0])


def in_unit(unit):
    return converted(FLUX, unit), converted(SIGMA, unit)


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("loglam flux ivar", (LOGLAM, FLUX, SIGMA**-2.0), {}),
        ("# VARIANCE Flux Lambda", (SIGMA**2, FLUX, WAVE), {}),
        ("# wave flux ivar (as reduced) by us", (WAVE, FLUX, SIGMA**-2.0), {}),
        ("Wavelength (nm) Flux [mJy] Error [uJy]", (WAVE / 10, in_unit("mJy")[0], in_unit("uJy")[1]), {}),
        ("wave_um fnu_ujy fnu_err_ujy", (WAVE / 1e4, *in_unit("uJy")), {}),
        ("wave flux err\nµm Jy Jy", (WAVE / 1e4, *in_unit("Jy")), {}),
        ("freq[THz] flux[erg/s/cm²/Hz] err", (2997924.58 / WAVE, *in_unit("erg/(s cm2 Hz)")), {}),
        ("λ (Å) flux (10^-17 ergs/s/cm^2/Å) sigma", (WAVE, FLUX * 1e17, SIGMA * 1e17), {}),
        ("wave flux[1.0E-17 erg/cm/s/Ang] err", (WAVE, FLUX * 1e17, SIGMA * 1e17), {}),
        ("wave flux (x10^-17 cgs) err", (WAVE, FLUX * 1e17, SIGMA * 1e17), {}),
        ("wave fnu_cgs err", (WAVE, *in_unit("erg/(s cm2 Hz)")), {}),
        ("wave flux (observed) err", (WAVE, FLUX, SIGMA), {}),
        ("wave_air flux e_flux", (vacuum_to_air(WAVE), FLUX, SIGMA), {}),
        ("wave(Vacuum nm) flux err", (WAVE / 10, FLUX, SIGMA), {"wave_unit": "um"}),
        ("wave flux err[uJy]", (WAVE, in_unit("mJy")[0], in_unit("uJy")[1]), {"flux_unit": "mJy"}),
        ("rest_wave obs_wave flux flux_err", (WAVE / 2, WAVE, FLUX, SIGMA), {}),
        (
            "",
            (vacuum_to_air(WAVE) / 10, *in_unit("mJy")),
            {"wave_unit": "nm", "flux_unit": "mJy", "medium": "air"},
        ),
        ("", (LOGLAM, FLUX * 1e17, SIGMA * 1e17), {"wave_unit": "loglam", "flux_unit": "1e-17"}),
        ("", (WAVE, FLUX, FLUX, SIGMA**2), {"error_column": 4, "error_kind": "variance"}),
        ("a b c", (FLUX, SIGMA, WAVE), {"wave_column": "c", "flux_column": "A", "error_column": "b"}),
    ],
)
def test_names_units_and_options(tmp_path, header, columns, options):
    assert_same(read(text(tmp_path / "s.txt", header, columns), **options)[0])


@pytest.mark.parametrize(
    ("header", "columns", "options", "cause"),
    [
        ("", (WAVE / 10, FLUX, SIGMA), {}, "--wave-unit"),
        ("", (LOGLAM, FLUX, SIGMA), {}, "--wave-unit"),
        ("", (WAVE / 3, FLUX, SIGMA), {"z": 2.0}, "--wave-unit"),
        ("", (WAVE, FLUX, SIGMA), {"wave_unit": "um"}, "--wave-unit"),
        ("", (WAVE, FLUX, SIGMA), {"flux_unit": "1e-17"}, "--flux-unit"),
        ("", (WAVE, FLUX, SIGMA**-2.0), {}, "--error-kind ivar"),
        ("", (WAVE, FLUX, FLUX - np.median(FLUX)), {}, "--error-column"),
        ("", (np.round(WAVE, -1), FLUX), {}, "occur twice"),
        ("", (WAVE, FLUX, np.ones_like(WAVE)), {}, "--error-column none"),
        ("wave flux rel_err", (WAVE, FLUX, SIGMA / FLUX), {}, "another unit"),
        ("wave flux err", (WAVE, FLUX, SIGMA**2), {}, "--error-kind"),
        ("wave flux err", (WAVE, FLUX * 1e17, SIGMA), {}, "another unit"),
        ("a b c", (WAVE, FLUX, SIGMA), {}, "--wave-column"),
        ("wave flux sky_err", (WAVE, FLUX, SIGMA), {}, "--error-column"),
        ("wave mean_flux median_flux", (WAVE, FLUX, FLUX), {}, "--flux-column"),
        ("wave flux mask", (WAVE, FLUX, np.ones_like(WAVE)), {}, "rename it 'good'"),
        ("wave flux[ABmag]", (WAVE, FLUX), {}, "magnitudes"),
        ("rest_wave flux", (WAVE, FLUX), {"z": 1.0}, "--z 0"),
        ("wave flux", (WAVE, FLUX), {"flux_column": "f2"}, "not among the columns"),
        ("wave flux err\n3900 bad 1", (WAVE, FLUX, SIGMA), {}, "'bad' in data row 1"),
        ("3900 bad 1", (WAVE, FLUX, SIGMA), {}, "'bad' in data row 1"),
        ("wave flux err\n3900 1", (WAVE, FLUX, SIGMA), {}, "Line 2 has 2 values"),
        ("wave flux", (WAVE, FLUX, SIGMA), {}, "names 2 columns"),
    ],
)
def test_ambiguity_is_refused_with_the_remedy(tmp_path, header, columns, options, cause):
    with pytest.raises(ReadError, match=cause):
        read(text(tmp_path / "s.txt", header, columns), **options)


def test_utf16_is_refused_with_the_remedy(tmp_path):
    path = text(tmp_path / "s.txt")
    path.write_text(path.read_text(), encoding="utf-16")
    with pytest.raises(ReadError, match="UTF-8"):
        read(path)


def test_what_a_file_leaves_unsaid_is_flagged(tmp_path):
    (spectrum,) = read(text(tmp_path / "J1.5+2.txt", "# redshift = 0.3", (WAVE, FLUX * 1e17)))
    assert spectrum.flags == {"errors_estimated", "flux_uncalibrated", "vacuum_assumed"}
    assert (spectrum.id, spectrum.z, spectrum.sigma_inst_kms) == ("J1.5+2", 0.3, None)


def test_two_different_redshifts_in_the_comments_give_none(tmp_path):
    assert read(text(tmp_path / "s.txt", "# z = 0.3\n# absorber, z = 0.1"))[0].z is None


def test_placeholder_fluxes_are_masked(tmp_path):
    (spectrum,) = read(text(tmp_path / "s.txt", columns=(WAVE, np.where(WAVE < 4100, -999, FLUX), SIGMA)))
    np.testing.assert_array_equal(spectrum.ivar == 0, WAVE < 4100)


def test_a_rest_frame_composite_is_at_redshift_zero(tmp_path):
    assert read(text(tmp_path / "s.txt", "rest_wavelength flux", (WAVE, FLUX)))[0].z == 0


@pytest.mark.parametrize(
    "options", [{"z": -1}, {"z": np.nan}, {"ebv": -0.1}, {"wave_unit": "kg"}, {"flux_unit": "m"}, {"zz": 1}]
)
def test_a_bad_option_raises_at_once(options):
    with pytest.raises(ModelError, match=next(iter(options))):
        read("missing.txt", **options)
