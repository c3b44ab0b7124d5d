"""The variable-order graph, and the contexts promoted in it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct, ratio, row_keys
from melograph.choices import LinesName, Rule
from melograph.contexts.contexts import Contexts, Thresholds
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import spellings_of
from melograph.features.presets import melody_sequences
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.graphs.graphs import NO_SYMBOL, Graphs, Moves
from melograph.theory.pitches import spelling_name

_EXAMPLES = 3


def variable_graph(
    source: Corpus | Sequences, *, rule: Rule = "both", view: str | None = None, lines: LinesName | None = None,
    thresholds: Thresholds | None = None, pool: bool = False,
) -> Graphs:  # fmt: skip
    """Each melody's graph, in which a node remembers as much as the rule finds worth it over all of them.

    Each node is marked `informative`, `idiom`, both, or neither: a single note, or a step toward a promoted node.
    """
    sequences, thresholds = melody_sequences(source, view, lines), thresholds or Thresholds()
    contexts = Contexts(sequences, least=thresholds.count)
    judged = contexts.judged(thresholds)
    used, state = distinct(contexts.states(contexts.nodes(rule, judged)))
    sources = np.flatnonzero(contexts.followed)
    marks = {name: judged[name][used][state] for name in ("informative", "idiom")}
    moves = Moves(
        sequences.owners, contexts.symbols(used).astype(np.int32)[state], sources, sources + 1, marks=marks
    )
    graphs = Graphs.from_moves(moves, sequences.pieces, sequences.alphabet, sequences.view, weighted=True)
    return graphs.pooled() if pool else graphs


class _Promoted:
    """The contexts of one label's melodies, counted beside those of the other labels."""

    def __init__(self, sequences: Sequences, groups: Array, group: int, thresholds: Thresholds) -> None:
        self.sequences, self.groups, self.group = sequences, groups, group
        self.contexts = Contexts(sequences, groups == group, thresholds.count)
        self.judged = self.contexts.judged(thresholds)

    def occurrences(self, which: Array) -> tuple[Array, Array]:
        """In any label: where these contexts end before their favourite, and the place of each in `which`."""
        contexts = self.contexts
        place = np.full(len(contexts) + 1, -1)
        place[which] = np.arange(len(which))
        level, rows = np.nonzero((place[contexts.at] >= 0) & contexts.followed)
        found = contexts.at[level, rows]
        favoured = contexts.next[rows] == self.judged["next"][found]
        return rows[favoured], place[found[favoured]]

    def particularity(self, which: Array) -> Array:
        """The figure's rate in this label over the sum of its rates in all labels."""
        (rows, place), sizes = self.occurrences(which), np.bincount(self.groups)
        counts = np.bincount(place * len(sizes) + self.groups[rows], minlength=len(which) * len(sizes))
        rates = ratio(counts.reshape(-1, len(sizes)), sizes, 0)
        return ratio(rates[:, self.group], rates.sum(axis=1) * (len(sizes) > 1))

    def figures(self, which: Array) -> list[list[int]]:
        """Each context and its favourite, as places in the alphabet."""
        following = self.contexts.values[self.judged["next"][which]]
        rows = np.column_stack((self.contexts.symbols(which), following)).tolist()
        return [[symbol for symbol in row if symbol != NO_SYMBOL] for row in rows]


def _by_label(
    sequences: Sequences, pool: bool, thresholds: Thresholds | None
) -> Iterator[tuple[str | None, _Promoted]]:
    labels = [None] * len(sequences) if pool else sequences.pieces["label"].to_list()
    names = sorted(set(labels), key=lambda name: (name is None, name or ""))
    groups = np.array([names.index(label) for label in labels])[sequences.owners]
    for group in np.unique(groups):
        yield names[group], _Promoted(sequences, groups, group, thresholds or Thresholds())


def promoted_contexts(
    source: Corpus | Sequences,
    *,
    view: str | None = None,
    lines: LinesName | None = None,
    thresholds: Thresholds | None = None,
    pool: bool = False,
) -> pl.DataFrame:
    """A row for each promoted context of each label's melodies (of all together, if `pool`), by falling `gain`.

    `next` is its likeliest continuation and `confidence` that one's probability; `gain` is the divergence in bits
    of its continuations from its parent's; `pieces` and `particular` are of the context followed by `next`.
    """
    sequences, tables = melody_sequences(source, view, lines), []
    alphabet = sequences.alphabet.to_list()
    for label, promoted in _by_label(sequences, pool, thresholds):
        judged = promoted.judged
        which = np.flatnonzero(judged["informative"] | judged["idiom"])
        figures = promoted.figures(which)
        columns = {
            "label": pl.Series([label] * len(which), dtype=pl.String),
            "context": pl.Series(
                [" ".join(str(alphabet[s]) for s in figure[:-1]) for figure in figures], dtype=pl.String
            ),
            "order": promoted.contexts.order[which],
            **{name: values[which] for name, values in judged.items()},
            "next": sequences.alphabet[promoted.contexts.values[judged["next"][which]]],
            "particular": promoted.particularity(which),
        }
        tables.append(pl.DataFrame(columns).sort("gain", descending=True, maintain_order=True))
    return pl.concat(tables).fill_nan(None) if tables else pl.DataFrame(schema=["context"])


def idioms(
    corpus: Corpus,
    *,
    view: str | None = None,
    lines: LinesName | None = None,
    thresholds: Thresholds | None = None,
    pool: bool = False,
) -> pl.DataFrame:
    """The idiom book: each label's fixed figures, whole, the most widespread first.

    A figure is an idiom with its continuation. It is left out if it contains or lies in one listed before it, or if
    half its notes already belong to those. `notes` spells its first example.
    """
    sequences, rows = melody_sequences(corpus, view, lines), []
    alphabet, ids = sequences.alphabet.to_list(), corpus.pieces["piece"].to_list()
    spellings = spellings_of(corpus.notes, sequences.notes)
    bars = corpus.metre(sequences.notes).bar
    seconds = corpus.seconds(sequences.notes)
    barred = corpus.pieces["barred"].to_list()

    def place_of(note: int) -> str:
        piece = sequences.owners[note]
        return f"{ids[piece]} bar {bars[note]}" if barred[piece] else f"{ids[piece]} at {seconds[note]:.1f} s"

    for label, promoted in _by_label(sequences, pool, thresholds):
        judged, which = promoted.judged, np.flatnonzero(promoted.judged["idiom"])
        figures, particular = promoted.figures(which), promoted.particularity(which)
        for place, starts in _whole_figures(promoted, which, figures):
            figure, context = figures[place], which[place]
            firsts = starts[np.unique(sequences.owners[starts], return_index=True)[1][:_EXAMPLES]]
            rows.append((
                label, " ".join(str(alphabet[s]) for s in figure),
                view_named(sequences.view).in_words([alphabet[s] for s in figure]),
                " ".join(map(spelling_name, spellings[starts[0] : starts[0] + len(figure)].tolist())),
                len(starts), judged["pieces"][context], judged["confidence"][context], particular[place],
                "; ".join(place_of(first) for first in firsts),
            ))  # fmt: skip
    texts, numbers = (
        dict.fromkeys(("label", "figure", "degrees", "notes"), pl.String),
        dict.fromkeys(("count", "pieces"), pl.Int64),
    )
    schema = texts | numbers | {"confidence": pl.Float64, "particular": pl.Float64, "examples": pl.String}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _whole_figures(
    promoted: _Promoted, which: Array, figures: list[list[int]]
) -> Iterator[tuple[int, Array]]:
    """The places in `which` of the figures to list, and where each starts in the label's melodies."""
    ends, place = promoted.occurrences(which)
    own = promoted.groups[ends] == promoted.group
    order = np.argsort(row_keys(place[own], ends[own]))
    ends_of = np.split(ends[own][order], np.searchsorted(place[own][order], np.arange(1, len(which))))
    # A longer figure wins over its fragment unless it is much rarer.
    reach = promoted.judged["pieces"][which] * (promoted.contexts.order[which] + 1.0) ** 2
    covered = np.zeros(len(promoted.groups), bool)
    listed: list[str] = []
    for index in np.argsort(-reach, kind="stable").tolist():
        text, starts = "".join(map(chr, figures[index])), ends_of[index] + 2 - len(figures[index])
        notes = starts[:, None] + np.arange(len(text))
        if covered[notes].mean() < 0.5 and not any(text in other or other in text for other in listed):
            covered[notes] = True
            listed.append(text)
            yield index, starts
