"""Home keys, local keys and chords. Expected values are those of any harmony textbook, or of music21."""

import json
from dataclasses import replace
from importlib.resources import files
from itertools import groupby, pairwise, product
from pathlib import Path
from types import SimpleNamespace

import music21
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scores import abc, kern, melodies, midi_bytes, read

import melograph as mg
from melograph.corpus.schema import empty
from melograph.io import builtin
from melograph.io.archive import write_archive
from melograph.notices import saying_once
from melograph.plots.rolls import key_colours
from melograph.theory.chords import DOMINANT_SEVENTH, MAJOR, MINOR, QUALITIES, Harmony
from melograph.theory.numerals import harmony_of, numeral_of
from melograph.theory.pitches import UNSPELLED
from melograph.tonality import network
from melograph.tonality.chain import best_path, state_chances
from melograph.tonality.chord_path import ChordPath, applied_keys
from melograph.tonality.evidence import shipped_network
from melograph.tonality.steps import piece_notes, steps_of

STORED = Path(__file__).parent / "stored"
# Four voices in C major and in C minor, from the bass up.
VOICINGS = {
    "I": [48, 64, 67, 72], "I6": [52, 60, 67, 72], "ii6": [53, 62, 69, 74], "IV": [53, 65, 69, 72],
    "V": [55, 62, 67, 71], "V7": [55, 65, 67, 71], "vi": [57, 64, 69, 72], "Cad64": [55, 64, 67, 72],
    "V65/V": [54, 62, 69, 72], "i": [48, 63, 67, 72], "iv": [53, 65, 68, 72], "Ger65": [56, 63, 66, 72],
}  # fmt: skip
MAJOR_PHRASE = ["I", "V", "I6", "IV", "V65/V", "V", "vi", "ii6", "Cad64", "V7", "I", "I"]
MINOR_PHRASE = ["i", "V", "i", "iv", "V", "i", "iv", "Ger65", "V", "V7", "i", "i"]
# One tune's steps, from the tonic.
STEPS = [0, 2, 4, 5, 4, 3, 2, 4, 7, 6, 5, 4, 5, 6, 4, 2, 3, 4, 2, 1, -1, 0, 2, 1, 0]
PENTATONIC_STEPS = [0, 1, 3, 4, 3, 2, 1, 3, 5, 4, 3, 3, 4, 5, 3, 1, 2, 3, 1, 0, -1, 0, 2, 1, 0]
LENGTHS = [1, 1, 1, 1, 2, 1, 1, 2, 2, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 4]


def chorale(numerals, shift=0):
    pitches = [[pitch + shift for pitch in VOICINGS[numeral]] for numeral in numerals]
    return mg.from_frame(
        pl.DataFrame({"onset": range(0, 2 * len(numerals), 2), "duration": 2, "pitch": pitches}).explode(
            "pitch"
        )
    )


def tune_in(scale, tonic=62):
    steps = STEPS if len(scale) == 7 else PENTATONIC_STEPS
    pitches = [tonic + 12 * (step // len(scale)) + scale[step % len(scale)] for step in steps]
    return mg.from_frame(pl.DataFrame({"pitch": pitches, "duration": LENGTHS}))


def transposed(corpus, semitones):
    fifths = (7 * semitones + 5) % 12 - 5
    spelling = corpus.notes["spelling"]
    notes = corpus.notes.replace(
        pitch=corpus.notes["pitch"] + semitones,
        spelling=np.where(spelling == UNSPELLED, spelling, spelling + fifths),
    )
    signatures = corpus.signatures.replace(fifths=corpus.signatures["fifths"] + fifths)
    return replace(corpus, notes=notes, signatures=signatures).with_columns(
        tonic=(pl.col("tonic") + semitones) % 12
    )


@pytest.fixture(scope="module")
def bach():
    return mg.read(builtin.root() / "bach" / "bwv269.mxl")


@pytest.mark.parametrize(("phrase", "mode"), [(MAJOR_PHRASE, "major"), (MINOR_PHRASE, "minor")])
def test_a_textbook_phrase_gets_its_numerals(phrase, mode):
    table = mg.chords(chorale(phrase, shift=2))
    assert table["numeral"].to_list() == phrase[:-1]
    assert table.select("tonic", "mode", "tonic_name").unique().rows() == [(2, mode, "D")]
    assert table["duration"].to_list() == [2] * 10 + [4]
    assert table["confidence"].mean() > 0.8


def test_the_columns_of_an_applied_chord():
    row = mg.chords(chorale(MAJOR_PHRASE)).row(4, named=True)
    expected = {
        "onset": 8,
        "bar": 3,
        "beat": 1,
        "root": 2,
        "root_name": "D",
        "quality": "dominant seventh",
        "inversion": 1,
    }
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("mode", "scale"),
    [
        ("major", (0, 2, 4, 5, 7, 9, 11)),
        ("dorian", (0, 2, 3, 5, 7, 9, 10)),
        ("phrygian", (0, 1, 3, 5, 7, 8, 10)),
        ("mixolydian", (0, 2, 4, 5, 7, 9, 10)),
        ("minor", (0, 2, 3, 5, 7, 8, 10)),
    ],
)
def test_a_modal_tune_has_its_mode_at_home_and_in_its_region(mode, scale):
    tune = tune_in(scale)
    assert mg.tonics(tune).select("tonic", "mode", "pentatonic").row(0) == (2, mode, False)
    assert mg.keys(tune).select("tonic", "mode", "home").rows() == [(2, mode, True)]
    assert mg.chords(tune).select("tonic", "mode").unique().rows() == [(2, mode)]


@pytest.mark.parametrize("scale", [(0, 2, 4, 7, 9), (0, 3, 5, 7, 10), (0, 2, 5, 7, 9)])
def test_a_pentatonic_tune_has_its_final_for_tonic(scale):
    assert mg.tonics(tune_in(scale)).select("tonic", "pentatonic").row(0) == (2, True)


def test_a_piece_may_end_on_a_major_third_or_off_its_tonic():
    picardy = chorale([*MINOR_PHRASE * 2, "iv", "V", "I", "I"])
    half_close = chorale([*MAJOR_PHRASE * 2, "IV", "V65/V", "V", "V"])
    assert mg.tonics([picardy, half_close]).select("tonic", "mode").rows() == [(0, "minor"), (0, "major")]


def test_a_da_capo_ends_at_its_fine(tmp_path):
    minuet = "[C,EGc]2 [G,DGB]2 | [C,EGc]2 [F,FAc]2 | [G,DGB]4 | [C,EGc]4 !fine! ||"
    trio = "[F,Acf]2 [C,Gce]2 | [F,Acf]2 [_B,,_Bdf]2 | [C,G_Be]4 | [F,Acf]4 |" * 2 + "!D.C.! |]"
    piece = abc(minuet + trio)
    mg.write_romantext(piece, tmp_path / "own.rntxt")
    analysed = mg.read_annotations(piece, tmp_path / "own.rntxt")
    for version in (piece, piece.unfolded(), analysed.corpus):
        assert mg.tonics(version)["tonic"].to_list() == [0]


def test_the_home_key_is_the_same_whether_or_not_repeats_are_unfolded(six):
    corpus = six[::4]
    assert len(corpus.spans) > 100
    assert_frame_equal(mg.tonics(corpus.unfolded()), mg.tonics(corpus))


def test_the_home_key_is_named_as_its_signature_has_it():
    home = "[D,Fad]2 [A,Eac]2 | [D,Fad]2 [G,Gbd]2 | [A,Eac]4 | [D,Fad]4 |"
    episode = "[K:A] [A,ceac']/2 " + "c/2 " * 47 + "|"
    piece = abc(f"{home * 4} {episode} [K:Db] {home * 4}", "M:4/4\nL:1/4\nK:Db")
    assert mg.tonics(piece, names=True)["tonic_name"][0] == "Db"


@pytest.mark.parametrize("count", [1, 200])
def test_a_lone_pitch_is_its_own_tonic_and_root(count):
    notes = pl.DataFrame({"pitch": [62] * count})
    assert mg.tonics(notes)["tonic"][0] == 2
    assert mg.chords(notes)["root"].unique().to_list() == [2]


def test_a_mode_that_the_notes_contradict_is_not_believed(caplog):
    in_a_minor = chorale(MINOR_PHRASE * 2, shift=-3).with_tonic("C major")
    by_file = in_a_minor.with_columns(tonic_source=pl.lit("file"))
    assert mg.tonics(by_file, names=True).select("tonic_name", "mode", "tonic_source").row(0) == (
        "A",
        "minor",
        "estimate",
    )
    assert "contradict the mode" in caplog.text
    # The user's word stands, with the little that the notes say for it.
    row = mg.tonics(in_a_minor).row(0, named=True)
    assert (row["tonic"], row["tonic_source"], row["confidence"] < 0.05) == (0, "user", True)


def test_a_dorian_signature_marked_minor_is_not_believed(caplog):
    # "Vater unser im Himmelreich", in C minor under two flats.
    chorale = mg.read(builtin.root() / "bach" / "bwv102.7.mxl")
    assert chorale.pieces.select("tonic", "mode").row(0) == (7, "minor")
    assert mg.tonics(chorale).select("tonic", "tonic_source").row(0) == (0, "estimate")
    assert "bwv102.7" in caplog.text


def test_a_home_key_that_is_never_heard_takes_little_from_those_that_are():
    regions = mg.keys(chorale(MAJOR_PHRASE * 3).with_tonic("E major"))
    assert regions.filter("home")["tonic"].unique().to_list() == [4]
    assert regions.filter(tonic=0)["notes"].sum() > 0.8 * regions["notes"].sum()


@pytest.mark.parametrize(("repeats", "tonic"), [(1, 11), (4, 2)])
def test_a_fragment_is_too_short_to_contradict_its_file(repeats, tonic):
    plainly_major = "D F A d | A F G E | F E D2 |" * repeats
    assert mg.tonics(abc(plainly_major, "M:4/4\nL:1/4\nK:Bm"))["tonic"][0] == tonic


def test_a_file_is_believed_where_the_notes_allow():
    assert mg.tonics(kern("**kern", "*a:", "4c", "4d", "4e", "4c", "*-")).select("tonic", "tonic_source").row(
        0
    ) == (9, "file")


@pytest.mark.parametrize(
    "pitches",
    [[[60]], [list(range(60, 72))] * 4, np.random.default_rng(0).integers(48, 84, (200, 3)).tolist()],
)
def test_one_note_a_cluster_and_atonal_music_get_a_low_confidence(pitches):
    notes = pl.DataFrame({"onset": range(len(pitches)), "duration": 1, "pitch": pitches}).explode("pitch")
    assert mg.tonics(notes)["confidence"][0] < 0.4
    regions = mg.keys(notes)
    assert np.average(regions["confidence"], weights=regions["notes"]) < 0.4
    assert mg.chords(notes)["numeral"].null_count() == 0


def test_chords_of_no_length_leave_the_key_as_it_is():
    corpus = chorale(MAJOR_PHRASE * 3, shift=2)
    is_subdominant = corpus.quarters("onset") == 6
    corpus = replace(corpus, notes=corpus.notes.replace(duration=corpus.notes["duration"] * ~is_subdominant))
    regions = mg.keys(corpus)
    assert regions.select("tonic", "mode").rows() == [(2, "major")]
    assert regions["confidence"][0] > 0.5


# An onset and a duration in ticks, either of which may be nothing or very long, and any pitch.
odd_times = st.sampled_from([0, 0, 1, 40, 500, 501, 2000, 900_000])
odd_notes = st.lists(st.tuples(odd_times, odd_times, st.integers(0, 127)), min_size=1, max_size=25)


@given(odd_notes)
def test_any_notes_have_keys_and_chords_with_probabilities(notes):
    onsets = np.cumsum([gap for gap, *_ in notes]).tolist()
    corpus = read(midi_bytes([(at, *note[1:]) for at, note in zip(onsets, notes, strict=True)]), ".mid")
    table = mg.chords(corpus)
    for confidence in (table["confidence"], table["key_confidence"], mg.tonics(corpus)["confidence"]):
        assert confidence.is_between(0, 1.000001).all()


def test_home_keys_local_keys_and_chords_agree(six):
    corpus = six[::40].with_tonic("estimate")
    homes = mg.tonics(corpus).select("piece", "tonic", "mode")
    regions = mg.keys(corpus)
    assert_frame_equal(
        regions.filter("home").select(homes.columns).unique(maintain_order=True), homes, check_dtypes=False
    )
    chords = mg.chords(corpus[:])
    changes_of_key = chords.filter(pl.struct("piece", "tonic", "mode").rle_id().is_first_distinct())
    columns = ("piece", "onset", "tonic", "mode", "tonic_name")
    assert_frame_equal(changes_of_key.select(columns), regions.select(columns))


@settings(max_examples=8)
@given(st.integers(-11, 11))
def test_transposing_a_piece_transposes_every_answer_exactly(six, semitones):
    corpus = six[[0, 210, 460, 700, 900]]
    for function, pitches in ((mg.tonics, ["tonic"]), (mg.keys, ["tonic"]), (mg.chords, ["tonic", "root"])):
        expected = function(corpus).with_columns((pl.col(pitches) + semitones) % 12).drop("^.*_name$")
        assert function(transposed(corpus, semitones)).drop("^.*_name$").equals(expected)


def test_a_batch_is_its_pieces_on_any_number_of_threads(six):
    corpus = six[[0, 210, 700, 900]]
    assert mg.chords(corpus, jobs=2).equals(pl.concat(mg.chords(corpus[piece], jobs=1) for piece in range(4)))


def test_the_windows_of_a_long_piece_hear_what_the_whole_does(monkeypatch):
    piece = mg.read(builtin.files("monteverdi")[0])
    steps = steps_of(next(piece_notes(piece, piece.time_order())))
    whole = shipped_network().scores(steps)
    monkeypatch.setattr(network, "_WINDOW", 64)
    assert len(whole) > 300
    assert shipped_network().scores(steps) == pytest.approx(whole, abs=1e-3)


def test_it_does_without_spelling_signature_and_bars(bach):
    written = mg.chords(bach)
    notes = bach.table().select("pitch", onset_seconds="seconds", duration_seconds=pl.col("duration") * 0.5)
    played = mg.chords(notes)
    alike = written.join(played, "seconds").select((pl.col("root") == pl.col("root_right")).sum()).item()
    assert played["bar"].null_count() == played.height
    assert alike > 0.8 * written.height
    assert mg.tonics(replace(bach, signatures=empty("signatures", 1)).with_tonic("estimate"))["tonic"][0] == 7


def test_chorales_that_it_never_heard_are_analysed_as_their_analysts_do():
    scores = mg.score_chords(mg.read_annotations("corpus:bach", "corpus:bach")).drop_nulls("root")
    assert scores["root"].mean() > 0.88 > 0.65 > scores["root_by_bass"].mean()
    # A hidden Markov model of pitch classes, fitted and tuned on these very chorales, gets 81.5%.
    assert scores["key"].mean() > 0.82


def test_scores_are_shares_of_time(tmp_path):
    # The analyst calls bar 2 a I, and hears the last chord in G, where it lasts twice as long.
    (tmp_path / "a.rntxt").write_text("Time Signature: 4/4\nm1 C: I b3 IV\nm2 Cad64 b3 V\nm3 G: IV\n")
    scores = mg.score_chords(
        mg.read_annotations(chorale(["I", "IV", "Cad64", "V7", "I", "I"]), tmp_path / "a.rntxt")
    )
    expected = {
        "quarters": 12,
        "key": 8 / 12,
        "root": 1,
        "quality": 10 / 12,
        "inversion": 1,
        "numeral": 6 / 12,
        "root_by_bass": 10 / 12,
    }
    assert scores.select(list(expected)).row(0, named=True) == pytest.approx(expected)


@pytest.mark.parametrize(("key", "name"), [(0, "C"), (12, "c")])
def test_every_numeral_reads_back_here_and_in_music21(key, name):
    cautionary = music21.roman.Minor67Default.CAUTIONARY
    for root, (place, quality) in product(range(12), enumerate(QUALITIES)):
        for inversion in (0, 1):
            harmony = Harmony(root, place, inversion, key)
            numeral = numeral_of(harmony, key)
            assert harmony_of(numeral, key)[:3] == harmony[:3], numeral
            theirs = music21.roman.RomanNumeral(numeral, name, sixthMinor=cautionary, seventhMinor=cautionary)
            tones = [(root + semitones) % 12 for semitones in quality.semitones]
            assert (set(theirs.pitchClasses), theirs.bass().pitchClass) == (set(tones), tones[inversion]), (
                numeral
            )


def test_romantext_reads_back_here_and_in_music21(bach, cli, tmp_path):
    path = tmp_path / "bwv269.rntxt"
    score = bach.pieces["source_path"][0]
    assert cli("chords", score, "-o", path).status == 0
    own = cli("chords", score, "--annotations", path, "-o", "-").table()
    assert own.select("key", "numeral").row(0) == (1, 1)

    table = mg.chords(bach)
    theirs = music21.converter.parse(path).recurse().getElementsByClass("RomanNumeral")
    heard = [
        (chord.measureNumber, chord.beat, chord.root().pitchClass)
        for chord in theirs
        if not chord.tie or chord.tie.type == "start"
    ]
    assert heard == table.select("bar", "beat", "root").rows()


@pytest.mark.parametrize(
    ("metre", "music"),
    [
        ("4/4", "z4 | z4 | z2 [C,EG]2 | [F,FA]4 | [G,DB]4 | [C,EG]4 |]"),
        ("4/4", "[C,EG]4 | [F,FA]4- | [M:2/4] [F,FA]2- | [F,FA]2 | [M:3/4] [G,DB]3 | [C,EG]3 |]"),
        ("4/4", "[C,EG]4 | [F,FA]4 [G,DB]2 [A,EA]2 [D,FA]2 | [G,DB]4 | [C,EG]4 |]"),
        ("6/8", "[C,EG]3 | [F,FA]3 [G,DB]3/2 | [C,EG]3 |]"),
        ("none", "[C,EG]4 [F,FA]3 | [G,DB]2 [C,EG]3 |]"),
    ],
    ids=["opening rests", "metre under a held chord", "overfull", "overfull compound", "free"],
)
def test_romantext_keeps_each_chord_at_its_time(metre, music, tmp_path):
    piece = abc(music, f"M:{metre}\nL:1/4\nK:C")
    mg.write_romantext(piece, path := tmp_path / "a.rntxt")
    score = music21.converter.parse(path, forceSource=True)
    theirs = [
        (float(chord.getOffsetInHierarchy(score)), chord.root().pitchClass)
        for chord in score.recurse().getElementsByClass("RomanNumeral")
    ]
    new_roots = [next(run) for _, run in groupby(theirs, lambda chord: chord[1])]
    assert new_roots == mg.chords(piece).select("onset", "root").rows()
    assert mg.score_chords(mg.read_annotations(piece, path))["numeral"][0] == 1


def test_the_romantext_of_tunes_and_of_applied_sixths_reads_back_whole(tmp_path):
    sixth_of_another_key = [chorale(MAJOR_PHRASE), chorale(["Ger65", "V"], shift=9), chorale(MAJOR_PHRASE)]
    tunes = mg.read("corpus:ryans", where="piece~LandLeague or piece~AbithaMuggins or piece~BoyInTheGap")
    for piece in (one_after_another(sixth_of_another_key), *(tunes[place] for place in range(len(tunes)))):
        mg.write_romantext(piece, path := tmp_path / "a.rntxt")
        assert mg.score_chords(mg.read_annotations(piece, path))["numeral"][0] == 1


def test_romantext_needs_one_piece_with_bars_and_keeps_a_title_text(tmp_path):
    piece = chorale(MAJOR_PHRASE).with_columns(title=pl.lit("Air\nm1 F: V"))
    mg.write_romantext(piece, tmp_path / "a.txt")
    assert "Title: Air m1 F: V\n" in (tmp_path / "a.txt").read_text()
    for corpus, words in (
        ([piece, piece], "one piece"),
        (piece.with_columns(barred=pl.lit(False)), "no beat"),
    ):
        with pytest.raises(mg.MelographError, match=words):
            mg.write_romantext(corpus, tmp_path / "b.txt")


def symbols(corpus, view):
    sequences = mg.to_sequences(corpus, view=view)
    return sequences.alphabet[sequences.symbols].to_list()


def test_the_views_of_harmony_rhythm_and_instruments():
    assert symbols(chorale(MAJOR_PHRASE), "chord") == [
        "I",
        "V",
        "I",
        "IV",
        "II7",
        "V",
        "vi",
        "ii",
        "I",
        "V7",
        "I",
    ]
    assert symbols(chorale(MINOR_PHRASE), "chord")[:4] == ["m:i", "m:V", "m:i", "m:iv"]
    held = abc("V:1\ne d c2\nV:2\nC4").with_tonic("C")
    assert symbols(held, "sonority") == ["{1,3}", "{1,2}", "{1}"]
    assert symbols(abc("C3/2 D/2 (3EFG z A4"), "rhythm") == ["3/2", "1/2", "2/3", "2/3", "7/4", "4"]
    duet = {"onset": [0, 0, 1], "pitch": 60, "part": [0, 1, 1], "instrument": ["flute", "cello", "cello"]}
    assert symbols(pl.DataFrame(duet), "instrument") == ["cello", "flute", "cello"]
    pairs = mg.graph(pl.DataFrame(duet | {"onset": [0, 1, 2]}), view="instrument", order=2).edges()
    assert pairs.select("source", "target").rows() == [("flute, cello", "cello, cello")]
    with pytest.raises(mg.MelographError, match="`lines` does not go with `view=chord`"):
        mg.graph(held, view="chord", lines="melody")


@pytest.mark.parametrize("view", ["chord", "sonority", "rhythm", "instrument"])
def test_every_analysis_works_on_them(six, view):
    corpus = six[[*range(8), *range(400, 404)]]
    assert mg.analyze(corpus, view=view, nulls=3)["nodes"].max() > 1
    assert mg.compare(corpus, view=view).summary.height == 10
    assert mg.order_profile(corpus, view=view, folds=2)["bits"].min() >= 0
    assert "figure" in mg.idioms(corpus, view=view).columns


def test_the_chorales_idiom_is_the_cadence():
    contexts = mg.promoted_contexts(mg.read(builtin.files("bach")[:60]), view="chord")
    assert "I" in contexts.filter(pl.col("context").str.ends_with(" V7"), "idiom")["next"].to_list()


@given(st.integers(0, 99), st.floats(0, 2))
def test_best_path_is_the_best_of_every_path(seed, cost):
    rng = np.random.default_rng(seed)
    gains = rng.random((5, 3))
    costs = cost * rng.random(5)

    def total(path):
        changes = [before != after for before, after in pairwise(path)]
        return gains[np.arange(5), list(path)].sum() - costs[1:] @ changes

    assert total(best_path(gains, costs)) == pytest.approx(max(map(total, product(range(3), repeat=5))))


@given(st.integers(0, 99))
def test_state_chances_are_the_shares_of_every_path(seed):
    rng = np.random.default_rng(seed)
    fit = rng.random((4, 3))
    moves = rng.dirichlet(np.ones(3), 3)
    totals = np.zeros_like(fit)
    for path in np.array(list(product(range(3), repeat=4))):
        totals[np.arange(4), path] += fit[np.arange(4), path].prod() * moves[path[:-1], path[1:]].prod()
    assert state_chances(fit, moves) == pytest.approx(totals / totals.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("roots", "qualities", "key", "expected"),
    [
        ([4, 9], [DOMINANT_SEVENTH, MINOR], 0, ["V7/vi", "vi"]),
        ([2, 2, 7], [MAJOR, DOMINANT_SEVENTH, MAJOR], 12, ["V/V", "V7/V", "V"]),
        ([0, 5], [MAJOR, MAJOR], 0, ["I", "IV"]),
        ([0, 5], [MAJOR, MINOR], 12, ["V/iv", "iv"]),
        ([2, 5], [MAJOR, MAJOR], 0, ["II", "IV"]),
    ],
)
def test_a_foreign_dominant_that_resolves_is_applied_though_the_network_hears_none(
    roots, qualities, key, expected
):
    keys = np.full(len(roots), key)
    never_applied = SimpleNamespace(applied=np.where(np.arange(24) == keys[:, None], 0, -9.0))
    path = ChordPath(np.arange(len(roots)), np.array(roots), np.array(qualities), None, None)
    chords = zip(roots, qualities, applied_keys(never_applied, path, keys), strict=True)
    assert [numeral_of(Harmony(root, quality, 0, to), key) for root, quality, to in chords] == expected


def test_the_chart_names_each_chord_and_each_new_key(cli, tmp_path):
    table = mg.chords(one_after_another([chorale(MAJOR_PHRASE), chorale(MINOR_PHRASE * 2, shift=4)]))
    words = [text.get_text() for text in mg.figure(table).axes[0].texts]
    assert words[:5] == ["C: I", "1", "V", "I6", "2"]
    assert [word.partition(":")[0] for word in words if ":" in word] == ["C", "e"]
    assert len([word for word in words if not word.isdigit()]) == table.height

    assert cli("chords", builtin.root() / "bach" / "bwv269.mxl", "-o", tmp_path / "chart.svg").status == 0
    assert "V7" in (tmp_path / "chart.svg").read_text("utf-8")


def test_no_two_keys_have_one_colour():
    assert len(set(key_colours(pl.Series([str(key) for key in range(24)])).values())) == 24


def test_a_study_says_each_thing_once(caplog):
    scores = mg.read([builtin.root() / "bach" / f"bwv{name}.mxl" for name in ("102.7", "269", "347")])
    with saying_once():
        mg.tonics(scores[:2])
        mg.tonics(scores[::2])
    assert caplog.text.count("bwv102.7") == 1
    mg.tonics(scores)
    assert caplog.text.count("bwv102.7") == 2


def one_after_another(pieces):
    tables = []
    start = 0
    for piece in pieces:
        tables.append(piece.table().select(pl.col("onset") + start, "duration", "pitch"))
        start = tables[-1].select(pl.col("onset") + pl.col("duration")).to_series().max()
    return mg.from_frame(pl.concat(tables))


def there_and_back():
    return one_after_another([chorale(MAJOR_PHRASE, shift) for shift in (0, 7, 0)])


def test_a_tracker_decides_how_readily_a_key_is_named(cli, tmp_path):
    corpus = there_and_back()
    assert mg.keys(corpus)["tonic"].to_list() == [0, 7, 0]
    mg.Tracker(1, np.zeros((2, 24)), change_cost=100).save(path := tmp_path / "steady.model")
    mg.write_corpus(corpus, score := tmp_path / "piece.parquet")
    for command in ("keys", "chords"):
        assert cli(command, score, "--tracker", path, "-o", "-").table()["tonic"].unique().to_list() == [0]


def test_training_learns_an_analyst_who_never_leaves_home():
    corpus = there_and_back()
    at_home = mg.Annotations(
        corpus, np.zeros(len(corpus.notes), int), corpus.pieces.select("piece", fits=True)
    )
    tracker = mg.train_tracker(at_home)
    assert mg.score_keys(at_home)["accuracy"][0] < 0.9
    assert mg.score_keys(at_home, tracker=tracker)["accuracy"][0] == 1
    assert tracker.nearness[0].argmax() == 0


def test_a_saved_tracker_opens_whole():
    tracker = mg.Tracker.load(STORED / "tracker-v1.tracker")
    assert (tracker.sharpness, tracker.change_cost) == (0.5, 100)
    assert tracker.nearness.tolist() == (np.arange(48).reshape(2, 24) / 100).tolist()
    assert mg.keys(there_and_back(), tracker=tracker)["tonic"].to_list() == [0]


@pytest.mark.parametrize(
    ("version", "nearness", "words"),
    [(2, np.zeros((2, 24)), "newer"), (1, np.zeros(3), "2 x 24"), (1, np.full((2, 24), np.nan), "finite")],
)
def test_a_wrong_tracker_is_refused(version, nearness, words, tmp_path):
    write_archive(
        tmp_path / "t", "tracker", version, {"sharpness": 1, "change_cost": 1}, {"nearness": nearness}
    )
    with pytest.raises(mg.MelographError, match=words):
        mg.keys(melodies([[60]]), tracker=tmp_path / "t")


def test_shipped_weights_are_small_and_each_has_a_manifest_and_a_script():
    folder = files("melograph.models")
    manifests = [path.read_text("utf-8") for path in folder.iterdir() if path.name.endswith(".manifest.json")]
    for path in folder.iterdir():
        if path.name.endswith(".npz"):
            assert len(path.read_bytes()) < 2_000_000
            assert any(path.name.removesuffix(".npz").partition("-")[0] in text for text in manifests), (
                path.name
            )
    for text in manifests:
        assert (Path(__file__).parents[1] / json.loads(text)["script"].split()[0]).exists()
