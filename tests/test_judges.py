"""The judges outside melograph: a model on a server, and the files of answers and keys."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import melograph as mg
from melograph.generation import chat
from melograph.generation.llm_judge import verdict_of

COMMAND = "blind-test corpus:kinder --generator first-order --trials 2 --judge llm --judge-model m -o -"
STORED = Path(__file__).parent / "stored"


def says(text, finish="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


@pytest.fixture
def server(monkeypatch):
    """A stand-in for a chat server, which gives the replies in its list and then refuses."""
    seen = SimpleNamespace(replies=[], headers=[], waits=[])
    monkeypatch.setattr(chat, "time", SimpleNamespace(sleep=seen.waits.append))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            seen.headers.append(str(self.headers))
            status, body = (
                seen.replies.pop(0) if seen.replies else (401, {"error": self.headers["Authorization"]})
            )
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if status == 429:
                self.send_header("Retry-After", "3")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        seen.url = f"http://127.0.0.1:{httpd.server_port}/v1"
        yield seen
        httpd.shutdown()


@pytest.mark.parametrize(
    ("reply", "side"),
    [
        ("B", "B"),
        ("**A**", "A"),
        ("b.", "B"),
        ("Melody A.", "A"),
        ("Final answer: B", "B"),
        ("A wanders.\n\n**Final Answer:** B", "B"),
        ("The answer is (B) because A leaps.", "B"),
        ("The answer is B because A leaps.", "B"),
        (r"So it is $\boxed{B}$.", "B"),
        (r"\boxed{\text{A}}", "A"),
        ('{"answer": "A"}', "A"),
        ("B\n\nA has odd leaps.", "B"),
        ("A melody is hard to judge.", None),
        ("Answer: A melody by a person has phrases.", None),
        ("The answer is A or B.", None),
        ("Answer: Both", None),
        ("A\nB", None),
    ],
)
def test_a_reply_names_its_side(reply, side):
    assert verdict_of(reply) == side


def test_the_llm_judge_abstains_resumes_and_keeps_its_key(cli, server, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("MELOGRAPH_JUDGE_KEY", "sk-own")
    arguments = [*COMMAND.split(), "--answers", tmp_path / "kept.json", "--base-url"]
    server.replies += [says("<think>Answer: B?</think>A"), says("A melody is hard to judge.")]
    stopped = cli(*arguments, server.url)
    assert (stopped.status, "401" in stopped.err, "sk-own" in stopped.err, server.waits) == (
        1,
        True,
        False,
        [],
    )
    assert all("sk-own" in headers and "private" not in headers for headers in server.headers)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot be reached" in cli(*arguments, f"http://127.0.0.1:{deaf.getsockname()[1]}/v1").err
    server.replies += [says("**B**"), says("Answer: A.")]
    table = cli(*arguments, server.url).table()
    assert table["answer"].to_list() == ["A", None, "B", "A"]
    (key,) = tmp_path.glob("key-*.json")
    assert (
        cli("blind-test", "--answers", tmp_path / "kept.json", "--key", key, "-o", "-").table().equals(table)
    )


@pytest.mark.parametrize(
    ("failure", "waits"),
    [
        ((429, {}), [3, 3, 4, 8, 16, 32]),
        ((500, {}), [1, 2, 4]),
        ((200, {"error": {"message": "overloaded"}}), [1, 2, 4]),
        (says("A", "length"), [1, 2, 4]),
        (says("<think>A"), [1, 2, 4]),
        (says(None), [1, 2, 4]),
    ],
)
def test_a_failure_is_tried_again_then_reported_and_never_saved(cli, server, tmp_path, failure, waits):
    server.replies += [failure, says("B"), *[failure] * 10]
    run = cli(*COMMAND.split(), "--answers", tmp_path / "kept.json", "--base-url", server.url)
    assert (run.status, "1 trial(s) are finished" in run.err, server.waits[1:]) == (1, True, waits)
    assert json.loads((tmp_path / "kept.json").read_text())["answers"] == {"1": "B"}


def test_each_key_goes_only_where_it_belongs(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    monkeypatch.delenv("MELOGRAPH_JUDGE_KEY", raising=False)
    assert chat.key_for("https://API.openai.com/v1") == "theirs"
    for url in (
        "http://api.openai.com/v1",
        "https://api.openai.com@example.org",
        "https://example.org/api.openai.com",
    ):
        assert chat.key_for(url) is None
    monkeypatch.setenv("MELOGRAPH_JUDGE_KEY", "own")
    assert chat.key_for("https://example.org") == chat.key_for("http://localhost:1") == "own"
    with pytest.raises(mg.MelographError, match="unencrypted"):
        chat.key_for("http://example.org")


@pytest.mark.parametrize("n_pieces", [None, 30])
def test_version_1_answers_keep_their_score_though_there_are_now_fewer_trials(n_pieces):
    trials = mg.blind_trials(mg.read("corpus:bach")[:n_pieces], generator="first-order", trials=12, seed=3)
    assert (trials.key.height < 24) == (n_pieces is not None)
    answers = mg.saved_answers(trials, STORED / "answers-v1.json")
    assert answers == [*"AAB" * 7, "A", None, None]
    outcome = trials.score(answers)
    # As melograph 0.1.0 gave them.
    assert "".join(outcome.table["real"]) == "BABABBABBBABBAAAAABAABBA"
    assert outcome.summary["accuracy"].to_list() == pytest.approx([6 / 11, 6 / 11])


def test_version_2_answers_are_scored_by_their_key(tmp_path):
    outcome = mg.score_answers(STORED / "v2" / "answers.json", STORED / "v2" / "key.json")
    assert outcome.table["correct"].to_list() == [True, False, None, True]
    assert outcome.summary["accuracy"].to_list() == [0.5, 1]
    (tmp_path / "other.json").write_text('{"version": 2, "trials": "0", "answers": {}}')
    for answers, words in (
        (tmp_path / "other.json", "key-0.json"),
        (STORED / "answers-v1.json", "has no key"),
    ):
        with pytest.raises(mg.MelographError, match=words):
            mg.score_answers(answers, STORED / "v2" / "key.json")
