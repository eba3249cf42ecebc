"""Real processes, really killed. The catalogue must equal that of an undisturbed run, byte for byte."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from runs.cheap import WAVE, Cheap, job, logged, wait_for, write_spectra

import quasarfit as qf
from quasarfit.errors import RunError
from quasarfit.readers import registry
from quasarfit.runs import open_run, worker
from quasarfit.runs.execute import execute

N = 48
TESTS = str(Path(__file__).parents[1])
SCRIPT = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from runs.cheap import Cheap, job
from quasarfit.runs.execute import execute
execute(job(sys.argv[2], sys.argv[3], workers=2, fitter=Cheap(Path(sys.argv[4]), 0.01)))
"""


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    return write_spectra(tmp_path_factory.mktemp("in"), N)


@pytest.fixture(scope="module")
def undisturbed(spectra, tmp_path_factory):
    return (execute(job(spectra, tmp_path_factory.mktemp("run"))).run.path / "catalog.fits").read_bytes()


def test_a_run_killed_at_random_moments_resumes(spectra, undisturbed, tmp_path):
    out, log, chance = tmp_path / "run", tmp_path / "log", random.Random(1)
    command = [sys.executable, "-c", SCRIPT, TESTS, spectra, out, log]
    for kill, number in [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]:
        enough = len(logged(log)) + chance.randrange(5, 16)
        with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE) as process:
            wait_for(lambda n=enough: len(logged(log)) >= n or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.01))
            with suppress(ProcessLookupError):
                kill(process.pid, number)
            process.communicate(timeout=60)  # returns once every worker, orphaned or not, has gone
    assert execute(job(spectra, out)).n_fitted_now < N
    assert (out / "catalog.fits").read_bytes() == undisturbed
    assert not list(out.rglob("*.partial"))


def test_a_deadly_spectrum_costs_only_its_own_row(spectra, tmp_path):
    seen = []
    execute(job(spectra, tmp_path, workers=2, fitter=Cheap(dies_on=("s005",))), lambda *n: seen.append(n))
    table = open_run(tmp_path).read_columns(["id", "status", "message", "snr"])
    assert table["id"][table["status"] != "ok"].tolist() == ["s005"] and "signal 9" in table["message"][5]
    np.testing.assert_allclose(np.delete(table["snr"], 5), np.delete(np.arange(1, N + 1), 5), rtol=1e-6)
    assert seen[-1] == (N, N)


def test_a_worker_killed_from_outside_costs_nothing(spectra, undisturbed, tmp_path):
    log = tmp_path / "log"

    def kill_one(done, total):
        if done == 3 and not killed:
            killed.append(logged(log)[-1][1])
            os.kill(killed[0], signal.SIGKILL)

    killed = []
    execute(job(spectra, tmp_path / "run", workers=2, fitter=Cheap(log, 0.01)), kill_one)
    assert (tmp_path / "run" / "catalog.fits").read_bytes() == undisturbed


def test_workers_that_cannot_start_fail_the_run_not_the_rows(spectra, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "BOOTSTRAP", "raise SystemExit(3)")
    with pytest.raises(RunError, match="cannot start: exit status 3"):
        execute(job(spectra, tmp_path, workers=2))
    assert len(open_run(tmp_path)) == 0


def test_a_registered_reader_serves_the_workers(tmp_path, monkeypatch):
    def load(path):
        flux = np.ones(WAVE.size)
        return [qf.as_spectrum(WAVE, flux * 1e-17 * i, flux * 1e-17, z=0.2, id=f"m{i}") for i in range(1, 11)]

    monkeypatch.setattr(registry, "_registered", {})
    qf.register_reader("mine", lambda path: path.endswith(".mine"), load)
    (tmp_path / "a.mine").write_text("anything")
    run = execute(job(tmp_path / "a.mine", tmp_path / "run")).run
    assert run.read_columns(["snr"])["snr"] == pytest.approx(range(1, 11))


def test_a_dask_worker_is_killed(spectra, undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    log = tmp_path / "log"
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **loopback) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        dask_workers = set(client.run(os.getpid).values())
        on_dask = job(spectra, tmp_path / "run", workers=None, client=client, fitter=Cheap(log, 0.02))
        running = background.submit(execute, on_dask)
        wait_for(lambda: len(logged(log)) >= 3 or running.done())
        victim = logged(log)[-1][2]
        assert victim in dask_workers
        os.kill(victim, signal.SIGKILL)
        running.result(timeout=120)
    assert len({parent for _, _, parent in logged(log)}) >= 2
    assert (tmp_path / "run" / "catalog.fits").read_bytes() == undisturbed
