"""PPM against cases worked by hand, and against a slow oracle that scans the notes heard."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pandas
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from scores import abc, melodies

import melograph as mg
from melograph.prediction.ppm import predict_while_learning, text_of

ESCAPES = ["a", "b", "c", "d", "ax"]
ALPHABET = (60, 61, 62, 63)


def while_learning(memory, tunes, alphabet=ALPHABET):
    """The distribution before each note, from all the notes before it."""
    symbols = np.array([alphabet.index(pitch) for tune in tunes for pitch in tune])
    position = np.concatenate([np.arange(len(tune)) for tune in tunes])
    return predict_while_learning(memory, text_of(symbols, position), np.arange(len(alphabet)))


def after(text, memory):
    """The distribution over a, b, c and d that follows some letters."""
    return while_learning(memory, [text + "a"], "abcd")[-1]


@pytest.mark.parametrize(
    ("escape", "counts", "escapes"),
    [
        ("a", [3, 2, 1, 0], 1),
        ("b", [2, 1, 0, 0], 3),
        ("c", [3, 2, 1, 0], 3),
        ("d", [2.5, 1.5, 0.5, 0], 1.5),
        ("ax", [3, 2, 1, 0], 2),
    ],
)
def test_each_escape_by_hand(escape, counts, escapes):
    # Three kinds of symbol, of which one has come only once. What escapes is shared among all four.
    expected = (np.array(counts) + escapes / 4) / (sum(counts) + escapes)
    assert after("aaabbc", mg.PPM(escape, order=0, exclusion=False)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        # After "ababca": "a" has led to b twice, so b has 2/3, and 1/3 escapes to the counts a 3, b 2, c 1.
        # Those have 1/3 x 1/(6 + 3) each, and leave 1/9 for four symbols. In 108ths:
        ({"exclusion": False}, [12 + 3, 72 + 8 + 3, 4 + 3, 3]),
        # Backing off, each symbol has only its first term.
        ({"exclusion": False, "interpolated": False}, [12, 72, 4, 3]),
        # Without b the counts have 1/3 x 1/(4 + 3) each, and leave 1/7 for 4 + 1 - 3 symbols. In 42nds:
        ({"interpolated": False}, [6, 28, 2, 3]),
        # The second b was foreseen by "a", so b counts once. Each has 1/3 x 1/(5 + 3), and 1/8 is left. In 96ths:
        ({"exclusion": False, "update_exclusion": True}, [12 + 3, 64 + 4 + 3, 4 + 3, 3]),
    ],
)
def test_blending_by_hand(options, weights):
    assert after("ababca", mg.PPM("c", order=1, **options)) == pytest.approx(np.divide(weights, sum(weights)))


def followers(heard, context, update_exclusion=False):
    """What has followed a context. With update exclusion, only what a context one longer had not yet seen."""
    counts = Counter()
    seen = set()
    for tune in heard:
        for place in range(len(context), len(tune)):
            start = place - len(context)
            if tune[start:place] == context:
                longer = (tune[start - 1], tune[place]) if start else None
                if not (update_exclusion and longer and longer in seen):
                    counts[tune[place]] += 1
                seen.add(longer)
    return counts


def oracle(memory, heard, history, alphabet=ALPHABET):
    """PPM with IDyOM's conventions: exclusion changes only a context's total, and the result is normalised."""
    suffixes = [history[len(history) - order :] for order in range(len(history) + 1)]
    known = [context for context in suffixes if followers(heard, context)]
    if memory.order is not None:
        used = known[: memory.order + 1]
    else:
        certain = [order for order in range(1, len(known)) if len(followers(heard, known[order])) == 1]
        used = known[: certain[0] + 1] if certain else known

    weights = dict.fromkeys(alphabet, 0.0)
    left = 1.0
    excluded = set()
    discount = {"b": 1, "d": 0.5}.get(memory.escape, 0)
    for context in reversed(used):
        stands_for_longer_ones = context == used[-1] != known[-1]
        counts = followers(heard, context, memory.update_exclusion and not stands_for_longer_ones)
        singles = list(counts.values()).count(1)
        escapes = {"a": 1, "b": len(counts), "c": len(counts), "d": len(counts) / 2, "ax": singles + 1}
        total = sum(
            counts[symbol] - discount for symbol in counts if not (memory.exclusion and symbol in excluded)
        )
        if total:
            for symbol in counts if memory.interpolated else counts.keys() - excluded:
                weights[symbol] += left * (counts[symbol] - discount) / (total + escapes[memory.escape])
            left *= escapes[memory.escape] / (total + escapes[memory.escape])
        excluded |= counts.keys()

    even = left / (len(alphabet) + 1 - len(excluded) if memory.exclusion else len(alphabet))
    result = np.array(
        [weight + even if memory.interpolated else weight or even for weight in weights.values()]
    )
    return result / result.sum()


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize("order", [0, 2, None])
def test_every_option_against_the_oracle(escape, order):
    tunes = [
        [60 + "abc".index(letter) for letter in text] for text in ("aaabacabaabcabac", "cabacbbbba", "aba")
    ]
    for switches in product([False, True], repeat=3):
        memory = mg.PPM(escape, order, *switches)
        expected = [
            oracle(memory, [*tunes[:number], tune[:place]], tune[:place])
            for number, tune in enumerate(tunes)
            for place in range(len(tune))
        ]
        assert while_learning(memory, tunes) == pytest.approx(np.array(expected)), memory


@given(
    st.lists(st.lists(st.integers(60, 62), min_size=1, max_size=20), min_size=2, max_size=4),
    st.builds(mg.PPM, st.sampled_from(ESCAPES), st.none() | st.integers(0, 5), *[st.booleans()] * 3),
)
def test_held_out_counts_equal_a_fresh_scan(book, memory):
    settings = mg.PPMSettings("long", long=memory, alphabet=ALPHABET, keep_duplicates=True)
    table = mg.surprisal(
        melodies(book), folds=len(book), split="random", predictor=settings, distributions=True
    )
    expected = [
        oracle(memory, book[:number] + book[number + 1 :], tune[:place])
        for number, tune in enumerate(book)
        for place in range(len(tune))
    ]
    assert table["distribution"].to_numpy()[:, ALPHABET] == pytest.approx(np.array(expected))


TRAINING = [[60, 61, 62, 61, 60, 61, 62], [62, 62, 61, 60]]
TESTED = [[60, 61, 60, 61, 60, 63, 62, 61], [61, 60, 61, 60, 63]]


def from_memories(memory, history, bias):
    """What each setting of `memory` means, with IDyOM's default for each of the two."""
    long = oracle(mg.PPM("c"), [*TRAINING, history] if "+" in memory else TRAINING, history)
    short = oracle(mg.PPM("ax", update_exclusion=True), [history], history)
    if "both" not in memory:
        return short if memory == "short" else long
    weights = np.array([entropy(one) / np.log(len(one)) for one in (long, short)]) ** -bias
    mean = (long ** weights[0] * short ** weights[1]) ** (1 / weights.sum())
    return mean / mean.sum()


@pytest.mark.parametrize(
    ("memory", "bias"), [("long", 7), ("long+", 7), ("short", 7), ("both", 7), ("both+", 7), ("both+", 1)]
)
def test_each_memory_against_the_oracle(memory, bias):
    settings = mg.PPMSettings(memory, alphabet=ALPHABET, **({} if bias == 7 else {"bias": bias}))
    table = mg.surprisal(melodies(TESTED), train=melodies(TRAINING), predictor=settings, distributions=True)
    expected = np.array(
        [from_memories(memory, tune[:place], bias) for tune in TESTED for place in range(len(tune))]
    )
    distributions = table["distribution"].to_numpy()
    assert distributions[:, ALPHABET] == pytest.approx(expected)
    assert distributions.sum(axis=1) == pytest.approx(1)
    assert table["entropy"].to_numpy() == pytest.approx(entropy(expected, base=2, axis=1))


def test_unknown_pitches_share_one_symbol():
    # Counts of 3 and 1 with an escape of 1 leave a fifth, for two pitches and the symbol of the other 126.
    settings = mg.PPMSettings.of(memory="long", escape="a", order=0, exclusion=False)
    table = mg.surprisal(melodies([[60, 62, 70]]), train=melodies([[60, 60, 60, 62]]), predictor=settings)
    assert (2 ** -table["information"]).to_list() == pytest.approx([10 / 15, 4 / 15, 1 / 15 / 126])


def test_onsets_are_gaps_and_a_first_note_counts_from_the_downbeat():
    # The gaps learned are 0, 1, 1 and 2 quarter notes. A fifth is left, for those three and the other 381.
    settings = mg.PPMSettings.of(memory="long", target="onset", escape="a", order=0, exclusion=False)
    table = mg.surprisal(abc("z C2 D/ E"), train=abc("C D E2 | F"), predictor=settings)
    assert (2 ** -table["onset_information"]).to_list() == pytest.approx([9 / 20, 5 / 20, 1 / 20 / 381])
    assert "pitch_information" not in table.columns


def test_a_gap_is_rounded_to_the_nearest_24th_of_a_quarter():
    # The gaps learned are 0, 24 and 24. Those of 23.5 and 24.25 count as 24, and one of 24.5 does not.
    onsets = np.cumsum([0, 23.5, 24.25, 24.5]) / 24
    tested = mg.from_frame(pl.DataFrame({"pitch": 60, "onset": onsets, "duration": 0.5}))
    settings = mg.PPMSettings.of(memory="long", target="onset", escape="a", order=0, exclusion=False)
    table = mg.surprisal(tested, train=abc("C D E"), predictor=settings)
    assert (2 ** -table["information"]).to_list() == pytest.approx([4 / 12, 7 / 12, 7 / 12, 1 / 12 / 382])


def test_a_fixed_alphabet_must_hold_every_pitch():
    settings = mg.PPMSettings(alphabet=(60, 61, 62))
    for tested, training in ((TESTED, TRAINING), (TRAINING, TESTED)):
        with pytest.raises(mg.MelographError, match="not in the alphabet"):
            mg.surprisal(melodies(tested), train=melodies(training), predictor=settings)


def test_idyoms_conventions_keep_duplicates_and_list_every_pitch():
    assert mg.PPMSettings().as_idyom(melodies(TRAINING), melodies(TESTED)).alphabet == ALPHABET
    assert mg.PPMSettings(target="onset").as_idyom(melodies(TRAINING)).alphabet is None
    tune = melodies([[60, 60, 60, 62]])
    settings = mg.PPMSettings.of(memory="long", escape="a", order=0, exclusion=False).as_idyom(tune)
    assert 2 ** -mg.surprisal(tune, train=tune, predictor=settings)["information"][0] == pytest.approx(
        3.5 / 5
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"memory": "short", "long": mg.PPM("a")},
        {"memory": "long+", "short": mg.PPM("a")},
        {"memory": "long", "bias": 2},
        {"target": "onset", "alphabet": (60,)},
        {"alphabet": (60, 128)},
        {"bias": float("nan")},
    ],
)
def test_idle_or_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match=list(settings)[-1]):
        mg.PPMSettings(**settings)


def test_the_command_makes_the_settings_that_python_does(cli, tmp_path):
    mg.write_score(melodies(TRAINING + TESTED), path := tmp_path / "tunes.abc")
    flags = (
        "--predictor ppm --memory short --escape d --order 1 --back-off --no-update-exclusion --folds 2 -o -"
    )
    settings = mg.PPMSettings("short", short=mg.PPM("d", 1, interpolated=False))
    expected = mg.surprisal(path, folds=2, predictor=settings)["information"].to_list()
    assert cli("surprisal", path, *flags.split()).table()["information"].to_list() == pytest.approx(expected)


def test_idyom_columns_of_both_targets(kinder):
    ours = mg.surprisal(kinder[:2], train=kinder[2:9], predictor=mg.PPMSettings(target="both"))
    table = mg.idyom_columns(pandas.DataFrame(ours.to_dict(as_series=False)))
    last = (0, 2, kinder.notes.sizes[1], "kinder0#2", 24 * ours["onset"][-1], 24 * ours["duration"][-1])
    assert table.select("dataset.id", "melody.id", "note.id", "melody.name", "onset", "dur").row(-1) == last
    assert table["cpitch.entropy"].to_list() == ours["pitch_entropy"].to_list()
    parts = table["cpitch.probability"] * table["onset.probability"]
    assert table["information.content"].to_numpy() == pytest.approx(-np.log2(parts.to_numpy()))
    assert ours["entropy"].to_numpy() == pytest.approx(
        (ours["pitch_entropy"] + ours["onset_entropy"]).to_numpy()
    )

    plain = mg.idyom_columns(ours.select(pl.exclude("^(pitch|onset)_.*$")))
    assert plain["cpitch.information.content"].to_list() == ours["information"].to_list()
    with pytest.raises(mg.MelographError, match="no notes"):
        mg.idyom_columns(ours.head(0))
    for name in ("piece", "index", "onset", "duration", "pitch", "information", "entropy"):
        with pytest.raises(mg.MelographError, match=name):
            mg.idyom_columns(ours.drop(name))


def test_the_cases_of_idyom_and_the_ppm_package(reference):
    for case in json.loads((reference / "ppm-values.json").read_text())["cases"]:
        options = (
            case[name] for name in ("escape", "order_bound", "interpolated", "update_exclusion", "exclusion")
        )
        tunes = case["sequences"]
        distributions = while_learning(mg.PPM(*options), tunes, case["alphabet"])
        symbols = [case["alphabet"].index(symbol) for tune in tunes for symbol in tune]
        bits = -np.log2(distributions[np.arange(len(symbols)), symbols])
        means = [own.mean() for own in np.split(bits, np.cumsum(list(map(len, tunes)))[:-1])]
        assert means == pytest.approx(case["mean_ic_bits_per_sequence"], abs=1e-5)
        if "distributions" in case:
            assert distributions == pytest.approx(np.concatenate(case["distributions"]), abs=1e-5)
