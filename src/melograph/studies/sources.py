"""The pieces that a study runs on."""

from __future__ import annotations

import melograph as mg
from melograph.io.builtin import SIX
from melograph.io.inputs import CorpusLike, as_corpus

# The six collections whole, not the sample that is corpus:six.
SIX_COLLECTIONS = [f"corpus:{name}" for name in SIX]


def scores_or(
    scores: CorpusLike | None, built_in: str | list[str], jobs: int | None, *, matrices: bool = False
) -> mg.Corpus:
    """The user's scores if any were given, and otherwise the study's own."""
    if scores is None:
        return mg.read(built_in, jobs=jobs)
    return as_corpus(scores, matrices=matrices)
