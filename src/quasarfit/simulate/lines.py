"""The lines of a mock quasar: vacuum wavelength and typical rest equivalent width, both in Å.

The list is kept apart from the fitter's, so that a wrong entry in either shows as a bad fit.
"""

from typing import NamedTuple


class Line(NamedTuple):
    wave: float
    ew: float


BROAD = {
    "ovi_broad": Line(1033.82, 9.0),
    "lya_broad": Line(1215.67, 75.0),
    "nv_broad": Line(1240.14, 18.0),
    "siii1263_broad": Line(1262.59, 1.5),
    "oi1304_broad": Line(1304.35, 3.0),
    "cii1335_broad": Line(1335.30, 1.0),
    "siiv_broad": Line(1396.76, 5.5),
    "oiv_broad": Line(1402.06, 3.5),
    "niv_broad": Line(1486.50, 0.5),
    "civ_broad": Line(1549.06, 40.0),
    "heii1640_broad": Line(1640.42, 5.0),
    "oiii1663_broad": Line(1663.48, 3.0),
    "niii_broad": Line(1750.26, 1.0),
    "aliii_broad": Line(1857.40, 2.5),
    "siiii_broad": Line(1892.03, 5.0),
    "ciii_broad": Line(1908.73, 16.0),
    "cii2326_broad": Line(2326.44, 1.0),
    "mgii_broad": Line(2798.75, 42.0),
    "oiii3133_broad": Line(3133.70, 1.0),
    "hei3189_broad": Line(3188.67, 1.0),
    "hepsilon_broad": Line(3971.20, 5.0),
    "hdelta_broad": Line(4102.89, 10.0),
    "hgamma_broad": Line(4341.68, 22.0),
    "heii4687_broad": Line(4687.02, 5.0),
    "hbeta_broad": Line(4862.68, 70.0),
    "hei5877_broad": Line(5877.29, 11.0),
    "halpha_broad": Line(6564.61, 330.0),
    "hei7067_broad": Line(7067.20, 3.0),
}
NARROW = {
    "lya_narrow": Line(1215.67, 0.0),
    "civ_narrow": Line(1549.06, 0.0),
    "neiv2424": Line(2423.83, 0.4),
    "mgii_narrow": Line(2798.75, 0.0),
    "nev3347": Line(3346.82, 0.5),
    "nev3427": Line(3426.84, 1.4),
    "oii3727": Line(3727.09, 1.4),
    "oii3730": Line(3729.88, 1.6),
    "neiii3870": Line(3869.86, 1.6),
    "neiii3969": Line(3968.58, 0.5),
    "hdelta_narrow": Line(4102.89, 0.5),
    "hgamma_narrow": Line(4341.68, 1.0),
    "oiii4364": Line(4364.44, 0.7),
    "heii4687_narrow": Line(4687.02, 0.5),
    "hbeta_narrow": Line(4862.68, 2.5),
    "oiii4959": Line(4960.30, 6.6),
    "oiii5007": Line(5008.24, 20.0),
    "hei5877_narrow": Line(5877.29, 0.4),
    "oi6300": Line(6302.05, 2.0),
    "oi6364": Line(6365.54, 0.7),
    "nii6548": Line(6549.85, 4.0),
    "halpha_narrow": Line(6564.61, 13.0),
    "nii6583": Line(6585.28, 12.0),
    "sii6716": Line(6718.29, 4.5),
    "sii6731": Line(6732.67, 4.0),
    "ariii7136": Line(7137.80, 1.0),
}
LINES = BROAD | NARROW

DOUBLETS = {  # weaker line: the stronger one, and the ratio of their fluxes that atomic physics fixes
    "nev3347": ("nev3427", 0.36),
    "neiii3969": ("neiii3870", 0.31),
    "oiii4959": ("oiii5007", 1 / 2.98),
    "oi6364": ("oi6300", 0.33),
    "nii6548": ("nii6583", 0.34),
}
