"""Errors: the linearised fit, Monte Carlo draws, and the doubt between models."""
