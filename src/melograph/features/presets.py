"""The two presets, and the way from a corpus to `Sequences` under them."""

from typing import NamedTuple, TypeAlias

from melograph._util.errors import check_choice, check_settled, refuse
from melograph.choices import LinesName, PresetName
from melograph.corpus.corpus import Corpus
from melograph.features.lines import lines_named
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.io.inputs import CorpusLike, as_corpus

SequencesLike: TypeAlias = "Sequences | CorpusLike"


class Preset(NamedTuple):
    """The choices of one source text.

    Attributes
    ----------
    lines, view : str
        Which notes form lines, and how they are named.
    unfold : bool
        Whether repeats are played out.
    loops : bool
        Whether a repeated note is an edge.
    weighted : bool
        Whether a walk follows the counts, or takes every edge alike.
    """

    lines: LinesName
    view: str
    unfold: bool
    loops: bool
    weighted: bool


PRESETS: dict[PresetName, Preset] = {
    "network": Preset("parts", "pitch", unfold=True, loops=False, weighted=False),
    "melody": Preset("melody", "degree", unfold=False, loops=True, weighted=True),
}


def to_sequences(
    corpus: CorpusLike,
    *,
    preset: PresetName = "melody",
    view: str | None = None,
    lines: LinesName | None = None,
    chords: bool = True,
    spell: bool = True,
) -> Sequences:
    """A corpus's lines as symbols.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    preset : "melody" or "network"
        The melody's scale degrees as written, or every part's pitches with repeats unfolded. The sequences remember
        it, and their graphs follow it.
    view : str, optional
        How notes are named, if not as the preset says.
    lines : "parts", "voices" or "melody", optional
        Which notes form lines, if not as the preset says.
    chords : bool
        If False, a chord is its top note.
    spell : bool
        If False, pitches get the plainest names instead of their piece's own, which for MIDI saves time.

    Returns
    -------
    Sequences

    Examples
    --------
    >>> to_sequences("corpus:kinder", view="interval")
    <Sequences: 213 pieces, 8,180 symbols, view interval>
    """
    corpus = as_played(as_corpus(corpus, matrices=True), preset)
    settings = PRESETS[preset]
    if view_named(view).of_all_parts:
        refuse(f"does not go with `view={view}`, which hears all the parts together", lines=lines)
        lines = "parts"
    chosen = lines_named(corpus, lines or settings.lines)
    return Sequences.from_lines(chosen, view or settings.view, preset, chords=chords, spell=spell)


def as_played(corpus: Corpus, preset: PresetName) -> Corpus:
    """The notes with their repeats written out, if the preset has them so."""
    check_choice("preset", preset, PRESETS)
    return corpus.unfolded() if PRESETS[preset].unfold else corpus


def check_fit(
    sequences: Sequences, preset: PresetName | None, view: str | None, lines: LinesName | None
) -> None:
    """Refuse options that could only have been chosen when the sequences were made."""
    refuse("can be chosen only from a corpus; sequences have theirs already", lines=lines)
    check_settled("these sequences", "view", view, sequences.view)
    if sequences.preset is not None:
        check_settled(
            f"sequences made under the {sequences.preset} preset", "preset", preset, sequences.preset
        )


def melody_sequences(source: SequencesLike, view: str | None, lines: LinesName | None) -> Sequences:
    """Lines of single notes, by default the melody's degrees. Sequences pass through."""
    if isinstance(source, Sequences):
        check_fit(source, None, view, lines)
        return source
    return to_sequences(as_corpus(source), view=view, lines=lines, chords=False)
