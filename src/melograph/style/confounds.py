"""What is known of pieces besides their notes, and might tell their labels apart as well as style does."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.corpus.identity import column_or_nulls, folded

# Columns that tell of an edition or a kind of piece, by what summaries call them. Titles, dates and catalogue numbers
# are left out, since they only restate who the composer is.
_CONFOUNDS = {
    "encoder": ("enc", "encoder", "transcriber", "transcription", "arranger"),
    "editor": ("eed", "editor", "edition"),
    "software": ("software",),
    "genre": ("genre",),
}


def metadata_terms(pieces: pl.DataFrame) -> tuple[list[str], csr_array]:
    """The kinds of metadata that vary among the pieces, and a matrix of which piece has which of their words."""
    texts = {
        name: pl.concat_str(
            [pl.lit(column_or_nulls(pieces, one)) for one in columns], separator=" ", ignore_nulls=True
        )
        for name, columns in _CONFOUNDS.items()
    }
    # Letters alone, since an encoder's name often has the day beside it.
    words = {name: folded(text).str.extract_all(r"\p{L}+") for name, text in texts.items()}
    words["number of parts"] = pl.concat_list(pl.col("parts").list.len().cast(pl.String))
    words["file format"] = pl.col("source_path").str.to_lowercase().str.extract_all(r"\.\w+$")
    table = pieces.select(**words, label=folded(pl.col("label")).str.extract_all(r"\p{L}+"))

    # A column from which the labels were taken is no confound.
    names = [name for name in words if table[name].n_unique() > 1 and not table[name].equals(table["label"])]
    if not names:
        return [], csr_array((pieces.height, 0))
    cells = table.select(names).with_row_index().unpivot(index="index").explode("value").drop_nulls().unique()
    rows, columns = cells.select("index", pl.struct("variable", "value").rank("dense") - 1).to_numpy().T
    return names, csr_array((np.ones(len(rows)), (rows, columns)), (pieces.height, columns.max() + 1))


def strata_of(corpus: Corpus, within: str | None) -> Array:
    """A number for each piece, which is shared by those that agree in the columns of `within`."""
    if within is None:
        return np.zeros(len(corpus), np.int64)
    columns = {}
    for name in map(str.strip, within.split(",")):
        is_parts = name.casefold() == "parts"
        columns[name] = (
            corpus.pieces["parts"].list.len() if is_parts else corpus.labelled_by(name).pieces["label"]
        )
    kinds = pl.DataFrame(columns).select(pl.struct(folded(pl.all()).fill_null("")).rank("dense"))
    return kinds.to_series().to_numpy().astype(np.int64) - 1
