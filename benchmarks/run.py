"""Every command and its API twin, small and large, cold and warm, with peak memory; then the peers.

python benchmarks/run.py [--midi FOLDER] [--only analyze,keys] [--no-peers]

Cold is a first run, which compiles. The API column is the call alone, after reading. Small is one score, or
24 where a command needs a corpus; large is all of Palestrina and Ryan's, which nothing here was tuned to.
"""

import argparse
import logging
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

from clock import wall_seconds, watched

import melograph as mg
from melograph.io import builtin

PIECE = str(builtin.root() / "bach" / "bwv66.6.mxl")


def jobs(folder):
    """For each command: its arguments after INPUT, whether it needs a corpus, and its twin."""
    piece, model = mg.read(PIECE), mg.train_predictor(mg.read("corpus:kinder"))
    mg.save_predictor(model, saved := folder / "model")

    def blind_test(corpus):
        return mg.statistical_answers(mg.blind_trials(corpus, trials=50))

    return {
        "notes": ([], False, lambda corpus: corpus.table()),
        "graph": ([], False, lambda corpus: mg.graph(corpus).edges()),
        "analyze": (["--nulls", 100], False, lambda corpus: mg.analyze(corpus, nulls=100)),
        "compare": ([], True, mg.compare),
        "classify": ([], True, mg.classify),
        "similar": ([], True, lambda corpus: mg.similar(piece, corpus)),
        "memory": ([], False, mg.promoted_contexts),
        "surprisal": (["--model", saved], False, lambda corpus: mg.surprisal(corpus, model=model)),
        "keys": ([], False, mg.keys),
        "chords": ([], False, mg.chords),
        "modes": ([], True, mg.modes),
        "generate": ([], True, mg.generate),
        "blind-test": (["--trials", 50], True, blind_test),
        "suggest": ([], True, lambda corpus: mg.suggest(piece, mg.train_predictor(corpus))),
        "report": ([], False, lambda corpus: mg.write_report(corpus, folder / "api.html")),
    }


def commands(folder, only):
    for label in ("palestrina", "ryans"):
        for size, files in (("small", builtin.files(label)[::40][:12]), ("large", builtin.files(label))):
            (folder / size / label).mkdir(parents=True)
            for path in files:
                shutil.copy(path, folder / size / label)
    print("| command | cold, small | small | API | large | API | peak, large |")
    for name, (options, needs_corpus, twin) in jobs(folder).items():
        if only and name not in only.split(","):
            continue
        before = {"similar": [PIECE, "--among"], "suggest": [PIECE, "--train"]}.get(name, [])
        output = folder / ("out.html" if name == "report" else "out.parquet")
        small, large = folder / "small" if needs_corpus else PIECE, folder / "large"

        def run(source, env=None, words=(name, *before), rest=(*options, "-o", output)):
            return watched("-m", "melograph", *words, source, *rest, env=env)

        def api(source, twin=twin):
            corpus = mg.read(source)
            # A copy, since a corpus remembers its keys and chords.
            return wall_seconds(lambda: twin(corpus[:]), 1 + (len(corpus) < 100))

        fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache-{name}")}
        cold, warm, (slow, peak) = run(small, fresh)[0], run(small, fresh)[0], run(large, fresh)
        print(
            f"| `{name}` | {cold:.1f} | {warm:.1f} | {api(small):.3f} | {slow:.1f} | {api(large):.2f} | {peak:,.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--midi")
    parser.add_argument("--only")
    parser.add_argument("--no-peers", action="store_true")
    chosen = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch), chosen.only)
    for script, arguments in (
        ()
        if chosen.no_peers
        else (("reading.py", ["--midi", chosen.midi] * bool(chosen.midi)), ("nulls.py", []))
    ):
        sys.argv = [script, *arguments]
        runpy.run_path(Path(__file__).with_name(script), run_name="__main__")
