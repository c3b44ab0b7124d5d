"""No option or input is silently misread, ignored or allowed to stop the rest."""

import numpy as np
import pytest
from scipy.io import savemat

import melograph as mg


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two labels of six random tunes of 40 notes."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for label, letters in (("low", "CDEFG"), ("high", "cegab")):
        (tmp_path / "tunes" / label).mkdir(parents=True)
        for number in range(6):
            notes = "".join(rng.choice(list(letters), 40))
            (tmp_path / "tunes" / label / f"{number}.abc").write_text(f"X:1\nK:C\n{notes}\n")
    return tmp_path / "tunes"


def test_train_takes_every_file_of_a_glob(cli, folder):
    piece, files = folder / "high/0.abc", sorted((folder / "low").iterdir())
    spread = cli("surprisal", piece, "--train", *files, "-o", "-")
    assert spread.table().height == 40
    assert spread.out == cli("surprisal", "--train", folder / "low", piece, "-o", "-").out


def test_a_saved_model_refuses_other_settings(cli, folder):
    cli("surprisal", folder, "--save", "notes.model", "--folds", 2)
    cli("classify", folder, "--save", "style.model")
    for words, status in (
        ("surprisal --model notes.model --given all --predictor mixture", 0),
        ("surprisal --model notes.model --given pitch", 2),
        ("surprisal --model notes.model --predictor ppm --order 1", 2),
        ("suggest --model notes.model --given pitch", 2),
        ("classify --model style.model --features full", 0),
        ("classify --model style.model --features pitch", 2),
    ):
        assert cli(*words.split(), folder / "low/0.abc").status == status, words


def test_a_matrix_among_scores_is_skipped_only_where_notes_are_needed(cli, folder):
    savemat(folder / "ring.mat", {"ring": np.roll(np.eye(4), 1, axis=1)})
    notes, measures = cli("notes", folder, "-o", "-"), cli("analyze", folder, "-o", "-")
    assert (notes.status, notes.table().height, "ring" in notes.err) == (3, 12 * 40, True)
    assert (measures.status, measures.table().height) == (0, 13)


def test_a_one_note_piece_is_left_out_and_not_guessed_at(folder):
    (folder / "low/tiny.abc").write_text("X:1\nK:C\nC\n")
    corpus = mg.read(folder)
    assert mg.classify(corpus).table.height == 12
    assert mg.compare(corpus, match_length=True).length == 24
    with pytest.raises(mg.MelographError, match="long enough"):
        mg.similar(mg.read(folder / "low/tiny.abc"), corpus)


def test_swaps_reach_the_nulls_of_windows(cli):
    words = ("analyze", "corpus:monteverdi", "--window", 400, "--nulls", 2, "-o", "-", "--swaps")
    assert cli(*words, 1).out != cli(*words, 20).out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("analyze --step 4", "--step needs"),
        ("analyze --per node --nulls 3", "--nulls"),
        ("blind-test --answers saved.json", "--answers"),
        ("generate --length 1 --first C4 --last C5", "one note"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(cli, folder, words, cause):
    run = cli(*words.split(), folder)
    assert (run.status, cause in run.err) == (2, True)
