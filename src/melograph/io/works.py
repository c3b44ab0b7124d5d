"""Telling which movements make one work."""

import polars as pl

from melograph.corpus.corpus import Corpus


def with_works(corpus: Corpus) -> Corpus:
    """Give the movements of each file a `work` that no other file's movements have.

    It is the title that the file gives. With none it is the file's id, and where several files give one title,
    as "String Quartet No. 1" may, the id is added to it.
    """
    is_movement = pl.col("movement").is_not_null() & pl.col("piece").str.contains("#", literal=True)
    if not corpus.pieces.select(is_movement.any()).item():
        return corpus
    # In a tunebook, the movements of tune 3 are #3.1, #3.2 and so on.
    file = pl.when(is_movement).then(pl.col("piece").str.replace(r"(#[^#]*)\.\d+$|#[^#]*$", "$1"))
    is_shared = file.drop_nulls().n_unique().over("work") > 1
    work = (
        pl.when(is_movement & pl.col("work").is_null())
        .then(file)
        .when(is_movement & is_shared)
        .then(pl.format("{} ({})", "work", file))
        .otherwise("work")
    )
    return corpus.with_columns(work=work)
