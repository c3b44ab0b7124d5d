"""`Relations`: all that is measured of the ordered pairs of voices in an ensemble."""

from functools import cached_property

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of, owners_of, positions_of, ranges, ratio
from melograph._util.workers import batches, thread_map
from melograph.measures.defaults import DEFAULT_REACH
from melograph.polyphony.ensemble import GRID, Ensemble
from melograph.polyphony.motion_kernel import MOTIONS, Motion, follow, imitations
from melograph.polyphony.own_past import own_past
from melograph.polyphony.pair_kernel import LEAST_SHARED_MOVES, Pairs, Told, tell
from melograph.polyphony.slides import against_slides, shifts_of

# A voice with fewer notes, such as the added notes of a last chord, is in no pair.
LEAST_NOTES = 8
# A large orchestra has some sixty lines. The work grows with the square of their number.
MOST_VOICES = 200
# Seconds, sevenths and the tritone. The fourth is a dissonance only against the bass, and is not counted.
DISSONANCES = [1, 2, 6, 10, 11]
# Notes of targets in one task of a thread: some milliseconds.
_NOTES_A_TASK = 100_000
# Between unrelated voices the bits saved vary by at least this much. Chosen for a 5% rate of false alarms.
_SPREAD_OF_BITS = 0.5
# The same for the bits that all their simultaneous moves share.
_SPREAD_OF_COUPLING = 5.0
# In a performance, lags are told apart to this share of a quarter note.
_LAG_OF_A_PERFORMANCE = 0.25


class Relations:
    """Every ordered pair of voices of one piece, if both are long enough.

    Parameters
    ----------
    ensemble : Ensemble
    nulls : int
        The most slides of each source.
    reach : float
        In beats.
    jobs : int or None

    Attributes
    ----------
    source, target, owners : array of int, shape (pairs,)
        The two voices, counted through all the pieces, and their piece.
    """

    def __init__(
        self, ensemble: Ensemble, nulls: int = 0, reach: float = DEFAULT_REACH, jobs: int | None = None
    ) -> None:
        self.ensemble = ensemble
        self.source, self.target = ordered_pairs(ensemble, is_full(ensemble))
        self.owners = ensemble.owners[self.source]
        starts = ensemble.voice_offsets
        self._reach = ensemble.reach(reach)
        self._pairs = Pairs(
            starts[self.source],
            starts[self.source + 1],
            starts[self.target],
            starts[self.target + 1],
            self._reach[self.owners],
            (ensemble.n_bars * ensemble.bar)[self.owners],
            ensemble.rubato[self.owners],
        )
        self.n_notes = self._pairs.target_stop - self._pairs.target_start
        self._offsets = offsets_of(self.n_notes)
        n_pairs = len(self.source)

        self.motion = Motion(
            np.zeros((n_pairs, len(MOTIONS)), np.int64),
            np.zeros((n_pairs, 12), np.int64),
            np.zeros(self._offsets[-1], bool),
        )
        follow(ensemble.notes, self._pairs, self._offsets, self.motion)
        self.sound_together: Array = self.motion.intervals.sum(axis=1) > 0

        own = own_past(ensemble)
        self.bits_of_moves = -np.log2(own.move)
        # A voice that repeats itself imitates nobody, though another may have had the passage in between.
        self._bits_of_steps = np.where(own.is_repeat, 0, -np.log2(own.steps))
        shifts = shifts_of(ensemble.n_bars, ensemble.bar, self._reach, nulls)[self.owners]
        shifts[~self.sound_together] = -1
        self.told = Told(
            np.full(shifts.shape, np.nan), np.full(shifts.shape, np.nan), np.zeros(self._offsets[-1])
        )

        def tell_some(cut: slice) -> None:
            doubled = self.motion.is_doubled
            tell(
                ensemble.notes,
                own,
                self._pairs,
                cut.start,
                cut.stop,
                shifts,
                self._offsets,
                doubled,
                self.told,
            )

        if n_pairs:
            thread_map(tell_some, batches(self.n_notes * (shifts >= 0).sum(axis=1), _NOTES_A_TASK), jobs)
        # Coupling is the same both ways. The reverse of each pair is found by sorting the other way round.
        reverse = np.lexsort((self.source, self.target))
        is_upward = self.source > self.target
        self.told.coupling[is_upward] = self.told.coupling[reverse[is_upward]]

    @cached_property
    def own_bits(self) -> Array:
        """For each voice, what all its moves cost by its own past."""
        return np.bincount(self.ensemble.voice_of_note, self.bits_of_moves, len(self.ensemble.owners))

    @property
    def target_rows(self) -> Array:
        """The note behind each value of `told.by_note`."""
        return ranges(self._pairs.target_start, self.n_notes)

    @cached_property
    def pair_of_value(self) -> Array:
        """The pair behind each value of `told.by_note`."""
        return owners_of(self._offsets)

    def table(self) -> pl.DataFrame:
        """A row for each pair, with its voices as `#source` and `#target`. `counterpoint` describes the columns."""
        n_moves = self.n_notes - 1
        n_slides = np.count_nonzero(~np.isnan(self.told.saved[:, 1:]), axis=1)
        # Slides that are nearer than the reach share some of their lags.
        n_reaches = (self._pairs.period - self._pairs.reach) / self._pairs.reach
        saved_slid, transfer_p = against_slides(self.told.saved, n_reaches, _SPREAD_OF_BITS)
        n_shared = np.maximum(self.motion.motions.sum(axis=1), LEAST_SHARED_MOVES)
        coupling_slid, coupling_p = against_slides(
            self.told.coupling, n_reaches, _SPREAD_OF_COUPLING / n_shared
        )
        motions = ratio(self.motion.motions, self.motion.motions.sum(axis=1, keepdims=True))
        columns = {
            "#source": self.source,
            "#target": self.target,
            "coupling": self.told.coupling[:, 0],
            "transfer": self.told.saved[:, 0] / n_moves,
            "transfer_p": transfer_p,
            **self._strongest_imitations().to_dict(),
            "entropy": self.own_bits[self.target] / n_moves,
            "transfer_slid": saved_slid / n_moves,
            "coupling_slid": coupling_slid,
            "coupling_p": coupling_p,
            "slides": n_slides,
            **dict(zip(MOTIONS, motions.T, strict=True)),
            "dissonance": ratio(
                self.motion.intervals[:, DISSONANCES].sum(axis=1), self.motion.intervals.sum(axis=1)
            ),
            "doubling": np.bincount(self.pair_of_value, self.motion.is_doubled, len(n_moves)) / self.n_notes,
        }
        return pl.DataFrame(columns).fill_nan(None).filter(self.sound_together)

    def _strongest_imitations(self) -> pl.DataFrame:
        """For each pair, the lag whose runs save most bits, their commonest interval, and the share of moves in them."""
        notes = self.ensemble.notes
        found = imitations(notes, self._bits_of_steps, self._pairs, self._offsets, self.motion.is_doubled)
        *whole_numbers, bits = np.array(found).reshape(-1, 5).T
        pair, last_copy, last_model, n_moves = np.array(whole_numbers, np.int64)

        # A row for each imitated note.
        run = np.repeat(np.arange(len(pair)), n_moves)
        back = positions_of(np.diff(run, prepend=-1) > 0)
        copy = last_copy[run] - back
        model = last_model[run] - back
        fineness = np.where(self._pairs.rubato[pair] > 0, _LAG_OF_A_PERFORMANCE * GRID, 1)[run]
        imitated = pl.DataFrame(
            {
                "pair": pair[run],
                "lag": np.rint((notes.onset[copy] - notes.onset[model]) / fineness) * fineness / GRID,
                "interval": notes.pitch[copy] - notes.pitch[model],
                "bits": (bits / n_moves)[run],
            }
        )
        by_lag = imitated.group_by("pair", "lag").agg(
            pl.sum("bits"), pl.col("interval").mode().min(), imitated=pl.len()
        )
        strongest = by_lag.sort("pair", pl.col("bits").round(6) * -1, "lag").unique("pair", keep="first")
        every_pair = pl.DataFrame({"pair": np.arange(len(self.source))})
        table = every_pair.join(strongest, on="pair", how="left", maintain_order="left")
        return table.select("lag", "interval", pl.col("imitated") / pl.Series(self.n_notes - 1))


def is_full(ensemble: Ensemble) -> Array:
    """For each voice, whether it has notes enough, in a piece that has not too many such."""
    is_long = np.diff(ensemble.voice_offsets) >= LEAST_NOTES
    n_long = np.bincount(ensemble.owners, is_long, len(ensemble.pieces))
    full: Array = is_long & (n_long <= MOST_VOICES)[ensemble.owners]
    return full


def ordered_pairs(ensemble: Ensemble, is_chosen: Array) -> tuple[Array, Array]:
    """Every ordered pair of the chosen voices of one piece, by source and then by target."""
    voices = np.flatnonzero(is_chosen)
    owners = ensemble.owners[voices]
    offsets = np.searchsorted(owners, np.arange(len(ensemble.pieces) + 1))
    n_voices = np.diff(offsets)[owners]
    source = np.repeat(voices, n_voices)
    target = voices[ranges(offsets[owners], n_voices)]
    return source[source != target], target[source != target]
