"""What errors, reading and the report add to a run, and how a run scales."""

import time

from benchmarks import samples
from benchmarks.samples import as_inputs, sdss
from benchmarks.timing import QUASARFIT, measure, table, verdict
from quasarfit.readers import ReadOptions, find_files, read_file

HEADER = ["Case", "Measured", "Compared with", "Ratio", "Target", "Holds"]


def errors(bench):
    """--errors fast and mc beside none. Size: spectra (100)."""
    inputs = as_inputs(bench, sdss(bench, bench.size or 100))
    cpu = {mode: bench.warm_fit(inputs, "--errors", mode)[0].cpu for mode in ("none", "fast", "mc")}
    rows = [
        [
            f"`--errors {mode}` over `none` (CPU s)",
            cpu[mode],
            cpu["none"],
            *verdict(cpu[mode] / cpu["none"], at_most=most),
        ]
        for mode, most in (("fast", 1.5), ("mc", 10))
    ]
    table(HEADER, rows)


def _reading_seconds(inputs):
    *files, _, meta = inputs
    options, start = ReadOptions(meta=meta), time.process_time()
    for found in find_files(list(map(str, files)), options):
        for _ in read_file(found.path, options):
            pass
    return time.process_time() - start


def reading(bench):
    """The share of a default run that goes on reading. Size: spectra of each survey (100)."""
    count, rows = bench.size or 100, []
    for name, inputs in (
        ("SDSS", as_inputs(bench, sdss(bench, count))),
        ("DESI", samples.desi(bench, count)[0]),
    ):
        whole = bench.warm_fit(inputs)[0].cpu
        part = min(_reading_seconds(inputs) for _ in range(2))
        rows.append(
            [f"Reading {name} over the run (CPU s)", part, whole, *verdict(part / whole, at_most=0.1)]
        )
    table(HEADER, rows)


def report(bench):
    """The report beside the fit, for the whole SDSS folder. Size: that many of its AGN instead."""
    data = bench.need("data")
    inputs = (
        as_inputs(bench, sdss(bench, bench.size))
        if bench.size
        else [data / "sdss", "--meta", data / "sdss.csv"]
    )
    fit, run = bench.warm_fit(inputs)
    site = measure(QUASARFIT, "report", run).cpu
    table(HEADER, [["Report over fit (CPU s)", site, fit.cpu, *verdict(site / fit.cpu, at_most=1)]])


def scaling(bench):
    """Mocks beside ten times as many, on two workers. Size: the smaller number (2,000)."""
    count = bench.size or 2000
    few, many = (samples.mocks(bench, n, distinct=min(count, 200)) for n in (count, 10 * count))
    small, large = (bench.warm_fit([folder], workers=2)[0] for folder in (few, many))
    name = f"{10 * count:,} mocks over {count:,}"
    rows = [
        [f"{name} (wall s)", large.wall, small.wall, *verdict(large.wall / small.wall, 8.5, 11.5)],
        [
            f"{name} (peak MB)",
            large.peak_mb,
            small.peak_mb,
            *verdict(large.peak_mb / small.peak_mb, 0.8, 1.2),
        ],
    ]
    table(HEADER, rows)


def workers(bench):
    """One worker beside two, by the clock. Size: mocks (5,000)."""
    count = bench.size or 5000
    folder = samples.mocks(bench, count)
    before, one, after = (bench.warm_fit([folder], workers=n)[0].wall for n in (2, 1, 2))
    two = (before + after) / 2  # a shared machine's speed drifts
    table(
        HEADER,
        [[f"One worker over two, {count:,} mocks (wall s)", one, two, *verdict(one / two, at_least=1.8)]],
    )
