"""Surprisal of each voice, knowing the notes that began earlier in all of them."""

from copy import copy

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scores import melodies

import melograph as mg
from melograph._util.errors import UsageError
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction.cues import cues_of
from melograph.prediction.voice_network import Harmony, Network


@pytest.fixture(scope="module")
def chorales(six):
    return six.where("label=bach").filter(pl.col("parts").list.len() == 4)


@pytest.fixture(scope="module")
def model(chorales):
    return mg.train_predictor(chorales[:30], given="voices")


@pytest.mark.parametrize("moment", [0, 4, 9, 20.5])
@pytest.mark.parametrize("change", ["pitches", "cut"])
def test_no_note_at_the_same_or_a_later_onset_is_seen(chorales, model, moment, change):
    notes = chorales[40].table()
    moment = notes.filter(pl.col("onset") >= moment, part=0)["onset"][0]
    is_target = (pl.col("onset") == moment) & (pl.col("part") == 0)
    if change == "cut":
        changed = notes.filter((pl.col("onset") < moment) | is_target)
    else:
        noise = pl.Series(np.random.default_rng(0).integers(1, 6, notes.height))
        changed = notes.with_columns(pl.col("pitch") + noise * (pl.col("onset") >= moment))
    before, after = (
        mg.surprisal(table, model=model, split="random", distributions=True).filter(pl.col("onset") <= moment)
        for table in (notes, changed)
    )
    both = after.join(before, on=["line", "onset"])
    assert both.height == after.height
    assert both["distribution"].to_numpy() == pytest.approx(both["distribution_right"].to_numpy(), abs=1e-6)


def test_the_other_voices_help(chorales, model):
    tested = chorales[40:50]
    together = mg.surprisal(tested, model=model, distributions=True)
    alone = mg.surprisal(tested, train=chorales[:30], lines="voices")
    assert together["information"].mean() < alone["information"].mean() - 0.15
    assert together["distribution"].to_numpy().sum(axis=1) == pytest.approx(1)
    assert together["line"].unique().to_list() == [0, 1, 2, 3]


def test_the_follower_of_a_canon_is_expected(model):
    tune = np.random.default_rng(0).integers(60, 72, 60)
    canon = pl.DataFrame(
        {"part": np.repeat([0, 1], 60), "pitch": [*tune, *tune - 12], "onset": [*range(60), *range(3, 63)]}
    )
    bits = (
        mg.surprisal(canon, model=model)
        .filter(pl.col("index") > 10)
        .group_by("line")
        .agg(pl.mean("information"))
    )
    leader, follower = bits.sort("line")["information"]
    assert follower < 0.6 < 3 < leader


def test_the_gradient_is_that_of_finite_differences(chorales):
    rng = np.random.default_rng(0)
    voices = Melodies.of(melody_lines(chorales[0], "voices"))
    notes = np.arange(5, 25)
    cues, pitch = cues_of(voices).at(notes), voices.notes["pitch"][notes]
    network = Network.starting(rng)
    # The outputs that guess the harmony stay at 0, and so pass no gradient on.
    network.outputs[:, :5] = rng.normal(0, 0.3, network.outputs[:, :5].shape)
    gradient = network.gradient(cues, pitch, Harmony(np.zeros((20, 12), np.float32), np.zeros(20, int)))
    gradient.outputs[:, 5:] = 0
    for name, slope in gradient._asdict().items():
        step = (0.003 * slope / np.linalg.norm(slope)).astype(np.float32)
        moved = [network._replace(**{name: getattr(network, name) + way * step}) for way in (1, -1)]
        up, down = (-one.log_chances(cues)[np.arange(20), pitch].mean() for one in moved)
        assert (up - down) / 0.006 == pytest.approx(np.linalg.norm(slope), rel=0.05), name


def test_a_saved_model_gives_the_same_and_never_scores_what_it_was_fitted_on(chorales, model, tmp_path):
    mg.save_predictor(model, tmp_path / "voices.model")
    expected = mg.surprisal(chorales[40], model=model)
    for again in (tmp_path / "voices.model", copy(model)):
        assert_frame_equal(mg.surprisal(chorales[40], model=again), expected)
    assert_frame_equal(
        mg.surprisal(chorales[0], model=model), mg.surprisal(chorales[0], model=model.alone, lines="voices")
    )


def test_options_that_do_not_fit_are_refused(chorales, model):
    for call in (
        lambda: mg.surprisal(chorales, folds=2, given="voices", lines="melody"),
        lambda: mg.surprisal(chorales, model=model, given="all"),
        lambda: mg.surprisal(chorales, model=model, apart=True),
        lambda: mg.suggest(chorales[0], model),
    ):
        with pytest.raises(UsageError):
            call()


def test_variants_of_a_tune_share_a_fold_unless_the_split_is_random():
    tunes = np.random.default_rng(0).integers(60, 72, (12, 40))
    variants = tunes.copy()
    variants[:, -1] += 1
    corpus = melodies([*tunes.tolist(), *variants.tolist()])
    grouped, random = (
        mg.surprisal(corpus, folds=4, split=split)["information"].mean() for split in (None, "random")
    )
    assert random + 0.5 < np.log2(12) < grouped
