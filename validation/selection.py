"""How often `--select auto` picks the right one of AMARU's four models."""

import numpy as np

from quasarfit.simulate import mocks
from validation.tables import column, fit, share, show


def main(n=400, seed=102):
    spectra, truths = zip(*mocks("selection", n, seed), strict=True)
    results = fit(spectra, errors="none")
    broad, true_broad = column(results, "n_broad"), column(truths, "n_broad")
    outflow, true_outflow = column(results, "has_outflow") > 0, column(truths, "has_outflow") > 0
    snr, rows = column(truths, "snr"), []
    for label, chosen in (*((f"{value:g}", snr == value) for value in np.unique(snr)), ("all", snr > 0)):
        right = (broad == true_broad) & (outflow == true_outflow)
        added = np.concatenate([(broad > 1)[chosen & (true_broad == 1)], outflow[chosen & ~true_outflow]])
        missed = (share((broad < 2)[chosen & (true_broad == 2)]), share(~outflow[chosen & true_outflow]))
        rows.append((label, chosen.sum(), share(right[chosen]), share(added), *missed))
    header = (
        "S/N",
        "Mocks",
        "Exactly right",
        "Absent components added",
        "Second broad missed",
        "Outflow missed",
    )
    show("Model selection", header, rows)
    return results, truths
