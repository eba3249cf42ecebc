"""Mock spectra with known answers, made without the fitter's model so that its faults cannot cancel out."""

from quasarfit.simulate.absorption import Doublet, Trough
from quasarfit.simulate.files import write_mocks
from quasarfit.simulate.instrument import sdss_wave
from quasarfit.simulate.kinds import KINDS, mocks
from quasarfit.simulate.lines import LINES
from quasarfit.simulate.observation import Mock, observe
from quasarfit.simulate.profiles import Component
from quasarfit.simulate.source import Source

__all__ = [
    "KINDS",
    "LINES",
    "Component",
    "Doublet",
    "Mock",
    "Source",
    "Trough",
    "mocks",
    "observe",
    "sdss_wave",
    "write_mocks",
]
