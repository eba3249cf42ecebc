"""python -m validation [NAME...]: print the accuracy tables. QUASARFIT_DATA names the real spectra."""

import argparse
from importlib import import_module

NAMES = (
    "truth",
    "selection",
    "amaru",
    "loss",
    "composite",
    "coverage",
    "halves",
    "absorption",
    "survey",
    "repeats",
    "restarts",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; by default all")
    names = parser.parse_args().names
    if unknown := set(names).difference(NAMES):
        parser.error(f"there is no validation called {unknown.pop()}")
    for name in names or NAMES:
        import_module(f"validation.{name}").main()
