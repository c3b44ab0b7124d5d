"""Sizes past which input is refused. Each is far above real use."""

from melograph._util.errors import ReadError

FILE_BYTES = 128 << 20
UNPACKED_BYTES = 128 << 20
MODEL_BYTES = 2 << 30
NOTES = 2_000_000
PARTS = 4096
PASSES = 1000
SPANS = 10_000
TICK_BITS = 40
# A header is kept up to this many kinds of record, and a repeated record up to this many letters.
HEADER_RECORDS = 256
RECORD_LETTERS = 2000


def check(what: str, size: float, limit: int) -> None:
    if size > limit:
        raise ReadError(f"{what} is past the limit of {limit:,}")
