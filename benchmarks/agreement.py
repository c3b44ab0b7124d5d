"""Compare melograph's notes with an independent reader's, piece by piece.

python benchmarks/agreement.py corpus:bach corpus:essen path/to/scores
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mei_causes
import peers
import polars as pl

import melograph as mg
from melograph.io.discover import discover

TOLERANCE = 0.03  # quarter notes: abc2midi rounds to its ticks


def theirs(path):
    suffix = Path(path).suffix.lower()
    if suffix == ".abc":
        return [lambda tune=tune: peers.abc2midi_notes(tune) for tune in peers.tunes_of(path)]
    if suffix == ".mei":
        return [lambda movement=movement: peers.verovio_notes(path, movement) for movement in range(99)]
    return [lambda: (peers.mido_notes if suffix == ".mid" else peers.music21_notes)(path)]


def difference(ours, other):
    if sorted(pitch for _, pitch in ours) != sorted(pitch for _, pitch in other):
        first = next(((a, b) for a, b in zip(ours, other, strict=False) if a[1] != b[1]), None)
        return f"pitches: {len(ours)} against {len(other)} notes, first {first}"
    by_pitch = [sorted(notes, key=lambda note: note[::-1]) for notes in (ours, other)]
    apart = [(a, b) for a, b in zip(*by_pitch, strict=True) if abs(a[0] - b[0]) > TOLERANCE]
    return f"onsets: first {min(apart)}" if apart else None


def second_opinion(path, ours, movement):
    """For MEI, the features on which the readers differ; for the rest, verovio."""
    if path.endswith(".mei"):
        return mei_causes.causes(path, movement)
    return difference(ours, peers.verovio_notes(path, 0))


def one_after_another(movements):
    """Onsets cannot be compared across a break between movements, so they are set aside."""
    return pl.concat(movements).with_columns(onset=0.0)


def check(source):
    logging.disable()
    try:
        pieces = mg.read(source.path, jobs=1).table().partition_by("piece")
    except mg.MelographError as error:
        return [(source.name, f"not read: {str(error).splitlines()[-1]}")]
    if len(pieces) > 1 and source.suffix != ".abc" and Path(source.path).read_bytes().count(b"</score>") <= 1:
        # The peers read all movements as one, unless MEI gives each a score of its own.
        pieces = [one_after_another(pieces)]
    results = []
    for piece, peer in zip(pieces, theirs(source.path), strict=False):
        ours = peers.from_zero(piece.select("onset", "pitch").rows())
        try:
            other = peer()
            problem = difference(
                ours, other if piece["onset"].max() else sorted((0.0, pitch) for _, pitch in other)
            )
            if problem and source.suffix not in (".abc", ".mid"):
                problem = f"{problem}; second opinion: {second_opinion(source.path, ours, len(results)) or 'agrees'}"
            results.append((piece["piece"][0], problem))
        except Exception as error:
            results.append((piece["piece"][0], f"peer failed: {error!r:.80}"))
    return results


if __name__ == "__main__":
    from multiprocessing import get_context

    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name in sys.argv[1:]:
            results = [row for rows in pool.map(check, discover(name).sources) for row in rows]
            for piece, problem in results:
                if problem:
                    print(f"  {piece}: {problem}")
            print(f"{name}: {sum(not problem for _, problem in results)} of {len(results)} agree", flush=True)
