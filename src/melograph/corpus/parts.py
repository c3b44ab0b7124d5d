"""Finding a part by its name, and making parts of voices."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, distinct, representatives, row_keys
from melograph.corpus.ties import in_order


def voices_as_parts(
    notes: Ragged, old_names: list[list[str]], clefs: Ragged
) -> tuple[Ragged, list[list[str]], Ragged]:
    """The notes with each voice in a part of its own, and each piece's names and clefs for those parts."""
    keys, voice_of_note = distinct(row_keys(notes.owners, notes["part"], notes["voice"]))
    first_notes = representatives(voice_of_note, len(keys))
    voices = Ragged.from_owners(
        notes.owners[first_notes], len(old_names), {"part": notes["part"][first_notes]}
    )
    number = np.arange(len(voices)) - voices.offsets[voices.owners]

    names: list[list[str]] = [[] for _ in old_names]
    for piece, part in zip(voices.owners.tolist(), voices["part"].tolist(), strict=True):
        names[piece].append(old_names[piece][part] if part < len(old_names[piece]) else "")

    split = in_order(notes.replace(part=number[voice_of_note].astype(np.int16)))
    return split, [own or [""] for own in names], _clefs_of_voices(clefs, voices, number)


def _clefs_of_voices(clefs: Ragged, voices: Ragged, numbers: Array) -> Ragged:
    """A copy of its old part's clefs for each voice, under the voice's new number."""
    old = pl.DataFrame({"piece": clefs.owners, **clefs.columns})
    new = pl.DataFrame({"piece": voices.owners, "part": voices["part"].astype(np.int64), "number": numbers})
    rows = old.join(new, ["piece", "part"], maintain_order="left_right").with_columns(part="number")
    columns = {name: rows[name].to_numpy() for name in clefs.columns}
    return Ragged.from_owners(rows["piece"].to_numpy(), len(clefs.sizes), columns)


def number_of(part: int | str, names: list[str]) -> int:
    """The part with that number, or that name, or alone in having those letters in its name; else -1."""
    wanted = str(part).strip().casefold()
    if wanted.isdecimal():
        return int(wanted)
    folded = [name.casefold() for name in names]
    if wanted in folded:
        return folded.index(wanted)
    near = {name for name in folded if wanted in name}
    return folded.index(near.pop()) if len(near) == 1 else -1
