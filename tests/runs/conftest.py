import pytest

from quasarfit.runs import resources
from quasarfit.runs.pools import InProcess


@pytest.fixture
def no_processes(monkeypatch):
    """For the tests of bookkeeping, which need not wait for workers to start."""
    monkeypatch.setattr(resources, "Processes", lambda size, device: InProcess())
