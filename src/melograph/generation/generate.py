"""`generate`: new melodies in a corpus's style."""

from dataclasses import replace

import numpy as np
import polars as pl

from melograph._util import seeds
from melograph._util.arrays import Array
from melograph._util.errors import UsageError, check_at_least, refuse
from melograph.choices import GeneratorName
from melograph.corpus import limits
from melograph.corpus.corpus import Corpus
from melograph.corpus.order import id_order
from melograph.corpus.schema import PIECES, TEXT_FIELDS
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.copying import longest_copies
from melograph.generation.generators import Constraints, check_generator, learn_generator
from melograph.generation.rhythms import BarChain, melody_alone
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.piece import assemble
from melograph.notices import log
from melograph.theory.pitches import UNSPELLED
from melograph.tonality.home import with_tonics

# About as long as a folk song.
_USUAL_LENGTH = 48


def check_extent(*, rhythm_from: object, length: int | None, count: int) -> None:
    """Refuse a `length` or `count` that cannot be honoured. This needs no melodies."""
    check_at_least("count", count, 1)
    if rhythm_from is not None:
        refuse("has no effect with `rhythm_from`, whose rhythm sets the length", length=length)
    else:
        _check_size(count * (_USUAL_LENGTH if length is None else length))


def _check_size(n_notes: int) -> None:
    if not 1 <= n_notes <= limits.NOTES:
        raise UsageError(f"length x count must be from 1 to {limits.NOTES:,} notes")


def generate(
    corpus: CorpusLike,
    *,
    generator: GeneratorName = "mixture",
    rhythm_from: "CorpusLike | None" = None,
    length: int | None = None,
    count: int = 1,
    constraints: Constraints | None = None,
    seed: int = 0,
) -> Corpus:
    """Melodies in the style of a corpus.

    Parameters
    ----------
    corpus : Corpus, path or table
    generator : "mixture", "first-order" or "variable"
        Draw from the surprisal model; or walk the pooled graph of degrees, or the variable-order graph.
    rhythm_from : Corpus, path or table, optional
        Take the exact rhythm, metre and key of each of these melodies. Otherwise the rhythm is made of phrases of the
        corpus's own bars, in its commonest metre and key.
    length : int, default 48
        Notes in each melody. Not with `rhythm_from`.
    count : int
        Melodies to make, for each rhythm given.
    constraints : Constraints, optional
    seed : int

    Returns
    -------
    Corpus
        Its `pieces` have `longest_copy`, the most notes in a row that the corpus also has.

    Examples
    --------
    >>> import melograph as mg
    >>> mg.generate("corpus:kinder", generator="first-order", length=16, count=2).notes.sizes.tolist()
    [16, 16]
    """
    check_generator(generator)
    check_extent(rhythm_from=rhythm_from, length=length, count=count)
    rules = constraints or Constraints()
    corpus = as_corpus(corpus).in_id_order()

    if rhythm_from is None:
        rngs = _random_generators(np.arange(count), seed)
        chain = BarChain(corpus)
        unpitched = assemble(_names(count), [chain.piece(length or _USUAL_LENGTH, rng) for rng in rngs])
    else:
        lenders = melody_alone(melody_lines(with_tonics(as_corpus(rhythm_from))))
        _check_size(count * len(lenders.notes))
        # Draws go by a lender's place among the sorted ids, so its tunes are the same wherever it is listed.
        ranks = np.argsort(id_order(lenders.pieces["piece"]))
        rngs = _random_generators((count * ranks[:, None] + np.arange(count)).ravel(), seed)
        unpitched = lenders[np.repeat(np.arange(len(lenders)), count)]

    rhythms = Melodies.of(melody_lines(unpitched))
    has_two_ends = len({rules.first, rules.last} - {None}) == 2
    if has_two_ends and rhythms.notes.sizes.min() == 1:
        raise UsageError("a melody of one note cannot have different first and last notes")

    model = learn_generator(corpus, generator, seed)
    tunes = [model.pitches(rhythms[np.array([number])], rules, rng) for number, rng in enumerate(rngs)]
    pitch = np.concatenate(tunes)
    copies = longest_copies(Melodies(rhythms.ids, rhythms.notes.replace(pitch=pitch)), model.training)
    log.info("The longest run copied from the corpus is %d notes.", copies.max())
    return _as_new_pieces(unpitched, pitch).with_columns(longest_copy=pl.Series(copies))


def _names(count: int) -> list[str]:
    return [f"generated-{number + 1}" for number in range(count)]


def _random_generators(numbers: Array, seed: int) -> list[np.random.Generator]:
    """One for each melody, so that none depends on how many others are made."""
    names = _names(len(numbers))
    return [seeds.generator(seed, names[number], "generate") for number in numbers]


def _as_new_pieces(unpitched: Corpus, pitch: Array) -> Corpus:
    """With these pitches and new names. Nothing that was said of a piece that lent its rhythm is true of them."""
    names = pl.Series(_names(len(unpitched)))
    blanks = [pl.lit(None, pl.String).alias(name) for name in (*TEXT_FIELDS, "source_path")]
    pieces = unpitched.pieces.select(list(PIECES)).with_columns(blanks).with_columns(piece=names, title=names)
    unspelled = np.full_like(unpitched.notes["spelling"], UNSPELLED)
    notes = unpitched.notes.replace(pitch=pitch.astype(np.int16), spelling=unspelled)
    return replace(unpitched, pieces=pieces, notes=notes)
