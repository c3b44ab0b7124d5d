"""Bits a note and speed on the eight sets of Pearce and Wiggins (2004), ten folds within each.

python benchmarks/prediction.py IDyOM/lisp/Data      (from github.com/GuiMarion/IDyOM)
"""

import logging
import sys
import time
from pathlib import Path

import numpy as np

import melograph as mg

SETS = ("nova", "chorales_krn", "elsass", "jugoslav", "schweiz", "oesterrh", "kinder", "shanxi237")
RANDOM = {"split": "random"}
RUNS = {
    "ppm `--idyom`": lambda corpus: {"predictor": mg.PPMSettings().as_idyom(corpus), **RANDOM},
    "ppm": lambda _: {"predictor": "ppm", **RANDOM},
    "mixture, given pitch": lambda _: {"given": "pitch", **RANDOM},
    "mixture, given all": lambda _: RANDOM,
    "mixture `--adapt`, given pitch": lambda _: {"given": "pitch", "adapt": True, **RANDOM},
    "mixture `--adapt`, given all": lambda _: {"adapt": True, **RANDOM},
    "grouped: ppm": lambda _: {"predictor": "ppm"},
    "grouped: mixture, given pitch": lambda _: {"given": "pitch"},
    "grouped: mixture, given all": lambda _: {},
    "onsets, grouped: ppm": lambda _: {"predictor": "ppm", "target": "onset"},
    "onsets, grouped: mixture": lambda _: {"target": "onset"},
}

logging.disable()
corpora = [mg.read(sorted(Path(sys.argv[1], name).glob("*.krn"))) for name in SETS]
for name, options in RUNS.items():
    mg.surprisal(corpora[0][:4], folds=2, **options(corpora[0]))
    before = time.process_time()
    bits = [mg.surprisal(corpus, folds=10, jobs=1, **options(corpus))["information"] for corpus in corpora]
    rate = sum(map(len, bits)) / (time.process_time() - before)
    means = [column.mean() for column in bits]
    print(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} | {np.mean(means):.3f} | {rate:,.0f} |")
