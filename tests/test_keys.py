"""Home keys, key regions, and their scores against analysts."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat
from scores import abc, melodies
from sklearn.metrics import adjusted_mutual_info_score

import melograph as mg
from melograph.tonal_analysis.scoring import shuffled
from melograph.tonality.home import with_tonics

C, D, E, F, G, A, B = 0, 2, 4, 5, 7, 9, 11
MINOR = 12


@pytest.fixture
def literal(monkeypatch):
    """In place of the model, hear every note as the tonic of a major key, so that the tables can be worked by hand."""
    monkeypatch.setattr(
        "melograph.tonal_analysis.regions.local_keys",
        lambda corpus, *_: (corpus.notes["pitch"].astype(int) % 12, np.ones(len(corpus.notes))),
    )


def line(pitches, durations=1):
    durations = np.broadcast_to(durations, len(pitches))
    onsets = np.cumsum(durations) - durations
    return pl.DataFrame({"onset": onsets, "duration": durations, "pitch": pitches})


def test_stated_keys_stand_beside_estimated_ones():
    arpeggio = mg.from_frame(line([61, 65, 68, 61]))
    corpus = mg.Corpus.concat([arpeggio.with_tonic("Gb minor"), abc("^C ^E ^G ^C").with_tonic("estimate")])
    expected = [(6, "minor", "user", "Gb"), (1, "major", "estimate", "C#")]
    assert (
        mg.tonics(corpus, names=True).select("tonic", "mode", "tonic_source", "tonic_name").rows() == expected
    )
    assert with_tonics(corpus).pieces.select("tonic", "mode", "tonic_source", "tonic_name").rows() == expected


def test_a_matrix_has_no_key(tmp_path):
    savemat(tmp_path / "ring.mat", {"ring": np.roll(np.eye(3), 1, axis=1)})
    assert set(mg.tonics(tmp_path / "ring.mat", names=True).drop("piece").row(0)) == {None}


def test_regions_and_their_notes(literal):
    corpus = mg.Corpus.concat([abc("CCCC | C ^F ^F ^F | _G C C2 |"), melodies([[60, 62]])])
    regions = mg.keys(corpus)
    first = regions.head(3).select("tonic_name", "onset", "bar", "beat", "last_bar", "notes").rows()
    assert first == [("C", 0, 1, 1, 2, 5), ("F#", 5, 2, 2, 3, 4), ("C", 9, 3, 2, 3, 2)]
    assert regions["region"].to_list() == [0, 1, 2, 0, 1]
    assert regions.columns == [
        *("piece", "label", "region", "tonic", "mode", "onset", "seconds", "bar", "beat"),
        *("last_bar", "notes", "confidence", "tonic_name", "home"),
    ]
    notes = mg.keys(corpus[0], per_note=True)
    assert notes["region"].to_list() == [0] * 5 + [1] * 4 + [2] * 2
    assert notes["name"][4:9].to_list() == ["C4", "F#4", "F#4", "F#4", "Gb4"]


def test_a_region_has_the_mean_confidence_of_its_notes(kinder):
    notes = mg.keys(kinder[0], per_note=True)
    means = notes.group_by("region", maintain_order=True).agg(pl.mean("confidence"))["confidence"]
    assert mg.keys(kinder[0])["confidence"].to_list() == pytest.approx(means.to_list())


def two_arpeggios():
    """C major, F# minor and C major again, which share no note."""
    return melodies([[60, 64, 67] * 8 + [66, 69, 73] * 8 + [60, 64, 67] * 8])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_communities_are_the_planted_ones(order):
    notes = mg.keys(two_arpeggios(), method="communities", order=order, per_note=True)
    # Just after each join, nodes remember both arpeggios, and may form modules of their own.
    clear = notes[[*range(24), *range(27, 48), *range(51, 72)]]
    assert (
        clear.select("tonic", "mode").rows()
        == [(C, "major")] * 24 + [(6, "minor")] * 21 + [(C, "major")] * 21
    )
    assert clear["region"].n_unique() == 2
    assert notes["confidence"].count() == 0


def test_a_melody_too_short_for_a_node_is_one_community():
    corpus = melodies([[67], [60, 64, 67, 60]])
    assert mg.keys(corpus, method="communities", order=3)["notes"].to_list()[0] == 1


def test_communities_are_of_order_two_by_default_and_follow_the_seed(kinder):
    found = mg.keys(kinder[:20], method="communities")
    assert found.equals(mg.keys(kinder[:20], method="communities", order=2, seed=0))
    assert not found.equals(mg.keys(kinder[:20], method="communities", order=1))
    assert not found.equals(mg.keys(kinder[:20], method="communities", seed=1))


@pytest.mark.parametrize("method", ["tracker", "communities"])
def test_threads_find_the_same_keys(method, kinder, busy_threads):
    def find(_):
        return mg.keys(kinder[:12], method=method, per_note=True)

    alone = find(0)
    with ThreadPoolExecutor(4) as pool:
        assert all(found.equals(alone) for found in pool.map(find, range(4)))


@pytest.fixture
def busy_threads():
    """Make threads take turns very often, so that a race shows."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def analysed(corpus, keys):
    return mg.Annotations(corpus, np.array(keys), corpus.pieces.select("piece", fits=True))


def test_scores_and_controls_by_hand(literal):
    # The first note has no key, so the others lie at 0 to 7, and three equal blocks begin at 0, 2.33 and 4.67.
    corpus = abc("B CCCC C GG C")
    analyst = [C, C, C, C, G, G, G, C]
    ours = [C, C, C, C, C, G, G, C]
    blocks = [0, 0, 0, 1, 1, 2, 2, 2]
    by_chance = mg.keys(shuffled(corpus, 3), per_note=True)["tonic"].to_numpy()[1:]
    row = mg.score_keys(analysed(corpus, [-1, *analyst]), seed=3).row(0, named=True)

    assert (row["analyst_keys"], row["reason"]) == (2, None)
    assert row["accuracy"] == 7 / 8
    assert row["accuracy_blocks"] == 6 / 8  # the blocks are in C, C and G
    assert row["accuracy_shuffled"] == np.mean(by_chance == analyst)
    for column, groups in {"ami": ours, "ami_blocks": blocks, "ami_shuffled": by_chance}.items():
        assert row[column] == pytest.approx(adjusted_mutual_info_score(analyst, groups))


def test_a_module_that_recurs_makes_one_block():
    analyst = [C] * 24 + [MINOR + 6] * 24 + [C] * 24
    row = mg.score_keys(analysed(two_arpeggios(), analyst), method="communities", order=1).row(0, named=True)
    assert (row["ami"], row["accuracy"], row["accuracy_blocks"]) == (1, 1, 2 / 3)
    assert row["ami_blocks"] == pytest.approx(adjusted_mutual_info_score(analyst, [0] * 36 + [1] * 36))


def test_every_null_score_has_its_reason(literal):
    corpus = melodies([[60, 60], [62, 62], [64, 65]])
    report = pl.DataFrame({"piece": ["misfit", *corpus.pieces["piece"]], "fits": [False, True, True, True]})
    scores = mg.score_keys(mg.Annotations(corpus, np.array([C, C, -1, -1, E, F]), report))
    assert scores.columns[:3] == ["piece", "label", "analyst_keys"]
    assert scores.select("analyst_keys", "accuracy", "ami", "reason").rows() == [
        (None, None, None, "the analysis does not fit the score"),
        (1, 1, None, "no AMI: the analyst hears one key"),
        (0, None, None, "the analyst gives none of these notes a key"),
        (2, 1, 1, None),
    ]


def test_shuffling_keeps_each_parts_notes_and_rhythm():
    corpus = mg.Corpus.concat([abc("V:1\ncdef ^gab_d'\nV:2\nC,D,E,F, G,A,B,C"), melodies([range(40, 48)])])

    def names(table):
        return Counter(table.select("piece", "part", "pitch", "name").rows())

    before = corpus.table()
    after = shuffled(corpus, 0).table()
    assert names(after) == names(before)
    assert after["onset"].equals(before["onset"])
    assert not after["pitch"].equals(before["pitch"])
    assert not after["pitch"].equals(shuffled(corpus, 1).table()["pitch"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"order": 2}, "`order` applies only"),
        ({"method": "communities", "tracker": "some.model"}, "`tracker` does not go"),
        ({"method": "communities", "order": 0}, "from 1 to"),
        ({"method": "communities", "order": 33}, "from 1 to"),
        ({"method": "guess"}, "unknown method"),
    ],
)
@pytest.mark.parametrize("function", [mg.keys, mg.score_keys])
def test_an_option_without_effect_is_refused_before_reading(function, options, words):
    with pytest.raises(ValueError, match=words):
        function("no such file", **options)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("keys absent --order 2", "--order applies only with --method communities"),
        ("keys absent --method communities --tracker t.model", "--tracker does not go"),
        ("modes absent --table pieces -o m.png", "has no figure"),
        ("report absent --format svg", "needs --figures"),
        ("report absent --format svg --watch", "needs --figures"),
        ("reproduce modes --format svg", "needs --figures"),
        ("reproduce style --figures f", "has no figures"),
        ("reproduce blind-test -o f.png", "has no figures"),
        ("reproduce keys absent", "takes no scores"),
        ("reproduce modes --by work", "--by is not used"),
        ("reproduce memory --networks n.mat", "--networks is not used"),
        ("reproduce modes --tonic G", "--tonic applies only"),
    ],
)
def test_commands_refuse_what_they_would_ignore(cli, arguments, words):
    run = cli(*arguments.split())
    assert run.status == 2
    assert words in run.err


def test_options_show_in_a_summary_too(cli, tmp_path):
    (score := tmp_path / "a.abc").write_text("X:1\nM:4/4\nL:1/4\nK:C\nCEGc|GBdg|\n")
    (analysis := tmp_path / "a.rntxt").write_text("m1 C: I\nm2 V\n")
    said = " ".join(cli("keys", score, "--annotations", analysis, "--per-note").out.split())
    assert "with shuffled notes and" in said
    assert "There is no AMI, which needs an analysis with more than one key." in said
    assert "final" in cli("modes", score, "--table", "pieces").out


@pytest.mark.parametrize("function", [mg.keys, mg.modes, mg.tonics])
def test_paths_and_pandas_go_in_and_nothing_is_a_clear_error(function, kinder, tmp_path):
    notes = line([62, 64, 67, 69, 60] * 4)
    notes.write_csv(tmp_path / "tune.csv")
    assert repr(function(mg.to_pandas(notes))) == repr(function(mg.from_frame(notes)))
    assert repr(function(tmp_path / "tune.csv")) == repr(function(mg.read(tmp_path / "tune.csv")))
    with pytest.raises(mg.MelographError, match="no pieces"):
        function(kinder[:0])


def test_a_minor_tonic_is_named():
    regions = mg.keys(two_arpeggios(), method="communities", order=1)
    assert regions["tonic_name"].to_list() == ["C", "F#", "C"]


def test_each_piece_has_a_shuffle_of_its_own_and_the_default_seed_is_zero(literal):
    corpus = melodies([[60] * 6 + [67] * 6] * 2)
    first, second = shuffled(corpus, 0).notes["pitch"].reshape(2, -1)
    assert first.tolist() != second.tolist()
    annotations = analysed(corpus, corpus.notes["pitch"] % 12)
    by_default = mg.score_keys(annotations)
    assert by_default.equals(mg.score_keys(annotations, seed=0))
    assert not by_default.equals(mg.score_keys(annotations, seed=1))
