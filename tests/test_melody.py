"""The melody: where it is plain, and where the network must find it."""

import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scores import abc, column, midi_bytes, read

import melograph as mg
from melograph.features.lines import melodies
from melograph.features.melody import network
from melograph.features.melody.band import lead_track
from melograph.features.melody.choice import choose
from melograph.features.melody.cues import NO_NOTE, describe
from melograph.features.melody.leaders import NO_LEADER, leading_parts
from melograph.features.melody.texture import notes_of, texture_of
from melograph.theory.instruments import PROGRAMS

# "Ode to Joy", as pitches and lengths in quarter notes, and the chord of each of its bars.
ODE = [76, 76, 77, 79, 79, 77, 76, 74, 72, 72, 74, 76, 76, 74, 74]
ODE += [76, 76, 77, 79, 79, 77, 76, 74, 72, 72, 74, 76, 74, 72, 72]
ODE_LENGTHS = ([1] * 12 + [1.5, 0.5, 2]) * 2
TONIC = (48, 52, 55)
DOMINANT = (47, 50, 55)
ODE_CHORDS = [TONIC, DOMINANT, TONIC, DOMINANT, TONIC, DOMINANT, TONIC, TONIC]

# A note is an onset and a duration in sixteenths, a pitch, a part and a velocity.
any_notes = st.lists(
    st.tuples(
        st.integers(0, 40), st.integers(1, 12), st.integers(40, 80), st.integers(0, 2), st.integers(1, 127)
    ),
    min_size=1,
    max_size=60,
)


def tune(start=0):
    """Onsets, durations and pitches."""
    onsets = start + np.cumsum([0, *ODE_LENGTHS[:-1]])
    return list(zip(onsets.tolist(), ODE_LENGTHS, ODE, strict=True))


def alberti(start=0):
    return [
        (start + 4 * bar + eighth / 2, 0.5, chord[(0, 2, 1, 2)[eighth % 4]])
        for bar, chord in enumerate(ODE_CHORDS)
        for eighth in range(8)
    ]


def block_chords():
    return [(4 * bar, 4, pitch) for bar, chord in enumerate(ODE_CHORDS) for pitch in chord]


def score(*parts, **columns):
    rows = [(*note, number) for number, part in enumerate(parts) for note in part]
    schema = {"onset": pl.Float64, "duration": pl.Float64, "pitch": pl.Int64, "part": pl.Int64}
    return mg.from_frame(pl.DataFrame(rows, schema, orient="row").with_columns(**columns))


def midi(*tracks, names=()):
    in_ticks = [
        [(int(500 * at), int(500 * length), pitch) for at, length, pitch in track] for track in tracks
    ]
    return read(midi_bytes(*in_ticks, names=names), ".mid")


def random_piece(notes, played, name="a"):
    table = pl.DataFrame(notes, ["onset", "duration", "pitch", "part", "velocity"], orient="row")
    table = table.with_columns(pl.col("onset", "duration") / 4, piece=pl.lit(name))
    return mg.from_frame(table).with_columns(performed=played)


def pitches(corpus):
    return melodies(corpus).pitch.tolist()


def texture(corpus):
    return texture_of(notes_of(corpus)[0])


def pianos(texture):
    return np.zeros(len(texture.part), int)


# Plain cases


def test_tunes_and_written_lines_load_no_model():
    code = (
        "import sys, polars as pl, melograph as mg;"
        "notes = pl.DataFrame({'part': [0, 0, 1], 'onset': [0, 1, 0], 'pitch': [72, 74, 48]});"
        "mg.only_lines(notes);"
        "print({'numba', 'melograph.features.melody.network'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_score_of_single_lines_keeps_its_top_part_even_where_another_crosses_it():
    above = [(onset, length, pitch + 5) for onset, length, pitch in tune()]
    assert pitches(score(tune(), above)) == ODE


def test_a_closing_chord_leaves_a_line_a_line():
    corpus = score([*tune(), (30, 2, 64), (30, 2, 67)])
    assert leading_parts(corpus).tolist() == [0]
    assert pitches(corpus) == ODE


def test_a_fiddle_tune_in_double_stops_is_a_line():
    corpus = score(tune() + [(onset, length, 62) for onset, length, _ in tune()])
    assert leading_parts(corpus).tolist() == [0]
    assert pitches(corpus) == ODE


def test_many_short_notes_under_one_long_note_are_no_single_line():
    corpus = score([(0, 32, 84), *alberti()])
    assert leading_parts(corpus).tolist() == [NO_LEADER]


@pytest.mark.parametrize(("instrument", "leader"), [("violin", 0), ("piano", NO_LEADER)])
def test_double_stops_leave_strings_single_lines(instrument, leader):
    corpus = score(tune(), block_chords(), instrument=pl.lit(instrument))
    assert leading_parts(corpus).tolist() == [leader]
    assert leading_parts(corpus.merge_parts()).tolist() == [NO_LEADER]


def test_a_line_played_legato_keeps_every_note():
    corpus = midi([(onset, 1.2, pitch) for onset, pitch in enumerate([84, 60, 79, 55, 72])])
    assert leading_parts(corpus).tolist() == [0]
    assert pitches(corpus) == [84, 60, 79, 55, 72]


def test_a_track_named_as_the_melody_is_taken_however_unlikely():
    assert pitches(midi(tune(), alberti(), names=["flute", "Melody"])) == [note[2] for note in alberti()]


def test_a_lone_track_named_as_the_melody_may_hold_everything():
    assert pitches(midi(tune() + alberti(), names=["Melody"])) == ODE


def test_a_sung_part_leaves_out_notes_under_a_held_one():
    assert column(mg.only_lines(abc('V:1 name="Soprano"\ne3 d & z C D E')), "pitch") == [76, 74]


# The network


@pytest.mark.parametrize("make", [score, midi])
@pytest.mark.parametrize("accompaniment", [alberti(), block_chords()], ids=["alberti", "chords"])
def test_a_tune_is_found_in_one_merged_part(make, accompaniment):
    assert pitches(make(tune() + accompaniment)) == ODE


def test_a_tune_is_found_among_nameless_tracks_under_a_descant():
    descant = [(4 * bar, 4, chord[2] + 36) for bar, chord in enumerate(ODE_CHORDS)]
    corpus = midi(descant, tune(), block_chords(), alberti())
    assert corpus.notes["pitch"][0] == 91  # the reader puts the descant first
    assert pitches(corpus) == ODE


def test_a_melody_passes_from_part_to_part_in_time_order():
    corpus = score(tune(32), tune(), block_chords(), alberti(32), instrument=pl.lit("piano"))
    lines = melodies(corpus)
    assert lines.pitch.tolist() == ODE * 2
    assert lines.n_lines == 1
    assert mg.graph(corpus, preset="melody").edges()["count"].sum() == 2 * len(ODE) - 1


@given(any_notes, st.booleans())
def test_a_melody_is_one_line_of_single_notes(notes, played):
    corpus = random_piece(notes, played)
    lines = melodies(corpus)
    assert lines.n_lines == 1
    assert lines.new_step.all()
    assert (np.diff(corpus.notes["onset"][lines.rows]) > 0).all()


@given(any_notes, st.booleans(), st.integers(-30, 30))
def test_transposing_keeps_the_same_notes(notes, played, shift):
    corpus = random_piece(notes, played)
    moved = replace(corpus, notes=corpus.notes.replace(pitch=corpus.notes["pitch"] + shift))
    assert melodies(moved).rows.tolist() == melodies(corpus).rows.tolist()
    weights = network.shipped_weights()
    assert (network.log_odds(texture(moved), weights) == network.log_odds(texture(corpus), weights)).all()


@given(st.lists(st.tuples(any_notes, st.booleans()), min_size=2, max_size=3))
def test_a_batch_equals_its_pieces(drawn):
    pieces = [random_piece(notes, played, str(place)) for place, (notes, played) in enumerate(drawn)]
    batch = mg.Corpus.concat([pieces[0], score(tune()), *pieces[1:]])
    alone = [melodies(batch[place]).rows + batch.notes.offsets[place] for place in range(len(batch))]
    assert melodies(batch).rows.tolist() == np.concatenate(alone).tolist()


@given(any_notes, st.booleans())
def test_the_order_of_merged_notes_tells_nothing(notes, played):
    found = []
    for listed in (notes, notes[::-1]):
        merged = texture(random_piece(listed, played).merge_parts())
        found.append(describe(merged, 0, len(merged.pitch))[0])
    assert np.isfinite(found[0]).all()
    np.testing.assert_allclose(found[0], found[1], atol=1e-6)


@pytest.mark.parametrize("played", [False, True])
def test_a_cluster_and_notes_of_no_length_have_a_melody(played):
    cluster = score([(0, 1, pitch) for pitch in range(20, 120)] + [(0, 2, 19)]).with_columns(performed=played)
    assert len(pitches(cluster)) == 1
    instants = midi([(0, 0, 60), (0, 2, 64), (0, 2, 67), (1, 0, 72)]).with_columns(performed=played)
    assert pitches(instants)


def long_piece(repeats):
    return score(
        [note for turn in range(repeats) for note in tune(32 * turn) + alberti(32 * turn)] + block_chords()
    )


def test_windows_leave_no_seams_and_bound_the_memory():
    peaks = []
    for repeats in (50, 250):
        corpus = long_piece(repeats).merge_parts()
        whole = texture(corpus)
        weights = network.shipped_weights()
        network.log_odds(texture(corpus.only_bars(1)), weights)  # loads the kernels
        tracemalloc.start()
        odds = network.log_odds(whole, weights)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (
            corpus.notes["pitch"][whole.order[choose(whole, odds, pianos(whole))]].tolist() == ODE * repeats
        )
    assert peaks[1] < 1.2 * peaks[0]


def test_links_count_from_the_start_of_their_stretch():
    whole = texture(score(tune() + alberti()))
    all_cues, all_links = describe(whole, 0, len(whole.pitch))
    cues, links = describe(whole, 20, 50)
    assert (cues == all_cues[20:50]).all()
    expected = all_links[20:50]
    assert (links == np.where((expected >= 20) & (expected < 50), expected - 20, NO_NOTE)).all()


@pytest.mark.parametrize("backward", [False, True])
def test_the_lstm_follows_its_equations(backward):
    rng = np.random.default_rng(0)
    drive = rng.normal(0, 3, (30, 20)).astype(np.float32)
    feedback = rng.normal(0, 0.5, (5, 20)).astype(np.float32)
    expected = np.zeros((30, 5))
    output = np.zeros(5)
    memory = np.zeros(5)
    for note in range(30)[:: -1 if backward else 1]:
        admit, keep, candidate, show = np.split(drive[note] + output @ feedback, 4)
        memory = expit(keep) * memory + expit(admit) * np.tanh(candidate)
        output = expit(show) * np.tanh(memory)
        expected[note] = output
    np.testing.assert_allclose(network.lstm(drive, feedback, backward), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("n_notes", "n_sung", "song_odds", "is_solo", "n_taken"),
    [
        (200, 150, 5, False, 150),  # a song rests in its interlude
        (200, 150, -5, False, 200),
        (200, 150, 5, True, 200),
        (200, 50, 5, False, 200),  # too little tune for a song
        (40, 30, 5, False, 40),  # too short to tell
    ],
)
def test_only_a_song_falls_silent(n_notes, n_sung, song_odds, is_solo, n_taken):
    line = texture(score([(onset, 1, 60) for onset in range(n_notes)]))
    odds = np.full((n_notes, 3), 5.0)
    odds[n_sung:, network.TUNE] = -5
    odds[:, network.SONG] = song_odds
    assert choose(line, odds, pianos(line), is_solo=is_solo).tolist() == list(range(n_taken))


def test_the_weights_are_small_and_from_open_sources():
    folder = files("melograph.models")
    assert len(folder.joinpath("melody.npz").read_bytes()) < 2_000_000
    with np.load(folder / "melody.npz", allow_pickle=False) as stored:
        assert {stored[name].dtype for name in stored.files} == {np.dtype(np.float16)}
    manifest = json.loads(folder.joinpath("melody.manifest.json").read_text("utf-8"))
    assert {source["licence"] for source in manifest["sources"]} == {"MIT", "CC0-1.0"}


@pytest.mark.parametrize(("n_strays", "below", "is_whole"), [(2, 9, True), (10, 9, False), (10, 12, True)])
def test_a_line_that_is_nearly_one_track_or_its_octave_becomes_that_track(n_strays, below, is_whole):
    tracks = texture(midi(tune(), [(onset, length, pitch - below) for onset, length, pitch in tune()]))
    wanted = tracks.part == (tracks.step < n_strays)
    odds = np.repeat(np.where(wanted, 5.0, -5.0)[:, None], 3, axis=1)
    expected = tracks.part == 0 if is_whole else wanted
    assert choose(tracks, odds, pianos(tracks)).tolist() == np.flatnonzero(expected).tolist()


# Bands


def band(*instruments):
    """The tune four times over, an octave below a descant of thirds, with chords and a bass."""
    tunes = [note for start in range(0, 128, 32) for note in tune(start)]
    thirds = [(onset + 0.5, 0.5, pitch + above) for onset, _, pitch in tunes for above in (12, 15)]
    chords = [(start + onset, *rest) for start in range(0, 128, 32) for onset, *rest in block_chords()]
    bass = [(beat, 1, ODE_CHORDS[beat // 4 % 8][0] - 12) for beat in range(128)]
    corpus = midi(thirds, tunes, chords, bass)
    programs = np.array([PROGRAMS[name] for name in instruments], np.int8)
    return replace(corpus, notes=corpus.notes.replace(instrument=programs[corpus.notes["part"]]))


@pytest.mark.parametrize(
    ("instruments", "is_one_track"),
    [
        (("piano", "flute", "guitar", "electric bass"), True),
        (("piano", "piano", "piano", "piano"), True),
        (("flute", "violin", "horn", "cello"), False),
    ],
)
def test_a_bands_melody_stays_in_one_track_and_an_orchestras_need_not(instruments, is_one_track):
    corpus = band(*instruments)
    whole = texture(corpus)
    wandering = whole.part == np.where(whole.onset < whole.onset.max() / 2, 1, 3)
    odds = np.repeat(np.where(wandering, 5.0, -5.0)[:, None], 3, axis=1)
    odds[:, network.SONG] = 5
    expected = whole.part == 1 if is_one_track else wandering
    chosen = choose(whole, odds, corpus.notes["instrument"][whole.order])
    assert chosen.tolist() == np.flatnonzero(expected).tolist()


@pytest.mark.parametrize("sign", ["leads", "sings", "single notes", "presence", "height"])
def test_each_sign_of_a_tune_decides_between_tracks_that_are_otherwise_alike(sign):
    rival = {
        "single notes": [(onset, length, pitch + up) for onset, length, pitch in tune() for up in (0, 3)],
        "presence": tune()[:10],
        "height": [(onset, length, pitch - 12) for onset, length, pitch in tune()],
    }.get(sign, tune())
    tracks = texture(score(rival, tune()).with_columns(performed=True))
    is_tune = tracks.part == 1
    odds = np.where(is_tune & (sign == "leads"), 2.0, 0.0)
    programs = np.where(is_tune & (sign == "sings"), PROGRAMS["oboe"], PROGRAMS["piano"])
    assert lead_track(tracks, odds, programs).tolist() == np.flatnonzero(is_tune).tolist()


@pytest.mark.parametrize("shift", [0, -7])
def test_a_bands_tune_is_found_under_a_descant(shift):
    corpus = band("piano", "flute", "guitar", "electric bass")
    moved = replace(corpus, notes=corpus.notes.replace(pitch=corpus.notes["pitch"] + shift))
    assert pitches(moved) == [pitch + shift for pitch in ODE * 4]


@pytest.mark.parametrize("name", ["MELO", "Melodía", "lead vocals"])
def test_a_melody_track_has_many_names(name):
    assert pitches(midi(tune(), alberti(), names=("Flute", name))) == [pitch for *_, pitch in alberti()]
