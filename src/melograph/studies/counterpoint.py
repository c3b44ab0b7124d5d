"""Real counterpoint against the same voices slid apart, repertoire by repertoire."""

from __future__ import annotations

from functools import partial

import polars as pl

import melograph as mg
from melograph._util.errors import MelographError
from melograph.comparison.units import UNLABELLED, with_facts
from melograph.comparison.words import p_in_words
from melograph.io import builtin
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.measures.defaults import LENGTH_OF_VOICES
from melograph.stats.intervals import SIGNIFICANCE
from melograph.studies.study import NOT_TESTED, Claim, Study, judged

HAS_FIGURES = True

# So many chorales and movements of masses are enough, and keep the study to some seconds.
_MOST_BUILT_IN = 120
_QUARTETS = (
    "haydn",
    "mozart",
    "beethoven/opus18no1",
    "beethoven/opus59no1",
    "beethoven/opus59no2",
    "beethoven/opus59no3",
)
_OF_VOICES = ["coupling", "transfer"]
_OF_THE_WALK = ["entropy", "kl_divergence"]
# Kulkarni et al. (2024) propose such a network, and give no figure for it.
_SOURCE = "none"
_NOTES = [
    "Each figure is a piece's value less that of its voices slid apart by whole bars, in windows of up to "
    f"{LENGTH_OF_VOICES} notes a voice. Entropy and divergence are those of a walk by the counts on the coupled layers.",
]
_NO_FUGUES = "No fugues are built in. Give scores as INPUT, with a folder for each repertoire."


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Set each label's pieces against their slid voices. Built in are chorales, masses and quartets."""
    corpus = _built_in(jobs) if scores is None else as_corpus(scores).as_written()
    corpus = corpus.with_columns(pl.col("label").fill_null(UNLABELLED))
    real, length = _measured(corpus, None, seed, jobs)
    slid, _ = _measured(mg.slide_voices(corpus, seed=seed), length, seed, jobs)
    measures = [*_OF_VOICES, *_OF_THE_WALK]
    both = real.join(slid, on="piece", suffix="_slid", maintain_order="left")
    excess = both.with_columns(pl.col(name) - pl.col(f"{name}_slid") for name in measures)
    comparison = mg.compare_table(excess, measures, unit="work", length=length, seed=seed)

    summary = comparison.summary
    claims = [
        _in_every_label("voices that move together share information", summary.filter(measure="coupling"), 1),
        _in_every_label(
            "one voice's past tells of another's next move", summary.filter(measure="transfer"), 1
        ),
        _highest("one repertoire is the most tightly coupled", comparison, "coupling"),
        _highest("one repertoire's voices tell each other most", comparison, "transfer"),
        _in_every_label(
            "coupling makes the network easier to learn", summary.filter(measure="kl_divergence"), -1
        ),
    ]
    of_real = (
        both.unpivot(measures, index="label", variable_name="measure")
        .group_by("measure", "label")
        .agg(real=pl.mean("value"))
    )
    table = summary.join(of_real, on=["measure", "label"], maintain_order="left")
    table = table.select(
        "measure", "label", "pieces", "real", pl.col("mean").alias("above slid"), "ci_low", "ci_high"
    )
    panels = {
        "Real voices less slid ones": [partial(mg.plot_comparison, comparison, name) for name in measures]
    }
    notes = [*_NOTES, _NO_FUGUES] if scores is None else _NOTES
    return Study("Counterpoint against slid voices", claims, notes, {"Bits at equal length": table}, panels)  # type: ignore[arg-type]


def _built_in(jobs: int | None) -> mg.Corpus:
    sung = {"chorales": builtin.files("bach"), "masses": builtin.files("palestrina")}
    paths = {name: files[:: len(files) // _MOST_BUILT_IN] for name, files in sung.items()}
    paths["quartets"] = [builtin.root() / folder for folder in _QUARTETS]
    corpora = [mg.read(files, jobs=jobs).with_columns(label=pl.lit(name)) for name, files in paths.items()]
    return mg.Corpus.concat(corpora).filter(pl.col("parts").list.len() > 2).as_written()


def _measured(corpus: mg.Corpus, length: int | None, seed: int, jobs: int | None) -> tuple[pl.DataFrame, int]:
    """A row for each piece with its measures at equal length, and that length."""
    try:
        voices = mg.compare(corpus, measures=_OF_VOICES, match_length=length or True, seed=seed, jobs=jobs)
    except MelographError:
        raise MelographError(
            "the counterpoint study needs pieces with two voices or more that move together"
        ) from None
    assert voices.length is not None
    walks = mg.analyze(mg.layered(corpus, spell=False), weighted=True, match_length=voices.length, jobs=jobs)
    table = with_facts(walks.select("piece", "label", "transitions", *_OF_THE_WALK), corpus.pieces)
    return table.join(
        voices.pieces.select("piece", *_OF_VOICES), on="piece", maintain_order="left"
    ), voices.length


def _in_every_label(claim: str, means: pl.DataFrame, direction: int) -> Claim:
    """A claim that holds if each label's interval lies on its side of 0."""
    tested = means.drop_nulls("ci_low")
    if tested.is_empty():
        return Claim(claim, _SOURCE, "too few pieces", NOT_TESTED)
    is_clear = tested["ci_low"] > 0 if direction > 0 else tested["ci_high"] < 0
    ours = ", ".join(f"{label} {mean:+.3f}" for label, mean in tested["label", "mean"].rows())
    return judged(claim, _SOURCE, f"bits above slid: {ours}", bool(is_clear.all()), bool(is_clear.any()))


def _highest(claim: str, comparison: mg.Comparison, measure: str) -> Claim:
    """A claim that holds if the highest label is clearly above every other."""
    top = comparison.summary.filter(measure=measure).sort("mean")["label"][-1]
    p = comparison.effects.filter((pl.col("label") == top) | (pl.col("other") == top), measure=measure)[
        "p_holm"
    ]
    if not p.count():
        return Claim(claim, _SOURCE, "there is nothing to compare it with", NOT_TESTED)
    is_clear = (p < SIGNIFICANCE).fill_null(False)
    ours = f"{top}; against its closest rival, {p_in_words(p.drop_nulls().to_numpy().max())}, corrected"
    return judged(claim, _SOURCE, ours, bool(is_clear.all()), bool(is_clear.any()))
