"""Attribution on invented styles whose truth is known: fair verdicts, p-values, confounds and reasons."""

import numpy as np
import polars as pl
import pytest
import symusic
from polars.testing import assert_frame_equal
from scores import abc, kern

import melograph as mg
from melograph._util.errors import UsageError

STEPS = {"steps": [-2, -1, 1, 2], "skips": [-4, -3, 3, 4], "leaps": [-7, -5, 5, 7]}


def tune(rng, style, n=60, share=0.5):
    """Moves that are of the style with some chance, and else of any."""
    own = rng.choice(STEPS[style], n)
    moves = np.where(rng.random(n) < share, own, rng.choice(np.ravel(list(STEPS.values())), n))
    return 48 + np.cumsum(moves) % 48


def corpus_of(tunes, labels, prefix=""):
    frames = (pl.DataFrame({"piece": f"{prefix}{n:04}", "pitch": one}) for n, one in enumerate(tunes))
    return mg.from_frame(pl.concat(frames)).with_columns(label=pl.Series(labels))


def styles(seed, labels, prefix="", **options):
    rng = np.random.default_rng(seed)
    return corpus_of([tune(rng, label, rng.integers(40, 160), **options) for label in labels], labels, prefix)


@pytest.fixture(scope="module")
def known():
    return styles(0, ["steps", "skips"] * 60)


@pytest.fixture(scope="module")
def model(known):
    return mg.train_style(known, features="pitch")


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("duet-interval", ["M3", "P4", "P5"]),
        ("duet-spacing", ["top +16 over bass", "top +17 over bass", "top +19 over bass"]),
        ("duet-motion", ["upper steps up and lower holds to P4", "upper holds and lower steps down to P5"]),
        ("texture", ["xxxx", "x-x-", "-x-x", "x.x."]),
        ("stack", ["{M3}", "{P4}", "{P5}", "{}"]),
        ("role-interval", ["top +1", "top +2", "bass -2"]),
    ],
)
def test_a_view_of_a_duet_worked_by_hand(view, expected):
    duet = pl.DataFrame(
        {
            "part": [0, 0, 0, 1, 1],
            "onset": [0, 1, 3, 0, 2],
            "duration": [1, 2, 1, 2, 1],
            "pitch": [64, 65, 67, 48, 46],
        }
    )
    options = {"lines": "parts"} if view == "role-interval" else {}
    sequences = mg.to_sequences(duet, view=view, **options)
    assert sequences.alphabet[sequences.symbols].to_list() == expected


def test_styles_that_differ_only_in_how_their_parts_meet():
    rng = np.random.default_rng(0)
    frames = []
    for n in range(20):
        top = tune(rng, "steps", 40)
        # Either way the bass is such a tune too, but only in the even pieces does it move with the top.
        bass = np.roll(top, 7 * (n % 2)) - 24
        notes = {
            "part": np.repeat([0, 1], 40),
            "onset": np.tile(np.arange(40), 2),
            "pitch": np.append(top + 24, bass),
        }
        frames.append(pl.DataFrame({"piece": f"{n:02}", "duration": 1, **notes}))
    corpus = mg.from_frame(pl.concat(frames)).with_columns(label=pl.Series(["together", "apart"] * 10))
    assert mg.classify(corpus).balanced_accuracy == 1
    assert mg.classify(corpus, features="pitch").balanced_accuracy < 0.8


def test_a_rare_label_is_recalled_as_often_as_a_common_one():
    model = mg.train_style(styles(0, ["steps"] * 150 + ["skips"] * 15, share=0.1), features="pitch")
    verdicts = model.predict(styles(1, ["steps", "skips"] * 150, "new", share=0.1))
    assert 0.3 < (verdicts["predicted"] == "skips").mean() < 0.7


def test_p_values_are_uniform_at_any_length_and_strangers_get_no_verdict(model):
    own = model.predict(styles(1, ["steps"] * 300, "new"))
    assert own["typical_steps"].quantile([0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.13)
    assert not own["trained_on"].any()
    short = model.predict(mg.openings(styles(2, ["steps"] * 300, "new"), 24))
    assert short["typical_steps"].median() == pytest.approx(0.5, abs=0.2)

    strangers = model.predict(styles(3, ["leaps"] * 40, "new", share=0.8))
    assert (strangers["verdict"] == "none of these").mean() > 0.9
    assert strangers.filter("unfamiliar").select("probability", "p_steps").drop_nulls().is_empty()


def test_one_author_can_be_verified_alone(known, tmp_path, cli):
    mg.write_corpus(known.where("label=steps"), tmp_path / "in.parquet")
    assert cli("classify", tmp_path / "in.parquet", "--save", tmp_path / "one.model").status == 0
    verdicts = mg.StyleModel.load(tmp_path / "one.model").predict(
        styles(1, ["steps", "leaps"] * 20, "new", share=0.6)
    )
    flagged = dict(verdicts.group_by("label").agg(pl.mean("unfamiliar")).rows())
    assert (flagged["steps"] < 0.35, flagged["leaps"] > 0.9) == (True, True)
    assert verdicts["probability"].is_null().all()


def test_impostors_show_up_a_stranger_who_lies_near(known, tmp_path, cli):
    author = known.where("label=steps")
    impostors = styles(4, ["leaps"] * 60, "impostor")
    # He leaps only a little more often than the author does.
    rng = np.random.default_rng(5)
    near = corpus_of([tune(rng, "leaps", 150, share=0.05) for _ in range(40)], ["?"] * 40, "near")
    mg.write_corpus(author, tmp_path / "author.parquet")
    mg.write_corpus(impostors, tmp_path / "impostors.parquet")
    options = ("--features", "pitch", "--impostors", tmp_path / "impostors.parquet")
    assert cli("classify", tmp_path / "author.parquet", *options).status == 2
    assert cli("classify", tmp_path / "author.parquet", *options, "--save", tmp_path / "model").status == 0

    model = mg.StyleModel.load(tmp_path / "model")
    alone = mg.train_style(author, features="pitch")
    assert model.predict(near)["typical_steps"].mean() < alone.predict(near)["typical_steps"].mean()
    own = model.predict(styles(1, ["steps"] * 200, "new"))
    assert own["typical_steps"].mean() == pytest.approx(0.5, abs=0.1)
    assert not model.predict(impostors)["trained_on"].any()


def test_an_impostor_by_the_same_hand_is_not_condemned_for_having_been_one(known):
    more = styles(1, ["steps"] * 100, "more")
    model = mg.train_style(known.where("label=steps"), features="pitch", impostors=more)
    assert model.predict(more)["typical_steps"].mean() == pytest.approx(0.5, abs=0.1)


def test_a_short_training_piece_is_known_too(known):
    short = mg.openings(known, 10)
    model = mg.train_style(short[:60], features="pitch")
    assert model.predict(short)["trained_on"].to_list() == [True] * 60 + [False] * 60


def test_a_stranger_in_one_track_is_told_why(model, caplog):
    chords = pl.DataFrame(
        {"onset": np.repeat(np.arange(60), 3), "pitch": np.tile([48, 52, 55, 60, 64, 79], 30)}
    )
    assert model.predict(chords.with_columns(duration=1))["unfamiliar"].item()
    assert "all their notes in one part" in caplog.text


def test_a_training_piece_is_known_in_another_key_and_is_not_its_own_neighbour(known, model, caplog):
    notes = known.table().select(pl.col("piece") + "x", "onset", pitch=pl.col("pitch") + 5)
    verdicts = model.predict(notes)
    assert verdicts["trained_on"].all()
    assert "was trained on 120 piece(s)" in caplog.text
    assert verdicts["typical_steps"][::2].mean() == pytest.approx(0.5, abs=0.05)


def test_a_saved_model_gives_the_same_verdicts_piece_by_piece(model, tmp_path):
    new = styles(1, list(STEPS), "new")
    model.save(tmp_path / "model")
    loaded = mg.StyleModel.load(tmp_path / "model")
    assert_frame_equal(pl.concat(loaded.predict(new[n]) for n in range(3)), model.predict(new))


def test_a_change_of_hand(model):
    rng = np.random.default_rng(1)
    mixed = corpus_of([np.append(tune(rng, "steps", 120), tune(rng, "skips", 120))], ["?"])
    verdicts = model.predict(mixed, window=80)
    assert verdicts["start"].to_list() == [0, 40, 80, 120, 160]
    assert verdicts["predicted"][[0, 1, 3, 4]].to_list() == ["steps", "steps", "skips", "skips"]


def test_metadata_that_gives_the_labels_away_is_named_and_strata_remove_it():
    # The two hands write alike, but one mostly in the genre that steps.
    genres = ["steps"] * 30 + ["skips"] * 10 + ["steps"] * 10 + ["skips"] * 30
    corpus = styles(0, genres).with_columns(genre=pl.col("label"), label=pl.Series(["a"] * 40 + ["b"] * 40))
    fooled = mg.classify(corpus, features="pitch", permutations=19)
    assert fooled.balanced_baselines["metadata"] == pytest.approx(0.75)
    assert "genre" in fooled.confound
    within = mg.classify(corpus, features="pitch", within="genre", permutations=19)
    assert within.p > 0.05
    assert np.mean(fooled.shuffled) == pytest.approx(0.5, abs=0.05)
    assert "metadata" not in mg.classify(corpus.labelled_by("genre"), features="pitch").baselines


def test_a_real_difference_beats_every_shuffle(known):
    assert mg.classify(known[:40], features="pitch", permutations=19).p == 1 / 20


def test_a_small_label_is_left_out(known, caplog):
    corpus = mg.Corpus.concat([known[:20], styles(1, ["leaps"] * 2, "new")])
    assert mg.classify(corpus, features="pitch").recall()["label"].to_list() == ["skips", "steps"]
    assert "'leaps' has 2 piece(s)" in caplog.text


def test_reasons_name_their_notes():
    corpus = styles(0, ["steps", "skips"] * 10)
    model = mg.train_style(corpus, features="pitch")
    marker = (
        model.markers(2000, corpus=corpus)
        .filter(label="skips", view="intervals", figure="+4 +4")
        .row(0, named=True)
    )
    notes = corpus.filter(pl.col("piece") == marker["piece"]).table()
    first = notes["pitch"].cast(int).diff().eq(4).cast(int).rolling_sum(2).eq(2).arg_true()[0]
    assert marker["notes"] == ", ".join(notes["name"][first - 2 : first + 1] + " quarter")
    assert marker["in_skips"] > marker["in_steps"]


def test_a_score_and_its_midi_have_one_verdict(six, tmp_path):
    model = mg.train_style(six.filter(pl.col("label").is_in(["bach", "palestrina"]))[::10])
    score = abc("V:1\nedcd|e2e2|dcBc|d4|\nV:2\nC2G,2|C2A,2|F,2G,2|G,4|")
    midi = symusic.Score(480)
    for part in score.table().partition_by("part"):
        # A little short, as a notation program plays them.
        notes = part.select(pl.col("onset") * 480, pl.col("duration") * 480 - 24, "pitch").cast(int)
        midi.tracks.append(symusic.Track(notes=[symusic.Note(*note, 80) for note in notes.rows()]))
    midi.dump_midi(tmp_path / "duet.mid")
    columns = ("predicted", "unfamiliar", "typical_bach")
    assert_frame_equal(
        model.predict(tmp_path / "duet.mid").select(columns), model.predict(score).select(columns)
    )


@pytest.mark.parametrize(
    ("header", "work"),
    [
        (["!!!OPS: Opus 09", "!!!ONM: No. 2", "!!!OMV: 1"], "Op. 9 No. 2"),
        (["!!!OTL: Quartet No. 8", "!!!OMD: Allegro", "!!!OMV: 1"], "Quartet No. 8"),
        (["!!!OTL: Allegro", "!!!OMD: Allegro", "!!!OMV: 1"], None),
    ],
)
def test_a_kern_movement_knows_its_work_and_how_secure_it_is(header, work):
    pieces = kern(*header, "!!attribution-level@Jos: 1 (secure)", "**kern", "4c", "*-").pieces
    assert pieces.select("work", "attribution_level").row(0) == (work, "1 (secure)")


def test_the_study_judges_doubtful_works():
    corpus = styles(0, list(STEPS) * 10 + ["steps", "skips"], share=0.8).with_columns(
        label=pl.Series(["Jos", "Ock", "Rue"] * 10 + ["Jos"] * 2),
        attribution_level=pl.Series(["1", None, None] * 10 + ["2 (provisional)", "4b"]),
    )
    study = mg.reproduce("attribution", scores=corpus)
    assert study.claims["verdict"].to_list() == ["not tested", "holds"]
    assert study.tables["Each of them"].filter(level="4b")["verdict"][0] != "Josquin"
    with pytest.raises(UsageError, match="needs scores"):
        mg.reproduce("attribution")


def test_the_command_takes_strata_and_permutations(known, tmp_path, cli):
    corpus = known[:24].with_columns(genre=pl.Series(["mass"] * 20 + ["song"] * 4))
    mg.write_corpus(corpus, path := tmp_path / "in.parquet")
    run = cli("classify", path, "--features", "pitch", "--within", "genre", "--permutations", "4")
    assert "on 20 pieces" in run.out
    assert "shuffled 4 times" in run.out
    assert "Left out 4 piece(s)" in run.err
    assert cli("classify", path, "--why", "--permutations", "4").status == 2


def test_a_short_piece_has_a_reason_in_place_of_any_verdict(model, caplog):
    short = abc("CDEF")
    verdicts = model.predict(short)
    assert verdicts.select("verdict", "reason").row(0) == (None, "too short: fewer than eight melody notes")
    assert mg.work_verdicts(verdicts, short)["reason"][0].startswith("too short")
    assert model.explain(short).is_empty()
    assert "too short for a verdict" in caplog.text
