import errno
import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from runs.cheap import Cheap, job, logged, write_spectra, write_spectrum

import quasarfit as qf
from quasarfit.errors import ModelError, ReadError, RunError
from quasarfit.model import load_model
from quasarfit.runs import filework, folder, ledger, open_run, record
from quasarfit.runs.execute import execute
from quasarfit.runs.ledger import Source
from quasarfit.runs.merge import merge_runs
from quasarfit.runs.parts import Part
from quasarfit.runs.work import Fitting
from quasarfit.settings import make_settings

pytestmark = pytest.mark.usefixtures("no_processes")


@pytest.fixture
def spectra(tmp_path):
    return write_spectra(tmp_path / "in", 5)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def column(out, name):
    return open_run(out).read_columns([name])[name].tolist()


def shard_files(out):
    return {path.name: path.stat().st_mtime_ns for path in (out / "shards").iterdir()}


def test_one_row_for_each_input_in_order_failures_included(spectra, out):
    (spectra / "s002.txt").write_text("")
    (spectra / "README.md").write_text("hello")
    outcome = execute(job([spectra / "s004.txt", spectra, spectra / "gone.fits"], out))
    assert column(out, "id") == ["s004", "s000", "s001", "s002", "s003", "s004~2", "gone"]
    np.testing.assert_allclose(column(out, "snr"), [5, 1, 2, np.nan, 4, 5, np.nan], rtol=1e-6)
    assert (outcome.tally.n_ok, outcome.tally.n_failed, outcome.n_skipped_files) == (5, 2, 1)
    assert open_run(out)["s002"]["message"]


def test_a_run_gives_results_back_without_its_inputs(spectra, out):
    execute(job(spectra, out, seed=7))
    for file in spectra.iterdir():
        file.unlink()
    run = open_run(out)
    result = run["s003"]
    assert result["snr"] == run.table["snr"][3] == pytest.approx(4)
    assert result["n_pixels"] == 120 and np.isnan(result["log_mbh"]) and "log_mbh" not in result.values
    np.testing.assert_allclose(result.curves.model, 4e-17, rtol=1e-3)
    assert result.details == {"seed": 7} and result.draws["snr"].tolist() == [0, 1, 2]
    assert [r["id"] for r in run.results(["s004", "s000"])] == ["s004", "s000"]
    assert run.settings.seed == 7 and load_model(out / "model.json").digest == run.settings.model.digest
    with pytest.raises(RunError, match="no object 'nobody'"):
        run["nobody"]


def test_a_run_opens_when_its_model_no_longer_validates(spectra, out):
    execute(job(spectra, out))
    stored = json.loads((out / "run.json").read_text())
    stored["settings"]["model"]["retired_key"] = 1
    (out / "run.json").write_text(json.dumps(stored))
    assert len(open_run(out).table) == 5 and open_run(out)["s000"].curves


@pytest.mark.parametrize(("version", "words"), [(2, "newer"), (1, "not a run"), ("1", "not a run")])
def test_a_record_that_cannot_be_used_is_refused(tmp_path, version, words):
    (tmp_path / "run.json").write_text(json.dumps({"quasarfit_format": version}))
    with pytest.raises(RunError, match=words):
        open_run(tmp_path)


def test_only_new_and_changed_inputs_are_fitted(spectra, out, tmp_path):
    execute(job(spectra, out))
    before, log = shard_files(out), tmp_path / "log"
    assert execute(job(spectra, out)).n_fitted_now == 0 and shard_files(out) == before
    write_spectrum(spectra / "s001.txt", 200)
    write_spectrum(spectra / "s000b.txt", 9)
    (spectra / "s004.txt").unlink()
    outcome = execute(job(spectra, out, fitter=Cheap(log)))
    assert [fit[0] for fit in logged(log)] == ["s000b", "s001"]
    assert column(out, "snr") == pytest.approx([1, 9, 200, 3, 4])
    assert outcome.n_left_out == 1 and before.items() <= shard_files(out).items()


def test_a_run_inside_its_input_folder_is_not_input(spectra):
    for out in (spectra / "run", spectra):
        for _ in range(2):
            assert execute(job(spectra, out, formats=["csv"])).n_spectra == 5


def test_other_settings_are_refused_by_name(spectra, out):
    execute(job(spectra, out))
    before = (out / "catalog.fits").read_bytes()
    with pytest.raises(RunError, match=r"seed was 0 and is now 3; z was 0.2 and is now 0.5.*--overwrite"):
        execute(job(spectra, out, seed=3, z=0.5))
    assert (out / "catalog.fits").read_bytes() == before
    assert execute(job(spectra, out, workers=2)).n_fitted_now == 0


def test_a_run_of_nothing_but_failures_takes_the_option_that_mends_it(spectra, out):
    first = job(spectra, out)
    mistaken = replace(first, options=first.options.model_copy(update={"flux_column": "typo"}))
    assert execute(mistaken).tally.n_ok == 0
    assert execute(first).tally.n_ok == 5


def test_a_catalogue_without_its_shards_is_not_taken_for_a_run_of_failures(spectra, out):
    execute(job(spectra, out))
    before = (out / "catalog.fits").read_bytes()
    shutil.rmtree(out / "shards")
    with pytest.raises(RunError, match="other settings"):
        execute(job(spectra, out, seed=3))
    assert (out / "catalog.fits").read_bytes() == before


def test_a_changed_list_is_named_by_what_changed(spectra, out):
    first = job(spectra, out)
    execute(first)
    masked = make_settings({"extends": "default", "masks": [[5880, 5905]]})
    with pytest.raises(RunError, match=r"model.masks has gained \[\[5880.0, 5905.0]]"):
        execute(replace(first, settings=masked))


def test_another_build_of_one_version_adds_no_rows(spectra, out, monkeypatch):
    execute(job(spectra / "s000.txt", out))
    monkeypatch.setattr(filework, "code_digest", lambda: "a worker's")
    with pytest.raises(RunError, match="worker has another build"):
        execute(job(spectra, out))
    monkeypatch.setattr(record, "code_digest", lambda: "the command's")
    with pytest.raises(RunError, match="build of quasarfit differs"):
        execute(job(spectra, out))
    assert len(shard_files(out)) == 1


def test_a_worker_that_outlives_its_command_keeps_out_of_the_next_run(spectra, out):
    old = job(spectra, out)
    identity = record.identity(execute(old).run.record)
    work = filework.FileWork(Fitting(old.settings, "cpu", Cheap()), old.options, out, identity)
    steps = work([filework.Item(Source("key", str(spectra / "s000.txt"), 1), 0)] * 2)
    next(steps)
    execute(job(spectra, out, z=0.5, overwrite=True))
    before = shard_files(out)
    with pytest.raises(RunError, match="started again"):
        next(steps)
    assert shard_files(out) == before


@pytest.mark.parametrize("name", ["index.parquet", "run.json", "catalog.fits"])
def test_an_export_cannot_replace_the_runs_own_files(spectra, out, name):
    run = execute(job(spectra, out)).run
    before = (out / name).read_bytes()
    with pytest.raises(RunError, match="run's own files"):
        qf.export(run, out / name, "parquet")
    assert (out / name).read_bytes() == before


def test_a_report_is_discarded_or_replaced_only_if_it_is_ours(spectra, out):
    index = qf.build_report(execute(job(spectra, out)).run, limit=0)
    run = execute(job(spectra, out, overwrite=True)).run
    assert not index.exists()
    index.write_text("mine")
    with pytest.raises(RunError, match="not from quasarfit"):
        qf.build_report(run)
    execute(job(spectra, out, overwrite=True))
    assert index.read_text() == "mine"


def test_overwrite_removes_only_our_files(spectra, out):
    execute(job(spectra, out, formats=["csv"]))
    theirs = [out / "notes.txt", out / "shards" / "mine.parquet"]
    for file in theirs:
        file.write_text("keep")
    old = set(shard_files(out))
    assert execute(job(spectra, out, z=0.5, overwrite=True)).n_fitted_now == 5
    assert column(out, "z") == [0.5] * 5 and not (out / "catalog.csv").exists()
    assert old & set(shard_files(out)) == {"mine.parquet"} and all(f.read_text() == "keep" for f in theirs)


@pytest.mark.parametrize("name", ["catalog.fits", "run.json", "model.json"])
def test_somebody_elses_file_is_never_replaced(spectra, out, name):
    out.mkdir()
    (out / name).write_text("{}")
    with pytest.raises(RunError, match=name):
        execute(job(spectra, out, overwrite=True))
    assert os.listdir(out) == [name] and (out / name).read_text() == "{}"


def test_no_input_makes_no_folder(tmp_path, out):
    with pytest.raises(ReadError, match="no file"):
        execute(job(tmp_path / "typo", out))
    assert not out.exists()


def test_a_full_disk_stops_the_run_and_the_next_resumes(spectra, out, monkeypatch):
    monkeypatch.setattr(filework, "SHARD_ROWS", 2)
    room = iter(range(3))  # run.json, model.json and one shard

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full, pytest.raises(RunError, match="Free some space"):
        full.setattr(os, "fsync", fsync)
        execute(job(spectra, out))
    assert not (out / "catalog.fits").exists() and len(shard_files(out)) == 1
    assert not open_run(out).finished and column(out, "id") == ["s000", "s001"]
    assert execute(job(spectra, out)).n_fitted_now == 3
    assert column(out, "snr") == pytest.approx([1, 2, 3, 4, 5])


def test_a_full_temporary_folder_is_named(spectra, out, monkeypatch):
    monkeypatch.setattr(ledger, "TABLES", ledger.TABLES + "PRAGMA max_page_count = 1;")
    with pytest.raises(RunError, match=r"disk is full.*TMPDIR"):
        execute(job([spectra] * 100, out))


def test_ctrl_c_keeps_what_was_fitted(spectra, out):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute(job(spectra, out), interrupt)
    assert execute(job(spectra, out)).n_fitted_now == 2


def test_a_truncated_shard_is_fitted_again(spectra, out):
    execute(job(spectra, out))
    (shard,) = (out / "shards").iterdir()
    shard.write_bytes(shard.read_bytes()[:100])
    with pytest.raises(RunError, match="damaged"):
        open_run(out)["s000"]
    assert execute(job(spectra, out)).n_fitted_now == 5


def test_a_bug_costs_one_row_which_can_be_retried(spectra, out):
    execute(job(spectra, out, fitter=Cheap(raises_on=("s002",))))
    assert column(out, "status") == ["ok", "ok", "failed", "ok", "ok"]
    assert "ZeroDivisionError" in open_run(out)["s002"]["message"]
    assert execute(job(spectra, out)).n_fitted_now == 0
    assert execute(job(spectra, out, retry_failed=True)).tally.n_ok == 5


def test_a_second_process_is_turned_away(spectra, out):
    with ExitStack() as first:
        with folder.gate(out):
            folder.claim(out, "1-of-2", first)
        for fields in ({}, {"overwrite": True}, {"part": Part(1, 2)}):
            with pytest.raises(RunError, match="Another quasarfit process"):
                execute(job(spectra, out, **fields))
        assert execute(job(spectra, out, part=Part(2, 2))).missing_parts == [1]


def test_shards_in_one_folder_or_many_equal_one_run(spectra, tmp_path):
    whole = (execute(job(spectra, tmp_path / "whole")).run.path / "catalog.fits").read_bytes()
    for number in (2, 0, 1):
        assert not (tmp_path / "shared" / "catalog.fits").exists()
        execute(job(spectra, tmp_path / "shared", part=Part.parse(f"{number}/3")))
    assert (tmp_path / "shared" / "catalog.fits").read_bytes() == whole

    own = [tmp_path / f"part{number}" for number in (1, 2)]
    for number, path in enumerate(own, 1):
        execute(job(spectra, path, part=Part(number, 2)))
    with pytest.raises(RunError, match="not finished: 2"):
        merge_runs(own[:1], tmp_path / "merged")
    with pytest.raises(RunError, match="different N"):
        merge_runs([own[0], tmp_path / "shared"], tmp_path / "merged")
    merge_runs(own[::-1], tmp_path / "merged")
    assert (tmp_path / "merged" / "catalog.fits").read_bytes() == whole
    assert execute(job(spectra, tmp_path / "merged")).n_fitted_now == 0


@pytest.mark.parametrize("text", ["3/2", "1/0", "1", "-1/2", "a/b"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(ModelError, match="I/N"):
        Part.parse(text)


def test_the_gpu_stream_keeps_order_around_failures(spectra, out, monkeypatch):
    monkeypatch.setattr("quasarfit.engine.devices.require_device", lambda device: None)
    monkeypatch.setattr(filework, "READ_AHEAD", 2)
    for name in ("s000.txt", "s002.txt", "s004.txt"):
        (spectra / name).write_text("")
    on_cpu = job(spectra, out)
    execute(replace(on_cpu, resources=replace(on_cpu.resources, device="gpu")))
    assert column(out, "id") == [f"s00{i}" for i in range(5)]
    assert column(out, "status") == ["failed", "ok", "failed", "ok", "failed"]
