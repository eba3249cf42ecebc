"""Which components a spectrum needs, and where a fit still fails."""
