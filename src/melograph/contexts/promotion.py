"""The variable-order graph, and the contexts and idioms promoted in it."""

from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, distinct
from melograph._util.errors import check_choice
from melograph.choices import LinesName, Rule
from melograph.contexts.by_label import contexts_by_label
from melograph.contexts.contexts import Contexts, Thresholds, check_usable
from melograph.contexts.whole_figures import whole_figures
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import spellings_of
from melograph.features.presets import SequencesLike, melody_sequences
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.graphs.graphs import Graphs, Moves
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.theory.pitches import spelling_name

# As many places as fit in a cell of a table.
_N_EXAMPLES = 3
_IDIOM_COLUMNS = {
    "label": pl.String,
    "figure": pl.String,
    "degrees": pl.String,
    "notes": pl.String,
    "count": pl.Int64,
    "pieces": pl.Int64,
    "confidence": pl.Float64,
    "particular": pl.Float64,
    "examples": pl.String,
}


def variable_graph(
    source: SequencesLike,
    *,
    rule: Rule = "both",
    view: str | None = None,
    lines: LinesName | None = None,
    thresholds: Thresholds | None = None,
    pool: bool = False,
) -> Graphs:
    """Each melody's graph, in which a node remembers as much as the rule finds worth it over all of them.

    Parameters
    ----------
    source : Corpus, path, table of notes or Sequences
    rule : "informative", "idiom" or "both"
        Promote the contexts that predict otherwise than their parents, those that predict as surely, or both.
    view : str, optional
        How notes are named; by default as degrees.
    lines : "melody", "voices" or "parts", optional
        The melody, which is the default, every single voice, or the top line of every part.
    thresholds : Thresholds, optional
    pool : bool
        Sum the graphs of each label.

    Returns
    -------
    Graphs
        Each node is marked `informative`, `idiom`, both, or neither: a single note, or a step toward a promoted node.

    Examples
    --------
    >>> cadences = Sequences.from_lists([["IV", "V", "I"]] * 8)
    >>> variable_graph(cadences, pool=True).edges().select("source", "target", "idiom").rows()
    [('IV', 'IV V', False), ('IV V', 'I', True)]
    """
    check_choice("rule", rule, get_args(Rule))
    sequences = melody_sequences(source, view, lines)
    check_usable(sequences)
    thresholds = thresholds or Thresholds()
    contexts = Contexts(sequences, least=thresholds.count)
    verdicts = contexts.judged(thresholds)

    states = contexts.states(contexts.nodes(verdicts.promoted(rule)))
    visited, place_in_visited = distinct(states)
    sources = np.flatnonzero(contexts.is_followed)
    moves = Moves(
        owners=sequences.owners,
        contexts=contexts.symbols(visited).astype(np.int32)[place_in_visited],
        sources=sources,
        targets=sources + 1,
        marks={"informative": verdicts.informative[states], "idiom": verdicts.idiom[states]},
    )
    graphs = Graphs.from_moves(moves, sequences.pieces, sequences.alphabet, sequences.view, weighted=True)
    return graphs.pooled() if pool else graphs


def promoted_contexts(
    source: SequencesLike,
    *,
    view: str | None = None,
    lines: LinesName | None = None,
    thresholds: Thresholds | None = None,
    pool: bool = False,
) -> pl.DataFrame:
    """The contexts worth remembering in each label's melodies.

    Parameters
    ----------
    source : Corpus, path, table of notes or Sequences
    view, lines, thresholds : optional
        As for `variable_graph`.
    pool : bool
        Learn from all labels together.

    Returns
    -------
    DataFrame
        A row for each `label` and `context`, by falling `gain`: the divergence of its continuations from its
        parent's, in bits. It has `order` symbols and occurs `count` times. `next` is its likeliest continuation, and
        `confidence` that one's probability. `informative` and `idiom` say which rules promote it. Of the context
        followed by `next`, `pieces` is how many pieces have it, and `particular` is its rate in this label over the
        sum of its rates in all labels.

    Examples
    --------
    >>> cadences = Sequences.from_lists([["IV", "V", "I"]] * 8)
    >>> promoted_contexts(cadences).select("context", "next", "count", "idiom").rows()
    [('IV V', 'I', 8, True)]
    """
    sequences = melody_sequences(source, view, lines)
    alphabet = sequences.alphabet.to_list()
    tables = []
    for label, found in contexts_by_label(sequences, thresholds, pool):
        verdicts = found.verdicts
        which = np.flatnonzero(verdicts.promoted("both"))
        names = [" ".join(str(alphabet[symbol]) for symbol in figure[:-1]) for figure in found.figures(which)]
        columns = {
            "label": pl.Series([label] * len(which), dtype=pl.String),
            "context": pl.Series(names, dtype=pl.String),
            "order": found.contexts.order[which],
            "count": verdicts.occurrences[which],
            "pieces": verdicts.pieces[which],
            "next": sequences.alphabet[found.contexts.values[verdicts.favourite[which]]],
            "gain": verdicts.gain[which],
            "confidence": verdicts.confidence[which],
            "informative": verdicts.informative[which],
            "idiom": verdicts.idiom[which],
            "particular": found.particularity(which),
        }
        tables.append(pl.DataFrame(columns).sort("gain", descending=True, maintain_order=True))
    return pl.concat(tables).fill_nan(None)


def idioms(
    corpus: CorpusLike,
    *,
    view: str | None = None,
    lines: LinesName | None = None,
    thresholds: Thresholds | None = None,
    pool: bool = False,
) -> pl.DataFrame:
    """The idiom book: each label's fixed figures, whole, the most widespread first.

    A figure is an idiom with its continuation. It is left out if it contains or lies in one listed before it, or if
    half its notes already belong to those.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    view, lines, thresholds : optional
        As for `variable_graph`.
    pool : bool
        Learn from all labels together.

    Returns
    -------
    DataFrame
        A row for each `label` and `figure`. `degrees` gives it in the view's words, and `notes` spells its first
        example. `count` is how often it occurs whole; `pieces`, `confidence` and `particular` are as in
        `promoted_contexts`. `examples` are its first places in up to three pieces, in order of their ids.

    Examples
    --------
    >>> notes = pl.DataFrame({"piece": np.repeat(np.arange(8), 4), "pitch": [65, 64, 62, 60] * 8})
    >>> idioms(notes).select("notes", "count").rows()
    [('F E D C', 8)]
    """
    corpus = as_corpus(corpus).in_id_order()
    sequences = melody_sequences(corpus, view, lines)
    alphabet = sequences.alphabet.to_list()
    spellings = spellings_of(corpus, sequences.notes)

    rows = []
    examples = []
    for label, found in contexts_by_label(sequences, thresholds, pool):
        which = np.flatnonzero(found.verdicts.idiom)
        particularity = found.particularity(which)
        for place, figure, starts in whole_figures(found, which):
            values = [alphabet[symbol] for symbol in figure]
            first_spellings = spellings[starts[0] : starts[0] + len(figure)].tolist()
            row = {
                "label": label,
                "figure": " ".join(map(str, values)),
                "degrees": view_named(sequences.view).in_words(values),
                "notes": " ".join(map(spelling_name, first_spellings)),
                "count": len(starts),
                "pieces": found.verdicts.pieces[which[place]],
                "confidence": found.verdicts.confidence[which[place]],
                "particular": particularity[place],
            }
            rows.append(row)
            first_in_piece = starts[changes(sequences.owners[starts])]
            examples.append(first_in_piece[:_N_EXAMPLES])

    table = pl.DataFrame(rows, _IDIOM_COLUMNS).fill_nan(None)
    places = _places_in_words(corpus, sequences, examples)
    return table.with_columns(examples=pl.Series(places, dtype=pl.String))


def _places_in_words(corpus: Corpus, sequences: Sequences, examples: list[Array]) -> list[str]:
    """For each list of rows of the sequences, their pieces and bars; or seconds, where there is no beat."""
    ids = corpus.pieces["piece"].to_list()
    is_barred = corpus.pieces["barred"].to_list()
    bars = corpus.metre(sequences.notes).bar
    seconds = corpus.seconds(sequences.notes)

    def place_of(note: int) -> str:
        piece = sequences.owners[note]
        if is_barred[piece]:
            return f"{ids[piece]} bar {bars[note]}"
        return f"{ids[piece]} at {seconds[note]:.1f} s"

    return ["; ".join(map(place_of, notes.tolist())) for notes in examples]
