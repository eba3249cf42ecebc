"""How a run went, in a few counts."""

from collections import Counter
from dataclasses import dataclass, field

from quasarfit.catalog.rows import Catalog

MAX_CAUSES = 1000  # messages that quote a number are all different


@dataclass
class Tally:
    """causes: how many rows failed with each message. examples: the first object to fail with it."""

    n_ok: int = 0
    n_failed: int = 0
    n_reliable: int = 0
    flags: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)


def tally(catalog: Catalog) -> Tally:
    counts = Tally()
    for block in catalog.blocks(["id", "file", "status", "message", "flags", "reliable"]):
        for name, file, status, message, flags, reliable in zip(*block.values(), strict=True):
            if status == "ok":
                counts.n_ok += 1
                counts.n_reliable += bool(reliable)
                counts.flags.update(filter(None, flags.split(",")))
                continue
            counts.n_failed += 1
            if message in counts.causes or len(counts.causes) < MAX_CAUSES:
                counts.causes[message] += 1
                counts.examples.setdefault(message, file if name in file else f"{name} in {file}")
    return counts
