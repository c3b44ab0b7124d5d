"""Refit the key tracker's tables from music21's analyses alone: python scripts/train_tracker.py"""

import json
from pathlib import Path

import melograph as mg
from melograph.tonality import tracker

weights = mg.train_tracker(mg.built_in_annotations()).weights
Path(tracker.__file__).with_name("tracker.json").write_text(json.dumps(weights.round(4).tolist()) + "\n")
