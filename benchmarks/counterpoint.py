"""Counterpoint against planted and real canons, unrelated tunes, and other libraries.

python benchmarks/counterpoint.py planted INPUT...   canons and strangers made of each input's melodies
python benchmarks/counterpoint.py canons FOLDER      the Josquin Research Project, by whether a file mentions a canon
python benchmarks/counterpoint.py speed INPUT        the whole job, the growth of time, and pyinform and infomeasure
python benchmarks/counterpoint.py surprisal INPUT    each voice alone and given the voices, with tunes held out
"""

import argparse
import logging
from functools import partial
from pathlib import Path

import numpy as np
import planted
import polars as pl
from clock import cpu_seconds, report, wall_seconds

import melograph as mg

SEED = 1  # 0 served to choose the least spread of the slides
REACH = 16  # quarter notes


def planted_truths(path):
    rng = np.random.default_rng(SEED)
    tunes = planted.tunes_of(mg.read(path))
    corpus, truths = planted.canons(tunes, rng, 300)
    strongest = (
        mg.counterpoint(corpus).pairs.sort("transfer").group_by("piece").last().join(truths, on="piece")
    )
    is_right = pl.all_horizontal(
        pl.col(ours).eq_missing(pl.col(true))
        for ours, true in {"source": "leader", "lag": "true_lag", "interval": "true_interval"}.items()
    )
    right, clear = strongest.select(is_right.mean(), (pl.col("transfer_p") < 0.05).mean()).row(0)
    unrelated = mg.counterpoint(planted.strangers(tunes, rng, 1000)).pairs
    alarms = unrelated.select(
        (pl.col("transfer_p", "coupling_p") < 0.05).mean(), pl.col("lag").is_not_null().mean()
    )
    print(f"| {path} |", *(f"{share:.1%} |" for share in (right, clear, *alarms.row(0))))


def real_canons(folder):
    corpus = mg.read(folder)
    mentions = [b"canon" in Path(path).read_bytes().lower() for path in corpus.pieces["source_path"]]
    for reach in (16, 64):
        pairs = mg.counterpoint(corpus, reach=reach).pairs
        most = pairs.group_by("piece", maintain_order=True).agg(
            pl.col("imitated").fill_null(0).max(), pl.max("transfer")
        )
        table = most.with_columns(mentions=pl.Series(mentions)).group_by("mentions")
        half, fifth = ((pl.col("imitated") > share).mean().alias(f"over {share}") for share in (0.5, 0.2))
        print(reach, table.agg(pl.len(), half, fifth, pl.median("transfer")).sort("mentions"))


def random_voices(n_notes, n_voices):
    pitch = np.random.default_rng(SEED).integers(60, 68, (n_voices, n_notes))
    onset, part = np.meshgrid(np.arange(n_notes) / 2, np.arange(n_voices))
    return pitch, mg.from_frame(
        pl.DataFrame({"part": part.ravel(), "onset": onset.ravel(), "pitch": pitch.ravel()})
    )


def speed(path):
    import infomeasure
    import pyinform

    corpus = mg.read(path)
    print(f"{len(corpus)} pieces with 100 nulls: {wall_seconds(lambda: mg.counterpoint(corpus).pairs):.2f} s")
    for n_notes, n_voices in ((1000, 2), (10_000, 2), (100_000, 2), (1000, 7), (1000, 20)):
        _, voices = random_voices(n_notes, n_voices)
        seconds = cpu_seconds(lambda voices=voices: mg.counterpoint(voices, jobs=1).pairs, 2)
        print(f"{n_notes:,} notes in {n_voices * (n_voices - 1)} pairs: {seconds:.3f} s")

    peers = {
        "pyinform": lambda source, target: pyinform.transfer_entropy(source, target, k=1),
        "infomeasure": lambda source, target: infomeasure.transfer_entropy(
            source, target, approach="discrete"
        ),
    }
    # The libraries take series on a grid, at one lag a call. Their time for one lag is multiplied by the lags within
    # reach and by our slides, which is the same question.
    for job, voices, per_quarter in (
        ("the input", corpus[::4], 4),
        ("random eighths", random_voices(1000, 2)[1], 2),
    ):
        pairs = mg.counterpoint(voices).pairs.drop_nulls("transfer")
        ours = cpu_seconds(lambda voices=voices: mg.counterpoint(voices, jobs=1).pairs)
        series = on_a_grid(voices, per_quarter)
        for name, estimate in peers.items():
            one_lag = sum(
                (1 + slides) * cpu_seconds(partial(estimate, series[piece, source], series[piece, target]))
                for piece, source, target, slides in pairs["piece", "source", "target", "slides"].rows()
            )
            report(f"{job}, every lag", ours, name, REACH * per_quarter * one_lag)
            report(f"{job}, against a single lag", ours, name, one_lag)


def on_a_grid(corpus, per_quarter):
    """For each piece and line, its move at each step of time, up to a fifth; 0 where no note begins."""
    series = {}
    for (piece,), notes in mg.only_lines(corpus, "voices").table().group_by("piece"):
        for (line,), voice in notes.group_by("line"):
            moves = series[piece, line] = np.zeros(int(per_quarter * notes["onset"].max()) + 1, np.int32)
            moves[(per_quarter * voice["onset"]).cast(int)] = (
                voice["pitch"].diff().fill_null(0).clip(-7, 7) + 8
            )
    return series


def surprisal(path):
    corpus = mg.read(path)
    for given in ("all", "voices"):
        notes = mg.surprisal(corpus, folds=5, lines="voices", given=given, seed=SEED)
        by_line = notes.group_by("line").agg(pl.mean("information")).sort("line")["information"]
        print(f"| {given} | {notes['information'].mean():.3f} |", *(f"{bits:.2f} |" for bits in by_line))


if __name__ == "__main__":
    jobs = {"planted": planted_truths, "canons": real_canons, "speed": speed, "surprisal": surprisal}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("inputs", nargs="+")
    arguments = parser.parse_args()
    logging.getLogger("melograph").setLevel(logging.ERROR)
    for one in arguments.inputs:
        jobs[arguments.job](one)
