"""One variable quasar at many epochs: its host and narrow lines cannot change."""

import numpy as np

import quasarfit as qf
from validation.tables import column, data_folder, fit, nmad, show


def main():
    results = fit(qf.read(path)[0] for path in sorted((data_folder() / "repeats").iterdir()))
    rows = []
    for name in ("hbeta_broad_log_l", "log_l5100", "host_log_l5100", "oiii5007_log_l"):
        values = column(results, name)
        found = values[np.isfinite(values)]
        rows.append(
            (
                f"`{name}`",
                f"{len(found)} of {len(values)}",
                f"{np.std(found, ddof=1):.3f}",
                f"{nmad(found):.3f}",
            )
        )
    show("Repeat epochs", ("Quantity", "Measured", "Standard deviation (dex)", "NMAD"), rows)
    return results
