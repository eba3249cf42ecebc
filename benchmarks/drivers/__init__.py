"""Scripts that fit prepared spectra and time themselves, each in its own process and environment."""
