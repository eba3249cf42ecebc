"""The SDSS sample: fit quality, who gets a mass, wrong header redshifts, and Shen et al. 2011."""

import numpy as np

import quasarfit as qf
from quasarfit.physics.masses import RECIPES
from validation.tables import column, data_folder, dex, fit, rows_of, sdss, share, show, show_agreement


def with_host(result, name):
    """Their L5100, and so their Hβ mass, includes the host."""
    log_l = result["host_log_l5100"] - np.log10(result["host_fraction_5100"])
    return (
        log_l
        if name == "log_l5100"
        else float(RECIPES["hbeta_vp06"].log_mass(log_l, result["hbeta_broad_fwhm"]))
    )


def shen(results):
    by_file, offsets = {result["file"]: result for result in results}, {}
    for row in rows_of("shen2011.csv"):
        result = by_file[row["file"]]
        for name, text in row.items():
            if name not in ("file", "bal_flag") and text not in ("", "nan"):
                ours = result[name]
                if (
                    name in ("log_l5100", "log_mbh")
                    and result["host_fraction_5100"] > 0
                    and result["z"] < 0.7
                ):
                    ours = with_host(result, name)
                offsets.setdefault(name, []).append(dex(name, ours, float(text)))
    show_agreement(
        "Against Shen et al. 2011", {name: np.array(offsets[name]) for name in sorted(offsets)}, 0.3
    )


def header_redshifts(agn):
    """The outcome for each AGN whose file states a redshift over 3000 km/s from the vetted one."""
    stated = [qf.read(data_folder() / "sdss" / spectrum.file)[0] for spectrum in agn]
    wrong = [
        (s, true.z) for s, true in zip(stated, agn, strict=True) if abs(s.z - true.z) / (1 + true.z) > 0.01
    ]
    rows = []
    for result, (spectrum, z) in zip(fit(s for s, _ in wrong), wrong, strict=True):
        outcome = (f"{result['z_sys']:.3f}", f"{result['log_mbh']:.2f}", result["flags"] or result["message"])
        rows.append((spectrum.file, f"{spectrum.z:.3f}", f"{z:.3f}", *outcome))
    show("Wrong header redshifts", ("File", "Header", "Vetted", "z_sys", "log_mbh", "Flags"), rows)


def main():
    spectra = sdss("agn")
    agn, others = fit(spectra), fit(sdss("star", "galaxy"))
    fitted = [result for result in agn if result["status"] == "ok"]
    bright = [result for result in fitted if result["snr"] > 5]
    type2 = qf.fit(qf.read(data_folder() / "composites/type2_quasar_composite.csv", z=0)[0])
    rows = [
        ("AGN fitted", f"{len(fitted)} of {len(agn)}"),
        ("Median `chi2_red`", f"{np.median(column(fitted, 'chi2_red')):.2f}"),
        ("AGN of S/N over 5 with a mass", share(np.isfinite(column(bright, "log_mbh")))),
        ("AGN of S/N over 5 that are `reliable`", share(column(bright, "reliable"))),
        (
            "Stars and galaxies with a broad line",
            f"{np.count_nonzero(column(others, 'n_broad'))} of {len(others)}",
        ),
        ("Broad components in the type 2 composite", type2["n_broad"]),
    ]
    show("The SDSS sample", ("Check", "Result"), rows)
    shen(agn)
    header_redshifts(spectra)
