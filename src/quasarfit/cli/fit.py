"""`quasarfit fit`, and its closing summary."""

import os
import shlex
import time
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from quasarfit import api
from quasarfit.cli.console import counted, progress, say
from quasarfit.errors import ModelError
from quasarfit.readers import ReadOptions
from quasarfit.readers.meta import load_meta
from quasarfit.runs import Run, cluster, folder
from quasarfit.runs.execute import Job, Outcome, execute
from quasarfit.runs.parts import Part
from quasarfit.runs.resources import Resources
from quasarfit.runs.tally import Tally
from quasarfit.settings import Settings, make_settings

EXAMPLE_RUN = "quasarfit-example"
N_CAUSES = 8
N_FLAGS = 5
ALL_FAILED = 1
# Each of these changes every number of a row, and an option settles it, so it is always mentioned.
REMEDIES = {
    "not_dereddened": "not dereddened: give --ebv, or ra and dec in --meta",
    "flux_uncalibrated": "without luminosities or masses: give --flux-unit",
}


def fit(arguments: Namespace) -> int:
    started = time.monotonic()
    job = _job(arguments)
    if arguments.device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    with ExitStack() as stack:
        if arguments.scheduler:
            client = stack.enter_context(cluster.connect(arguments.scheduler))
            job = replace(job, resources=replace(job.resources, client=client))
        outcome = execute(job, stack.enter_context(progress(arguments.quiet)))
    all_failed = outcome.tally.n_failed > 0 and not outcome.tally.n_ok
    if arguments.plots and outcome.run is not None:
        from quasarfit.report.figure import plot_run

        plot_run(outcome.run, arguments.workers)
    if all_failed or not arguments.quiet:
        _summarise(job, outcome, time.monotonic() - started)
        if arguments.plots:
            say(f"Plots: {job.out / 'plots'}" if outcome.run else "The job that ends last draws the plots.")
    return ALL_FAILED if all_failed else 0


def _job(arguments: Namespace) -> Job:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if arguments.example == bool(arguments.inputs):
        raise ModelError("Name the spectra to fit, or give --example alone to fit the bundled ones.")
    if not arguments.out and not arguments.example:
        raise ModelError("Name a folder for the results with -o RUN.")
    if arguments.scheduler and arguments.workers:
        raise ModelError(
            "--workers counts local processes; with --scheduler, the cluster's threads are used."
        )
    return Job(
        inputs=arguments.inputs or [str(path) for path in api.example_files()],
        out=Path(arguments.out or EXAMPLE_RUN).expanduser(),
        settings=make_settings(**{name: given[name] for name in Settings.model_fields if name in given}),
        options=ReadOptions(**{name: given[name] for name in ReadOptions.model_fields if name in given}),
        resources=Resources(arguments.workers, arguments.device or "auto"),
        part=None if arguments.shard is None else Part.parse(arguments.shard),
        overwrite=arguments.overwrite,
        retry_failed=arguments.retry_failed,
        formats=arguments.format,
        before_clear=api.discard_plots,
    )


def _summarise(job: Job, outcome: Outcome, seconds: float) -> None:
    counts = outcome.tally
    if outcome.run is not None and len(outcome.run) == counts.n_ok == 1:
        _show_only_result(outcome.run)
    n_earlier = outcome.n_spectra - outcome.n_fitted_now
    earlier = f" ({n_earlier:,} from an earlier command)" if n_earlier else ""
    say(
        f"{counted(outcome.n_spectra, 'spectrum', 'spectra')} in {seconds:.1f} s{earlier}: "
        f"{counts.n_ok:,} ok ({counts.n_reliable:,} reliable), {counts.n_failed:,} failed."
    )
    _list_failures(counts)
    _list_flags(counts)
    if job.options.meta and outcome.run is not None and not _lists_any(job.options.meta, outcome.run):
        say("The --meta table lists none of these spectra, and changed nothing: check its file or id column.")
    if outcome.n_skipped_files:
        say(f"Skipped {counted(outcome.n_skipped_files, 'file')}: not spectra.")
    if outcome.n_left_out:
        say(
            f"Left out: {counted(outcome.n_left_out, 'earlier result')} not among these inputs. "
            "Name those files too, and they return without a new fit."
        )
    if outcome.run is None:
        say(
            f"{job.out} awaits {counted(len(outcome.missing_parts), 'more shard')}; the last to end writes "
            "the catalogue. If each has a folder of its own, join them with `quasarfit merge`."
        )
        return
    say(
        "Catalogue: "
        + ", ".join(str(job.out / folder.CATALOGS[f]) for f in dict.fromkeys(["fits", *job.formats]))
    )
    if counts.n_ok:
        say(f"To see the fits: quasarfit report {shlex.quote(str(job.out))}")


def _lists_any(table: str, run: Run) -> bool:
    meta = load_meta(table)
    names = (pair for block in run.blocks(["file", "id"]) for pair in zip(*block.values(), strict=True))
    return any(meta.rows(file, id, alone=True) for file, id in names)


def _show_only_result(run: Run) -> None:
    from quasarfit.report.summary import summary_text

    say(summary_text(next(iter(run))) + "\n")


def _list_failures(counts: Tally) -> None:
    causes = counts.causes.most_common(N_CAUSES)
    for message, n in causes:
        others = f" and {n - 1:,} more" if n > 1 else ""
        say(f"  Failed: {counts.examples[message]}{others}: {message}")
    if n_unlisted := counts.n_failed - sum(n for _, n in causes):
        say(f"  Failed: {n_unlisted:,} more; the `message` column gives each cause.")


def _list_flags(counts: Tally) -> None:
    if counts.flags:
        say(
            "Commonest flags: "
            + ", ".join(f"{name} ({n:,})" for name, n in counts.flags.most_common(N_FLAGS))
        )
    for name, remedy in REMEDIES.items():
        if n := counts.flags[name]:
            say(f"{counted(n, 'spectrum', 'spectra')} {remedy}.")
