"""Regressors in files: BIDS events with their sidecars, and sampled arrays for Python and MATLAB."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from melograph._util.errors import refuse
from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.frames import Frame
from melograph.choices import REGRESSOR_SUFFIXES
from melograph.prediction.regressors import USUAL_RATE, sampled_regressors
from melograph.prediction.surprisal import surprisal_table

_DECIMALS = 6
# The description of each column, and its units.
_COLUMNS = {
    "onset": (
        "The note's onset, from the start of the stimulus. Add the time at which that began in the run.",
        "s",
    ),
    "duration": ("How long the note sounds.", "s"),
    "trial_type": ("The kind of event, which is always a note.", None),
    "pitch": ("The MIDI number of the pitch; 60 is middle C.", "semitones"),
    "interval": ("The move from the line's last note.", "semitones"),
    "interval_size": ("The size of that move.", "semitones"),
    "gap": ("The time since the line's last onset.", "s"),
    "on_beat": ("1 if the note begins on a beat, and else 0.", None),
    "on_downbeat": ("1 if the note begins a bar, and else 0.", None),
    "notes_struck": ("How many notes begin at this moment, in all parts.", None),
    "velocity": ("The MIDI velocity, from 1 to 127.", None),
    "line": ("The line that has the note; 0 is the top.", None),
    "bar": ("The number of the bar in the score.", None),
    "beat": ("The place in the bar, in beats from 1.", None),
    "name": ("The pitch as it is spelled.", None),
}
# The words of which the other columns' names are made.
_WORDS = {
    "information": "The negative logarithm of the probability of what came",
    "entropy": "The uncertainty about what would come",
    "pitch": "of the pitch",
    "onset": "of the onset",
    "long": "from the training melodies alone",
    "short": "from the piece so far alone",
}


def event_files(pieces: Iterable[str], path: PathLike) -> dict[str, Path]:
    """For each piece, its file of events. Each has a sidecar of the same name.

    A lone piece takes `path`. Several are told apart by one more BIDS entity, which may hold only letters and digits.

    >>> [file.name for file in event_files(["a/one.mid", "b/one.mid"], "sub-1_events.tsv").values()]
    ['sub-1_task-one_events.tsv', 'sub-1_task-one2_events.tsv']
    """
    path = Path(path)
    pieces = list(pieces)
    if len(pieces) == 1:
        return {pieces[0]: path}
    before, separator, last = path.name.rpartition("_")
    entity = "acq" if "task-" in before else "task"
    files = {}
    taken: Counter[str] = Counter()
    for piece in pieces:
        stem = re.sub(r"^.*/|\.\w+(?=#|$)|[^A-Za-z0-9]", "", piece) or "piece"
        label = stem
        # Some file systems ignore letter case.
        while taken[label.lower()]:
            taken[stem.lower()] += 1
            label = f"{stem}{taken[stem.lower()]}"
        taken[label.lower()] += 1
        files[piece] = path.with_name(f"{before}{separator}{entity}-{label}_{last}")
    return files


def write_regressors(table: Frame, path: PathLike, *, rate: float | None = None) -> None:
    """Write regressors for an analysis of brain data.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        From `regressors`.
    path : path
        A .tsv file gives BIDS events and a .json sidecar, for each piece. A .npz or .mat file holds the `pieces`, the
        `features`, the `rate` and what `sampled_regressors` gives: as `stim_0`, `stim_1` and so on, or as the cells of `stim`.
    rate : float, default 64
        Samples a second, for the arrays.

    Examples
    --------
    >>> notes = pl.DataFrame({"piece": "a", "onset": [0.5], "duration": 0.25, "information": 3.0})
    >>> write_regressors(notes, "task-music_events.tsv")
    >>> Path("task-music_events.tsv").read_text().split()
    ['onset', 'duration', 'information', '0.5', '0.25', '3']
    """
    suffix = output_suffix(path, REGRESSOR_SUFFIXES)
    if suffix == ".tsv":
        refuse("is for .npz and .mat files", rate=rate)
        events = surprisal_table(table, "piece", "onset", "duration", "information")
        by_piece = events.partition_by("piece", as_dict=True)
        for piece, its_path in event_files((piece for (piece,) in by_piece), path).items():
            _write_events(by_piece[piece,], piece, its_path)
        return

    rate = USUAL_RATE if rate is None else rate
    features, arrays = sampled_regressors(table, rate)
    with atomic(path) as scratch, scratch.open("wb") as file:
        if suffix == ".npz":
            stimuli = {f"stim_{place}": array for place, array in enumerate(arrays.values())}
            np.savez_compressed(
                file, allow_pickle=False, pieces=list(arrays), features=features, rate=rate, **stimuli
            )
        else:
            from scipy.io import savemat

            lists: dict[str, list[Any]] = {
                "stim": list(arrays.values()),
                "pieces": list(arrays),
                "features": features,
            }
            cells = {name: np.fromiter(values, object) for name, values in lists.items()}
            savemat(file, cells | {"rate": float(rate)}, do_compression=True)


def _write_events(events: pl.DataFrame, piece: str, path: Path) -> None:
    # No text of the user's is left, so none can be taken for a formula.
    events = events.select("onset", "duration", pl.exclude("piece", "label", "onset", "duration"))
    events = events.with_columns(pl.col(pl.Float64).round(_DECIMALS).fill_nan(None))
    sidecar = {name: _described(name) for name in events.columns}
    sidecar["onset"]["Description"] += f" The stimulus is {piece}."
    with atomic(path) as scratch, atomic(path.with_suffix(".json")) as beside:
        events.write_csv(scratch, separator="\t", null_value="n/a", float_scientific=False)
        beside.write_text(json.dumps(sidecar, indent=2) + "\n")


def _described(column: str) -> dict[str, str]:
    words = column.split("_")[::-1]
    if words[0] in ("information", "entropy"):
        return {"Description": ", ".join(_WORDS.get(word, word) for word in words) + ".", "Units": "bits"}
    description, units = _COLUMNS.get(column, (column, None))
    return {"Description": description} | ({"Units": units} if units else {})
