"""The quasar composite of Vanden Berk et al. 2001: its slope, and the largest line that the model lacks."""

import numpy as np

import quasarfit as qf
from validation.tables import data_folder, show

WINDOWS = ((1350, 1365), (4200, 4230))  # the paper's power law passes through these


def main():
    (spectrum,) = qf.read(data_folder() / "composites/vandenberk2001_table1.mrt.txt", z=0)
    result = qf.fit(spectrum)
    curves = result.curves
    wave, level = curves.wave_rest, curves.components["continuum"] + curves.components.get("host", 0)
    inside = [(wave > low) & (wave < high) for low, high in WINDOWS]
    slope = np.diff(np.log([curves.model[w].mean() for w in inside])) / np.diff(
        np.log(np.mean(WINDOWS, axis=1))
    )
    excess = np.convolve((curves.flux - curves.model) / level, np.ones(7) / 7, "same")
    lines = sum(curves.components[part] for part in ("broad", "narrow", "outflow"))
    excess *= lines < level  # on the peak of a strong line, a residual is a fault of its profile
    excess *= (wave > 1250) & (wave < 8000)  # Lyα's peak lies on the forest's edge, and the red end is noisy
    rows = [
        ("Slope of the model between the paper's windows (published: -1.56)", f"{slope[0]:.2f}"),
        ("`slope`, of the AGN continuum alone", f"{result['slope']:.2f}"),
        (
            "Largest unmodelled line, 1250 to 8000 Å",
            f"{excess.max():.1%} of the continuum, at {wave[excess.argmax()]:.0f} Å",
        ),
    ]
    show("The Vanden Berk composite", ("Check", "Result"), rows)
    return result, excess
