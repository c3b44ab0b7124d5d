"""Coupling, transfer, imitation, motion and entries, on duets whose truth is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scores import abc

import melograph as mg

SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def voice(pitch, start=0, lengths=1.0):
    lengths = np.broadcast_to(lengths, len(pitch)).astype(float)
    return pl.DataFrame(
        {"pitch": np.asarray(pitch, int), "onset": start + np.cumsum(lengths) - lengths, "duration": lengths}
    )


def ensemble(*voices, piece="a"):
    return mg.from_frame(
        pl.concat(one.with_columns(part=n, piece=pl.lit(piece)) for n, one in enumerate(voices))
    )


def dice(seed, n=800):
    """Any of eight pitches, and so three bits a note."""
    return np.random.default_rng(seed).integers(60, 68, n)


def balanced(values, n):
    """Random draws that even out every forty, so that a walk made of them stays in range."""
    blocks = np.resize(values, (n // 40, 40))
    return np.random.default_rng(0).permuted(blocks, axis=1).ravel()


def in_c(steps):
    return 60 + 12 * (np.asarray(steps) // 7) + SCALE[np.asarray(steps) % 7]


def test_independent_voices_tell_each_other_nothing():
    pairs = mg.counterpoint(ensemble(voice(dice(0)), voice(dice(1) - 12))).pairs
    assert pairs["transfer"].to_list() == pytest.approx([0, 0], abs=0.01)
    assert pairs["coupling"].to_list() == pytest.approx([0, 0], abs=0.03)
    assert pairs["lag"].is_null().all()


def test_an_exact_canon_gives_the_follower_s_whole_entropy():
    result = mg.counterpoint(ensemble(voice(dice(0)), voice(dice(0) - 7, start=5)))
    forward, back = result.pairs.iter_rows(named=True)
    assert (forward["transfer"], forward["entropy"]) == pytest.approx((3, 3), abs=0.12)
    assert (forward["transfer_p"] < 1e-6, back["transfer"]) == (True, pytest.approx(0, abs=0.01))
    whole = result.pieces.row(0, named=True)
    assert whole["surprisal_together"] == pytest.approx(whole["surprisal_apart"] / 2, abs=0.03)


def test_any_rule_from_the_source_s_last_move_is_transfer():
    rises = balanced([True, False], 880)
    source = 60 + np.cumsum(np.where(rises, 1, -1))
    target = 60 + np.cumsum(np.where(np.roll(rises, 1), -2, 2))
    assert mg.counterpoint(ensemble(voice(source), voice(target))).pairs["transfer"][0] > 0.85


def test_voices_that_mirror_each_other_share_their_whole_move():
    moves = balanced([-2, -1, 1, 2], 400)
    pair = mg.counterpoint(ensemble(voice(70 + np.cumsum(moves)), voice(50 - np.cumsum(moves)))).pairs.row(
        0, named=True
    )
    assert (pair["coupling"], pair["contrary"]) == (pytest.approx(2, abs=0.05), 1)
    assert pair["coupling_p"] < 0.001


@given(st.integers(1, 32), st.integers(-19, 19), st.booleans(), st.integers(0, 99))
def test_a_planted_canon_gives_its_leader_lag_and_interval(eighths, interval, from_below, seed):
    rng = np.random.default_rng(seed)
    tune = in_c(np.cumsum(rng.choice([-3, -2, -1, -1, 1, 1, 2, 3], 80)) % 14)
    lengths = rng.choice([0.5, 1, 1, 2], 80)
    voices = [voice(tune, 0, lengths), voice(tune + interval, eighths / 2, lengths)]
    result = mg.counterpoint(ensemble(*voices[:: 1 - 2 * from_below]), nulls=0)
    strongest = result.pairs.sort("transfer").select("source", "lag", "interval").row(-1)
    assert strongest == (from_below, eighths / 2, interval)
    assert result.pieces["leader"][0] == from_below


def test_a_canon_by_scale_steps_played_by_hand():
    rng = np.random.default_rng(0)
    steps = np.cumsum(rng.choice([-2, -1, 1, 2], 120)) % 10
    voices = [voice(in_c(steps + 4)), voice(in_c(steps), start=4)]
    loose = [
        one.with_columns(pl.col("onset") + 0.1 + rng.normal(0, 0.02, 120), duration=0.8) for one in voices
    ]
    assert mg.counterpoint(ensemble(*loose)).pairs.select("lag", "interval").row(0) == (4, -7)


def test_unrelated_tunes_are_seldom_significant(six):
    tunes = [
        t.select("pitch", "onset", "duration") for t in six.where("label=ryans").table().partition_by("piece")
    ]
    duets = [ensemble(tunes[n], tunes[n - 7], piece=str(n)) for n in range(len(tunes))]
    pairs = mg.counterpoint(mg.Corpus.concat(duets), lines="parts").pairs
    assert 0.005 < (pairs["transfer_p"] < 0.05).mean() < 0.08
    assert (pairs["coupling_p"] < 0.05).mean() < 0.08


def test_the_lead_passes_from_one_voice_to_the_other():
    first, second = dice(0, 60), dice(1, 60)
    upper = pl.concat([voice(first), voice(second, start=66)])
    lower = pl.concat([voice(first - 12, start=2), voice(second - 12, start=64)])
    lead = mg.counterpoint(ensemble(upper, lower)).lead
    assert lead.select("bar", "leader", "follower").rows() == [
        (1 + 4 * n, n // 4, 1 - n // 4) for n in range(8)
    ]


def test_motions_and_vertical_intervals():
    duet = abc("V:1\nc d e e|f g g c'|\nV:2\nC B, C G,|A, E2 E|")
    result = mg.counterpoint(abc("V:1\nc d e e|f g g c'|c'4|\nV:2\nC B, C G,|A, E2 E|E2 E2|"))
    # Contrary, parallel, oblique, parallel, similar, and the last leap over a repeated note.
    shares = result.pairs.select("contrary", "oblique", "similar", "parallel").row(0)
    assert shares == pytest.approx(np.array([1, 2, 1, 2]) / 6)
    counts = dict(result.intervals.filter(pl.col("count") > 0)["name", "count"].rows())
    assert counts == {"P1": 1, "m3": 3, "M3": 1, "M6": 1, "m6": 4}
    assert mg.counterpoint(duet).pairs["reason"][0] == "too short: a voice has under 8 notes"


def test_a_doubling_is_no_canon_even_where_the_tune_repeats():
    tune = np.concatenate([np.tile(dice(seed, 8), 3) for seed in range(12)])
    pairs = mg.counterpoint(ensemble(voice(tune + 12), voice(tune), voice(dice(99, len(tune)) - 20))).pairs
    doubled = pairs.filter(pl.col("source") + pl.col("target") == 1)
    assert doubled.select("doubling", "transfer", "lag").rows() == [(1, 0, None)] * 2
    assert pairs.filter(source=2)["doubling"].max() < 0.05


def test_what_cannot_be_measured_has_a_reason():
    solo = ensemble(voice(dice(0, 20)), piece="solo")
    in_turn = ensemble(voice(dice(0, 20)), voice(dice(0, 20), start=20), piece="in turn")
    result = mg.counterpoint(mg.Corpus.concat([solo, in_turn]))
    assert result.pairs.select("source", "transfer", "coupling", "lag").rows() == [
        (n, None, None, None) for n in (None, 0, 1)
    ]
    reasons = ["one voice: a single line has no counterpoint", "the voices never sound together"]
    assert (
        result.pairs["reason"].unique(maintain_order=True).to_list()
        == result.pieces["reason"].to_list()
        == reasons
    )
    assert mg.counterpoint(solo).intervals.is_empty()
    assert mg.counterpoint(solo).lead.is_empty()


@pytest.mark.parametrize("table", ["pairs", "pieces", "lead", "intervals"])
def test_batches_threads_and_keys_change_nothing(table, six):
    corpus = six.where("label=palestrina")[:3]
    moved = mg.from_frame(corpus.table().with_columns(pl.col("pitch") + 3))
    each = pl.concat(getattr(mg.counterpoint(moved[n], jobs=1), table) for n in range(3))
    assert_frame_equal(getattr(mg.counterpoint(corpus, jobs=2), table), each)


def test_compare_and_trend_take_the_measures():
    def duet(n):
        # The later a piece is, the more often its lower voice moves with the upper.
        upper = dice(n, 120)
        follows = np.repeat(np.random.default_rng(n).random(12) < n / 12, 10)
        return ensemble(voice(upper), voice(np.where(follows, upper, dice(50 + n, 120)) - 16), piece=f"p{n}")

    corpus = mg.Corpus.concat([duet(n) for n in range(12)])
    corpus = corpus.with_columns(
        label=pl.Series(["a"] * 6 + ["b"] * 6), date=pl.Series(range(1700, 1820, 10)).cast(pl.String)
    )
    result = mg.compare(corpus, measures=["coupling", "parallel"])
    assert (
        result.pieces["coupling"].sort().to_list()
        == mg.counterpoint(corpus).pieces["coupling"].sort().to_list()
    )
    assert (result.effects["difference_equal"] < 0).all()
    assert (result.effects["p_equal"] < 0.05).all()
    assert mg.trend(corpus, measures=["parallel", "entropy"]).summary["ci_low"][0] > 0
    assert mg.course(corpus, measures="coupling").curves["mean"].is_not_null().all()


SUBJECT = np.array([0, 4, 5, 4, 2, 3, 1, 2, -1, 0, 2, 1])
LENGTHS = np.array([1, 1.5, 0.5, 0.5, 0.5, 1, 0.25, 0.25, 0.5, 1, 0.5, 0.5])


@pytest.fixture(scope="module")
def fugue():
    """Three voices of random filling, with entries at known places. Each is (line, onset, form, stretto)."""
    rng = np.random.default_rng(0)
    answer = np.append(4, SUBJECT[1:] + 3)
    plan = [
        (1, 0, "real", False, SUBJECT, 1),
        (0, 8, "tonal", False, answer + 7, 1),
        (2, 20, "real", False, SUBJECT - 14, 1),
        (0, 40, "inverted", False, 14 - SUBJECT, 1),
        (2, 60, "augmented", False, SUBJECT - 10, 2),
        (1, 90, "real", False, SUBJECT + 1, 1),
        (0, 92, "real", True, SUBJECT + 12, 1),
    ]
    voices = []
    for line, height in enumerate((12, 2, -10)):
        stretches = []
        for _, onset, _, _, steps, tempo in (entry for entry in plan if entry[0] == line):
            if stretches:
                end = stretches[-1]["onset"][-1] + stretches[-1]["duration"][-1]
                stretches.append(voice(in_c(height + rng.integers(-3, 4, int(onset - end) - 1)), end))
            stretches.append(voice(in_c(steps), onset, tempo * LENGTHS))
        voices.append(pl.concat(stretches))
    return ensemble(*voices), [entry[:4] for entry in plan]


def test_entries_in_every_form(fugue):
    corpus, plan = fugue
    found = mg.entries(corpus)
    assert found.select("line", "onset", "form", "stretto").rows() == plan
    assert found.select("subject", "bar", "beat", "interval").row(2) == (0, 6, 1, -24)


def test_entries_in_one_merged_part(fugue):
    corpus, plan = fugue
    assert mg.entries(corpus.merge_parts()).select("onset", "form").rows() == [entry[1:3] for entry in plan]


def test_a_given_motif_is_searched_for(fugue, tmp_path, cli):
    corpus, plan = fugue
    voice(in_c(SUBJECT + 2), 0, LENGTHS).write_csv(tmp_path / "subject.csv")
    mg.write_corpus(corpus, tmp_path / "in.parquet")
    found = cli(
        "counterpoint", tmp_path / "in.parquet", "--subject", tmp_path / "subject.csv", "-o", "-"
    ).table()
    assert found["onset"].to_list() == [entry[1] for entry in plan]
    tune = voice([60, 62, 64, 60, 67, 69, 71, 67], lengths=[1, 1, 1, 1, 1, 3, 1, 1])
    assert mg.entries(tune, subject="C4 D4 E4 C4")["onset"].to_list() == [0, 4]
    assert mg.entries(tune, subject="C4:1 D4:3 E4:1/1 C4:1.0")["onset"].to_list() == [4]


@pytest.mark.parametrize(
    "subject", ["C4 D4", "C D E", "C4:1 D4 E4", "C4:0 D4:1 E4:1", "missing.krn", "C4:1/0 D4 E4"]
)
def test_a_motif_that_cannot_be_read_is_refused(subject, cli):
    run = cli("counterpoint", "corpus:kinder", "--subject", subject)
    assert (run.status, "--subject" in run.err) == (2, True)


def test_chorales_have_hardly_any_subject(six):
    assert mg.entries(six.where("label=bach")[:60])["piece"].n_unique() <= 5


def test_the_command_prints_and_draws(fugue, tmp_path, cli):
    mg.write_corpus(fugue[0], path := tmp_path / "in.parquet")
    columns = ["piece", "label", "source", "target", "coupling", "transfer", "transfer_p", "lag", "interval"]
    assert cli("counterpoint", path, "-o", "-").table().columns[:9] == columns
    assert "Who leads" in cli("counterpoint", path).out
    assert "inverted" in cli("counterpoint", path, "--table", "entries").out
    for table, words in {"pairs": "a", "entries": "S aug"}.items():
        assert cli("counterpoint", path, "--table", table, "-o", tmp_path / "out.svg").status == 0
        assert f">{words}<" in (tmp_path / "out.svg").read_text("utf-8")


def test_the_study_finds_canons_and_not_strangers():
    def duet(n):
        lower = dice(n, 100) if n % 2 else dice(50 + n, 100)
        return ensemble(voice(dice(n, 100)), voice(lower - 12, start=2), piece=f"p{n}")

    corpus = mg.Corpus.concat([duet(n) for n in range(10)]).with_columns(
        label=pl.Series(["strangers", "canons"] * 5)
    )
    claims = mg.reproduce("counterpoint", scores=corpus).claims
    assert claims["verdict"][1] == "holds in part"
    assert (claims["ours"][3].startswith("canons"), claims["verdict"][3]) == (True, "holds")
