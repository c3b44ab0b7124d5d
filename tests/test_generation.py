from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import polars as pl
import pytest
from scipy.stats import binomtest
from scores import abc, column, melodies

import melograph as mg
from melograph.io import builtin
from melograph.notices import collecting

GENERATORS = ["first-order", "variable", "mixture"]
RHYTHM = "A | (3BcA d2- d>e f | z g/a/ z2 b3 | c'4- c'3 |]", "M:7/8\nL:1/8\nK:Bm"


def longest_shared(tune, corpus):
    def text(pitches):
        return "".join(chr(65 + step) for step in np.diff(pitches) % 12)

    heard = " ".join(map(text, np.split(corpus.notes["pitch"], corpus.notes.offsets[1:-1])))
    own = text(tune)
    return 1 + max(b - a for a in range(len(own)) for b in range(a, len(own) + 1) if own[a:b] in heard)


@pytest.mark.parametrize("generator", GENERATORS)
def test_constraints_seed_and_copy_cap(kinder, generator):
    rules = mg.Constraints(first=67, last=67, low=60, high=76, max_copy=7)
    made = mg.generate(kinder, generator=generator, count=3, constraints=rules, seed=4)
    for place, tune in enumerate(made.notes["pitch"].reshape(3, 48)):
        assert (tune[0], tune[-1], tune.min() >= 60, tune.max() <= 76) == (67, 67, True, True)
        assert made.pieces["longest_copy"][place] == longest_shared(tune, kinder) <= 7
    assert made[0].table().equals(mg.generate(kinder, generator=generator, constraints=rules, seed=4).table())


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_rhythm_is_kept_and_its_pitches_unseen(kinder, generator):
    music, header = RHYTHM
    first = mg.generate(kinder[:40], generator=generator, rhythm_from=abc(music, header))
    second = mg.generate(kinder[:40], generator=generator, rhythm_from=abc(music.replace("A", "F"), header))
    assert (
        first.table()
        .select("onset", "duration", "bar")
        .equals(abc(*RHYTHM).table().select("onset", "duration", "bar"))
    )
    assert column(first, "pitch") == column(second, "pitch")


@pytest.mark.parametrize("suffix", [".mid", ".musicxml", ".abc"])
def test_files_read_back(tmp_path, suffix):
    import music21

    melody = abc("^A | (3B=cc d2- d>_e e | z g/a/ z2 b3 | c'4- c'2 B,- | B,7 |]", RHYTHM[1])
    mg.write_score(melody, path := tmp_path / f"tune{suffix}")
    expected = melody.table().select("onset", "duration", "pitch").to_numpy()
    assert mg.read(path).table().select("onset", "duration", "pitch").to_numpy() == pytest.approx(expected)
    theirs = music21.converter.parse(path, forceSource=True).stripTies().flatten().notes
    assert [note.pitch.midi for note in theirs] == expected[:, 2].tolist()


def test_a_long_walk_converges_on_its_graph(kinder):
    walk = mg.generate(
        kinder, generator="first-order", length=200_000, constraints=mg.Constraints(max_copy=0)
    )
    real, made = (mg.graph(one, preset="melody", pool=True) for one in (kinder, walk))
    common = made.contexts[made.visits > 5000, 0]
    assert made.tables()[0, common] == pytest.approx(real.tables()[0, common], abs=0.02)


def test_a_long_variable_walk_backs_out_of_walls(kinder):
    rules = mg.Constraints(max_copy=7)
    assert (
        mg.generate(kinder, generator="variable", length=50_000, constraints=rules).pieces["longest_copy"][0]
        <= 7
    )


def test_dead_ends_back_off_and_impossible_constraints_fail():
    scale = melodies([[60, 62, 64, 65]], tonic=0)
    assert {pitch % 12 for pitch in column(mg.generate(scale, generator="first-order"), "pitch")} == {
        0,
        2,
        4,
        5,
    }
    with pytest.raises(mg.MelographError, match="constraints"):
        mg.generate(scale, generator="first-order", constraints=mg.Constraints(last=61))


def test_the_judge_spots_first_order_and_guesses_the_control():
    trials = mg.blind_trials(mg.read("corpus:ryans"), generator="first-order", trials=100)
    source = trials.sources["ryans"]
    assert not set(source.test.ids) & {*source.judge.ids, *source.generator.training.ids}
    tests = np.flatnonzero(trials.key["condition"] == "test")
    assert np.array_equal(trials.first[tests].notes["onset"], trials.second[tests].notes["onset"])
    test, control = trials.score(mg.statistical_answers(trials)).summary.iter_rows(named=True)
    assert test["accuracy"] >= 0.9
    assert control["ci_low"] <= 0.5 <= control["ci_high"]


def test_an_edit_does_what_it_says(kinder):
    model, tune = mg.train_predictor(kinder), [60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 70, 62, 62, 60]
    edits = mg.suggest(melodies([tune], tonic=0), model, count=3)
    assert edits["pitch"][0] == 70
    assert edits["surprisal_change"][0] < 0 < edits["surprisal_change"][-1]
    for edit in edits.iter_rows(named=True):
        both = melodies(
            [tune, [edit["replacement"] if i == edit["onset"] else p for i, p in enumerate(tune)]], tonic=0
        )
        bits = (
            mg.surprisal(both, model=model).group_by("piece", maintain_order=True).agg(pl.sum("information"))
        )
        assert edit["surprisal_change"] == pytest.approx(bits["information"].diff()[1])
        assert edit["entropy_change"] == pytest.approx(mg.analyze(both, preset="melody")["entropy"].diff()[1])


def test_quick_edits_take_pandas_and_say_what_the_distribution_does(kinder):
    table = mg.surprisal(kinder[:2], train=kinder[2:20], predictor="ppm", distributions=True)
    edits = mg.quick_edits(table, count=2)
    assert edits.equals(mg.quick_edits(pandas.DataFrame(table.to_dict(as_series=False)), count=2))
    assert edits["note_change"].sign().to_list() == [-1, -1, 1, 1] * 2
    for edit in edits.iter_rows(named=True):
        chances = table.filter(piece=edit["piece"], onset=edit["onset"])["distribution"][0]
        assert edit["note_change"] == pytest.approx(
            np.log2(chances[edit["pitch"]] / chances[edit["replacement"]])
        )
    with pytest.raises(mg.MelographError, match="distribution"):
        mg.quick_edits(table.drop("distribution"))


def test_suggest_takes_training_pieces_or_the_path_of_a_model(kinder, tmp_path):
    mg.save_predictor(mg.train_predictor(kinder[1:9], given="pitch"), tmp_path / "model")
    assert mg.suggest(kinder[0], tmp_path / "model").equals(
        mg.suggest(kinder[0], train=kinder[1:9], given="pitch")
    )
    with pytest.raises(ValueError, match="given=all"):
        mg.suggest(kinder[0], tmp_path / "model", given="all")


def test_suggest_stays_within_a_fixed_alphabet():
    tune = melodies([[60, 62, 67, 64, 60]])
    model = mg.train_predictor(tune, predictor=mg.PPMSettings().as_idyom(tune))
    assert set(mg.suggest(tune, model)["replacement"]) <= {60, 62, 64, 67}


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_order_of_the_pieces_changes_no_tune_and_no_trial(kinder, generator):
    orders = (kinder[:40], kinder[:40][::-1])
    first, second = (mg.generate(corpus, generator=generator).table() for corpus in orders)
    assert first.equals(second)
    first, second = (mg.blind_trials(corpus, generator=generator, trials=3, length=8) for corpus in orders)
    assert first.fingerprint == second.fingerprint
    assert first.key.equals(second.key)


def test_each_rhythm_gets_its_own_tunes_wherever_it_is_listed(kinder):
    forward, backward = (
        mg.generate(kinder[:20], generator="first-order", rhythm_from=kinder[lenders], count=2)
        for lenders in ([0, 1], [1, 0])
    )
    assert column(forward, "pitch") == column(backward[[2, 3, 0, 1]], "pitch")


def test_threads_share_a_generator(kinder):
    source = mg.blind_trials(kinder[:40], trials=1, length=16).sources["kinder"]

    def play(seed):
        rng = np.random.default_rng(seed)
        return source.excerpts(source.test, source.windows(source.test, 2, rng), rng).notes["pitch"].tolist()

    expected = [play(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(8))) == expected


def test_the_lowest_pitch_can_begin_and_end_a_walk():
    rules = mg.Constraints(first=0, last=0, low=0, high=40, max_copy=0)
    tune = column(
        mg.generate(melodies([[60, 62, 60]], tonic=0), generator="first-order", constraints=rules, length=9),
        "pitch",
    )
    assert (tune[0], tune[-1]) == (0, 0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("generate --rhythm-from piece.abc --length 48", "--length"),
        ("generate --count 2 -o tune.mid", "one piece"),
        ("blind-test --base-url http://127.0.0.1:1", "--base-url"),
        ("blind-test --judge human --judge-model m -o test.html", "--judge-model"),
        ("blind-test --judge llm --judge-model m", "--base-url"),
        ("suggest --train songs --model m", "--train"),
    ],
)
def test_the_commands_refuse_before_reading(cli, words, cause):
    run = cli(*words.split(), "missing")
    assert (run.status, cause in run.err) == (2, True)


def test_python_refuses_a_length_beside_a_rhythm(kinder):
    with pytest.raises(ValueError, match="`length`"):
        mg.generate(kinder, rhythm_from=kinder[0], length=48)


@pytest.fixture(scope="module")
def trials(kinder):
    return mg.blind_trials(kinder[:60], generator="first-order", trials=10, length=16)


def test_trials_have_seed_0_unless_told_and_need_one_of_each(trials):
    assert trials.seed == 0
    with pytest.raises(mg.MelographError, match="trials must be at least 1"):
        mg.blind_trials("missing", trials=0)


def test_scoring_by_hand(trials):
    # Of the tests, 6 are answered rightly, 2 wrongly and 2 not at all. No control is answered.
    tests = trials.key.filter(condition="test")
    real = tests["real"].to_list()
    given = real[:6] + [{"A": "B", "B": "A"}[side] for side in real[6:8]]
    by_trial = dict(zip(tests["trial"], given, strict=False))
    outcome = trials.score([by_trial.get(trial) for trial in trials.key["trial"]])

    assert (
        outcome.table.filter(condition="test")["correct"].to_list() == [True] * 6 + [False] * 2 + [None] * 2
    )
    interval = binomtest(6, 8).proportion_ci()
    test, control = outcome.summary.iter_rows(named=True)
    assert test == pytest.approx(
        {
            "condition": "test",
            "trials": 10,
            "abstained": 2,
            "accuracy": 0.75,
            "ci_low": interval.low,
            "ci_high": interval.high,
            "chose_a": given.count("A") / 8,
            "position_p": binomtest(given.count("A"), 8).pvalue,
            "copied_real": sum(tests["copied_real"]) / 10,
            "copied_other": sum(tests["copied_other"]) / 10,
        }
    )
    assert list(control.values())[:8] == ["control", 10, 10, None, None, None, None, None]
    assert trials.score(["A"] * 20).summary.select("chose_a", "position_p").row(0) == pytest.approx(
        (1, 2 * 0.5**10)
    )


@pytest.mark.parametrize("answers", [["A"], ["A"] * 19 + ["a"]])
def test_answers_must_fit_the_trials(trials, answers):
    with pytest.raises(mg.MelographError, match="20 trials"):
        trials.score(answers)


def test_the_key_names_the_real_side_and_its_copied_run(trials, kinder):
    def steps(pitches):
        return "".join(chr(65 + step) for step in np.diff(pitches) % 12)

    training = kinder.filter(pl.col("piece").is_in(trials.sources["kinder"].generator.training.ids.to_list()))
    sides = {
        "A": trials.first.notes["pitch"].reshape(-1, 16),
        "B": trials.second.notes["pitch"].reshape(-1, 16),
    }
    for place, trial in enumerate(trials.key.iter_rows(named=True)):
        real = sides[trial["real"]][place]
        other = sides["B" if trial["real"] == "A" else "A"][place]
        source = steps(kinder.filter(pl.col("piece") == trial["piece"]).notes["pitch"])
        assert steps(real) in source
        assert steps(other) not in source
        assert trial["copied_real"] == longest_shared(real, training)
        assert trial["copied_other"] == longest_shared(other, training)
        assert trial["label"] == "kinder"


def test_trials_are_shared_among_labels_and_a_small_one_gives_fewer():
    tunes = melodies(np.random.default_rng(0).integers(60, 72, (48, 12)).tolist(), tonic=0)
    corpus = tunes.with_columns(label=pl.Series(["x", "y"] * 24))
    with collecting() as notices:
        key = mg.blind_trials(corpus, generator="first-order", trials=5, length=12).key
    # Each label tests 6 tunes, and a test with its control takes 3.
    assert sorted(key.filter(condition="test")["label"]) == list("xxyy")
    assert [(one.kind, one.place, one.count, one.total) for one in notices] == [("fewer trials", "x", 2, 3)]


def test_the_smallest_corpus_still_gives_a_test():
    tunes = melodies(np.random.default_rng(0).integers(60, 72, (8, 12)).tolist(), tonic=0)
    trials = mg.blind_trials(tunes, generator="first-order", length=12)
    assert trials.score(trials.key["real"]).summary.select("trials", "accuracy").rows() == [(1, 1), (0, None)]


def test_no_excerpt_is_heard_twice_though_tunes_and_strains_repeat():
    strains = np.random.default_rng(0).integers(60, 72, (40, 16))
    tunes = melodies(np.tile(strains, (2, 3)).tolist(), tonic=0)
    trials = mg.blind_trials(tunes, generator="first-order", length=16)
    heard = [tuple(note[0] for note in excerpt) for pair in trials.pairs() for excerpt in pair]
    assert len(set(heard)) == len(heard) == 4 * 3


def test_a_new_tune_has_phrases_that_return_and_a_cadence(kinder):
    made = mg.generate(kinder, count=12, length=56)
    returns = []
    for place in range(len(made)):
        notes = made[place].table()
        notes = notes.with_columns(phrase=pl.col("phrase_end").shift(fill_value=False).cum_sum())
        first, *others = notes.partition_by("phrase")
        again = next(phrase for phrase in others if phrase["beat"].equals(first["beat"]))
        returns.append((again["pitch"] == first["pitch"]).mean())
        assert notes["pitch"][-1] % 12 == made.pieces["tonic"][place]
    assert 0.6 < np.mean(returns) < 1


@pytest.mark.parametrize("length", [1, 2, 7, 33, 500])
def test_any_length_is_met(kinder, length):
    assert len(mg.generate(kinder[:20], generator="first-order", length=length).notes) == length


def test_edits_are_varied_spread_and_fit_the_harmony(kinder):
    chorale = mg.read(builtin.root() / "bach" / "bwv66.6.mxl")
    edits = mg.suggest(chorale, train=kinder, count=5, direction="raise")
    assert edits.height >= 4
    assert edits.select(pl.col("pitch", "replacement") % 12).is_unique().all()
    assert (edits["replacement"] % 12).n_unique() >= 3
    assert edits["bar"].max() - edits["bar"].min() >= 5
    lower = chorale.table().filter(pl.col("part") > 0)
    for onset, replacement in edits.select("onset", "replacement").rows():
        under = lower.filter(pl.col("onset") <= onset, pl.col("onset") + pl.col("duration") > onset)["pitch"]
        assert not set((replacement - under) % 12) & {1, 11}


def test_an_edit_in_a_long_melody_is_judged_by_the_notes_around_it(kinder):
    model, tune = mg.train_predictor(kinder[:40], given="pitch"), kinder[100:120].notes["pitch"].tolist()
    edits = mg.suggest(melodies([tune], tonic=0), model, count=2)
    assert edits.height == 4
    for place, replacement, change in edits.select(
        pl.col("onset").cast(int), "replacement", "surprisal_change"
    ).rows():
        versions = [
            [*tune[max(place - 128, 0) : place], pitch, *tune[place + 1 : place + 128]]
            for pitch in (tune[place], replacement)
        ]
        before, after = (mg.surprisal(melodies([one]), model=model)["information"].sum() for one in versions)
        assert change == pytest.approx(after - before)
