import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real spectra that QUASARFIT_DATA names."""
    if not os.environ.get("QUASARFIT_DATA"):
        pytest.skip("QUASARFIT_DATA does not name a folder of real spectra")
    return Path(os.environ["QUASARFIT_DATA"]).resolve()
