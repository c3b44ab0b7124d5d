"""Lines of single notes: as encoded, or separated."""

import json
import time
import tracemalloc
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scores import abc, midi_bytes, read

import melograph as mg
from melograph.features.melodies import Melodies
from melograph.features.voices import network, voices
from melograph.features.voices.search import Costs, dealt
from melograph.features.voices.texture import Texture
from melograph.io import builtin

# Rows of (onset, duration, pitch, part, voice).
NOTES = st.lists(
    st.tuples(
        st.integers(0, 12), st.integers(1, 4), st.integers(40, 80), st.integers(0, 1), st.integers(0, 1)
    ),
    min_size=1,
    max_size=40,
)


def corpus_of(*pieces):
    """From rows of (onset, duration, pitch), which may go on with a part and a voice."""
    rows = [(f"p{number}", *note, 0, 0)[:6] for number, notes in enumerate(pieces) for note in notes]
    names = ["piece", "onset", "duration", "pitch", "part", "voice"]
    return mg.from_frame(pl.DataFrame(rows, names, orient="row"))


def lines_of(corpus, *columns):
    """The lines of one piece from the top, each as a list of pitches or of rows of some columns."""
    lines = mg.only_lines(corpus, "voices").table().sort("line", "onset").partition_by("line")
    return [line.select(columns).rows() if columns else line["pitch"].to_list() for line in lines]


def timed_lines(corpus):
    lines = voices(corpus)
    notes = np.column_stack([corpus.quarters("onset"), corpus.quarters("duration"), corpus.notes["pitch"]])
    return [
        list(map(tuple, notes[rows])) for rows in np.split(lines.rows, np.flatnonzero(lines.new_line)[1:])
    ]


def tune(pitches, start=0, length=1):
    return [(start + length * place, length, pitch) for place, pitch in enumerate(pitches)]


@pytest.fixture(scope="module")
def chorale():
    return mg.read(builtin.root() / "bach" / "bwv66.6.mxl")


@given(NOTES)
def test_every_note_is_in_one_line_and_no_line_has_two_at_once(notes):
    lines = timed_lines(corpus_of(notes))
    assert sorted(note for line in lines for note in line) == sorted(note[:3] for note in notes)
    for line in lines:
        assert all(onset + length <= later for (onset, length, _), (later, _, _) in pairwise(line))


@given(NOTES)
def test_there_are_as_many_lines_as_notes_sound_at_once(notes):
    thickest = max(sum(onset <= now < onset + length for onset, length, *_ in notes) for now in range(13))
    assert len(timed_lines(corpus_of([note[:3] for note in notes]))) == thickest


@given(NOTES, st.integers(-30, 30))
def test_transposing_changes_no_voice(notes, shift):
    moved = [(onset, length, pitch + shift, *rest) for onset, length, pitch, *rest in notes]
    expected = [[(*when, pitch + shift) for *when, pitch in line] for line in timed_lines(corpus_of(notes))]
    assert timed_lines(corpus_of(moved)) == expected


@given(NOTES, st.randoms(use_true_random=False))
def test_the_order_of_the_rows_changes_no_voice(notes, random):
    assert timed_lines(corpus_of(random.sample(notes, len(notes)))) == timed_lines(corpus_of(notes))


@settings(max_examples=15)
@given(st.lists(NOTES, min_size=2, max_size=3))
def test_a_batch_equals_its_pieces(pieces):
    together = mg.only_lines(corpus_of(*pieces), "voices")
    for place, notes in enumerate(pieces):
        alone = mg.only_lines(corpus_of(notes), "voices")
        assert together[place].notes["line"].tolist() == alone.notes["line"].tolist()


def test_single_parts_are_kept_even_where_they_cross():
    upper = [(*note, 0) for note in tune([60, 48, 60, 48])]
    lower = [(*note, 1) for note in tune([49, 61, 49, 73])]
    assert lines_of(corpus_of(upper + lower)) == [[60, 48, 60, 48], [49, 61, 49, 73]]


def test_single_voices_of_a_part_are_kept_and_numbered_from_the_top():
    low = [(*note, 0, 0) for note in tune([60, 48, 60, 48])]
    high = [(*note, 0, 1) for note in tune([49, 61, 49, 73])]
    assert lines_of(corpus_of(low + high)) == [[49, 61, 49, 73], [60, 48, 60, 48]]


def test_voices_that_never_sound_together_are_one_line():
    assert lines_of(corpus_of([(0, 1, 60, 0, 0), (1, 1, 62, 0, 1), (2, 1, 64, 0, 0)])) == [[60, 62, 64]]


def test_only_the_voice_with_chords_is_separated():
    assert lines_of(abc("c d e f & [CE]2 [DF]2")) == [[72, 74, 76, 77], [64, 65], [60, 62]]


def test_one_chord_does_not_undo_the_encoded_voices():
    first = [(*note, 0, 0) for note in [*tune([72, 60, 72, 60]), (4, 1, 72), (4, 1, 69)]]
    second = [(*note, 0, 1) for note in [*tune([59, 71, 59, 71]), (4, 1, 53), (4, 1, 48)]]
    openings = [line[:4] for line in lines_of(corpus_of(first + second))]
    assert openings[0] == [72, 60, 72, 60]
    assert [59, 71, 59, 71] in openings


def test_a_double_stop_leaves_the_tune_whole_and_on_top():
    pitches = [60, 62, 64, 65, 67, 69, 71, 72, 74, 76, 77, 79] * 3
    assert lines_of(corpus_of([*tune(pitches), (35, 1, 76)])) == [pitches, [76]]


def test_a_slow_tune_above_quick_notes_is_line_0():
    quick = [48, 50, 52, 53, 55, 53, 52, 50] * 3
    assert lines_of(corpus_of(tune(quick) + tune([72, 74, 76], length=8))) == [[72, 74, 76], quick]


def test_a_voice_that_enters_above_is_line_0():
    subject = [60, 62, 64, 65, 64, 62, 60, 59, 60, 62, 64, 60]
    answer = [67, 69, 71, 72]
    assert lines_of(corpus_of(tune(subject) + tune(answer, start=4, length=2))) == [answer, subject]


def test_a_merged_chorale_gets_its_voices_back(chorale):
    def links(corpus):
        return {link for line in lines_of(corpus, "onset", "pitch") for link in pairwise(line)}

    merged = chorale.merge_parts()
    assert len(lines_of(merged)) == 4
    assert len(links(merged) & links(chorale)) > 0.93 * len(links(chorale))


def test_played_chords_and_legato_give_two_lines():
    upper = [72, 74, 76, 77, 79, 77, 76, 74] * 3
    lower = [pitch - 15 for pitch in upper]
    rng = np.random.default_rng(0)
    notes = [
        (413 * place + int(rng.integers(30)), 470, pitch)
        for line in (upper, lower)
        for place, pitch in enumerate(line)
    ]
    corpus = read(midi_bytes(notes), ".mid")
    assert lines_of(corpus) == [upper, lower]


def test_a_sequenced_line_with_slight_overlaps_is_one_line():
    pitches = [60, 62, 64, 65, 67, 65, 64, 62]
    corpus = read(midi_bytes([(500 * place, 520, pitch) for place, pitch in enumerate(pitches)]), ".mid")
    assert lines_of(corpus) == [pitches]


def test_a_sequenced_overlap_of_a_sixteenth_is_meant():
    corpus = read(midi_bytes([(0, 625, 60), (500, 480, 62), (1000, 480, 64)]), ".mid")
    assert len(lines_of(corpus)) == 2


def test_the_same_overlaps_in_a_score_are_two_lines():
    assert len(lines_of(corpus_of([(0, 1.0625, 60), (1, 1, 62)]))) == 2


def test_one_note_and_a_cluster():
    assert lines_of(corpus_of([(0, 1, 60)])) == [[60]]
    assert lines_of(corpus_of([(0, 1, pitch) for pitch in range(60, 66)])) == [
        [65],
        [64],
        [63],
        [62],
        [61],
        [60],
    ]


def test_a_huge_chord_is_quick():
    lines_of(corpus_of([(0, 1, 60), (0, 1, 64)]))  # compiles
    chord = corpus_of([(0, 1, 20 + place % 90) for place in range(5000)])
    before = time.process_time()
    lines = voices(chord)
    assert time.process_time() - before < 2
    assert lines.n_lines == 5000
    assert (np.diff(lines.pitch) <= 0).all()


def test_a_long_piece_has_no_seams_and_needs_little_more_memory():
    def separate(repeats):
        upper = [72, 74, 76, 77, 79, 77, 76, 74] * repeats
        lower = [48, 52, 55, 52] * repeats
        corpus = corpus_of(tune(upper) + tune(lower, length=2))
        tracemalloc.start()
        lines = voices(corpus)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert lines.pitch.tolist() == upper + lower
        return peak

    separate(1)  # compiles
    assert separate(1600) < 3 * separate(400)


def test_the_search_finds_the_cheapest_deal():
    """Against every way to deal eight notes to two lines."""
    rng = np.random.default_rng(0)
    texture, _ = Texture.of(
        rng.integers(50, 70, 8), np.repeat(np.arange(4), 2), np.repeat(np.arange(1, 5), 2)
    )
    pairs = [
        (source, target) for target in range(2, 8) for source in range(8) if source // 2 == target // 2 - 1
    ]
    for _ in range(20):
        chance = dict(zip(pairs, rng.random(len(pairs)), strict=True))
        sure = np.ones(8, np.float32)
        links = network.Links(*np.array(pairs).T.copy(), np.float32(list(chance.values())), sure, sure)

        def likelihood(line, chance=chance):
            return np.prod([chance[pair] for pair in pairs if line[pair[0]] == line[pair[1]]])

        every_deal = (np.concatenate(steps) for steps in product([(0, 1), (1, 0)], repeat=4))
        found = dealt(texture, links, np.zeros(8), Costs(least_chance=0.0, crossing=0.0))
        assert likelihood(found) == pytest.approx(max(map(likelihood, every_deal)))


def test_graphs_of_voices_have_no_edges_between_voices():
    corpus = corpus_of(tune([72, 74, 76]) + tune([48, 50, 52]))
    edges = mg.graph(corpus, lines="voices").edges().select("source", "target").rows()
    assert sorted(edges) == [(48, 50), (50, 52), (72, 74), (74, 76)]


@pytest.mark.parametrize(
    "command", [["notes"], ["surprisal", "--train", "corpus:kinder", "--predictor", "ppm"]]
)
def test_commands_give_each_note_its_line(cli, tmp_path, chorale, command):
    merged = chorale.merge_parts()
    mg.write_corpus(merged, tmp_path / "merged.parquet")
    run = cli(
        command[0], tmp_path / "merged.parquet", *command[1:], "--lines", "voices", "-o", tmp_path / "out.csv"
    )
    assert run.status == 0, run.err
    heights = pl.read_csv(tmp_path / "out.csv").group_by("line").agg(pl.mean("pitch"), pl.len()).sort("line")
    assert heights["line"].to_list() == [0, 1, 2, 3]
    assert heights["pitch"].is_sorted(descending=True)
    assert heights["len"].sum() == len(chorale.notes)


def test_pieces_are_not_taken_for_twins_by_a_double_stop():
    scale = [60, 62, 64, 65, 67, 69, 71, 72] * 3
    first, second = (corpus_of([*tune(pitches), (23, 1, 50)]) for pitches in (scale, scale[::-1]))
    model = mg.train_predictor(first, predictor="ppm", lines="voices")
    assert model.twins(Melodies.of(voices(second)), np.arange(2)) == {}
    assert model.twins(Melodies.of(voices(first)), np.arange(2)) == {0: [0, 1], 1: [0, 1]}


@pytest.mark.parametrize("name", ["voices", "spelling"])
def test_the_weights_are_small_and_free(name):
    folder = files("melograph.models")
    manifest = json.loads((folder / f"{name}.manifest.json").read_text("utf-8"))
    assert len((folder / f"{name}.npz").read_bytes()) < 2_000_000
    assert {source["licence"] for source in manifest["sources"]} == {"CC0-1.0"}
    assert "Haydn" in str(manifest["left_out"]["quartets"])
    assert (Path(__file__).parents[1] / manifest["script"]).is_file()
