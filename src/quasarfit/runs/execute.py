"""Fit files into a run folder, taking up whatever earlier commands have finished."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from quasarfit.errors import ModelError, ReadError, RunError
from quasarfit.readers import ReadOptions, count_spectra, find_files, input_fingerprint
from quasarfit.runs import folder, parts
from quasarfit.runs.export import check_formats, write_catalogs
from quasarfit.runs.filework import FileWork
from quasarfit.runs.ledger import Ledger, Source, open_ledger
from quasarfit.runs.parts import Part
from quasarfit.runs.record import (
    Record,
    describe_difference,
    identity,
    make_record,
    read_record,
    refuse_foreign_files,
    write_record,
)
from quasarfit.runs.resources import Resources
from quasarfit.runs.stored import Run
from quasarfit.runs.tally import Tally, tally
from quasarfit.runs.work import Fitter, Fitting, pipeline_fitter
from quasarfit.settings import Settings

Progress = Callable[[int, int], None]  # spectra finished, spectra in all


@dataclass(frozen=True)
class Job:
    """One `quasarfit fit` command."""

    inputs: Sequence[str]
    out: Path
    settings: Settings
    options: ReadOptions = field(default_factory=ReadOptions)
    resources: Resources = field(default_factory=Resources)
    part: Part | None = None
    overwrite: bool = False
    retry_failed: bool = False
    formats: Sequence[str] = ()
    fitter: Fitter = pipeline_fitter
    before_clear: Callable[[Path], None] = lambda out: None  # removes what higher layers made of the results


@dataclass
class Outcome:
    """What a job did. `run` is None while other jobs of its array (`missing_parts`) have yet to finish."""

    run: Run | None = None
    tally: Tally = field(default_factory=Tally)  # of this job's own inputs
    n_spectra: int = 0
    n_fitted_now: int = 0
    n_skipped_files: int = 0
    n_left_out: int = 0
    missing_parts: list[int] = field(default_factory=list)


def execute(job: Job, progress: Progress = lambda done, total: None) -> Outcome:
    check_formats(job.formats)
    if job.part and job.overwrite:
        raise ModelError("With --shard, --overwrite would have each job erase the others'. Use a new folder.")
    resources = job.resources.checked()
    refuse_foreign_files(job.out)
    record = make_record(job.settings, job.options)
    outcome = Outcome()
    with ExitStack() as stack:
        ledger = stack.enter_context(open_ledger(job.out))
        listing = _list_inputs(job, ledger, identity(record), outcome)
        resumed = _take_folder(job, record, ledger, stack)
        total = outcome.n_fitted_now = sum(1 for _ in ledger.pending(job.retry_failed))
        done = outcome.n_spectra - total

        def advance(n: int) -> None:
            nonlocal done
            done += n
            progress(done, outcome.n_spectra)

        advance(0)
        fitting = Fitting(job.settings, resources.device, job.fitter)
        work = FileWork(fitting, job.options, job.out.absolute(), identity(record))
        # A small job runs in this process. Should it crash there, the next command uses a worker.
        items = work.items(ledger.pending(job.retry_failed))
        for _ in resources.map(work, items, total, give_up=work.give_up, advance=advance, isolate=resumed):
            pass
        with folder.gate(job.out):
            _finish(job, ledger, listing, outcome)
    return outcome


def _list_inputs(job: Job, ledger: Ledger, run_identity: str, outcome: Outcome) -> str:
    """Enter this job's inputs in the ledger. Returns a digest of the names of the whole array's."""
    listing = sha256()

    def paths() -> Iterator[str]:
        for found in find_files(job.inputs, job.options):
            path = os.path.abspath(found.path)
            if not folder.is_output(path):
                outcome.n_skipped_files += found.skipped
                if not found.skipped:
                    listing.update(os.fsencode(os.path.basename(path)) + b"/")
                    yield path

    def source(path: str) -> Source:
        state = json.dumps([run_identity, path, input_fingerprint(path, job.options)])
        key = sha256(state.encode()).hexdigest()[:32]
        n_spectra = ledger.known_count(key) or count_spectra(path, job.options)
        outcome.n_spectra += n_spectra
        return Source(key, path, n_spectra)

    n_files = ledger.list_files(paths())
    if not any(map(os.path.exists, ledger.files(0, n_files))):
        missing = next(ledger.files(0, 1), None)
        raise ReadError(
            f"There is no file {missing}." if missing else f"No spectra in {' '.join(job.inputs)}."
        )
    ledger.set_inputs(map(source, ledger.files(*(job.part or Part(1, 1)).span(n_files))))
    if not outcome.n_spectra and not job.part:
        raise ReadError("The inputs hold no spectrum that matches the targets asked for.")
    return listing.hexdigest()


def _take_folder(job: Job, record: Record, ledger: Ledger, until: ExitStack) -> bool:
    """Claim the folder and make it a run with this record. Returns whether it was one already."""
    with folder.gate(job.out):
        alone = folder.claim(job.out, job.part.name if job.part else folder.WHOLE_RUN, until)
        ledger.scan()
        resumed = (job.out / folder.RECORD).exists() and not job.overwrite
        if resumed and (difference := describe_difference(read_record(job.out), record)):
            # Where every spectrum failed, the new options are the remedy, and there is nothing to lose.
            if ledger.any_ok() or not alone or not _ended_without_a_fit(job.out):
                raise RunError(
                    f"{job.out} holds a run with other settings: {difference}. "
                    "Its results are untouched. Choose another folder, or give --overwrite to discard them."
                )
            resumed = False
        if not resumed and (job.out / folder.RECORD).exists():
            job.before_clear(job.out)
            folder.clear(job.out)
            ledger.forget()
        if not resumed or not (job.out / folder.MODEL).exists():
            write_record(job.out, record)
        if job.part and next(ledger.pending(job.retry_failed), None):
            job.part.file(job.out).unlink(missing_ok=True)
    return resumed


def _ended_without_a_fit(path: Path) -> bool:
    with suppress(RunError):  # without its shards, a run's catalogue may be the only copy of its results
        run = Run(path)
        return run.finished and not tally(run).n_ok
    return False


def _finish(job: Job, ledger: Ledger, listing: str, outcome: Outcome) -> None:
    if job.part:
        ledger.scan()
        outcome.tally = tally(Run(job.out, ledger.index()))
        parts.write_part(job.out, job.part, listing, ledger.inputs())
        outcome.missing_parts = parts.missing_parts(job.out, job.part.of, listing)
        if outcome.missing_parts:
            return
        ledger.set_inputs(parts.all_sources(job.out, job.part.of))
    outcome.run = write_catalogs(job.out, ledger, job.formats)
    if not job.part:
        outcome.tally = tally(outcome.run)
    outcome.n_left_out = ledger.n_left_out()
