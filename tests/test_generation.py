import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scores import abc, column, melodies

import melograph as mg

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
    first, second = (mg.generate(kinder[:40], generator=generator, rhythm_from=abc(m, RHYTHM[1])) for m in (RHYTHM[0], RHYTHM[0].replace("A", "F")))  # fmt: skip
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
    assert trials.score(["A"] * 200).summary["position_p"].max() == pytest.approx(2 * 0.5**100)


@pytest.fixture
def server():
    """A stand-in for a chat server, which gives the replies in its list and then refuses."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if replies else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            body = (
                {"choices": [{"message": {"content": replies.pop(0)}}]}
                if replies
                else {"error": self.headers["Authorization"]}
            )
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}/v1", replies
        httpd.shutdown()


def test_the_llm_judge_abstains_resumes_and_hides_its_key(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    url, replies = server
    command = "blind-test corpus:kinder --generator first-order --trials 2 --judge llm --judge-model m -o -"
    arguments = [*command.split(), "--answers", tmp_path / "kept.json", "--base-url"]
    replies += ["A", "A melody is hard to judge."]
    stopped = cli(*arguments, url)
    assert (stopped.status, "401" in stopped.err, "sk-secret" in stopped.err) == (1, True, False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot be reached" in cli(*arguments, f"http://127.0.0.1:{deaf.getsockname()[1]}/v1").err
    replies += ["**B**", "Answer: A."]
    assert cli(*arguments, url).table()["answer"].to_list() == ["A", None, "B", "A"]


@pytest.mark.parametrize("version", [1, 2])
def test_stored_answers_keep_their_score(version):
    trials = mg.blind_trials(mg.read("corpus:bach"), generator="first-order", trials=12, seed=3)
    answers = mg.saved_answers(trials, Path(__file__).parent / "stored" / f"answers-v{version}.json")
    assert answers == [*"AAB" * 7, "A", None, None]
    # As melograph 0.1.0 gave them.
    assert "".join(trials.key["real"]) == "BABABBABBBABBAAAAABAABBA"
    assert trials.score(answers).summary["accuracy"].to_list() == pytest.approx([6 / 11, 6 / 11])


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
