"""Results under IDyOM's names."""

import polars as pl

from melograph._util.frames import Frame
from melograph.prediction.surprisal import surprisal_table
from melograph.prediction.timing import IDYOM_GRID

_IDYOM_TARGETS = {"pitch": "cpitch", "onset": "onset"}


def idyom_columns(table: Frame) -> pl.DataFrame:
    """A `surprisal` table under IDyOM's column names.

    Parameters
    ----------
    table : Polars or pandas DataFrame

    Returns
    -------
    DataFrame
        A row for each note. Melodies and notes count from 1, and times are in 24ths of a quarter note.

    Examples
    --------
    >>> import melograph as mg
    >>> notes = pl.DataFrame({"pitch": [60, 62, 64], "onset": [0, 1, 2]})
    >>> mg.idyom_columns(mg.surprisal(notes, train="corpus:kinder", predictor="ppm"))["onset"].to_list()
    [0, 24, 48]
    """
    notes = surprisal_table(table, "piece", "index", "onset", "duration", "pitch", "information", "entropy")
    without_folder = pl.col("piece").cast(pl.String).str.replace(r"^.*/", "")
    columns = {
        "dataset.id": pl.lit(0),
        "melody.id": pl.struct(pl.col("^(piece|line)$")).rle_id() + 1,
        "note.id": pl.col("index") + 1,
        "melody.name": without_folder.str.replace(r"\.\w+(#|$)", "$1"),
        "onset": (IDYOM_GRID * pl.col("onset")).round().cast(pl.Int64),
        "dur": (IDYOM_GRID * pl.col("duration")).round().cast(pl.Int64),
        "cpitch": pl.col("pitch"),
    }
    # From the start of IDyOM's names to that of ours: first for each target, and then for all together.
    prefixes = {
        f"{theirs}.": f"{ours}_"
        for ours, theirs in _IDYOM_TARGETS.items()
        if f"{ours}_information" in notes.columns
    }
    prefixes = (prefixes or {"cpitch.": ""}) | {"": ""}
    for theirs, ours in prefixes.items():
        information = pl.col(f"{ours}information")
        columns[f"{theirs}probability"] = 2.0**-information
        columns[f"{theirs}information.content"] = information
        columns[f"{theirs}entropy"] = pl.col(f"{ours}entropy")
    # Version 1.7 shortened this name. It comes last, so that the other columns keep their places.
    shortened = {f"{theirs}ic": pl.col(f"{ours}information") for theirs, ours in prefixes.items()}
    return notes.select(**columns, **shortened)
