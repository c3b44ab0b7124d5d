"""Sizes past which input is refused. Each is far above real use."""

from melograph._util.errors import ReadError

# Of one file, as it lies and as it unpacks. A whole string quartet in MusicXML takes about 10 MB.
FILE_BYTES = 128 << 20
UNPACKED_BYTES = 128 << 20
MODEL_BYTES = 2 << 30
# Of one piece. A symphony has about 100,000 notes in 30 parts.
NOTES = 2_000_000
PARTS = 4096
# The times that a section is played, and the stretches in a playing order. They stop repeats that never end.
PASSES = 1000
SPANS = 10_000
# A time takes this many bits, so that a piece's number fits above it in one integer.
TICK_BITS = 40
# A header is kept up to this many kinds of record, and a repeated record up to this many letters.
HEADER_RECORDS = 256
RECORD_LETTERS = 2000


def check(what: str, size: float, limit: int) -> None:
    """Refuse a size past its limit, naming both."""
    if size > limit:
        raise ReadError(f"{what} is past the limit of {limit:,}")
