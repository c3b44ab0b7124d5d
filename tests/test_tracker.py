"""The key tracker: its chain against brute force, its evidence by hand, its fitting, and its files."""

import json
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc, melodies

import melograph as mg
from melograph.io.archive import write_archive
from melograph.tonality import fitting, tables
from melograph.tonality.evidence import Evidence
from melograph.tonality.tracker import key_probabilities, shipped_tracker
from melograph.tonality.tracker_kernel import best_path, forward_backward

STORED = Path(__file__).parent / "stored"
C, D, E, F, G, A, B = 0, 2, 4, 5, 7, 9, 11
MINOR = 12
CADENCE = "[C,EGc] [F,FAc] [G,DGB] [C,EGc] |"


def joint_of_every_path(key_odds, move_odds):
    """An array with an axis for each step."""
    joint = key_odds[0]
    for odds in key_odds[1:]:
        joint = joint[..., None] * move_odds * odds
    return joint / joint.sum()


def marginal(joint, *steps):
    return joint.sum(axis=tuple(step for step in range(joint.ndim) if step not in steps))


@given(st.integers(0, 1000), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_forward_backward_sums_every_path_of_every_piece(seed, lengths):
    rng = np.random.default_rng(seed)
    offsets = np.cumsum([0, *lengths])
    key_odds = rng.random((offsets[-1], 24))
    move_odds = rng.random((len(lengths), 24, 24))
    posterior = np.empty(key_odds.shape)
    expected_moves = np.zeros(move_odds.shape)
    forward_backward(key_odds, offsets, move_odds, posterior, expected_moves)

    for piece, (start, stop) in enumerate(pairwise(offsets)):
        joint = joint_of_every_path(key_odds[start:stop], move_odds[piece])
        steps = range(stop - start)
        np.testing.assert_allclose(posterior[start:stop], [marginal(joint, step) for step in steps])
        moves = sum(marginal(joint, *pair) for pair in pairwise(steps))
        np.testing.assert_allclose(expected_moves[piece], moves)


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.2, 0.5]))
def test_best_path_is_the_best_of_every_path_of_every_piece(seed, cost):
    # No path gains by entering a key whose probability is always 0, so three keys are all there are to try.
    keys = [3, 12, 23]
    posterior = np.zeros((9, 24))
    posterior[:, keys] = np.random.default_rng(seed).dirichlet(np.ones(3), 9)
    offsets = np.array([0, 5, 6, 9])
    found = best_path(posterior, offsets, cost)

    for start, stop in pairwise(offsets):
        paths = np.array(list(product(keys, repeat=stop - start)))
        values = posterior[np.arange(start, stop), paths].sum(axis=1) - cost * (np.diff(paths) != 0).sum(
            axis=1
        )
        assert found[start:stop].tolist() == paths[values.argmax()].tolist()


def test_probabilities_follow_from_the_named_tables():
    """Three lone notes, under random tables read one cell at a time."""
    rng = np.random.default_rng(0)
    named = {name: rng.normal(size=table.shape) for name, table in shipped_tracker().tables.items()}
    notes = [C, G, E]
    log_length = 0.5  # that of every lone line
    scores = np.zeros((3, 24))
    for step, key in product(range(3), range(24)):
        mode, tonic = divmod(key, 12)
        degree = (notes[step] - tonic) % 12
        scores[step, key] = named["profile"][mode, 0, degree] + 0.5 * named["present"][mode, 0, degree]
        if step:
            scores[step, key] += named["steps"][mode, (notes[step - 1] - tonic) % 12, degree]
    moves = np.zeros((24, 24))
    for left, reached in product(range(24), repeat=2):
        if left != reached:
            change = named["key changes"][left // 12, reached // 12, (reached - left) % 12]
            moves[left, reached] = change + named["changes by length"] * log_length
    joint = joint_of_every_path(
        np.exp(scores * np.exp(named["emphasis by length"] * log_length)), np.exp(moves)
    )
    by_hand = np.array([marginal(joint, step) for step in range(3)])

    tracker = mg.Tracker.from_tables(named)
    posterior, _ = key_probabilities(tracker.weights, Evidence.of(abc("C G E")))
    np.testing.assert_allclose(posterior, by_hand)
    rows = mg.keys(abc("C G E"), tracker=tracker, per_note=True)
    key = rows["tonic"].to_numpy() + MINOR * (rows["mode"] == "minor").to_numpy()
    np.testing.assert_allclose(rows["confidence"], by_hand[range(3), key])


def test_overwhelming_evidence_gives_no_nan():
    tracker = mg.Tracker.from_tables({"profile": [[1e4 * (np.arange(12) == 0)], [np.zeros(12)]]})
    assert mg.keys(abc("C C D D"), tracker=tracker).select("tonic", "confidence").rows() == [(C, 1), (D, 1)]


def test_confidence_is_the_probability_of_the_key():
    indifferent = mg.Tracker.from_tables({})
    assert mg.keys(abc("CDEF"), tracker=indifferent)["confidence"].to_list() == pytest.approx([1 / 24])
    assert mg.keys(abc(CADENCE * 4))["confidence"][0] > 0.9
    assert mg.keys(abc("C"))["confidence"][0] < 0.5


def heard(corpus, name):
    """A table's evidence, as {(step, row, pitch class): strength}."""
    first = tables.FIRST_COLUMN[name]
    block = Evidence.of(corpus).features.toarray()[:, first : first + 12 * tables.TABLES[name].n_rows]
    return {(step, *divmod(cell, 12)): block[step, cell] for step, cell in np.argwhere(block).tolist()}


def test_the_evidence_of_a_cadence():
    corpus = abc("[C,EG] [F,Ad] [B,DFG] H[CEG] |")
    major, minor, seventh = 0, 1, 3
    assert heard(corpus, "chords") == {
        (0, major, C): 1,
        (1, minor, D): 1,
        (2, seventh, G): 1,
        (3, major, C): 1,
    }
    assert heard(corpus, "bass steps") == {(1, C, F): 1, (2, F, B): 1, (3, B, C): 1}
    assert heard(corpus, "root steps") == {(1, C, D): 1, (2, D, G): 1, (3, G, C): 1}
    assert heard(corpus, "cadences") == {(3, 0, C): 2}
    assert heard(corpus, "first") == {(0, 0, C): 3}
    assert heard(corpus, "last") == {(3, 0, C): 3}


def test_the_evidence_of_a_line():
    corpus = abc("C2 D/ E/")
    # Two quavers weigh the root of a half each, over the root of their sum.
    quaver = 0.5**0.5 / 2**0.25
    assert heard(corpus, "profile") == pytest.approx({(0, 0, C): 1, (1, 0, D): quaver, (1, 0, E): quaver})
    assert heard(corpus, "present") == {(0, 0, C): 0.5, (1, 0, D): 0.5, (1, 0, E): 0.5}
    assert heard(corpus, "steps") == pytest.approx({(1, C, D): 0.5**0.5, (1, D, E): 0.5**0.5})
    assert not any(heard(corpus, name) for name in ("chords", "bass steps", "first", "last"))


def test_a_held_note_sounds_in_its_first_eight_beats():
    corpus = abc("V:1\n" + "e" * 12 + "\nV:2\nC12")
    assert [step for step, _, pitch_class in heard(corpus, "present") if pitch_class == C] == list(range(8))


def test_no_evidence_crosses_from_one_piece_to_the_next():
    pieces = [abc(CADENCE), abc("[D^FA] [A,^CE]")]
    together = Evidence.of(mg.Corpus.concat(pieces)).features.toarray()
    assert np.array_equal(together, np.vstack([Evidence.of(piece).features.toarray() for piece in pieces]))


@pytest.mark.parametrize(("bars", "log_length"), [(1, -1), (25, 0), (50, np.log(2)), (120, 1.5)])
def test_length_is_measured_against_400_notes(bars, log_length):
    assert Evidence.of(abc(CADENCE * bars)).log_length == pytest.approx([log_length])


def test_the_gradient_against_finite_differences():
    rng = np.random.default_rng(0)
    evidence = Evidence.of(abc(CADENCE * 2))
    votes = rng.dirichlet(np.ones(8 * 24)).reshape(8, 24)
    weights = 0.3 * rng.normal(size=tables.N_WEIGHTS)
    _, gradient = fitting.loss_and_gradient(weights, evidence, votes)
    for places in tables.places_by_name().values():
        direction = np.zeros(tables.N_WEIGHTS)
        direction[places] = 1e-5 * rng.normal(size=places.shape)
        above, below = (
            fitting.loss_and_gradient(weights + way, evidence, votes)[0] for way in (direction, -direction)
        )
        assert gradient @ direction == pytest.approx((above - below) / 2, rel=0.01, abs=1e-10)


def analysed_as(corpus, key_of_piece):
    keys = np.array(key_of_piece)[corpus.notes.owners]
    return mg.Annotations(corpus, keys, corpus.pieces.select("piece", fits=True))


def test_training_and_scoring_ignore_the_order_of_the_pieces(kinder):
    keys = [G, F, MINOR + E, C]
    forward = analysed_as(kinder[:4], keys)
    backward = analysed_as(kinder[[3, 2, 1, 0]], keys[::-1])
    assert np.array_equal(mg.train_tracker(forward).weights, mg.train_tracker(backward).weights)
    for method in ("tracker", "communities"):
        assert mg.score_keys(forward, method=method).equals(mg.score_keys(backward, method=method).reverse())


@pytest.mark.parametrize("function", [mg.train_tracker, mg.score_keys])
def test_annotations_with_no_keys_are_refused(function):
    with pytest.raises(mg.MelographError, match="no note a key"):
        function(analysed_as(abc("CDE"), [-1]))
    with pytest.raises(mg.MelographError, match="read_annotations"):
        function(abc("CDE"))


def test_a_saved_tracker_keeps_its_keys():
    """`tracker.json` holds what the release that saved the tracker said with it."""
    pinned = json.loads((STORED / "v2" / "tracker.json").read_text())
    found = mg.keys(STORED / "pieces.abc", tracker=STORED / "v2" / "tracker.model")
    for column, values in pinned.items():
        assert found[column].to_list() == pytest.approx(values, abs=1e-6)


def test_a_tracker_is_used_from_its_file(cli, tmp_path):
    # To this tracker, every note is the fifth of a minor key.
    fifth = 9.0 * (np.arange(12) == 7)
    tracker = mg.Tracker.from_tables({"profile": [[np.zeros(12)], [fifth]]})
    tracker.save(path := tmp_path / "fifth.model")
    assert np.array_equal(mg.Tracker.load(path).weights, tracker.weights)
    (score := tmp_path / "a.abc").write_text("X:1\nK:C\nEEEE|\n")

    assert mg.keys(score, tracker=path).select("tonic", "mode").rows() == [(A, "minor")]
    assert cli("keys", score, "--tracker", path, "-o", "-").table().select("tonic", "mode").rows() == [
        (A, "minor")
    ]
    assert mg.score_keys(analysed_as(mg.read(score), [MINOR + A]), tracker=str(path))["accuracy"][0] == 1


def test_a_file_is_read_by_name_whatever_its_order(tmp_path):
    named = dict(reversed(shipped_tracker().tables.items()))
    del named["cadences"]
    write_archive(tmp_path / "t.model", "tracker", 1, {"tables": list(named)}, named)
    loaded = mg.Tracker.load(tmp_path / "t.model").tables
    assert not loaded.pop("cadences").any()
    assert all(np.array_equal(table, named[name]) for name, table in loaded.items())


@pytest.mark.parametrize(
    ("kind", "version", "arrays", "words"),
    [
        ("style", 1, {"last": np.zeros((2, 1, 12))}, "holds a style model"),
        ("tracker", 2, {"last": np.zeros((2, 1, 12))}, "newer"),
        ("tracker", 1, {}, "damaged"),
        ("tracker", 1, {"last": np.zeros(12)}, "must have shape"),
        ("tracker", 1, {"last": np.full((2, 1, 12), np.nan)}, "finite"),
    ],
)
def test_a_wrong_file_is_refused(kind, version, arrays, words, tmp_path):
    write_archive(tmp_path / "t.model", kind, version, {"tables": ["last"]}, arrays)
    with pytest.raises(mg.MelographError, match=words):
        mg.Tracker.load(tmp_path / "t.model")


def test_what_is_no_tracker_is_refused():
    with pytest.raises(mg.MelographError, match="unknown table 'lats'"):
        mg.Tracker.from_tables({"lats": np.zeros((2, 1, 12))})
    with pytest.raises(mg.MelographError, match="finite weights"):
        mg.Tracker(np.zeros(3))
    with pytest.raises(mg.MelographError, match="must be a Tracker"):
        mg.keys(melodies([[60]]), tracker=3)


def test_the_shipped_tracker_names_every_table_and_its_source():
    folder = files("melograph.models")
    assert list(json.loads((folder / "tracker.json").read_text())) == list(tables.places_by_name())
    manifest = json.loads((folder / "tracker.manifest.json").read_text())
    assert (Path(__file__).parents[1] / manifest["script"]).is_file()
    with pytest.raises(ValueError, match="read-only"):
        shipped_tracker().weights[0] = 0
