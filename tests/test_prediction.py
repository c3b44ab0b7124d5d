"""Both predictors: what they may see, their files, their options, and their use by threads."""

import copy
import dataclasses
import json
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy
from scores import CASES, abc, melodies

import melograph as mg
from melograph._util.errors import UsageError
from melograph.features.melodies import Melodies, melody_lines
from melograph.features.views import VIEWS, View
from melograph.features.views.notes import notes_back
from melograph.features.views.view import NO_NOTE, Expectation
from melograph.io.archive import read_archive, write_archive
from melograph.notices import collecting
from melograph.prediction import callees, hearing, linear_kernel, naming_kernel, ppm_kernel
from melograph.prediction.encoding import encode
from melograph.prediction.experts import Expert

PREDICTORS = [{"predictor": "ppm"}, {"given": "pitch"}, {"given": "all"}]
STORED = Path(__file__).parent / "stored"
# Written from `surprisal-v1-all.model`, so it has the values that are pinned for that.
VERSION_2 = STORED / "v2" / "surprisal.model"


def with_pitches(corpus, pitch):
    return dataclasses.replace(corpus, notes=corpus.notes.replace(pitch=pitch))


def bits(corpus, **options):
    return mg.surprisal(corpus, **options)["information"].to_list()


@pytest.mark.parametrize("options", PREDICTORS)
@pytest.mark.parametrize("kept", [0, 1, 17])
def test_later_pitches_change_no_earlier_value(kinder, options, kept):
    corpus = kinder[:20]
    pitch = corpus.notes["pitch"].copy()
    pitch[kept : corpus.notes.offsets[1]] = np.random.default_rng(0).integers(
        30, 100, corpus.notes.offsets[1] - kept
    )
    for source in ({"folds": 4}, {"train": kinder[20:60]}):
        first, second = (
            mg.surprisal(c, distributions=True, **source, **options)
            for c in (corpus, with_pitches(corpus, pitch))
        )
        assert first["distribution"][: kept + 1].equals(second["distribution"][: kept + 1])
        p = second["distribution"].to_numpy()
        assert p.sum(axis=1) == pytest.approx(1)
        assert second["entropy"].to_numpy() == pytest.approx(entropy(p, base=2, axis=1))
        assert second["information"].to_numpy() == pytest.approx(-np.log2(p[np.arange(len(p)), pitch]))
        assert second["information"].is_finite().all()


def test_given_pitch_sees_no_rhythm_or_key(kinder):
    model = mg.train_predictor(kinder[:30], given="pitch")
    first, second = abc("C D2 E/ F | G"), abc("C3 D E F2 G", "M:3/8\nL:1/8\nK:Am")
    assert mg.surprisal(first, model=model)["information"].equals(
        mg.surprisal(second, model=model)["information"]
    )


@pytest.mark.parametrize("options", PREDICTORS)
def test_a_training_piece_is_left_out_for_itself(kinder, options, caplog):
    inside = mg.surprisal(kinder[3], train=kinder[:30], **options)
    assert "also in the training set" in caplog.text
    assert inside.equals(mg.surprisal(kinder[3], train=kinder[np.delete(np.arange(30), 3)], **options))


@pytest.mark.parametrize("options", PREDICTORS)
def test_models_batches_and_jobs_change_nothing(kinder, options, tmp_path):
    mg.save_predictor(mg.train_predictor(kinder[:40], **options), tmp_path / "model")
    model, test = mg.load_predictor(tmp_path / "model"), kinder[40:44]
    together = mg.surprisal(test, train=kinder[:40], **options)
    assert together.equals(pl.concat(mg.surprisal(test[i], model=model) for i in range(4)))
    assert mg.surprisal(kinder[:30], folds=3, jobs=1, **options).equals(
        mg.surprisal(kinder[:30], folds=3, jobs=2, **options)
    )


def test_the_mixture_beats_ppm_and_idyoms_figure(kinder):
    ppm, pitch, everything = (
        mg.surprisal(kinder, folds=10, **options)["information"].mean() for options in PREDICTORS
    )
    assert ppm == pytest.approx(2.102, abs=0.05)  # IDyOM on the kern edition of these songs
    assert everything < pitch < ppm - 0.2


def test_bad_models(cli, tmp_path):
    whole = (CASES.parent / "stored" / "surprisal-v1.model").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    write_archive(tmp_path / "newer", "surprisal", 99, {}, {})
    for name, words in (("cut", "damaged"), ("newer", "newer melograph"), ("none", "No such file")):
        run = cli("surprisal", "corpus:kinder", "--model", tmp_path / name)
        assert (run.status, words in run.err) == (1, True)


# Saved models and the registry of views


@pytest.fixture
def add_view(monkeypatch):
    """Register a view for one test, from its anchor."""

    def add(anchor, long=2, short=1, pitch_only=True):
        expectation = Expectation(anchor, long, short)
        view = View(
            "new", "", lambda lines: lines.pitch, range(128), pitch_only=pitch_only, expectation=expectation
        )
        monkeypatch.setitem(VIEWS, "new", view)

    return add


def with_the_new_view(tunes):
    return encode(Melodies.of(melody_lines(melodies(tunes))), [Expert("new", "new", 2, 1)], "pitch")


def three_back(tunes):
    return notes_back(tunes, 3)


def rewritten(source, path, change):
    """A copy of a model file, with its settings changed in place by a function."""
    with read_archive(source, "surprisal", 2) as (header, arrays):
        change(header["settings"])
    write_archive(path, header.pop("kind"), header.pop("version"), header, arrays)
    return path


@pytest.mark.parametrize("path", [VERSION_2, STORED / "surprisal-v1-all.model"])
def test_a_saved_model_keeps_its_values_when_a_view_is_added(path, add_view):
    pinned = json.loads((STORED / "pinned.json").read_text())["surprisal-v1-all.model"]["information"]
    piece = mg.read(STORED / "pieces.abc")[0]
    before = bits(piece, model=path)
    add_view(three_back)
    assert bits(piece, model=path) == before == pytest.approx(pinned, abs=1e-4)


def test_a_version_3_model_keeps_its_values():
    pinned = json.loads((STORED / "v3" / "surprisal.json").read_text())
    for given in ("all", "voices"):
        table = mg.surprisal(
            mg.read(STORED / "pieces.abc")[2], model=STORED / "v3" / f"surprisal-{given}.model", target="both"
        )
        assert table["information"].to_list() == pytest.approx(pinned[given], abs=1e-3)


def test_a_model_that_needs_a_missing_view_says_so(monkeypatch):
    monkeypatch.delitem(VIEWS, "echo")
    with pytest.raises(mg.MelographError, match="needs the view 'echo'"):
        mg.load_predictor(STORED / "v3" / "surprisal-all.model")


@pytest.mark.parametrize(
    "anchor",
    [
        lambda tunes: np.arange(len(tunes.notes)),  # the note itself
        lambda tunes: np.arange(len(tunes.notes)) - 1,  # for a first note, in the melody before
        lambda tunes: np.full(len(tunes.notes), -2),
        lambda tunes: np.array([NO_NOTE]),
    ],
)
def test_an_anchor_must_be_an_earlier_note_of_the_melody(add_view, anchor):
    add_view(anchor)
    with pytest.raises(mg.MelographError, match="anchor of the view 'new'"):
        with_the_new_view([[60, 62], [64, 65]])


def test_an_anchor_is_shown_no_pitch(add_view):
    shown = []
    add_view(lambda tunes: shown.extend(tunes.notes["pitch"]) or three_back(tunes))
    with_the_new_view([[60, 62]])
    assert shown == [0, 0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda settings: settings["experts"][0].update(given=["weather"]), "needs the fact 'weather'"),
        (lambda settings: settings["experts"][0].update(long=1000), "orders"),
        (lambda settings: settings["experts"][0].update(remembers=["contour"]), "can remember"),
        (lambda settings: settings["experts"][0].update(name="interval"), "name of its own"),
        (lambda settings: settings["weights"].update(pitch=[0.0]), "damaged"),
        (lambda settings: settings["weights"]["pitch"].__setitem__(0, float("nan")), "damaged"),
    ],
)
def test_experts_that_cannot_run_are_refused(tmp_path, change, words):
    with pytest.raises(mg.MelographError, match=words):
        mg.load_predictor(rewritten(VERSION_2, tmp_path / "model", change))


def test_an_old_model_may_hold_idle_settings(tmp_path):
    path = rewritten(
        STORED / "surprisal-v1-ppm.model",
        tmp_path / "model",
        lambda settings: settings.update(memory="short"),
    )
    assert mg.load_predictor(path).options == mg.PPMSettings("short", "both")


def test_kernels_are_cached_under_a_digest_of_their_callees(tmp_path, monkeypatch):
    callers = {
        ppm_kernel.predict_rows: ["tree.py"],
        naming_kernel.name_notes: ["tree.py"],
        linear_kernel.walk: ["tree.py", "naming_kernel.py", "hearing.py"],
    }
    digests = {kernel: [cell.cell_contents for cell in kernel.py_func.__closure__] for kernel in callers}
    assert digests == {kernel: [callees.digest_of(*names)] for kernel, names in callers.items()}

    for module in (naming_kernel, hearing):
        shutil.copy(module.__file__, tmp_path)
    (tmp_path / "tree.py").write_text("edited")
    monkeypatch.setattr(callees, "files", lambda _: tmp_path)
    assert all([callees.digest_of(*names)] != digests[kernel] for kernel, names in callers.items())


# Threads, copies and the order of the inputs


@pytest.mark.parametrize("predictor", ["mixture", "ppm"])
def test_a_thread_never_sees_what_another_holds_out(kinder, predictor):
    model = mg.train_predictor(kinder[:10], predictor=predictor)
    expected = bits(kinder[20], model=model)
    with ThreadPoolExecutor(1) as pool:
        with model.without(np.arange(8)):
            meanwhile = pool.submit(bits, kinder[20], model=model)
            time.sleep(0.1)
        assert meanwhile.result() == expected


@pytest.mark.parametrize("predictor", ["mixture", "ppm"])
def test_threads_share_a_predictor(kinder, predictor):
    model = mg.train_predictor(kinder[:12], predictor=predictor)

    def work(number):
        # Some of these are training pieces, which are held out for a while.
        if number % 3:
            return bits(kinder[number : number + 6], model=model)
        return mg.suggest(kinder[number], model, count=1).rows()

    expected = [work(number) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == expected


@pytest.mark.parametrize("options", PREDICTORS)
def test_a_copy_has_the_same_values_and_counts_of_its_own(kinder, options):
    model = mg.train_predictor(kinder[:10], **options)
    expected = bits(kinder[20], model=model)
    with model.without(np.arange(8)):
        assert bits(kinder[20], model=model) != expected
        for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            assert bits(kinder[20], model=twin) == expected


@pytest.mark.parametrize("options", PREDICTORS)
def test_the_order_of_the_pieces_changes_no_value(kinder, options):
    corpus = kinder[:20]
    shuffled = corpus[np.random.default_rng(0).permutation(20)]
    assert bits(kinder[30], train=corpus, **options) == bits(kinder[30], train=shuffled, **options)
    first, second = (mg.surprisal(one, folds=3, **options) for one in (corpus, shuffled))
    assert second["piece"].unique(maintain_order=True).equals(shuffled.pieces["piece"])
    assert first.sort("piece", "index").equals(second.sort("piece", "index"))


def test_the_seed_chooses_the_folds(kinder):
    for options in ({"folds": 2, "predictor": "ppm"}, {"folds": 2, "given": "pitch"}):
        assert (
            bits(kinder[:8], **options)
            == bits(kinder[:8], seed=0, **options)
            != bits(kinder[:8], seed=1, **options)
        )


@pytest.mark.parametrize("predictor", ["mixture", "ppm"])
def test_a_twin_in_another_fold_or_key_is_left_out_and_told_of(predictor):
    tune = [60, 62, 64, 60, 67]
    other = [60, 59, 57, 59]
    with collecting() as notices:
        values = bits(
            melodies([tune, [pitch + 2 for pitch in tune], other]),
            folds=3,
            split="random",
            predictor=predictor,
        )
    assert [(notice.kind, notice.count) for notice in notices] == [("in training", 2)]
    assert values[:5] == pytest.approx(bits(melodies([tune]), train=melodies([other]), predictor=predictor))


def test_the_parts_of_a_piece_are_learned_and_left_out_together():
    def duet(upper, lower):
        return abc(f"V:1\n{upper}\nV:2\n{lower}")

    training = duet("c d e f", "C, G, E, G,")
    model = mg.train_predictor(training, lines="parts", predictor="ppm")
    assert len(model.training) == 2
    # It shares only its top line, and yet nothing is left to learn from: all 128 pitches are equally likely.
    assert bits(duet("c d e f", "C, C, D, A,"), model=model, lines="parts") == pytest.approx([7] * 8)
    tested = duet("c c d f", "C, C, D, A,")
    assert bits(tested, train=training, lines="parts", predictor="ppm") == bits(
        tested, model=model, lines="parts"
    )


# Options


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "exactly one"),
        ({"train": "missing", "folds": 2}, "exactly one"),
        ({"model": VERSION_2, "folds": 2}, "exactly one"),
        ({"folds": 1}, "at least 2"),
        ({"model": VERSION_2, "save": "other"}, "`save`"),
        ({"model": VERSION_2, "predictor": "ppm"}, "predictor=ppm"),
        ({"model": VERSION_2, "predictor": mg.PPMSettings()}, "predictor=ppm"),
        ({"model": VERSION_2, "given": "pitch"}, "given=pitch"),
        ({"model": STORED / "surprisal-v1-ppm.model", "given": "all"}, "`given`"),
        ({"model": STORED / "surprisal-v1-ppm.model", "predictor": mg.PPMSettings()}, "other settings"),
        ({"model": 3}, "`model`"),
        ({"folds": 2, "predictor": "ppm", "given": "pitch"}, "`given`"),
        ({"folds": 2, "predictor": "lstm"}, "unknown predictor"),
        ({"folds": 2, "predictor": mg.PPMSettings(target="onset"), "distributions": True}, "onsets alone"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused_before_reading(options, words):
    with pytest.raises(UsageError, match=words):
        mg.surprisal("missing", **options)


def test_training_refuses_given_with_ppm_and_folds_need_pieces(kinder):
    with pytest.raises(UsageError, match="`given`"):
        mg.train_predictor("missing", predictor="ppm", given="all")
    with pytest.raises(mg.MelographError, match="3 folds need"):
        mg.surprisal(kinder[:2], folds=3)
    with pytest.raises(mg.MelographError, match="no pieces"):
        mg.surprisal(kinder[:2], train=kinder[:0])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("surprisal --model m --save other", "--save"),
        ("surprisal --folds 2 --predictor ppm --given pitch", "--given"),
        ("surprisal --folds 2 --escape a", "--escape"),
        ("surprisal --folds 2 --no-update-exclusion", "--update-exclusion"),
        ("surprisal --folds 2 --back-off", "--back-off"),
        ("surprisal --folds 2 --idyom", "--idyom"),
        ("memory --profile --pool", "--pool"),
    ],
)
def test_the_commands_refuse_before_reading(cli, words, cause):
    run = cli(*words.split(), "missing")
    assert (run.status, cause in run.err) == (2, True)


def test_save_keeps_the_model_of_train_or_else_of_the_input(kinder, tmp_path):
    path = tmp_path / "model"
    options = {"given": "pitch", "seed": 3}
    tested = kinder[:4]
    training = kinder[4:20]
    assert bits(tested, train=training, save=path, **options) == bits(tested, train=training, **options)
    assert bits(tested, model=path) == bits(tested, train=training, **options)

    assert bits(training, save=path, **options) == bits(training, model=path)
    assert bits(tested, folds=2, save=path, **options) == bits(tested, folds=2, **options)
    assert len(mg.load_predictor(path).training) == 4


def test_save_spares_an_input(tmp_path):
    path = shutil.copy(STORED / "pieces.abc", tmp_path)
    for corpus, train in ((path, None), (STORED / "pieces.abc", path)):
        with pytest.raises(UsageError, match="one of the inputs"):
            mg.surprisal(corpus, train=train, save=path)
