"""One spectrum, and a way to save it in each format. astropy writes, so reading is checked independently."""

import numpy as np
from astropy import units as u
from astropy.io import fits
from astropy.table import Table

from quasarfit.physics.air import vacuum_to_air

Z = 0.25
LOGLAM = 3.6 + 1e-4 * np.arange(2000)
WAVE = 10**LOGLAM
TRUTH = 2e-16 * (WAVE / 5000) ** -1.5 * (1 + 2 * np.exp(-0.5 * ((WAVE - 6078) / 40) ** 2))
SIGMA = 1e-17 * (1 + (WAVE - 4000) / 4000)
FLUX = TRUTH + SIGMA * np.random.default_rng(0).normal(size=WAVE.size)
FLAM = u.erg / u.s / u.cm**2 / u.AA
ZEROS = np.zeros(WAVE.size, dtype=np.int32)


def converted(values, unit):
    return (values * FLAM).to_value(unit, u.spectral_density(WAVE * u.AA))


def assert_same(spectrum, calibrated=True):
    scale = 1 if calibrated else 1e17
    np.testing.assert_allclose(spectrum.wave, WAVE, rtol=1e-6)
    np.testing.assert_allclose(spectrum.flux, FLUX * scale, rtol=1e-5)
    np.testing.assert_allclose(spectrum.ivar**-0.5, SIGMA * scale, rtol=1e-5)
    assert ("flux_uncalibrated" not in spectrum.flags) == calibrated


def table(columns, name=None, units=None, header=None, rows=False):
    """A table HDU with a row per pixel or, with `rows`, one row of arrays."""
    hdu = fits.table_to_hdu(
        Table({key: np.array([value]) if rows else value for key, value in columns.items()})
    )
    for i, unit in enumerate(units or (), start=1):
        hdu.header[f"TUNIT{i}"] = unit
    hdu.header.update(header or {})
    if name:
        hdu.name = name
    return hdu


def save(path, *hdus, data=None, header=None):
    fits.HDUList([fits.PrimaryHDU(data, fits.Header(header or {})), *hdus]).writeto(path)
    return path


def sdss(path, and_mask=ZEROS, **facts):
    pixels = {"flux": FLUX * 1e17, "loglam": LOGLAM, "ivar": (SIGMA * 1e17) ** -2, "and_mask": and_mask}
    pixels |= {"or_mask": ZEROS + (1 << 25), "wdisp": np.where(np.arange(WAVE.size) < 3, 0, 0.9)}
    facts = {"PLATE": 266, "MJD": 51602, "FIBERID": 7, "PLUG_RA": 10.5, "PLUG_DEC": -3.0, "Z": Z} | facts
    summary = table({"CLASS": "QSO", "Z_NOQSO": 0.9} | facts, "SPALL", rows=True)
    return save(path, table(pixels, "COADD"), summary, header={"RA": 11.0, "DEC": -2.0})


def spspec(path):
    header = {"COEFF0": 3.6, "COEFF1": 1e-4, "PLATEID": 304, "MJD": 51609, "FIBERID": 87, "Z": Z}
    data = np.array([FLUX * 1e17, ZEROS, SIGMA * 1e17, ZEROS])
    return save(path, data=data, header=header | {"RAOBJ": 10.5, "DECOBJ": -3.0})


def desi(path, targets=(39633559463397282,), objtypes=None, wave=WAVE, edit=None, sigma_pixels=0.9):
    """Target i has (i + 1) times the flux. The arms overlap, and share the weight where they do."""
    count = len(targets)
    fibres = {"TARGETID": targets, "TARGET_RA": [10.5] * count, "TARGET_DEC": [-3.0] * count}
    fibres |= {"EBV": [0.1] * count, "OBJTYPE": objtypes or ["TGT"] * count}
    arms = {"B": slice(0, 800), "R": slice(700, 1400), "Z": slice(1350, None)}
    cover = sum(np.isin(np.arange(wave.size), np.arange(wave.size)[part]) for part in arms.values())
    kernel = np.exp(-0.5 * (np.arange(-5, 6) / sigma_pixels) ** 2)
    images = {}
    for band, part in arms.items():
        size = wave[part].size
        images[f"{band}_WAVELENGTH"] = wave[part]
        images[f"{band}_FLUX"] = np.outer(np.arange(1, count + 1), FLUX[part] * 1e17)
        images[f"{band}_IVAR"] = np.tile(((SIGMA * 1e17) ** -2 / cover)[part], (count, 1))
        images[f"{band}_MASK"] = np.zeros((count, size), np.uint32)
        images[f"{band}_RESOLUTION"] = np.tile((kernel / kernel.sum())[:, None], (count, 1, size))
    if edit:
        edit(images)
    return save(path, table(fibres, "FIBERMAP"), *(fits.ImageHDU(data, name=n) for n, data in images.items()))


def phase3_air(path):
    unit = "erg cm**(-2) s**(-1) nm**(-1)"
    columns = {"WAVE": vacuum_to_air(WAVE) / 10, "FLUX": FLUX * 10, "ERR": SIGMA * 10, "QUAL": ZEROS}
    hdu = table(columns, "SPECTRUM", ("nm", unit, unit), {"TUCD1": "em.wl;obs.atmos"}, rows=True)
    return save(path, hdu, header={"SPEC_RES": 5000.0, "FLUXCAL": "ABSOLUTE"})


def fourmost(path):
    columns = {"WAVE": WAVE, "FLUX": FLUX, "ERR_FLUX": SIGMA, "QUAL": ZEROS}
    units = ("angstrom", "erg/(s cm2 Angstrom)", "erg/(s cm2 Angstrom)")
    return save(path, table(columns, "PHASE3SPECTRUM", units, rows=True), header={"CNAME": "QMOST_1"})


def jwst_hdu(source=1, dq=ZEROS + 4):
    columns = {"WAVELENGTH": WAVE / 1e4, "FLUX": converted(FLUX, "Jy"), "FLUX_ERROR": converted(SIGMA, "Jy")}
    columns |= {"FLUX_VAR_FLAT": FLUX, "DQ": dq.astype(np.uint32)}
    return table(columns, "EXTRACT1D", ("um", "Jy", "Jy"), {"SOURCEID": source})


def jwst(path):
    return save(path, jwst_hdu(), header={"TELESCOP": "JWST"})


def dja(path):
    columns = {"wave": WAVE / 1e4, "flux": converted(FLUX, "uJy"), "err": converted(SIGMA, "uJy")}
    return save(path, table(columns, "SPEC1D", header={"TELESCOP": "JWST"}))


def hst(path):
    columns = {"WAVELENGTH": WAVE, "FLUX": FLUX, "ERROR": SIGMA, "DQ": ZEROS + 4, "DQ_WGT": ZEROS + 1}
    segments = {name: values.reshape(2, -1)[::-1] for name, values in columns.items()}
    units = ("angstrom", "erg /s /cm**2 /angstrom", "erg /s /cm**2 /angstrom")
    return save(path, table(segments, "SCI", units), header={"TELESCOP": "HST"})


def pypeit(path):
    columns = {"wave": WAVE, "wave_grid_mid": WAVE + 0.1, "flux": FLUX * 1e17, "ivar": (SIGMA * 1e17) ** -2}
    return save(path, table(columns | {"mask": ZEROS + 1}, "SPECTRUM", header={"FLUXED": True}))


LOG_AXIS = {"CTYPE1": "LINEAR", "DC-FLAG": 1, "CRVAL1": 3.601, "CRPIX1": 11, "CD1_1": 1e-4, "CDELT1": 1.0}


def iraf(path):
    data = np.array([FLUX, FLUX * 2, FLUX * 3, SIGMA])[:, None]
    return save(
        path, data=data, header=LOG_AXIS | {"BUNIT": "erg/cm2/s/A", "RA": "01:00:30", "DEC": "-00:30:00"}
    )


def iraf_with_sibling(path):
    save(path.with_name("q_e.fits"), data=SIGMA, header=LOG_AXIS)
    return save(path.with_name("q_f.fits"), data=FLUX, header=LOG_AXIS)


def wave_log_with_extension(path):
    header = {"CTYPE1": "WAVE-LOG", "CUNIT1": "nm", "CRVAL1": WAVE[0] / 10, "CRPIX1": 1}
    header |= {"CDELT1": WAVE[0] / 10 * 1e-4 * np.log(10), "BUNIT": "10**(-20)*erg/s/cm**2/Angstrom"}
    return save(path, fits.ImageHDU((SIGMA * 1e20) ** 2, name="STAT"), data=FLUX * 1e20, header=header)


def gama(path):
    labels = {"ORIGIN": "GAMA", "ROW1": "Spectrum", "ROW2": "Error", "ROW3": "Spectrum_nocalib"}
    return save(path, data=np.array([FLUX, SIGMA, FLUX * 5]) * 1e17, header=LOG_AXIS | labels)


def plain_rows(path):
    return save(path, data=np.array([WAVE, FLUX, SIGMA]))


def si_table():
    unit = u.W / u.m**2 / u.um
    columns = [
        (WAVE * u.AA).to(u.m),
        converted(FLUX, unit) * unit,
        converted(SIGMA, "mW/(m2 um)") * unit / 1e3,
    ]
    return Table(columns, names=("lambda", "flux", "uncertainty"))


def si_fits(path):
    si_table().write(path)
    return path


def ecsv(path):
    si_table().write(path, format="ascii.ecsv")
    return path


def parquet(path):
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table({"wave": WAVE, "flux": FLUX, "variance": SIGMA**2}), path)
    return path


def sixdfgs(path):
    data = np.array([FLUX * 1e17, (SIGMA * 1e17) ** 2, ZEROS])
    return save(path, fits.ImageHDU(data, fits.Header(LOG_AXIS), "SPECTRUM VR"), data=np.ones((20, 20)))


def lamost_image(path):
    data = np.array([FLUX * 1e17, (SIGMA * 1e17) ** -2, WAVE, ZEROS, ZEROS + 1])
    return save(path, data=data, header={"TELESCOP": "LAMOST"})


def lamost_table(path):
    columns = {"FLUX": FLUX * 1e17, "IVAR": (SIGMA * 1e17) ** -2, "WAVELENGTH": WAVE, "ANDMASK": ZEROS}
    return save(path, table(columns | {"ORMASK": ZEROS + 1}, rows=True), header={"TELESCOP": "LAMOST"})


def text(path, header="wave flux err", columns=(WAVE, FLUX, SIGMA), separator=" "):
    rows = (separator.join(f"{value:.10g}" for value in row) for row in zip(*columns, strict=True))
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path
