"""Physical constants."""

from math import log, sqrt

C_KMS = 299_792.458
FWHM_PER_SIGMA = sqrt(8 * log(2))
