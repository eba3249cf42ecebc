from quasarfit.api import Results as Results
from quasarfit.api import build_report as build_report
from quasarfit.api import compare_run as compare_run
from quasarfit.api import example_files as example_files
from quasarfit.api import export as export
from quasarfit.api import fit as fit
from quasarfit.api import merge as merge
from quasarfit.api import open as open
from quasarfit.api import run as run
from quasarfit.errors import QuasarfitError as QuasarfitError
from quasarfit.model import Model as Model
from quasarfit.model import load_model as load_model
from quasarfit.readers import as_spectrum as as_spectrum
from quasarfit.readers import join_arms as join_arms
from quasarfit.readers import read as read
from quasarfit.readers import register_reader as register_reader
from quasarfit.result import Result as Result
from quasarfit.runs import Run as Run
from quasarfit.select.wavelet import wavelet_test as wavelet_test
from quasarfit.simulate import write_mocks as write_mocks
from quasarfit.spectrum import Spectrum as Spectrum

__version__: str
