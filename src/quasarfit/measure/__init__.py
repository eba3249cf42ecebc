"""Quantities as pure functions of a fit's parameters, for the best fit and its variations alike."""
