"""A wheel, and an install from a git URL, each work from an empty folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = """
import sys, quasarfit as qf
assert qf.__file__.startswith(sys.argv[1]), qf.__file__
print(qf.open("quasarfit-example").table["id"][0])
"""


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout.strip()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_fits_plots_and_reports(source, tmp_path):
    pip = (sys.executable, "-m", "pip")
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--quiet")
    if source == "wheel":
        run(*pip, "wheel", *offline, "-w", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    run(*pip, "install", *offline, "--target", site, package)
    there = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}}
    command = (sys.executable, "-m", "quasarfit")
    assert "3 ok" in run(*command, "fit", "--example", **there)
    first = run(sys.executable, "-c", SCRIPT, site, **there)
    run(*command, "plot", "quasarfit-example", first, "-o", "fit.png", **there)
    run(*command, "report", "quasarfit-example", **there)
    assert (empty / "fit.png").stat().st_size > 20_000
    assert (empty / "quasarfit-example/report/index.html").is_file()
