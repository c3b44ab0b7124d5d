"""Record what every command writes and how long it takes, and compare two such records.

    python benchmarks/regression.py record BEFORE [FOLDER...]    # on the old code
    python benchmarks/regression.py record AFTER [FOLDER...]     # on the new
    python benchmarks/regression.py compare BEFORE AFTER

Each FOLDER of real scores is put through the commands of `ON_ANY_FOLDER`. Set ONLY to a pattern to run fewer.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
from clock import cpu_seconds
from polars.testing import assert_frame_equal

from melograph.io import builtin

CHORALE = builtin.root() / "bach" / "bwv66.6.mxl"
TOLERANCE = 1e-6  # the mixture sums single-precision terms, in an order that is free to change
VIEWS = ("pitch", "pitch-class", "degree", "local-degree", "interval")

# A command that names no output writes out.csv. Models are saved and then used, so the order matters.
ON_BUILT_IN = [
    "corpora",
    "notes corpus:trecento",
    "notes corpus:kinder --lines melody -o out.parquet",
    *(f"graph corpus:trecento --view {view}" for view in VIEWS),
    "graph corpus:kinder --preset melody --order 3 --pool",
    "graph corpus:kinder --rule both",
    "graph PIECE -o out.graphml",
    "graph PIECE -o out.png",
    "graph PIECE --preset melody --plot table -o out.png",
    "analyze corpus:six",
    "analyze corpus:six -o out.png",
    "analyze corpus:essen --preset melody",
    "analyze corpus:trecento --nulls 100",
    "analyze corpus:kinder --preset melody --nulls 20 --structure",
    "analyze corpus:six --by label --nulls 5",
    "analyze corpus:monteverdi --order 4 --eta 0.2,0.8",
    *(f"analyze corpus:kinder --per {row}" for row in ("node", "eigenvalue", "symmetry")),
    "analyze corpus:trecento --window 64 --nulls 2",
    "analyze PIECE --cumulative",
    *(f"compare corpus:six --table {table}" for table in ("summary", "effects", "correlations")),
    "compare corpus:six --match-length",
    "compare corpus:six -o out.png",
    *(f"classify corpus:six --features {features}" for features in ("first-order", "pitch")),
    "classify corpus:six --save style.model",
    "classify corpus:kinder corpus:trecento --why",
    "classify corpus:kinder corpus:trecento --first 32 --save two.model",
    "classify corpus:kinder corpus:trecento -o out.png",
    "classify corpus:monteverdi --model two.model",
    "classify PIECE --model two.model --why",
    "classify PIECE --model six",
    "similar PIECE --among corpus:bach",
    "memory corpus:six",
    "memory corpus:han --idioms",
    "memory corpus:kinder --view interval --pool",
    "memory corpus:han --profile",
    "surprisal corpus:kinder --folds 5",
    "surprisal corpus:kinder --folds 5 --given pitch",
    "surprisal corpus:kinder --folds 5 --predictor ppm --target both --idyom",
    "surprisal corpus:kinder --folds 5 --predictor ppm --order 2 --escape d --back-off",
    "surprisal corpus:trecento --train corpus:kinder --save notes.model",
    "surprisal corpus:trecento --model notes.model --lines parts",
    "surprisal PIECE --model notes.model -o out.png",
    "suggest PIECE --model notes.model",
    "keys corpus:trecento",
    "chords corpus:trecento",
    "keys corpus:kinder --method communities --per-note",
    "keys corpus:monteverdi --annotations corpus:monteverdi",
    "keys PIECE -o out.png",
    *(f"modes corpus:han --table {table}" for table in ("degrees", "pieces", "rotations", "pooling")),
    *(
        f"generate corpus:kinder --generator {name} --count 5"
        for name in ("first-order", "variable", "mixture")
    ),
    *(f"generate corpus:kinder --rhythm-from PIECE -o out.{suffix}" for suffix in ("abc", "mid", "musicxml")),
    "blind-test corpus:kinder --trials 20",
    "blind-test corpus:kinder --trials 5 --generator variable --judge human -o out.html",
    "report PIECE -o out.html",
    "report corpus:kinder corpus:trecento -o out.html",
    *(f"reproduce {study}" for study in ("style", "information", "memory", "keys", "modes", "blind-test")),
]
ON_ANY_FOLDER = [
    "notes FOLDER",
    "graph FOLDER --view local-degree",
    "analyze FOLDER --nulls 10 --structure",
    "analyze FOLDER --preset melody --order 2",
    "classify FOLDER --model two.model",
    "memory FOLDER --idioms",
    "surprisal FOLDER --folds 3",
    "keys FOLDER",
]


def record(destination, *folders):
    Path(destination).mkdir(parents=True, exist_ok=True)
    commands = {command: command.replace("PIECE", str(CHORALE)) for command in ON_BUILT_IN}
    for folder in map(Path, folders):
        for command in ON_ANY_FOLDER:
            commands[command.replace("FOLDER", folder.name)] = command.replace(
                "FOLDER", str(folder.resolve())
            )

    for name, command in commands.items():
        if re.search(os.environ.get("ONLY", ""), name):
            _record_one(Path(destination), name, command.split())


def _record_one(destination, name, words):
    stem = re.sub(r"\W+", "-", name)
    if "-o" not in words:
        words += ["-o", "out.csv"]
    words[-1] = words[-1].replace("out", stem)
    facts = {"name": name, "output": words[-1]}

    def run():
        done = subprocess.run(
            [sys.executable, "-m", "melograph", *words], cwd=destination, capture_output=True
        )
        facts["status"] = done.returncode
        facts["messages"] = [line for line in done.stderr.decode().splitlines() if "Compiling" not in line]

    facts["seconds"] = cpu_seconds(run, repeats=int(os.environ.get("REPEATS", "1")))
    (destination / f"{stem}.json").write_text(json.dumps(facts))


def _difference(before, after):
    if not before.exists() or not after.exists():
        return "" if before.exists() == after.exists() else "one output is missing"
    if before.read_bytes() == after.read_bytes():
        return ""
    if before.suffix not in (".csv", ".parquet"):
        return "the files differ"
    tables = [
        pl.read_csv(path, infer_schema_length=None) if path.suffix == ".csv" else pl.read_parquet(path)
        for path in (before, after)
    ]
    try:
        assert_frame_equal(*tables, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except AssertionError as error:
        return str(error).splitlines()[0]
    return ""


def compare(before, after):
    for path in sorted(Path(after).glob("*.json")):
        old = json.loads(Path(before, path.name).read_text())
        new = json.loads(path.read_text())
        changes = [_difference(Path(before, old["output"]), Path(after, new["output"]))]
        changes += [f"{fact} differ" for fact in ("status", "messages") if old[fact] != new[fact]]
        verdict = "; ".join(filter(None, changes)) or "same"
        print(f"| {new['name']} | {new['seconds'] / old['seconds']:.2f} of the time | {verdict} |")


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](*sys.argv[2:])
