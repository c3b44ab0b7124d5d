"""`write_score`: melodies as MIDI, MusicXML or ABC. Each format's writer is in `io/writers`."""

from melograph._util.errors import UsageError
from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import SCORE_SUFFIXES
from melograph.generation.rhythms import melody_alone
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.io.writers.abc import as_abc
from melograph.io.writers.midi import as_midi
from melograph.io.writers.musicxml import as_musicxml


def check_holds(suffix: str, n_melodies: int) -> None:
    """Refuse several melodies for a format that holds one."""
    if n_melodies > 1 and suffix != ".abc":
        raise UsageError(f"a {suffix} file holds one melody, not {n_melodies}; write .abc for several")


def write_score(corpus: CorpusLike, path: PathLike) -> None:
    """Write the melody of each piece as a score.

    Parameters
    ----------
    corpus : Corpus, path or table
    path : path
        Its suffix chooses the format: .mid or .midi, .musicxml or .xml, or .abc. Only ABC holds several melodies.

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

    melodies = melody_alone(corpus)
    if suffix == ".abc":
        data = as_abc(melodies)
    elif suffix in (".mid", ".midi"):
        data = as_midi(melodies)
    else:
        data = as_musicxml(melodies)
    with atomic(path) as scratch:
        scratch.write_bytes(data)
