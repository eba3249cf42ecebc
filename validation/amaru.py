"""The AMARU paper's tests on its 45 synthetic spectra: its Table 4 and its figures 5 and 6."""

from collections.abc import Sequence

import numpy as np

from quasarfit.pipeline import fit_spectra
from quasarfit.result import Result
from quasarfit.select.wavelet import DEFAULT_FC
from quasarfit.settings import make_settings
from quasarfit.simulate import Mock, mocks
from quasarfit.simulate.amaru import SNRS
from validation.tables import show

FCS = (0.75, 1.0, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5)
LEVELS = ("No noise", *(f"S/N {snr:g}" for snr in SNRS))  # the order of the mocks, nine at each
LOW_Z = 1.0
FLUXES = {
    "Narrow Hα": "halpha_narrow_flux",
    "Narrow Hβ": "hbeta_narrow_flux",
    "[O III] core": "oiii5007_core_flux",
    "[O III] wind": "oiii5007_outflow_flux",
    "Broad Hα": "halpha_broad_flux",
    "Broad Hβ": "hbeta_broad_flux",
    "Broad Mg II": "mgii_broad_flux",
}

Pair = tuple[Mock, Result]


def fitted(sample: Sequence[Mock], model: str, **options: object) -> list[Pair]:
    settings = make_settings(model, errors="none", **options)
    return list(zip(sample, fit_spectra((mock.spectrum for mock in sample), settings), strict=True))


def chosen_model(result: Result) -> int:
    """The paper's model number; 0 for a failed fit."""
    if result.values["status"] != "ok":
        return 0
    if "wavelet" in result.details:
        return result.details["wavelet"]["final_model"]
    return 1 + (result.values["n_broad"] > 1) + 2 * result.values["has_outflow"]


def coincide(chosen: int, true: int) -> bool:
    """Section 6.2.1: the same model, or model 4 against model 2 or 3."""
    return chosen == true or (max(chosen, true) == 4 and min(chosen, true) > 1)


def by_level(pairs: list[Pair]) -> list[list[Pair]]:
    size = len(pairs) // len(LEVELS)
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]


def agreement(pairs: list[Pair]) -> str:
    models = [(chosen_model(result), mock.truth["model"]) for mock, result in pairs]
    loose, exact = np.mean([(coincide(*both), both[0] == both[1]) for both in models], axis=0)
    return f"{loose:.2f} ({exact:.2f})"


def recovery(pairs: list[Pair], column: str) -> str:
    """Median and range of (fitted - true) / true at z = 0.5, and how many were found if not all."""
    present = [(mock, r) for mock, r in pairs if mock.truth["z"] < LOW_Z and mock.truth[column] > 0]
    change = np.array([r.values.get(column, np.nan) / mock.truth[column] - 1 for mock, r in present])
    found = change[np.isfinite(change)]
    if not len(found):
        return f"0 of {len(change)}"
    count = f", {len(found)} of {len(change)}" if len(found) < len(change) else ""
    return f"{np.median(found):+z.0%} ({found.min():+z.0%} to {found.max():+z.0%}){count}"


def main() -> None:
    sample = list(mocks("paper"))
    runs = {f"`wavelet`, fc = {fc:.2f}": fitted(sample, "amaru", fc=fc) for fc in FCS}
    default = runs["default model, `auto`"] = fitted(sample, "default")
    show(
        "Coincidence with the true model (and exact agreement)",
        ["Selection", *LEVELS, "All"],
        ([name, *map(agreement, [*by_level(pairs), pairs])] for name, pairs in runs.items()),
    )
    amaru = runs[f"`wavelet`, fc = {DEFAULT_FC:.2f}"]
    for title, pairs in (("`--model amaru`", amaru), ("the default model", default)):
        show(
            f"Fluxes recovered by {title}",
            ["Line", *LEVELS],
            ([line, *(recovery(level, name) for level in by_level(pairs))] for line, name in FLUXES.items()),
        )


if __name__ == "__main__":
    main()
