"""Many sets of a fit's parameters at once. Row 0 is the best fit; each quantity becomes a (B,) array."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quasarfit.engine.columns import physical
from quasarfit.engine.fit import Fit
from quasarfit.spectrum import Array

Values = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Variations:
    fit: Fit
    theta: Array  # (B, P)
    amplitudes: Array  # (B, R)

    @classmethod
    def of(cls, *fits: Fit) -> "Variations":
        """Fits of one layout."""
        return cls(
            fits[0],
            *(np.stack([getattr(f.solution, name) for f in fits]) for name in ("theta", "amplitudes")),
        )

    @cached_property
    def raw(self) -> Array:
        wiring = self.fit.layout.wiring
        return wiring.weight * self.amplitudes[:, wiring.column]

    @cached_property
    def physical(self) -> tuple[Array, Array]:
        return physical(np, self.fit.layout.wiring, self.theta)

    def family(self, name: str) -> Array:
        """(B, 5) parameters of a template family."""
        names = [family.name for family in self.fit.layout.coverage.families]
        return self.physical[1][:, names.index(name)]
