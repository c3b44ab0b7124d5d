"""The pitch arrays of DCML's Distant Listening Corpus: tables of notes as played, with a harmony beside each."""

import polars as pl

from melograph.io import cells
from melograph.io.sheet import ROW

_TELLING_COLUMNS = {
    "onset_div",
    "duration_div",
    "quarterbeats_playthrough",
    "duration",
    "is_note_onset",
    "part",
    "mn",
    "beat_float",
    "ts_beats",
    "ts_beat_type",
}
_QUARTERS_A_WHOLE = 4


def is_pitch_array(frame: pl.DataFrame) -> bool:
    """Whether a table has their columns."""
    return set(frame.columns) >= _TELLING_COLUMNS


def as_note_table(frame: pl.DataFrame) -> pl.DataFrame:
    """The same notes under the columns of a plain table.

    Their `duration` counts whole notes, and their `label` is a harmony, so neither can be taken as it stands.
    """
    kept = [name for name in (ROW, "piece", "pitch", "tpc", "voice") if name in frame.columns]
    start = cells.as_number(frame, "onset_div")
    staff = cells.as_number(frame, "part")
    notes = frame.select(
        *kept,
        part=(staff.rank("dense") - 1),
        onset=cells.as_number(frame, "quarterbeats_playthrough"),
        duration=_QUARTERS_A_WHOLE * cells.as_number(frame, "duration"),
        bar="mn",
        beat="beat_float",
        time_signature=pl.format("{}/{}", "ts_beats", "ts_beat_type"),
        start=start,
        end=start + cells.as_number(frame, "duration_div"),
        is_held=pl.Series(~cells.truths(frame, "is_note_onset")),
    ).filter(pl.col("duration") > 0)  # a grace note has none

    # Only the later note of a tie is marked.
    same_note = [name for name in ("piece", "part", "pitch") if name in notes.columns]
    held = notes.filter("is_held").select(*same_note, end="start", goes_on=True).unique()
    notes = notes.join(held, on=[*same_note, "end"], how="left", maintain_order="left")
    # The codes of DCML's notes: 1 starts a tie, -1 ends one, and 0 does both.
    tied = pl.when(pl.col("goes_on") | pl.col("is_held")).then(
        pl.col("goes_on").is_not_null().cast(pl.Int8) - pl.col("is_held").cast(pl.Int8)
    )
    return notes.with_columns(tied=tied).drop("start", "end", "is_held", "goes_on")
