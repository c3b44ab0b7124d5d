"""Refit the shipped key tracker from music21's analyses alone: python scripts/train_tracker.py

If the data change, bring `models/tracker.manifest.json` up to date.
"""

import json
from pathlib import Path

import melograph as mg
from melograph import models

# Further digits change no key, and only lengthen the file.
DECIMALS = 4


def as_json(tracker: mg.Tracker) -> str:
    """The tables by name, one on each line."""
    lines = [
        f"  {json.dumps(name)}: {json.dumps(table.round(DECIMALS).tolist())}"
        for name, table in tracker.tables.items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    fitted = mg.train_tracker(mg.built_in_annotations())
    Path(models.__file__).with_name("tracker.json").write_text(as_json(fitted), encoding="ascii")
