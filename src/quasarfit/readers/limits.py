"""Size limits, all far above real data. Input past one is refused before it is read."""

from quasarfit.errors import ReadError

MIN_PIXELS = 5
MAX_PIXELS = 2_000_000
MAX_TEXT_SPECTRUM_BYTES = 200_000_000
MAX_TEXT_TABLE_BYTES = 1_000_000_000
MAX_UNPACKED_FITS_BYTES = 2_000_000_000  # gzipped FITS is unpacked in memory; plain FITS has no limit


def check_pixels(count: int) -> None:
    if count > MAX_PIXELS:
        raise ReadError(f"The spectrum has {count:,} pixels; the limit is {MAX_PIXELS:,}. Bin it first.")


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ReadError(f"The file is larger than the limit of {limit / 1e6:,.0f} MB for {what}.")
