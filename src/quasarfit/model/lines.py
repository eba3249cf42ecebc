"""The line list, in vacuum Å. Names keep the customary air wavelength (oiii5007)."""

from typing import NamedTuple


class Line(NamedTuple):
    label: str
    wave: float
    forbidden: bool = False  # its narrow columns are then plain `oiii5007_flux`, not `hbeta_narrow_flux`


MAIN_LINES = ("halpha", "hbeta", "mgii", "civ")  # those that give a mass

# Lines fitted for their neighbours' sake. The catalogue gives only their strengths: they share their
# kinematics with stronger lines, and a FITS table has room for only so many columns.
FAINT_LINES = frozenset(
    """siii1263 cii1335 oiv1402 niv1486 niv1718 niii1750 siii1817 feiii2080 alii2670 hei3188 nev3346 oii3726
    fevii3759 hei3889 neiii3967 sii4069 hei4471 oiii4959 ni5199 fevii5721 oi6364 nii6548 sii6731 hei7065
    oii7330 fexi7892 fevii5159 siii9069 paepsilon oi11287""".split()  # noqa: SIM905
)

LINES: dict[str, Line] = {
    "lya": Line("Lyα", 1215.67),
    "nv": Line("N V", 1240.14),
    "siii1263": Line("Si II", 1262.59),
    "oi1304": Line("O I", 1304.35),
    "cii1335": Line("C II", 1335.30),
    "siiv": Line("Si IV", 1396.76),
    "oiv1402": Line("O IV]", 1402.06),
    "niv1486": Line("N IV]", 1486.50),
    "civ": Line("C IV", 1549.06),
    "heii1640": Line("He II", 1640.42),
    "oiii1663": Line("O III]", 1663.48),
    "niv1718": Line("N IV", 1718.55),
    "niii1750": Line("N III]", 1750.26),
    "siii1817": Line("Si II", 1816.98),
    "aliii": Line("Al III", 1857.40),
    "siiii": Line("Si III]", 1892.03),
    "ciii": Line("C III]", 1908.73),
    "feiii2080": Line("Fe III", 2077.62),
    "cii2326": Line("C II]", 2326.44),
    "neiv2423": Line("[Ne IV]", 2423.83, True),
    "oii2470": Line("[O II]", 2471.03, True),
    "alii2670": Line("Al II]", 2669.95),
    "heii2733": Line("He II", 2734.10),
    "mgii": Line("Mg II", 2798.75),
    "hei2945": Line("He I", 2945.97),
    "oiii3133": Line("O III", 3133.70),
    "hei3188": Line("He I", 3188.67),
    "heii3203": Line("He II", 3204.03),
    "nev3346": Line("[Ne V]", 3346.82, True),
    "nev3426": Line("[Ne V]", 3426.84, True),
    "oii3726": Line("[O II]", 3727.09, True),
    "oii3729": Line("[O II]", 3729.88, True),
    "fevii3759": Line("[Fe VII]", 3759.99, True),
    "neiii3869": Line("[Ne III]", 3869.86, True),
    "hei3889": Line("He I", 3889.74),
    "neiii3967": Line("[Ne III]", 3968.58, True),
    "hepsilon": Line("Hε", 3971.20),
    "sii4069": Line("[S II]", 4069.75, True),
    "hdelta": Line("Hδ", 4102.89),
    "hei4144": Line("He I", 4144.93),
    "hgamma": Line("Hγ", 4341.68),
    "oiii4363": Line("[O III]", 4364.44, True),
    "hei4471": Line("He I", 4472.73),
    "heii4686": Line("He II", 4687.02),
    "hbeta": Line("Hβ", 4862.68),
    "oiii4959": Line("[O III]", 4960.30, True),
    "oiii5007": Line("[O III]", 5008.24, True),
    "fevii5159": Line("[Fe VII]", 5160.33, True),
    "ni5199": Line("[N I]", 5200.53, True),
    "fevii5721": Line("[Fe VII]", 5722.30, True),
    "hei5876": Line("He I", 5877.29),
    "nai5890": Line("Na I", 5891.58),
    "nai5896": Line("Na I", 5897.56),
    "oi6046": Line("O I", 6048.11),
    "fevii6087": Line("[Fe VII]", 6087.98, True),
    "oi6300": Line("[O I]", 6302.05, True),
    "oi6364": Line("[O I]", 6365.54, True),
    "nii6548": Line("[N II]", 6549.85, True),
    "halpha": Line("Hα", 6564.61),
    "nii6583": Line("[N II]", 6585.28, True),
    "sii6716": Line("[S II]", 6718.29, True),
    "sii6731": Line("[S II]", 6732.67, True),
    "oi7002": Line("O I", 7004.16),
    "hei7065": Line("He I", 7067.20),
    "ariii7136": Line("[Ar III]", 7137.80, True),
    "oi7254": Line("O I", 7256.45),
    "hei7281": Line("He I", 7283.36),
    "oii7320": Line("[O II]", 7322.01, True),
    "oii7330": Line("[O II]", 7332.21, True),
    "oi7774": Line("O I", 7776.31),
    "hei7816": Line("He I", 7818.29),
    "fexi7892": Line("[Fe XI]", 7894.0, True),
    "oi8446": Line("O I", 8448.68),
    "siii9069": Line("[S III]", 9071.1, True),
    "siii9531": Line("[S III]", 9533.2, True),
    "paepsilon": Line("Paε", 9548.59),
    "padelta": Line("Paδ", 10052.13),
    "hei10830": Line("He I", 10833.2),
    "pagamma": Line("Paγ", 10941.09),
    "oi11287": Line("O I", 11290.0),
    "pabeta": Line("Paβ", 12821.59),
    "paalpha": Line("Paα", 18756.13),
}
