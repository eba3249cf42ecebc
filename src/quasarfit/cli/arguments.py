"""The commands and their options. An option left out is None, so each default lives with its setting."""

from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter

from quasarfit import __version__

FORMATS = ["fits", "parquet", "csv", "dr16q"]


def _fit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or @list.txt")
    add("-o", "--out", metavar="RUN", help="the folder for the results")
    add("--example", action="store_true", help="fit the bundled spectra (RUN: ./quasarfit-example)")

    add = parser.add_argument_group("the fit").add_argument
    add(
        "--model", metavar="NAME|FILE", help="a preset (`quasarfit model` lists them), or a TOML or JSON file"
    )
    add(
        "--select",
        choices=["auto", "wavelet", "none"],
        help="how extra components are chosen (the model's way)",
    )
    add("--fc", type=float, help="threshold factor of --select wavelet (the model's)")
    add("--errors", choices=["fast", "mc", "none"], help="how errors are found (fast)")
    add("--draws", type=int, metavar="N", help="refits of --errors mc (50)")
    add("--cold-draws", action="store_true", help="start each refit afresh, not from the best fit")
    add("--keep-draws", action="store_true", help="store the draws, to read back in Python")
    add("--seed", type=int, metavar="N", help="of the draws (0)")
    add("--dust-law", choices=["f99", "ccm89"], help="Fitzpatrick 1999 (default) or Cardelli et al. 1989")
    add("--h0", type=float, help="Hubble constant in km/s/Mpc (70)")
    add("--om", type=float, help="matter density of the flat cosmology (0.3)")
    _reading(parser)

    add = parser.add_argument_group("the output").add_argument
    add("--format", choices=FORMATS, action="append", default=[], help="also write this; may be repeated")
    add("--plots", action="store_true", help="draw every object into RUN/plots/")
    add("--overwrite", action="store_true", help="discard the results in RUN and start again")
    add("--retry-failed", action="store_true", help="when resuming, try the failed rows again")
    add("-q", "--quiet", action="store_true", help="no progress bar, and no summary")

    add = parser.add_argument_group("the hardware").add_argument
    add("--workers", type=int, metavar="N", help="processes (one for each core)")
    add("--device", choices=["cpu", "gpu"], help="(gpu, if JAX sees one)")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")
    add("--shard", metavar="I/N", help="fit the I-th of N stretches of the files, in a job array")


def _reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the input")
    add = group.add_argument
    add("--z", type=float, help="the redshift of every input")
    add("--ebv", type=float, metavar="E", help="Galactic E(B-V) of every input; 0 turns dereddening off")
    add("--meta", metavar="TABLE", help="per-object values: a column file or id, then z, ebv, ra or dec")
    add("--wave-unit", metavar="UNIT", help="such as Angstrom, nm or um")
    add("--flux-unit", metavar="UNIT", help="such as '1e-17 erg/s/cm2/Angstrom' or mJy")
    medium = group.add_mutually_exclusive_group()
    for name in ("air", "vacuum"):
        medium.add_argument(
            f"--{name}", dest="medium", action="store_const", const=name, help=f"wavelengths are in {name}"
        )
    add("--resolution", type=float, metavar="R", help="resolving power, lambda / FWHM")
    for name in ("wave", "flux", "error"):
        add(f"--{name}-column", metavar="NAME", help=f"the table's {name} column, by name or number")
    add("--error-kind", choices=["sigma", "variance", "ivar"], help="what the error column holds")
    add("--targets", action="append", metavar="ID,...", help="fit only these objects")
    add("--target-type", metavar="TYPE", help="of a DESI file, fit only QSO, GALAXY or STAR")


def _plot(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN")
    add("id", metavar="ID", help="the object's id, or its file's name")
    add("-o", "--out", metavar="FILE", help="the figure: .png, .pdf or .svg")
    add("--kind", choices=["fit", "stages", "wavelet"], default="fit", help="which figure (fit)")
    add("--components", metavar="FILE", help="write data and components as .fits, .ecsv or .csv")


def _report(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN")
    add("--ids", "--id", nargs="+", action="extend", default=[], metavar="ID", help="also draw these objects")
    add("--limit", type=int, metavar="N", help="draw at most this many spectra, besides --ids")


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN")
    add("table", metavar="TABLE", help="a column file or id, and any columns named as in catalog.fits")
    add("-o", "--out", metavar="DIR", help="the folder for the plots (RUN/compare)")
    add("--no-plots", action="store_true", help="print the figures of agreement only")


def _simulate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", metavar="DIR", required=True, help="the folder for the spectra and truth.csv")
    add("--kind", choices=["survey", "paper", "selection"], help="which population (survey)")
    add("-n", "--n", "--count", type=int, metavar="N", help="how many spectra (100)")
    add("--seed", type=int, metavar="N", help="(0)")


def _model(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the preset to print")


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN")
    add("-o", "--out", metavar="FILE", help="the file to write (default: in RUN)")
    add("--format", choices=FORMATS, help="(by FILE's suffix); dr16q is the layout of Wu & Shen 2022")


def _merge(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="the folders of the --shard jobs")
    add("-o", "--out", metavar="RUN", help="the folder for the whole (default: the only RUN)")
    add("--format", choices=FORMATS, action="append", default=[], help="also write this; may be repeated")


COMMANDS = {
    "fit": (
        _fit,
        "Fit spectra, and write RUN/catalog.fits. The same command resumes.",
        ["--example", "spectra/ --meta redshifts.csv -o run", "spectrum.txt --z 0.31 --air -o run"],
    ),
    "plot": (_plot, "Draw one object's fit.", ["run 0449-51900-0614 -o fit.pdf"]),
    "report": (_report, "Write a site to browse the fits, at RUN/report/index.html.", ["run"]),
    "compare": (_compare, "Measure the agreement with another catalogue.", ["run shen2011.csv"]),
    "simulate": (_simulate, "Write mock spectra and their truth table.", ["-o mocks -n 200"]),
    "model": (_model, "List the presets, or print one as TOML to edit.", ["", "default > mine.toml"]),
    "export": (
        _export,
        "Write the catalogue in another format.",
        ["run -o quasars.csv", "run --format dr16q"],
    ),
    "merge": (_merge, "Join the jobs of a --shard array into one catalogue.", ["part-* -o run"]),
}


def _parser(name: str, description: str, examples: list[str], usage: str | None = None) -> ArgumentParser:
    return ArgumentParser(
        name,
        usage,
        description,
        epilog="Examples:\n" + "\n".join(f"  {name} {example}".rstrip() for example in examples),
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def parse(argv: list[str]) -> tuple[str, Namespace]:
    """The command and its arguments. Exits after help, the version, or a usage error."""
    listing = "\n".join(f"  {name:10}{summary}" for name, (_, summary, _) in COMMANDS.items())
    top = _parser(
        "quasarfit",
        f"Line widths, luminosities and black-hole masses from AGN spectra.\n\nCommands:\n{listing}",
        ["fit --example", "report quasarfit-example", "fit --help"],
        usage="quasarfit COMMAND ...",
    )
    top.add_argument("--version", action="version", version=f"quasarfit {__version__}")
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=SUPPRESS)
    command = top.parse_args(argv[:1] or ["--help"]).command
    add_options, summary, examples = COMMANDS[command]
    usage = "quasarfit fit INPUT... -o RUN [options]" if command == "fit" else None
    parser = _parser(f"quasarfit {command}", summary, examples, usage)
    add_options(parser)
    # Options may stand between the inputs, but that mode of argparse does not honour `--`.
    return command, (parser.parse_args if "--" in argv else parser.parse_intermixed_args)(argv[1:])
