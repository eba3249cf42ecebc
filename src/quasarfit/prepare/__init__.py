"""From a spectrum to the pixels that are fitted: dust, rest frame, noise, masks and bins."""
