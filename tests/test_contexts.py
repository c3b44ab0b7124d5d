"""Contexts, idioms and the order profile, against an oracle that scans the tunes."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

import melograph as mg
from melograph.io import builtin

books = st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=30), min_size=2, max_size=5)
limits = st.builds(
    mg.Thresholds,
    count=st.integers(1, 4),
    pieces=st.integers(1, 3),
    evidence=st.sampled_from([0.13, 0.77, 1.9]),
    confidence=st.sampled_from([0.5, 0.7, 1.0]),
)


def phrases(n_tunes=8, n_words=12):
    """Random tunes made of a few words, in which some contexts tell more than their parents and some do not."""
    words = [[0, 2, 4], [5, 2, 7], [5, 2, 5], [7, 2, 9, 11, 0], [4, 11, 0, 7]]
    choices = np.random.default_rng(0).integers(0, len(words), (n_tunes, n_words))
    return [[degree for word in tune for degree in words[word]] for tune in choices]


def in_c(tunes, labels=None):
    """Tunes of degrees as quarter notes in C, in bars of four, with ids that sort as they are given."""
    rows = [
        (f"{number:02}", 60 + degree, place // 4 + 1)
        for number, tune in enumerate(tunes)
        for place, degree in enumerate(tune)
    ]
    corpus = mg.from_frame(pl.DataFrame(rows, ["piece", "pitch", "bar"], orient="row")).with_tonic("C")
    return corpus.with_columns(label=pl.Series(labels or [None] * len(corpus), dtype=pl.String))


def runs_of(tunes, length):
    return [tuple(tune[i : i + length]) for tune in tunes for i in range(len(tune) - length + 1)]


def words(context):
    return " ".join(map(str, context))


def with_prefixes(contexts, tunes):
    """The nodes of a graph that has these contexts."""
    return {context[:end] for context in contexts for end in range(1, len(context) + 1)} | {
        *runs_of(tunes, 1)
    }


def scanned(tunes, thresholds):
    """What the manual says of every candidate context."""
    following = defaultdict(Counter)
    for length in range(2, 10):
        for run in runs_of(tunes, length):
            following[run[:-1]][run[-1]] += 1

    def favourite(context):
        symbol = max(sorted(following[context]), key=following[context].get)
        return symbol, following[context][symbol] / following[context].total()

    facts = {}
    surplus = {}
    for context, seen in following.items():
        if len(context) == 1 or seen.total() < thresholds.count:
            continue
        parent = following[context[1:]]
        gain = entropy([seen[symbol] for symbol in parent], list(parent.values()), base=2)
        symbol, confidence = favourite(context)
        parents_symbol, parents_confidence = favourite(context[1:])
        pieces = sum((*context, symbol) in runs_of([tune], len(context) + 1) for tune in tunes)
        is_sure = min(confidence, parents_confidence) >= thresholds.confidence
        facts[context] = {
            "order": len(context),
            "count": seen.total(),
            "pieces": pieces,
            "next": symbol,
            "gain": gain,
            "confidence": confidence,
            "informative": False,
            "idiom": is_sure and symbol == parents_symbol and pieces >= thresholds.pieces,
        }
        allowance = thresholds.evidence * max(len(parent) - 1, 1) * (len(context) - 1)
        surplus[context] = 2 * np.log(2) * gain * seen.total() - allowance

    chosen = []
    for context in sorted(
        surplus, key=lambda context: (-round(surplus[context], 9), len(context), context[::-1])
    ):
        chosen.append(context)
        if surplus[context] <= 0 or len(with_prefixes(chosen, tunes)) > len(set(runs_of(tunes, 3))):
            break
        facts[context]["informative"] = True
    return facts


def promoted(facts, rule):
    rules = ("informative", "idiom") if rule == "both" else (rule,)
    return {context for context, fact in facts.items() if any(fact[name] for name in rules)}


def walk(tune, nodes):
    """At each note, the longest node that ends there."""
    return [
        next(
            tuple(tune[start:end])
            for start in range(end)
            if tuple(tune[start:end]) in nodes or start == end - 1
        )
        for end in range(1, len(tune) + 1)
    ]


@given(books, limits)
@example(phrases(), mg.Thresholds())
@settings(max_examples=25)
def test_promoted_contexts_are_those_that_a_scan_finds(book, thresholds):
    facts = scanned(book, thresholds)
    table = mg.promoted_contexts(mg.Sequences.from_lists(book), thresholds=thresholds)
    assert table["gain"].is_sorted(descending=True)
    assert table.select("label", "particular").null_count().row(0) == (table.height, table.height)
    found = table.drop("label", "particular").rows_by_key("context", named=True, unique=True)
    assert found == {words(context): pytest.approx(facts[context]) for context in promoted(facts, "both")}


@given(books, limits, st.sampled_from(["informative", "idiom", "both"]))
@example(phrases(), mg.Thresholds(), "informative")
@settings(max_examples=20)
def test_the_variable_graph_counts_a_walk_through_the_longest_contexts(book, thresholds, rule):
    facts = scanned(book, thresholds)
    nodes = with_prefixes(promoted(facts, rule), book)
    moves = Counter(move for tune in book for move in pairwise(walk(tune, nodes)))
    expected = {
        (
            words(source),
            words(target),
            count,
            *(source in promoted(facts, name) for name in ("informative", "idiom")),
        )
        for (source, target), count in moves.items()
    }
    graphs = mg.variable_graph(mg.Sequences.from_lists(book), rule=rule, thresholds=thresholds, pool=True)
    edges = graphs.edges().select(pl.col("source", "target").cast(pl.String), "count", "informative", "idiom")
    assert set(edges.rows()) == expected
    assert graphs.weighted


def test_each_label_is_learned_alone_and_compared_with_the_others():
    tunes = phrases(12)
    labels = ["b"] * 5 + ["a"] * 4 + [None] * 3
    by_label = {"a": tunes[5:9], "b": tunes[:5], None: tunes[9:]}
    table = mg.promoted_contexts(in_c(tunes, labels))
    assert table["label"].unique(maintain_order=True).to_list() == ["a", "b", None]

    for (label,), rows in table.group_by("label"):
        facts = scanned(by_label[label], mg.Thresholds())
        assert set(rows["context"]) == set(map(words, promoted(facts, "both")))
        for context, symbol, particular in rows.select("context", "next", "particular").rows():
            figure = (*map(int, context.split()), symbol)
            rates = {
                name: runs_of(own, len(figure)).count(figure) / sum(map(len, own))
                for name, own in by_label.items()
            }
            assert particular == pytest.approx(rates[label] / sum(rates.values()))
    assert mg.promoted_contexts(in_c(tunes, labels), pool=True).equals(mg.promoted_contexts(in_c(tunes)))


def held_out_bits(tunes, nodes_of):
    """The mean bits of a transition when each tune is predicted from the others."""
    alphabet = {symbol for tune in tunes for symbol in tune}
    bits = []
    for held, tune in enumerate(tunes):
        others = tunes[:held] + tunes[held + 1 :]
        nodes = nodes_of(others)
        after_node = defaultdict(Counter)
        after_symbol = defaultdict(Counter)
        for other in others:
            for node, symbol in zip(walk(other, nodes), other[1:], strict=False):
                after_node[node][symbol] += 1
                after_symbol[node[-1]][symbol] += 1
        for node, symbol in zip(walk(tune, nodes), tune[1:], strict=False):
            prior = (after_symbol[node[-1]][symbol] + 0.5) / (
                after_symbol[node[-1]].total() + 0.5 * len(alphabet)
            )
            bits.append(-np.log2((after_node[node][symbol] + 8 * prior) / (after_node[node].total() + 8)))
    return np.mean(bits)


def test_the_profile_is_that_of_a_scan():
    tunes = phrases(5)
    thresholds = mg.Thresholds(count=5)
    table = mg.order_profile(mg.Sequences.from_lists(tunes), thresholds=thresholds)
    profile = table.rows_by_key("memory", named=True, unique=True)
    assert table["reason"].null_count() == 9

    for order in range(1, 7):

        def followed_runs(others, order=order):
            return {run[:-1] for length in range(order) for run in runs_of(others, length + 2)}

        runs = [runs_of([tune], order) for tune in tunes]
        row = profile[f"order {order}"]
        assert row["bits"] == pytest.approx(held_out_bits(tunes, followed_runs))
        assert row["nodes"] == len(set(runs_of(tunes, order)))
        assert row["piece_nodes"] == pytest.approx(np.mean([len(set(own)) for own in runs]))
        assert row["revisit_rate"] == pytest.approx(np.mean([1 - len(set(own)) / len(own) for own in runs]))
    for rule in ("informative", "idiom", "both"):

        def nodes(others, rule=rule):
            return with_prefixes(promoted(scanned(others, thresholds), rule), others)

        assert profile[rule]["bits"] == pytest.approx(held_out_bits(tunes, nodes))
        assert profile[rule]["nodes"] == len({node for tune in tunes for node in walk(tune, nodes(tunes))})


def test_the_default_thresholds_are_the_manuals():
    assert mg.Thresholds() == mg.Thresholds(count=8, pieces=3, evidence=1, confidence=0.7)


def test_copies_are_held_out_together():
    table = mg.order_profile(in_c(phrases(1) * 4))
    assert table.select("bits", "reason").unique().rows() == [(None, "one piece leaves none to hold out")]


def test_the_seed_and_the_number_of_folds_decide_the_folds():
    sequences = mg.Sequences.from_lists(phrases())
    options = [{}, {"seed": 0, "folds": 5}, {"seed": 1}, {"folds": 2}]
    default, stated, *others = (mg.order_profile(sequences, **one)["bits"][2] for one in options)
    assert default == stated
    assert default not in others


def test_an_idiom_is_listed_whole_with_its_first_places():
    cadence = [5, 4, 2, 0]
    # Each is approached from another note, so that no longer figure is frequent.
    tunes = [
        [7, *cadence, 9, *cadence],
        [1, 3, 6, 8, *cadence, 10, *cadence],
        cadence,
        [11, *cadence] * 3,
    ]
    corpus = in_c([*tunes, [*cadence, 7, 7, 7, 7, 7]], ["a"] * 4 + ["b"])
    own_rate = 8 / 42
    assert mg.idioms(corpus).to_dicts() == [
        {
            "label": "a",
            "figure": "5 4 2 0",
            "degrees": "4 3 2 1",
            "notes": "F E D C",
            "count": 8,
            "pieces": 4,
            "confidence": 1,
            "particular": pytest.approx(own_rate / (own_rate + 1 / 9)),
            "examples": "00 bar 1; 01 bar 2; 02 bar 1",
        }
    ]
    played = corpus.with_columns(barred=pl.lit(False))
    assert mg.idioms(played)["examples"].to_list() == ["00 at 0.5 s; 01 at 2.0 s; 02 at 0.0 s"]
    assert mg.idioms(corpus, pool=True).select("label", "count").rows() == [(None, 9)]
    assert mg.idioms(corpus, view="pitch")["degrees"].to_list() == ["F4 E4 D4 C4"]
    assert mg.idioms(corpus, thresholds=mg.Thresholds(pieces=5)).is_empty()


def test_idioms_are_chosen_as_the_manual_says():
    tunes = phrases(10)
    facts = scanned(tunes, mg.Thresholds())

    def merit(context):
        return -facts[context]["pieces"] * (len(context) + 1) ** 2, len(context), context[::-1]

    listed = []
    covered = set()
    for context in sorted(promoted(facts, "idiom"), key=merit):
        figure = (*context, facts[context]["next"])
        notes = [
            (piece, start + step)
            for piece, tune in enumerate(tunes)
            for start, run in enumerate(runs_of([tune], len(figure)))
            if run == figure
            for step in range(len(figure))
        ]
        text = f" {words(figure)} "
        if np.mean([note in covered for note in notes]) < 0.5 and not any(
            text in old or old in text for old in listed
        ):
            listed.append(text)
            covered.update(notes)
    assert len(listed) > 1
    assert mg.idioms(in_c(tunes))["figure"].to_list() == [text.strip() for text in listed]


@given(st.permutations(range(24)))
@settings(max_examples=3)
def test_the_order_of_the_pieces_changes_nothing(kinder, order):
    corpus = kinder[:24].with_columns(label=pl.Series(["a", "b"] * 12))
    shuffled = corpus[order]
    thresholds = mg.Thresholds(count=4, confidence=0.5)
    for function in (mg.idioms, mg.promoted_contexts, mg.order_profile):
        table = function(corpus, thresholds=thresholds)
        assert table.height
        assert function(shuffled, thresholds=thresholds).equals(table)
    assert mg.variable_graph(shuffled).edges().equals(mg.variable_graph(corpus)[order].edges())
    assert mg.order_profile(mg.to_sequences(shuffled)).equals(mg.order_profile(mg.to_sequences(corpus)))


@pytest.mark.parametrize("function", [mg.idioms, mg.promoted_contexts, mg.order_profile, mg.variable_graph])
def test_inputs_and_options_are_regular(function):
    path = Path(__file__).parent / "stored" / "pieces.abc"

    def table(source, **options):
        result = function(source, thresholds=mg.Thresholds(count=2, pieces=1), **options)
        return result if isinstance(result, pl.DataFrame) else result.edges()

    plain = table(path)
    assert plain.equals(table(mg.read(path)))
    assert not plain.equals(table(path, view="interval"))
    chorales = builtin.files("bach")[:3]
    assert not table(chorales).equals(table(chorales, lines="parts"))
    with pytest.raises(mg.MelographError, match="no pieces"):
        function(mg.read(path)[:0])
    with pytest.raises(mg.MelographError, match=r"no symbols|two notes"):
        function(in_c([[0], [2]]), view="interval")


def test_what_cannot_work_is_refused():
    sequences = mg.Sequences.from_lists(phrases(2))
    chords = mg.to_sequences(
        mg.from_frame(pl.DataFrame({"pitch": [60, 64, 62], "onset": [0, 0, 1]})), lines="parts"
    )
    for call, message in (
        (lambda: mg.order_profile(sequences, folds=1), "`folds` must be at least 2"),
        (lambda: mg.order_profile(sequences, view="pitch"), "does not fit"),
        (lambda: mg.order_profile(sequences, lines="parts"), "only from a corpus"),
        (lambda: mg.variable_graph(sequences, rule="all"), "unknown rule"),
        (lambda: mg.variable_graph(chords), "single notes"),
        (lambda: mg.Thresholds(confidence=70), "from 0 to 1"),
        (lambda: mg.Thresholds(count=-1), "at least 0"),
    ):
        with pytest.raises(mg.MelographError, match=message):
            call()
