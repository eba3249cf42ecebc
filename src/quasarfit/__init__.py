"""Line widths, luminosities and black-hole masses from spectra of active galactic nuclei."""

__version__ = "0.1.0"
