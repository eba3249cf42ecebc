"""Fit with sheap 0.0.11 as section 3 of its paper does: `python with_sheap.py PRESET IN.npz OUT.npz`.

IN holds `spectra` (N, 3, L), dereddened, `z` and `limits`. OUT holds the model's parts as observed f_lambda,
the broad Gaussians, and the CPU seconds of the optimisation.
"""

import sys
import time

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)

STEPS, LEARNING_RATE = 2000, 0.01
NO_PSEUDO_CONTINUA = {
    "fe_mode": "none",
    "add_balmer_continuum": False,
    "add_balmerhighorder_continuum": False,
}
MODELS = {
    "sheap-civ": {"n_broad": 3, "n_narrow": 0, **NO_PSEUDO_CONTINUA},
    "sheap-mgii": {"n_broad": 1, "n_narrow": 0},
    "sheap-hbeta": {"n_broad": 2, "n_narrow": 1, "add_outflow": True, "add_host_miles": True},
    "sheap-halpha": {"n_broad": 2, "n_narrow": 1, "add_host_miles": True},
}
TABLE_2 = {  # where the package's defaults differ from the paper
    "broad": {"lower_fwhm_kms": 1500.0, "vshift_kms": 3000.0},
    "narrow": {"upper_fwhm_kms": 500.0},
    "outflow": {"lower_fwhm_kms": 500.0, "upper_fwhm_kms": 1500.0},
    "host": {"vshift_kms": 2896.0},
}


def optimise(fitter, steps):
    start = time.process_time()
    fitter.fitmodel(list_num_steps=[steps], list_learning_rate=[LEARNING_RATE], limits_overrides=TABLE_2)
    fitter.result.params.block_until_ready()
    return time.process_time() - start


def parts_of(fitter, z):
    """Each kind of component on the pixels, and (centre, peak, shift, FWHM) of each broad Gaussian."""
    result, wave = fitter.result, fitter.spectra[:, 0]
    parts, gaussians = {}, []
    for part, function, indices in zip(
        result.region_list, result.profile_functions, result.profile_params_index_list, strict=True
    ):
        values = result.params[:, np.asarray(indices)]
        curve = np.asarray(jax.vmap(function)(wave, values)) / (1 + z[:, None])
        parts[part.region] = parts.get(part.region, 0) + curve
        if part.region == "broad":
            *peaks, shift, log_fwhm = np.asarray(values).T
            free = sorted({rule[2] for rule in part.amplitude_relations})
            for line, ratio, i in part.amplitude_relations:
                peak = ratio * peaks[free.index(i)] / (1 + z)
                gaussians.append([np.full(len(z), part.center[line]), peak, shift, 10**log_fwhm])
    return parts, np.transpose(gaussians, (2, 0, 1))


def main(preset, source, target):
    from sheap import Sheapectral

    given = np.load(source)
    fitter = Sheapectral(given["spectra"], z=given["z"])  # without coordinates it leaves the dust alone
    fitter.makemodel(tuple(given["limits"].tolist()), **MODELS[preset])
    # Every call compiles afresh. The second short fit costs that and nothing else, so it is taken off.
    optimise(fitter, 2)
    compiling = optimise(fitter, 2)
    seconds = optimise(fitter, STEPS) - compiling
    parts, gaussians = parts_of(fitter, given["z"])
    np.savez(
        target,
        seconds=seconds,
        compiling=compiling,
        model=sum(parts.values()),
        gaussians=gaussians,
        parameters=fitter.result.params,
        names=list(fitter.result.params_dict),
        **parts,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
