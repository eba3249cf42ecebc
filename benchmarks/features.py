"""Each feature through the command line and through Python, start-up included and the cache warm."""

import json
import sys

from benchmarks import samples
from benchmarks.samples import REDSHIFT_BINS, as_inputs, sdss
from benchmarks.timing import QUASARFIT, measure, table, warm
from benchmarks.versus_sheap import SAMPLES
from quasarfit.model import load_model, preset_names
from quasarfit.runs import open_run

HEADER = [
    "Feature",
    "Spectra",
    "Command line (CPU s)",
    "Python (CPU s)",
    "Over the default",
    "Peak memory (MB)",
]
FIT = "import json, sys, quasarfit as qf; qf.fit(**json.loads(sys.argv[1]), workers=1, device='cpu').table"
RUN = "import json, sys, quasarfit as qf; qf.run(**json.loads(sys.argv[1]), workers=1, device='cpu')"
PLOT = "import sys, quasarfit as qf; qf.open(sys.argv[1])[sys.argv[2]].plot(sys.argv[3])"
REPORT = "import sys, quasarfit as qf; qf.build_report(sys.argv[1])"


def in_python(script, *arguments):
    return measure(sys.executable, "-c", script, *arguments)


def both_ways(bench, inputs, **options):
    """The usage of `quasarfit fit` and of `qf.fit`."""
    shell, _ = bench.warm_fit(
        inputs, *(word for key, value in options.items() for word in (f"--{key}", value))
    )
    *files, _, meta = inputs
    keywords = json.dumps({"spectra": files, "meta": meta, **options}, default=str)
    return shell, warm(lambda: in_python(FIT, keywords))


def with_profile(bench, profile):
    """A model file: the default, with this profile in every broad component."""
    broad = [name for name, part in load_model().components.items() if part.is_broad]
    path = bench.folder() / f"{profile}.toml"
    path.write_text(
        'extends = "default"\n' + "".join(f'components.{name}.profile = "{profile}"\n' for name in broad)
    )
    return path


def _variants(bench):
    """(name, redshift bins, options)"""
    yield "Default", REDSHIFT_BINS, {}
    for low, high in REDSHIFT_BINS:
        yield f"z {low} to {high}", [(low, high)], {}
    for name in preset_names():
        if name != "default":
            bins = [SAMPLES[name][0]] if name in SAMPLES else REDSHIFT_BINS[:2]
            yield f"`--model {name}`", bins, {"model": name}
    for profile in ("lorentzian", "voigt", "gauss_hermite"):
        yield f"Broad lines `{profile}`", REDSHIFT_BINS, {"model": with_profile(bench, profile)}
    for option, value in (("select", "none"), ("select", "wavelet"), ("errors", "none"), ("errors", "mc")):
        yield f"`--{option} {value}`", REDSHIFT_BINS, {option: value}


def _fits(bench, count):
    for name, bins, options in _variants(bench):
        yield name, count, *both_ways(bench, as_inputs(bench, sdss(bench, count, bins)), **options)
    inputs, redshifts = samples.desi(bench, count)
    yield "DESI", len(redshifts), *both_ways(bench, inputs)


def _rows(measured):
    baseline = None
    for name, count, shell, python in measured:
        baseline = baseline or shell.cpu / count
        yield [
            name,
            count,
            shell.cpu,
            python.cpu,
            shell.cpu / count / baseline,
            max(shell.peak_mb, python.peak_mb),
        ]


def features(bench):
    """Each redshift bin, preset, profile, selection and error mode, and DESI. Size: spectra (20)."""
    bench.need("data")
    table(HEADER, _rows(_fits(bench, bench.size or 20)))


def _figures(bench, count):
    inputs = as_inputs(bench, sdss(bench, count))
    yield "Default", count, *both_ways(bench, inputs)
    shell, run = bench.fit(inputs, "--plots")
    keywords = json.dumps(
        {"inputs": inputs[0], "meta": inputs[-1], "out": bench.folder(), "plots": True}, default=str
    )
    yield "`--plots`", count, shell, in_python(RUN, keywords)
    first, file = open_run(run).read_columns(["id"])["id"][0], bench.folder() / "fit.png"
    yield (
        "`plot` alone",
        1,
        measure(QUASARFIT, "plot", run, first, "-o", file),
        in_python(PLOT, run, first, file),
    )
    yield "`report` alone", count, measure(QUASARFIT, "report", run), in_python(REPORT, run)


def figures(bench):
    """--plots, plot and report. Size: spectra (20)."""
    bench.need("data")
    table(HEADER, _rows(_figures(bench, bench.size or 20)))


def sizes(bench):
    """The default job on 1, 100 and 5,000 spectra. Size: the largest number (5,000)."""
    bench.need("data")
    largest = bench.size or 5000
    counts = sorted({1, min(100, largest), largest}, reverse=True)
    table(HEADER, _rows(("Default", n, *both_ways(bench, as_inputs(bench, sdss(bench, n)))) for n in counts))
