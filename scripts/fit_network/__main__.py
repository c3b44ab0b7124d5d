"""Refit the mixture's networks and its model of timing, and write their manifest. This needs PyTorch and 20 GB.

python scripts/fit_network Lieder StringQuartets POP909-Dataset OpenEWLD folk_ngram_analysis openhymnal

Each argument is a clone of that repository; the first two may be Parquet stores of them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import sources
import torch
from lessons import Experts, lessons
from loky import ProcessPoolExecutor
from timing import timing_weights
from training import trained

from melograph import models
from melograph.prediction.experts import network_experts
from melograph.prediction.listening import Listening
from melograph.prediction.network import Network

MODELS = Path(models.__file__).parent
N_NOTES = 2_000_000
N_PASSES = 4


def fit(given, melodies):
    """Write one network, and return its number of weights."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    sample = melodies["hymns"]
    shapes = Network.shapes(Listening(Experts(sample, given, network_experts(given)), sample).evidence)
    model = trained(shapes, lessons(melodies, given, N_NOTES, rng), N_PASSES, rng)
    weights = {name: array.numpy().astype(np.float16) for name, array in model.state_dict().items()}
    np.savez_compressed(MODELS / f"network-{given}.npz", **weights)
    return sum(array.size for array in weights.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for source in sources.DATA:
        parser.add_argument(source["source"], type=Path)
    melodies = {source: sources.read(source, path) for source, path in vars(parser.parse_args()).items()}

    np.savez_compressed(MODELS / "timing.npz", **timing_weights(melodies, np.random.default_rng(0)))
    with ProcessPoolExecutor(2) as pool:
        sizes = list(pool.map(fit, ("all", "pitch"), [melodies] * 2))
    manifest = {
        "files": ["network-all.npz", "network-pitch.npz", "timing.npz"],
        "about": "The mixture's networks, given all and given pitch, and its weights for timing. They hold no notes.",
        "parameters": sizes,
        "script": "scripts/fit_network",
        "data": [source | {"melodies": len(melodies[source["source"]])} for source in sources.DATA],
        "left_out": sources.LEFT_OUT,
    }
    (MODELS / "network.manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
