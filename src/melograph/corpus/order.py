"""An order of pieces and of labels that does not depend on the order in which they were given."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from melograph._util.arrays import Array

# The column of `pieces` that keeps the place of each label in the user's table.
LABEL_ORDER = "label_order"
_NUMBER_IN_FILE = re.compile(r"(.*)#(\d{1,18})", re.DOTALL)


def id_order(ids: Iterable[str]) -> Array:
    """The indices that sort ids as a folder is read: by folder, by file, and then by number within the file.

    Whatever learns from pieces one after another, or breaks ties by their order, puts them in this order first.

    >>> id_order(["b.abc#10", "b.abc#9", "a.abc"]).tolist()
    [2, 1, 0]
    """
    keys = [_sort_key(piece) for piece in ids]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def _sort_key(piece: str) -> tuple[list[str], int, str]:
    if numbered := _NUMBER_IN_FILE.fullmatch(piece):
        return numbered[1].split("/"), int(numbered[2]), piece
    return piece.split("/"), -1, piece


def label_order(pieces: pl.DataFrame) -> list[str]:
    """The labels in the order of the user's table of labels, or of a categorical column, and else by the alphabet.

    >>> label_order(pl.DataFrame({"label": ["late", "early", "middle"], LABEL_ORDER: ["2", "0", "1"]}))
    ['early', 'middle', 'late']
    """
    labelled = pieces.drop_nulls("label")
    if labelled.schema["label"] == pl.Enum:
        return labelled["label"].unique().sort().to_list()
    place = pl.col(LABEL_ORDER) if LABEL_ORDER in pieces.columns else pl.lit(None)
    places = labelled.select(pl.col("label").cast(pl.String), place=place.cast(pl.Int64, strict=False))
    return places.group_by("label").min().sort("place", "label", nulls_last=True)["label"].to_list()
