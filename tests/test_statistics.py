"""The statistics, against closed forms and SciPy, and the tables that `compare` and `null_summary` make of them."""

from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

import melograph as mg
from melograph.notices import collecting
from melograph.stats.chance import against_chance
from melograph.stats.groups import (
    any_difference,
    cliffs_deltas,
    false_discovery_rates,
    hedges_g,
    holm,
    rank_tests,
)
from melograph.stats.intervals import exact_interval
from melograph.stats.resampling import bootstrap_interval, spearman


def rng():
    return np.random.default_rng(0)


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (1, 5), (4, 5), (5, 5), (17, 60)])
def test_the_exact_interval(successes, trials):
    assert exact_interval(successes, trials) == pytest.approx(
        stats.binomtest(successes, trials).proportion_ci()
    )


def test_hedges_g():
    # The means are 7 and 2. Squared deviations sum to 8 and 2, over 3 degrees of freedom.
    expected = 5 / np.sqrt(10 / 3) * (1 - 3 / 11)
    found = hedges_g(np.array([5, 7, 9, 1, 3]), np.array([0, 0, 0, 1, 1]))
    assert found.ravel() == pytest.approx([0, expected, -expected, 0])
    assert np.isnan(hedges_g(np.array([1, 2]), np.array([0, 1]))).all()


@given(st.lists(st.integers(1, 14), min_size=2, max_size=4), st.sampled_from([3, 10**9]), st.integers(0, 99))
def test_all_pairs_at_once_agree_with_scipy(sizes, n_levels, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).integers(0, n_levels, len(groups)).astype(float)
    samples = [values[groups == group] for group in range(len(sizes))]
    p, deltas = rank_tests(values, groups), cliffs_deltas(values, groups)
    for first, second in permutations(range(len(sizes)), 2):
        expected = stats.mannwhitneyu(samples[first], samples[second]).pvalue
        assert p[first, second] == pytest.approx(np.nan_to_num(expected, nan=1))
        assert deltas[first, second] == pytest.approx(
            np.sign(np.subtract.outer(samples[first], samples[second])).mean()
        )
    if np.ptp(values):
        assert any_difference(values, groups) == pytest.approx(stats.kruskal(*samples).pvalue)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_false_discovery_rates_agree_with_scipy(p_values):
    found = false_discovery_rates(np.array([*p_values, np.nan]))
    assert found[:-1] == pytest.approx(stats.false_discovery_control(p_values))


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005])) == pytest.approx([0.06, 0.03, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_stepwise_procedure_rejects(p_values, level):
    left = sorted(p_values)
    while left and left[0] * len(left) <= level:
        left.pop(0)
    corrected = holm(np.array(p_values))
    assert (corrected > level).tolist() == [p in left for p in p_values]
    assert (corrected <= 1).all()


def test_the_bootstrap_of_a_share_is_binomial():
    # So many cases that the resamples come in several lots.
    shares = np.repeat([[1.0, 10.0], [0.0, 0.0]], [100, 300], axis=0)
    expected = stats.binom.ppf([0.025, 0.975], 400, 1 / 4) / 400
    interval = np.array(bootstrap_interval(shares, rng()))
    assert interval[:, 0] == pytest.approx(expected, abs=0.004)
    assert interval[:, 1] == pytest.approx(10 * interval[:, 0])
    assert np.isnan(bootstrap_interval(column(1), rng())).all()


def test_spearman_against_every_permutation():
    values = np.array([[1, 2, 3, 4, 5], [2, 1, 4, 4, 9], [5, 3, 4, 1, 2]], float).T
    found = spearman(values, rng())
    assert found.rho == pytest.approx(stats.spearmanr(values).statistic)
    ranks = stats.rankdata(values, axis=0).T
    for first, second in permutations(range(3), 2):
        by_chance = np.corrcoef(ranks[second], list(permutations(ranks[first])))[0, 1:]
        exact = np.mean(np.abs(by_chance) >= abs(found.rho[first, second]) - 1e-9)
        assert found.p[first, second] == pytest.approx(exact, abs=0.025)


def test_spearman_at_its_limits():
    rising = np.arange(300.0)
    found = spearman(np.column_stack((rising, -rising, np.ones(300), (rising - 149.5) ** 2)), rng())
    assert (found.p[0, 1], found.p[0, 3]) == (1 / 2000, 1)
    assert np.isnan([found.rho[0, 2], found.p[0, 2], found.p[0, 0]]).all()
    assert np.isnan(spearman(np.eye(2), rng())).all()


def test_against_chance():
    draws = np.tile(np.arange(1.0, 10), (5, 1))
    found = against_chance(np.array([0, 2, 5, 8.5, np.nan]), draws)
    assert found.sd == pytest.approx([np.sqrt(7.5)] * 5)
    assert found.z * found.sd == pytest.approx([-5, -3, 0, 3.5, np.nan], nan_ok=True)
    assert found.p == pytest.approx([0.2, 0.6, 1, 0.4, np.nan], nan_ok=True)


def test_draws_that_differ_by_rounding_give_no_z():
    draws = np.array([[1e-13] * 8 + [2e-13], [-1e-13] * 9, [np.nan] * 9])
    found = against_chance(np.zeros(3), draws)
    assert np.isnan(found.z).all()
    assert found.p == pytest.approx([1, 1, np.nan], nan_ok=True)
    assert np.isnan(against_chance(np.zeros(1), np.ones((1, 1))).sd)
    assert against_chance(np.zeros(1), np.array([[0.0, 2]])).sd == pytest.approx([np.sqrt(2)])


NULLED = pl.DataFrame(
    {
        "entropy": [3.0, 3.0, 1.0, 3.0, 1.0, 2.0, None],
        "entropy_rewired": [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, None],
        "entropy_rewired_p": [0.02, 0.04, 0.02, 0.05, 0.5, 0.02, None],
    }
)


@pytest.mark.parametrize("convert", [pl.DataFrame, mg.to_pandas])
def test_the_summary_counts_pieces_above_and_below_their_nulls(convert):
    expected = {
        "measure": "entropy",
        "model": "rewired",
        "real": 13 / 6,
        "null": 2,
        "pieces": 6,
        "above": 2,
        "below": 1,
    }
    assert mg.null_summary(convert(NULLED)).to_dicts() == [pytest.approx(expected)]


def test_the_summary_lists_three_measures():
    summary = mg.null_summary(mg.analyze(mg.Sequences.from_lists(["abcacb"]), nulls=2, weighted=True))
    assert summary["measure"].unique(maintain_order=True).to_list() == [
        "entropy",
        "kl_divergence",
        "clustering",
    ]
    assert summary["model"].to_list() == ["random", "rewired", "shuffled"] * 3


TABLE = pl.DataFrame(
    {
        "piece": list("abcdefgh"),
        "label": ["high"] * 3 + ["low"] * 2 + ["high", "top", None],
        "transitions": [10, 30, 20, 10, 20, 10, 10, 10],
        "span": [5, 7, 9, 1, 3, None, 11, 0],
        "leaps": [3.0, 2, 1, 4, 5, 1, 1, 1],
    }
)
TWO_LABELS = TABLE.head(6)


def test_the_effects_of_a_comparison():
    effects = mg.compare_table(TWO_LABELS, ["span", "leaps"]).effects
    assert effects.select("measure", "label", "other").rows() == [
        ("span", "high", "low"),
        ("leaps", "high", "low"),
    ]
    expected = {
        "difference": 5,
        "cliffs_delta": 1,
        "hedges_g": 5 / np.sqrt(10 / 3) * 8 / 11,
        "p": 0.2,
        "p_holm": 0.4,
    }
    assert effects.select(*expected).row(0, named=True) == pytest.approx(expected)
    assert effects["hedges_g"][1] == pytest.approx(-2.5 / np.sqrt(2.5 / 3) * 8 / 11)


def test_a_comparison_corrects_by_holm_over_its_whole_table():
    # Groups of 3, 4 and 5 that do not overlap: each p is 2 over the ways to choose one group among the two.
    table = pl.DataFrame(
        {"piece": list("abcdefghijkl"), "label": list("xxxyyyyzzzzz"), "span": range(12), "transitions": 9}
    )
    effects = mg.compare_table(table, "span").effects
    assert effects.select("label", "other").rows() == [("x", "y"), ("x", "z"), ("y", "z")]
    assert effects["p"].to_list() == pytest.approx([2 / 35, 2 / 56, 2 / 126])
    assert effects["p_holm"].to_list() == pytest.approx([4 / 56, 4 / 56, 6 / 126])


def test_effects_go_by_measure_and_then_by_pair():
    effects = mg.compare_table(TABLE, ["span", "leaps"]).effects
    pairs = list(combinations(["high", "low", "top"], 2))
    expected = [(measure, *pair) for measure in ("span", "leaps") for pair in pairs]
    assert effects.select("measure", "label", "other").rows() == expected


def test_the_order_of_a_piece_s_rows_changes_nothing():
    windows = TABLE.with_columns(piece=pl.lit("one"), rests=pl.int_range(8))
    forward, backward = (
        mg.compare_table(rows, ["span", "leaps", "rests"]) for rows in (windows, windows.reverse())
    )
    assert_frame_equal(forward.pieces, backward.pieces)
    assert_frame_equal(forward.correlations, backward.correlations)


def test_the_summary_of_a_comparison():
    with collecting() as notices:
        result = mg.compare_table(TABLE, ["span", "leaps"])
    assert [(notice.kind, notice.count) for notice in notices] == [("no label", 1), ("unmeasured", 1)]
    assert (result.pieces["piece"].to_list(), result.length) == (list("abcdeg"), None)
    assert result.summary["measure"].to_list() == ["span"] * 3 + ["leaps"] * 3
    high, low, top = result.summary.head(3).to_dicts()
    # One resample in 27 takes only the lowest of three values, which is more than 2.5%.
    assert high == {
        "measure": "span",
        "label": "high",
        "pieces": 3,
        "mean": 7,
        "ci_low": 5,
        "ci_high": 9,
        "sd": 2,
        "q1": 6,
        "median": 7,
        "q3": 8,
        "length_rho": pytest.approx(0.5),
        "reason": None,
        "unit": "piece",
        "units": 3,
    }
    assert (low["sd"], low["length_rho"], low["reason"]) == (
        pytest.approx(np.sqrt(2)),
        None,
        "too few pieces",
    )
    assert (top["label"], top["sd"], top["ci_low"]) == ("top", None, None)


def test_correlations_are_pooled_only_over_several_labels():
    pooled = mg.compare_table(TWO_LABELS, ["span", "leaps"]).correlations
    assert pooled["label"].to_list() == ["(all)"] * 3 + ["high"] * 3 + ["low"] * 3
    assert pooled.row(0)[:5] == ("(all)", "span", "leaps", 5, pytest.approx(-0.9))
    alone = mg.compare_table(TABLE.head(3), ["transitions", "span"])
    assert alone.correlations.select("label", "measure", "other").rows() == [("high", "transitions", "span")]
    assert alone.summary["length_rho"].to_list() == [None, pytest.approx(0.5)]
    assert alone.effects.is_empty()


def test_values_that_differ_by_rounding_tie():
    table = pl.DataFrame(
        {"piece": ["a", "b"], "label": ["x", "y"], "transitions": 9, "span": [0.1 + 0.2, 0.3]}
    )
    assert mg.compare_table(table, ["span"]).effects["cliffs_delta"][0] == 0


def test_only_the_seed_changes_a_comparison():
    values = {name: rng().normal(size=(2, 20))[row] for row, name in enumerate(("span", "transitions"))}
    table = pl.DataFrame({"piece": [f"p{n}" for n in range(20)], "label": ["x", "y"] * 10, **values})
    usual = mg.compare_table(table, ["span"])
    from_pandas = mg.compare_table(mg.to_pandas(table.reverse()).set_index("piece"), ["span"], seed=0)
    reseeded = mg.compare_table(table, ["span"], seed=1)
    for name in ("summary", "correlations"):
        assert_frame_equal(getattr(usual, name), getattr(from_pandas, name))
        assert not getattr(usual, name).equals(getattr(reseeded, name))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mg.compare_table(TABLE.clear(), ["span"]), "no rows"),
        (lambda: mg.compare_table(TABLE, ["label"]), "column of numbers 'label'"),
        (lambda: mg.compare_table(TABLE, []), "different columns"),
        (lambda: mg.compare_table(TABLE, ["span", "span"]), "different columns"),
        (lambda: mg.compare_table(TABLE.drop("label"), ["span"]), "no column label"),
        (lambda: mg.compare_table(TABLE.with_columns(span=np.nan), ["span"]), "long enough"),
        (lambda: mg.null_summary(NULLED.clear()), "no rows"),
        (lambda: mg.null_summary(TABLE), "no null models"),
    ],
)
def test_a_table_that_cannot_serve_gets_a_clear_error(call, words):
    with pytest.raises(mg.MelographError, match=words):
        call()
