"""python -m benchmarks [CASE...] --data DIR --qsospec PYTHON --sheap PYTHON"""

import argparse
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import costs, features, versus_qsospec, versus_sheap
from benchmarks.timing import Bench, Skipped, machine

CASES = {
    "default": versus_qsospec.default,
    "unseen": versus_qsospec.unseen,
    "high-z": versus_qsospec.high_z,
    "desi": versus_qsospec.desi,
    "one": versus_qsospec.one_spectrum,
    "help": versus_qsospec.show_help,
    "amaru": versus_qsospec.amaru,
    "presets": versus_sheap.presets,
    "host": versus_sheap.host,
    "errors": costs.errors,
    "reading": costs.reading,
    "report": costs.report,
    "workers": costs.workers,
    "scaling": costs.scaling,
    "features": features.features,
    "figures": features.figures,
    "sizes": features.sizes,
}


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def existing(text):
    """Not resolved: the link that is a venv's python must stay in its venv."""
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parse():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Time quasarfit and its peers in one run, and print the ratios as Markdown.",
        epilog="cases:\n" + "\n".join(f"  {name:10}{case.__doc__}" for name, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all of them, unless some are named")
    parser.add_argument(
        "--data", type=existing, metavar="DIR", help="holds sdss/, sdss.csv and formats/desi/"
    )
    parser.add_argument("--qsospec", type=existing, metavar="PYTHON", help="of a venv with qsospec==0.1.1")
    parser.add_argument("--sheap", type=existing, metavar="PYTHON", help="of a venv with sheap==0.0.11")
    parser.add_argument("--size", type=positive, metavar="N", help="replaces the size of each case")
    parser.add_argument(
        "--peer-size", type=positive, default=48, metavar="N", help="spectra for qsospec (48)"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="save sheap's fits here, and reuse any found"
    )
    options = vars(parser.parse_args())
    if unknown := [name for name in options["cases"] if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    return options.pop("cases") or list(CASES), options


def main():
    (cases, options), failed = parse(), False
    print(f"{machine()}\n")
    with tempfile.TemporaryDirectory(prefix="quasarfit-benchmarks-") as work:
        bench = Bench(Path(work), **options)
        for name in cases:
            print(f"### {name}\n\n{CASES[name].__doc__.partition(' Size:')[0]}\n", flush=True)
            start = time.perf_counter()
            try:
                CASES[name](bench)
            except Skipped as reason:
                print(f"Skipped: {reason}.\n")
            except Exception:  # the other cases are still worth their minutes
                traceback.print_exc()
                failed = True
            print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
