"""Timings of quasarfit, and of its peers on the same spectra. See README.md in this folder."""
