"""`counterpoint`: who leads, who answers, and how much the voices tell each other."""

from functools import cached_property

import numpy as np
import polars as pl

from melograph._util.errors import UsageError, check_at_least
from melograph.choices import LinesName
from melograph.corpus.dates import with_years
from melograph.corpus.table import located_notes
from melograph.features.layers import layered
from melograph.io.inputs import CorpusLike
from melograph.measures.analyze import analyze
from melograph.measures.defaults import DEFAULT_REACH, DEFAULT_SLIDES
from melograph.polyphony import summaries
from melograph.polyphony.ensemble import Ensemble, voices_of
from melograph.polyphony.relations import LEAST_NOTES, MOST_VOICES, Relations, is_full, ordered_pairs

_INTERVAL_NAMES = ("P1", "m2", "M2", "m3", "M3", "P4", "TT", "P5", "m6", "M6", "m7", "M7")
# Past a whole movement's length, and small enough for the grid's integers.
_MOST_REACH = 10_000


class Counterpoint:
    """What `counterpoint` finds. Each table is made when it is first asked for. Information is in bits.

    Attributes
    ----------
    ensemble : Ensemble
        The voices.

    Examples
    --------
    >>> tune = np.random.default_rng(0).integers(60, 72, 64)
    >>> round_of_two = pl.DataFrame({"part": [0] * 64 + [1] * 64, "pitch": [*tune, *tune - 12], "duration": 1})
    >>> canon = round_of_two.with_columns(onset=pl.int_range(128) % 64 + 4 * pl.col("part"))
    >>> counterpoint(canon).pieces.select("voices", "leader").rows()
    [(2, 0)]
    """

    def __init__(self, relations: Relations, lines: LinesName | None, jobs: int | None) -> None:
        self._relations = relations
        self._lines = lines
        self._jobs = jobs
        self.ensemble = relations.ensemble

    def __repr__(self) -> str:
        return repr(self.pairs)

    def _of_pieces(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table with each row's piece and label in place of its `#piece`."""
        pieces = self.ensemble.pieces
        return with_years(
            pieces.select("piece", "label")[table["#piece"]].hstack(table.drop("#piece")), pieces
        )

    @cached_property
    def _reasons(self) -> pl.Series:
        """For each piece in which no pair is measured, why."""
        ensemble = self.ensemble
        n_pieces = len(ensemble.pieces)
        is_long = np.diff(ensemble.voice_offsets) >= LEAST_NOTES
        n_long = np.bincount(ensemble.owners, is_long, n_pieces)
        reasons = {
            "one voice: a single line has no counterpoint": np.diff(ensemble.piece_offsets) < 2,
            f"too short: under two voices have {LEAST_NOTES} notes": n_long < 2,
            f"too large: over {MOST_VOICES} voices": n_long > MOST_VOICES,
            "the voices never sound together": np.bincount(
                self._relations.owners, self._relations.sound_together, n_pieces
            )
            == 0,
        }
        first = pl.coalesce(
            pl.when(pl.Series(applies)).then(pl.lit(words)) for words, applies in reasons.items()
        )
        return pl.select(reason=first).to_series()

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """A row for each ordered pair of voices, which `source` and `target` give by their lines; 0 is the top.

        `coupling` is the information that their simultaneous moves share. `transfer` is what the source's past saves
        on each move of the target, which by its own past costs `entropy`. Each has the mean of the `slides` and a p
        against them. `lag` (quarter notes) and `interval` (semitones) are those of the strongest imitation, which
        holds the share `imitated` of the target's moves. Then come the shares of the four motions, of `dissonance`,
        and of the target's notes that the source is `doubling`. A piece of one voice has one empty row.
        """
        ensemble = self.ensemble
        is_listed = is_full(ensemble) | (np.diff(ensemble.piece_offsets) <= MOST_VOICES)[ensemble.owners]
        source, target = ordered_pairs(ensemble, is_listed)
        is_short = np.diff(ensemble.voice_offsets) < LEAST_NOTES
        listed = pl.DataFrame(
            {
                "#piece": ensemble.owners[source],
                "source": ensemble.lines[source],
                "target": ensemble.lines[target],
                "#source": source,
                "#target": target,
                "is_short": is_short[source] | is_short[target],
            }
        )
        every_piece = pl.DataFrame({"#piece": np.arange(len(ensemble.pieces)), "of_piece": self._reasons})
        table = every_piece.join(listed, on="#piece", how="left", maintain_order="left_right")
        table = table.join(
            self._relations.table(), on=["#source", "#target"], how="left", maintain_order="left"
        )
        reason = pl.coalesce(
            pl.when(pl.col("source").is_null()).then("of_piece"),
            pl.when("is_short").then(pl.lit(f"too short: a voice has under {LEAST_NOTES} notes")),
            pl.when(pl.col("transfer").is_null()).then(pl.lit("the voices never sound together")),
            pl.when(pl.col("coupling").is_null()).then(
                pl.lit("no coupling: the voices seldom move together")
            ),
        )
        return self._of_pieces(
            table.with_columns(reason=reason).drop("#source", "#target", "is_short", "of_piece")
        )

    @cached_property
    def pieces(self) -> pl.DataFrame:
        """A row for each piece: its number of `voices`, the means over its pairs, and the `leader` of the whole.

        A move costs `surprisal_apart` by its own voice's past, and `surprisal_together` with the best other voice's
        too. `entropy` is that of a walk on the coupled layers, and `entropy_apart` that of the layers alone.
        """
        ensemble = self.ensemble
        n_pieces = len(ensemble.pieces)
        n_voices = np.bincount(ensemble.owners[is_full(ensemble)], minlength=n_pieces)
        table = pl.DataFrame(
            {"#piece": np.arange(n_pieces), "voices": n_voices, **summaries.piece_values(self._relations)}
        )
        walks = analyze(layered(ensemble.sequences.corpus, lines=self._lines, spell=False), jobs=self._jobs)
        has_pairs = self._reasons.is_null()
        table = table.fill_nan(None).hstack(
            walks.select(pl.when(has_pairs).then(pl.col("entropy", "entropy_apart")))
        )
        leaders = summaries.leaders(self._relations, through_time=False).select("#piece", "leader")
        table = table.join(leaders, on="#piece", how="left", maintain_order="left")
        return self._of_pieces(table.with_columns(self._reasons))

    @cached_property
    def lead(self) -> pl.DataFrame:
        """A row for every four bars: the `leader` and its closest `follower`, if any, and by how many bits it leads."""
        table = summaries.leaders(self._relations, through_time=True)
        table = table.join(
            summaries.stretches(self._relations), on=["#piece", "stretch"], maintain_order="left"
        )
        first, last = (
            located_notes(self.ensemble.sequences.corpus, table[end].to_numpy()) for end in ("first", "last")
        )
        place = first.select("onset", "seconds", "bar", last_bar=last["bar"])
        return self._of_pieces(table.select("#piece", *place, "leader", "follower", "lead"))

    @cached_property
    def intervals(self) -> pl.DataFrame:
        """For each pair of voices, once: how often each `interval` without octaves sounds when either strikes."""
        relations = self._relations
        pairs = np.flatnonzero((relations.source < relations.target) & relations.sound_together)
        counts = relations.motion.intervals[pairs]
        pair = np.repeat(pairs, 12)
        columns = {
            "#piece": relations.owners[pair],
            "source": self.ensemble.lines[relations.source[pair]],
            "target": self.ensemble.lines[relations.target[pair]],
            "interval": np.tile(np.arange(12), len(pairs)),
            "name": pl.Series(_INTERVAL_NAMES * len(pairs), dtype=pl.String),
            "count": counts.ravel(),
            "share": (counts / counts.sum(axis=1, keepdims=True)).ravel(),
        }
        return self._of_pieces(pl.DataFrame(columns))


def counterpoint(
    corpus: CorpusLike,
    *,
    lines: LinesName | None = None,
    nulls: int = DEFAULT_SLIDES,
    reach: float = DEFAULT_REACH,
    jobs: int | None = None,
) -> Counterpoint:
    """What the voices of each piece tell each other, beside a null that slides one of them round in time.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        Repeats are taken as written.
    lines : "voices" or "parts", default "voices"
        Every single line, or the top notes of each part.
    nulls : int
        The most slides of each voice, by whole bars. A short piece has fewer.
    reach : float
        How far back a voice may look for what it imitates, in beats of at least a quarter note.
    jobs : int, optional
        Threads to use; all cores by default. It changes no value.

    Returns
    -------
    Counterpoint
        With the tables `pairs`, `pieces`, `lead` and `intervals`.

    Examples
    --------
    >>> tune = np.random.default_rng(0).integers(60, 72, 64)
    >>> round_of_two = pl.DataFrame({"part": [0] * 64 + [1] * 64, "pitch": [*tune, *tune - 12], "duration": 1})
    >>> canon = round_of_two.with_columns(onset=pl.int_range(128) % 64 + 4 * pl.col("part"))
    >>> counterpoint(canon).pairs.select("source", "target", "lag", "interval").rows()
    [(0, 1, 4.0, -12), (1, 0, None, None)]
    """
    check_options(nulls, reach)
    return Counterpoint(Relations(Ensemble.of(voices_of(corpus, lines)), nulls, reach, jobs), lines, jobs)


def check_options(nulls: int = 0, reach: float = 1) -> None:
    """Refuse values that cannot work, before anything is read."""
    check_at_least("the number of nulls", nulls, 0)
    if not 1 <= reach <= _MOST_REACH:
        raise UsageError(f"`reach` must be from 1 to {_MOST_REACH:,} beats, not {reach}")
