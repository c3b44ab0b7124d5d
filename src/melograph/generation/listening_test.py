"""The page on which a person takes the blind test."""

from melograph._util.files import PathLike, atomic
from melograph.generation.answers import VERSION, write_key
from melograph.generation.trials import Trials
from melograph.pages.render import render


def write_listening_test(trials: Trials, path: PathLike) -> None:
    """Write a page that plays each pair and saves the answers. It holds neither the right answers nor the conditions.

    Those go to the key, `key-FINGERPRINT.json` in the same folder. Keep it, and keep it from the listeners.

    Parameters
    ----------
    trials : Trials
    path : path
        Of an HTML file, which needs no server.

    Examples
    --------
    >>> import melograph as mg
    >>> from pathlib import Path
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> mg.write_listening_test(trials, "test.html")
    >>> Path(f"key-{trials.fingerprint}.json").exists()
    True
    """
    data = {"version": VERSION, "trials": trials.fingerprint, "pairs": trials.pairs()}
    page = render(__package__, "listening.html", data=data)
    write_key(trials, beside=path)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
