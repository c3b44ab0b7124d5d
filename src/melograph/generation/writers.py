"""`write_score`: pieces as MIDI, MusicXML or ABC. Each format's writer is in `io/writers`."""

from melograph._util.errors import UsageError
from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import SCORE_SUFFIXES
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.io.writers.abc import as_abc
from melograph.io.writers.midi import as_midi
from melograph.io.writers.musicxml import as_musicxml
from melograph.tonality.home import with_tonics


def check_holds(suffix: str, n_pieces: int) -> None:
    """Refuse several pieces for a format that holds one."""
    if n_pieces > 1 and suffix != ".abc":
        raise UsageError(f"a {suffix} file holds one piece, not {n_pieces}; write .abc for several")


def write_score(corpus: CorpusLike, path: PathLike) -> None:
    """Write pieces as scores, with all their parts. For the melody alone, give `only_lines(corpus)`.

    Repeats are left as written, without their signs. In notation, the times of a performance are rounded.

    Parameters
    ----------
    corpus : Corpus, path or table
    path : path
        Its suffix chooses the format: .mid or .midi, .musicxml or .xml, or .abc. Only ABC holds several pieces.

    Examples
    --------
    >>> import melograph as mg, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.write_score(mg.read("corpus:kinder")[:2], f"{folder}/songs.abc")
    ...     len(mg.read(f"{folder}/songs.abc"))
    2
    """
    suffix = output_suffix(path, SCORE_SUFFIXES)
    check_not_over_source(path, corpus)
    corpus = as_corpus(corpus)
    check_holds(suffix, len(corpus))

    corpus.require_notes()
    written = with_tonics(corpus).as_written()
    if suffix == ".abc":
        data = as_abc(written)
    elif suffix in (".mid", ".midi"):
        data = as_midi(written)
    else:
        data = as_musicxml(written)
    with atomic(path) as scratch:
        scratch.write_bytes(data)
