"""What a fit has really measured. It is decided once, on the best fit, and holds for all its variations."""

from dataclasses import dataclass, field

from quasarfit.engine.layout import Layout
from quasarfit.engine.routing import Key
from quasarfit.model.lines import MAIN_LINES

Profile = tuple[str, bool]  # a line, and whether its broad or its narrow part

SIGMAS = 3.0  # of a detection, and of an upper limit


@dataclass
class Findings:
    detected: list[Profile] = field(default_factory=list)
    covered: dict[str, float] = field(default_factory=dict)  # share of each main line's core
    upper_limits: dict[str, float] = field(default_factory=dict)  # amplitudes of undetected main lines
    flags: set[str] = field(default_factory=set)
    left_out: set[Key] = field(default_factory=set)  # fitted as broad, but not part of the broad line
    joined: set[str] = field(default_factory=set)  # lines whose narrow part is the core of the broad one
    source: str = ""  # of the systemic velocity
    systemic_key: Key = ("", 0, "")  # a line of the narrow component that gives it

    @property
    def main(self) -> list[str]:
        return [line for line in MAIN_LINES if (line, True) in self.detected]

    def slots(self, layout: Layout, profile: Profile) -> list[int]:
        """The raw columns that are measured as this profile."""
        line, broad = profile
        own = [i for i in layout.profiles[profile] if layout.keys[i] not in self.left_out]
        return own + (layout.profiles[line, False] if broad and line in self.joined else [])
