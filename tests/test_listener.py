"""The mixture as a laboratory's listener: no leaks, returns, timing, two memories, and regressors."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat
from scores import abc, melodies

import melograph as mg
from melograph._util.errors import UsageError
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction.adaptation import gradient
from melograph.prediction.listening import Listening
from melograph.prediction.mixture import Mixture
from melograph.prediction.predictor import Predictor

PHRASE = [60, 67, 64, 69, 62, 71, 65, 72, 67, 62, 69, 64]
SCALE = [60, 62, 64, 65, 67, 69, 71, 72, 74]


@pytest.fixture(scope="module")
def model(kinder):
    return mg.train_predictor(kinder[:80])


def bits(corpus, column="information", **options):
    return mg.surprisal(corpus, **options)[column].to_numpy()


def tunes_of(corpus):
    return [tune.tolist() for tune in np.split(corpus.notes["pitch"], corpus.notes.offsets[1:-1])]


@pytest.mark.parametrize("predictor", ["mixture", "ppm"])
def test_a_variant_in_training_teaches_nothing_even_through_a_saved_model(kinder, predictor, tmp_path):
    *others, tune = tunes_of(kinder[kinder.notes.sizes > 50][:12])
    variant = [pitch + 2 for pitch in [*tune[:20], tune[20] + 1, *tune[21:]]]
    tested, training = melodies([tune]), melodies([*others, variant])
    honest = bits(tested, train=melodies(others), predictor=predictor)
    mg.save_predictor(mg.train_predictor(training, predictor=predictor), tmp_path / "model")
    assert bits(tested, train=training, predictor=predictor) == pytest.approx(honest)
    assert bits(tested, model=tmp_path / "model") == pytest.approx(honest)
    if predictor == "mixture":
        assert bits(tested, model=tmp_path / "model", split="random").mean() < honest.mean() - 0.3


@pytest.mark.parametrize(
    "again",
    [
        PHRASE,
        [SCALE[SCALE.index(pitch) + 1] for pitch in PHRASE],  # a step higher, in the key
        [*PHRASE[:5], 64, *PHRASE[5:]],  # with a note added
    ],
)
def test_a_phrase_is_expected_when_it_comes_back(model, again):
    first, second = (
        bits(melodies([opening + again]), model=model)[-6:].mean() for opening in (PHRASE[::-1], PHRASE)
    )
    assert second < first - 1


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 20), min_size=6, max_size=30), st.integers(1, 5), st.integers(1, 20))
def test_no_later_onset_and_no_pitch_changes_the_expectation_of_an_onset(model, gaps, kept, other):
    tables = []
    for its_gaps, pitch in ((gaps, 60), ([*gaps[: kept - 1], other, *gaps[::-1]], 72)):
        onsets = np.cumsum([0, *its_gaps]) / 4
        notes = pl.DataFrame(
            {"onset": onsets, "duration": np.append(its_gaps, 1) / 4, "pitch": pitch, "performed": False}
        )
        tables.append(mg.surprisal(notes, model=model, target="onset"))
    assert tables[0]["entropy"][: kept + 1].equals(tables[1]["entropy"][: kept + 1])
    assert tables[0]["information"][:kept].equals(tables[1]["information"][:kept])


def test_timing_beats_ppm_and_adds_to_pitch(kinder):
    both = mg.surprisal(kinder[:80], folds=2, target="both")
    assert both["pitch_information"].to_numpy() == pytest.approx(bits(kinder[:80], folds=2))
    assert both["information"].equals(both["pitch_information"] + both["onset_information"])
    assert (
        both["onset_information"].mean()
        < bits(kinder[:80], folds=2, predictor="ppm", target="onset").mean() - 0.1
    )


def test_each_memory_alone_hears_only_its_own(kinder, model):
    twice = melodies([PHRASE * 3])
    ours, theirs = (
        mg.surprisal(twice, model=one, target="both", apart=True)
        for one in (model, mg.train_predictor(kinder[80:120]))
    )
    assert ours.select("^short_.*$").equals(theirs.select("^short_.*$"))
    assert not ours["long_information"].equals(theirs["long_information"])
    assert ours["short_pitch_information"][-12:].mean() < 1 < 3 < ours["long_pitch_information"][-12:].mean()

    apart = mg.surprisal(twice, train=kinder[:9], predictor="ppm", apart=True)
    for name, memory in (("long", "long+"), ("short", "short")):
        alone = bits(twice, train=kinder[:9], predictor=mg.PPMSettings(memory))
        assert apart[f"{name}_information"].to_numpy() == pytest.approx(alone)


@pytest.mark.parametrize("predictor", ["mixture", "ppm"])
def test_a_very_long_melody_is_heard_in_stretches(kinder, predictor, monkeypatch):
    long, short = np.concatenate(tunes_of(kinder[100:104])).tolist(), PHRASE
    options = {"train": kinder[:20], "predictor": predictor} | (
        {"given": "pitch"} if predictor == "mixture" else {}
    )
    whole = bits(melodies([short, long, short[::-1]]), **options)
    # Each stretch is heard after far more notes than these melodies have, so nothing is lost.
    monkeypatch.setattr(Predictor, "longest_stretch", 50)
    assert bits(melodies([short, long, short[::-1]]), **options) == pytest.approx(whole)


def test_the_gradient_is_that_of_the_cost(kinder):
    model = Mixture(Melodies.of(melody_lines(kinder[:10])))
    network = model._network._replace(
        **{name: weights.copy() for name, weights in model._network._asdict().items()}
    )
    ((evidence, _, truth),) = Listening(model, model.training).lessons(0)
    inputs = network.inputs(evidence, len(truth))
    for name, slope in gradient(network, inputs, truth).items():
        step = 1e-3 * slope / np.linalg.norm(slope)
        nudged = (network._replace(**{name: getattr(network, name) + sign * step}) for sign in (1, -1))
        above, below = (
            -np.log(one.run(inputs).chances[np.arange(len(truth)), truth]).mean() for one in nudged
        )
        assert (above - below) / 2e-3 == pytest.approx(np.linalg.norm(slope), rel=0.03), name


def test_adapting_learns_a_style_that_the_network_has_not_met():
    rng = np.random.default_rng(0)
    # Each note lies a tritone or a fourth from the fourth before it, which no expert counts.
    tunes = rng.integers(60, 72, (120, 40))
    for place in range(4, 40):
        tunes[:, place] = tunes[:, place - 4] + np.where(tunes[:, place - 4] < 66, 6, -5)
    training, tested = melodies(tunes[:100].tolist()), melodies(tunes[100:].tolist())
    adapted = bits(tested, train=training, adapt=True)
    assert adapted.mean() < bits(tested, train=training).mean() - 0.2


def test_adapted_weights_have_not_seen_the_piece(kinder):
    inside = bits(
        kinder[20], train=kinder[:21].with_columns(piece=pl.Series(range(100, 121)).cast(str)), adapt=True
    )
    assert inside == pytest.approx(
        bits(
            kinder[20], train=kinder[:20].with_columns(piece=pl.Series(range(100, 120)).cast(str)), adapt=True
        )
    )
    with pytest.raises(UsageError, match="`save`"):
        mg.surprisal(kinder, save="model", adapt=True)


def test_idyoms_newer_names(kinder):
    table = mg.idyom_columns(mg.surprisal(kinder[0], train=kinder[1:9], predictor="ppm", target="both"))
    for prefix in ("", "cpitch.", "onset."):
        assert table[f"{prefix}ic"].equals(table[f"{prefix}information.content"])


# Regressors


@pytest.fixture
def stimulus(tmp_path):
    (path := tmp_path / "tune.abc").write_text(
        "X:1\nM:2/4\nL:1/4\nQ:1/4=120\nK:C\n|: C E :|[Q:1/4=60] G2 |]\n"
    )
    return path


def test_events_are_bids_in_seconds_as_played(cli, stimulus, tmp_path):
    path = tmp_path / "sub-01_task-music_events.tsv"
    for _ in range(2):  # it lies among the inputs, and is neither read nor spared
        assert cli("surprisal", tmp_path, "--train", "corpus:kinder", "-o", path).status == 0
    events = pl.read_csv(path, separator="\t", null_values="n/a")
    assert events[:, :2].to_dict(as_series=False) == {
        "onset": [0, 0.5, 1, 1.5, 2],
        "duration": [0.5] * 4 + [2],
    }
    assert events["interval"].to_list() == [None, 4, -4, 4, 3]
    assert events["on_downbeat"].to_list() == [1, 0, 1, 0, 1]
    sidecar = json.loads(path.with_suffix(".json").read_text())
    assert list(sidecar) == events.columns
    assert sidecar["onset_information"]["Units"] == "bits"


def test_regressors_never_save_a_model_over_their_input(stimulus):
    with pytest.raises(UsageError, match="one of the inputs"):
        mg.regressors(stimulus, save=stimulus)


def test_each_stimulus_gets_its_own_events(kinder, model, tmp_path):
    mg.write_regressors(mg.regressors(kinder[:2], model=model), tmp_path / "task-music_events.tsv")
    assert [
        len(path.read_text().splitlines()) - 1
        for path in sorted(tmp_path.glob("task-music_acq-*_events.tsv"))
    ] == kinder[:2].notes.sizes.tolist()


def test_arrays_hold_an_impulse_at_each_onset(stimulus, model, tmp_path):
    table = mg.regressors(stimulus, model=model)
    for suffix in ("npz", "mat"):
        mg.write_regressors(table, tmp_path / f"trf.{suffix}", rate=10)
    saved = np.load(tmp_path / "trf.npz", allow_pickle=False)
    assert saved["stim_0"].shape[0] == 40
    assert np.flatnonzero(saved["stim_0"].any(axis=1)).tolist() == [0, 5, 10, 15, 20]
    information = saved["stim_0"][:25:5, saved["features"].tolist().index("information")]
    assert information == pytest.approx(bits(mg.read(stimulus).unfolded(), model=model, target="both"))
    assert loadmat(tmp_path / "trf.mat")["stim"][0, 0].tolist() == saved["stim_0"].tolist()

    with pytest.raises(UsageError, match="rate"):
        mg.sampled_regressors(table, 0)
    with pytest.raises(mg.MelographError, match="lower `rate`"):
        mg.sampled_regressors(table, 1e9)
    with pytest.raises(UsageError, match="quarter notes"):
        mg.sampled_regressors(mg.surprisal(stimulus, model=model))


def test_voices_come_in_the_order_of_time(model):
    events = mg.regressors(abc("V:1\nc2 d e\nV:2\nC G,3"), model=model, lines="parts")
    assert events.select("line", "notes_struck").rows() == [(0, 2), (1, 2), (1, 1), (0, 1), (0, 1)]
