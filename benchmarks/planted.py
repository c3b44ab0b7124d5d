"""Duets whose truth is known: canons, and tunes that have nothing to do with each other."""

import polars as pl

import melograph as mg


def tunes_of(corpus, least=30):
    """The melody of each piece that has so many notes."""
    tunes = mg.only_lines(corpus).table().partition_by("piece")
    # No note outlasts the next one's onset, so that a tune stays one voice.
    duration = pl.min_horizontal("duration", -pl.col("onset").diff(-1))
    return [tune.select("onset", duration, "pitch") for tune in tunes if tune.height >= least]


def duets(pairs):
    """A corpus from pairs of tunes, barred in four."""
    tables = [
        tune.select("onset", "duration", "pitch", piece=pl.lit(str(piece)), part=part).cast(
            {"pitch": pl.Int64}
        )
        for piece, pair in enumerate(pairs)
        for part, tune in enumerate(pair)
    ]
    return mg.from_frame(pl.concat(tables))


def canons(tunes, rng, count):
    """Each tune against itself, up to 16 beats later and an octave either way. Also the leader, lag and interval."""
    pairs = []
    truths = []
    for place in rng.permutation(len(tunes))[:count]:
        leader, lag, interval = int(rng.integers(2)), rng.integers(1, 33) / 2, int(rng.integers(-12, 13))
        follower = tunes[place].with_columns(pl.col("onset") + lag, pl.col("pitch") + interval)
        pairs.append((tunes[place], follower)[:: 1 - 2 * leader])
        truths.append((str(len(truths)), leader, lag, interval))
    return duets(pairs), pl.DataFrame(truths, ["piece", "leader", "true_lag", "true_interval"], orient="row")


def strangers(tunes, rng, count):
    """Pairs of different tunes, cut to the length of the shorter."""
    pairs = []
    for _ in range(count):
        first, second = (tunes[place] for place in rng.choice(len(tunes), 2, replace=False))
        end = min(first["onset"].max(), second["onset"].max())
        pairs.append([tune.filter(pl.col("onset") <= end) for tune in (first, second)])
    return duets(pairs)
