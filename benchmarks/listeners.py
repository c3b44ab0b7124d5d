"""R squared against listeners' expectations. The model is trained on built-in folk songs and chorales only.

Every setting of a tested chorale is left out for it, as `surprisal` leaves out any variant.

python benchmarks/listeners.py EXPECTATION_FOLDER      (data of github.com/lissenko/melodic-expectation-models)
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import pearsonr, rankdata

import melograph as mg

folder = Path(sys.argv[1])


def ranked(model, experiment, ratings):
    """Ratings against the rank, within each context, of the probability of each continuation."""
    ranks, rated = [], []
    for (name,), rows in ratings.group_by("context", maintain_order=True):
        notes = mg.read(folder / "stimuli" / experiment / f"{name}.mid").table()
        # Listeners rated a continuation, not an ending, so more notes follow the probe. Their pitches change nothing.
        pitches = [*notes["pitch"], *[60] * 8]
        end = notes["onset"][-1] + notes["duration"][-1]
        probed = mg.from_frame(
            pl.DataFrame({"pitch": pitches, "onset": [*notes["onset"], *(round(2 * end) / 2 + np.arange(8))]})
        )
        after = mg.surprisal(probed, model=model, distributions=True)["distribution"][-8]
        ranks += list(rankdata(after[rows["pitch"]]))
        rated += rows["rating"].to_list()
    return pearsonr(ranks, rated).statistic ** 2


cuddy = (
    pl.read_csv(folder / "cuddy_lunney.csv")
    .drop_nulls("Continuation_Tone")
    .select(
        context=pl.col("Interval_Type") + "_" + pl.col("Direction"),
        pitch=53 + pl.col("Continuation_Tone"),
        rating=pl.mean_horizontal("Trained_M", "Untrained_M"),
    )
)
schellenberg = pl.read_csv(folder / "schellenberg.csv").select(
    context=pl.format("fragment{}", "Fragment"), pitch="MIDI_Number", rating="Value"
)
bets = json.loads((folder / "manzara.json").read_text())
training = mg.read("corpus:essen", "corpus:bach")
for name, options in {
    "ppm": {"predictor": "ppm"},
    "pitch": {"given": "pitch"},
    "all": {"given": "all"},
}.items():
    model = mg.train_predictor(training, **options)
    chorales = [mg.read(folder / "stimuli" / "manzara" / f"{key.split('_')[1]}.mid") for key in bets]
    ours = [
        mg.surprisal(c, model=model)["information"][: len(b)]
        for c, b in zip(chorales, bets.values(), strict=True)
    ]
    theirs = [b[: len(o)] for b, o in zip(bets.values(), ours, strict=True)]
    manzara = pearsonr(np.concatenate(ours), np.concatenate(theirs)).statistic ** 2
    fits = ranked(model, "cuddy_lunney", cuddy), ranked(model, "schellenberg", schellenberg), manzara
    print(f"| {name} | {' | '.join(f'{fit:.2f}' for fit in fits)} |")
