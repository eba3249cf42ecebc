import shlex
import subprocess
import sys

import pytest

import quasarfit as qf
from quasarfit.cli import run_command
from quasarfit.cli.arguments import COMMANDS, FORMATS, parse
from quasarfit.model import load_model, preset_names
from quasarfit.readers import ReadOptions
from quasarfit.runs.folder import CATALOGS
from quasarfit.settings import Settings


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_has_examples_that_parse(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse([*command.split(), "--help"])
    examples = capsys.readouterr().out.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        if "--help" not in example:
            assert parse(shlex.split(example.partition(">")[0])[1:])[0] in COMMANDS


@pytest.mark.parametrize("argv", [["--help"], ["fit", "--help"], ["--version"]])
def test_help_imports_no_library(argv):
    command = [sys.executable, "-X", "importtime", "-m", "quasarfit", *argv]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "quasarfit" in done.stdout and "argparse" in imported
    assert not imported & {"numpy", "pydantic", "rich", "jax", "pyarrow", "astropy"}


def test_every_setting_and_format_has_an_option():
    _, arguments = parse(["fit", "a.fits", "-o", "run", "b.fits", "--z", "-0.001"])
    assert arguments.inputs == ["a.fits", "b.fits"] and arguments.z == -0.001
    assert {*Settings.model_fields, *ReadOptions.model_fields} <= set(vars(arguments))
    assert list(CATALOGS) == FORMATS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model nonesuch", "nonesuch"),
        ("--errors some", "--errors"),
        ("--draws 0 --errors mc", "draws"),
        ("--workers 0", "workers"),
        ("--z nan", "--z"),
        ("--ebv -1", "--ebv"),
        ("--meta nowhere.csv", "nowhere.csv"),
        ("--flux-unit parsec", "parsec"),
        ("--air --vacuum", "--air"),
        ("--shard 5/4", "I/N"),
        ("--shard 1/4 --overwrite", "--overwrite"),
        ("--example", "--example"),
        ("--wrokers 2", "--wrokers"),
    ],
)
def test_a_bad_option_stops_before_the_folder_is_made(options, cause, tmp_path, capsys):
    try:
        status = run_command(
            ["fit", str(qf.example_files()[0]), "-o", str(tmp_path / "run"), *options.split()]
        )
    except SystemExit as stop:
        status = stop.code
    assert status == 2 and cause in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "command", ["plot {} x -o a.png", "report {}", "compare {} t.csv", "export {}", "merge {}"]
)
def test_a_folder_that_is_not_a_run(command, tmp_path, capsys):
    assert run_command([word.format(tmp_path) for word in command.split()]) == 2
    assert "not a run folder" in capsys.readouterr().err


def test_every_row_failing_is_a_failure(tmp_path, capsys):
    for name in ("a.fits", "b.fits", "README.md"):
        (tmp_path / name).write_text("")
    assert run_command(["fit", str(tmp_path), "-o", str(tmp_path / "run")]) == 1
    printed = capsys.readouterr().out
    assert "2 failed" in printed and "a.fits and 1 more" in printed and "Skipped 1 file" in printed
    assert qf.open(tmp_path / "run").table["status"].tolist() == ["failed"] * 2


@pytest.mark.parametrize(("listed", "warned"), [("a.fits", False), ("A.FITS", True)])
def test_a_meta_table_that_matches_nothing_is_pointed_out(listed, warned, tmp_path, capsys):
    (tmp_path / "a.fits").touch()
    (tmp_path / "z.csv").write_text(f"file,z\n{listed},1\n")
    run_command(["fit", str(tmp_path), "--meta", str(tmp_path / "z.csv"), "-o", str(tmp_path / "run")])
    assert ("lists none of these spectra" in capsys.readouterr().out) == warned


def test_model_lists_and_prints_the_presets(tmp_path, capsys):
    assert run_command(["model"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(preset_names())
    run_command(["model", "galaxy"])
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    assert load_model(tmp_path / "mine.toml").digest == load_model("galaxy").digest


def test_simulate(tmp_path):
    assert run_command(["simulate", "-o", str(tmp_path), "-n", "2", "--seed", "3"]) == 0
    assert len(list(tmp_path.glob("*.fits"))) == 2 and (tmp_path / "truth.csv").exists()
