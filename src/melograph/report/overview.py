"""The corpus as a whole: findings in sentences, and the figures and tables behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl
from matplotlib.axes import Axes

import melograph as mg
from melograph.measures.catalogue import MAIN_MEASURES

c = pl.col
MOST_LABELS = 12
_EVERY_PIECE = "all pieces"
_NAMES = {"entropy": "entropy", "kl_divergence": "divergence", "clustering": "clustering"}


@dataclass
class Section:
    """`figures` maps a caption to a function that draws it on Matplotlib axes."""

    title: str
    text: str = ""
    findings: list[str] = field(default_factory=list)
    figures: dict[str, Callable[[Any], object]] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    size: tuple[float, float] = (4.4, 3.9)


def information(table: pl.DataFrame) -> Section | None:
    measured = table.drop_nulls("kl_divergence_rewired")
    if measured.is_empty():
        return None
    entropy, above, below, clustered = measured.select(
        mean=c("entropy").mean(),
        above=(c("entropy") > c("entropy_random")).mean(),
        below=(c("kl_divergence") < c("kl_divergence_rewired")).mean(),
        clustered=(c("clustering") > c("clustering_rewired")).mean(),
    ).row(0)
    findings = [
        f"A step between notes carries {entropy:.2f} bits on average. {above:.0%} of the pieces carry more than "
        "random networks of their size.",
        f"{below:.0%} are easier to learn (their divergence is lower) than networks rewired to the same degrees, "
        f"and {clustered:.0%} are more clustered.",
    ]
    pairs = ("entropy", "random"), ("kl_divergence", "rewired"), ("clustering", "rewired")
    figures = {
        f"{_NAMES[m].capitalize()} against {null} nulls": partial(mg.plot_nulls, measured, m, null)
        for m, null in pairs
    }
    text = "Each point is a piece. On the dashed line, it would be no different from chance."
    return Section("Information against chance", text, findings, dict(figures))


def differences(table: pl.DataFrame, seed: int) -> Section | None:
    labelled = table.drop_nulls(["label", *MAIN_MEASURES])
    if not 1 < labelled["label"].n_unique() <= 2 * MOST_LABELS:
        return None
    result = mg.compare_table(labelled, list(_NAMES), seed=seed)
    ranked = result.summary.filter(measure="entropy").sort("mean").select("label", "mean").rows()
    clear = (result.effects["p_holm"] < 0.05).sum()
    findings = [
        "Entropy is lowest in {} ({:.2f} bits) and highest in {} ({:.2f}). ".format(*ranked[0], *ranked[-1])
        + f"{clear} of {result.effects.height} differences between labels hold after correction for multiple tests."
    ]
    rho = result.correlations.filter(measure="entropy", other="transitions")["rho"][0]
    if rho is not None and abs(rho) > 0.3:
        findings.append(
            f"Entropy goes with length here (Spearman's rho {rho:.2f}), so some of that difference is length."
        )
    figures = {
        f"{name.capitalize()} by label": partial(mg.plot_comparison, result, m) for m, name in _NAMES.items()
    }
    largest = result.effects.sort(c("cliffs_delta").abs(), descending=True, maintain_order=True).head(8)
    tables = {
        "Largest differences": largest.select(
            "measure", "label", "other", "difference", "cliffs_delta", "p_holm"
        )
    }
    text = "Black marks are means with 95% bootstrap intervals. Pieces are not matched in length."
    return Section("Differences between labels", text, findings, dict(figures), tables)


def style(corpus: mg.Corpus, result: mg.Evaluation) -> Section:
    (low, high), baselines = result.interval, result.baselines
    findings = [
        f"Held out, {result.accuracy:.1%} of the pieces go to their own label (95% interval {low:.1%} to {high:.1%}). "
        f"Always naming the commonest label gets {baselines['majority']:.1%}, length alone {baselines['length only']:.1%}, "
        f"and the first-order table {baselines['first-order']:.1%}."
    ]
    figures = {
        "Confusion": partial(mg.plot_confusion, result.confusion()),
        "Map of the pieces": partial(mg.plot_map, mg.style_map(corpus)),
        "Kinship by graph": partial(
            mg.plot_kinship, mg.graph_distances(corpus), "distance between degree graphs (root bits)"
        ),
        "Kinship by confusion": partial(
            mg.plot_kinship, mg.confusion_distances(result.confusion()), "distance by confusion"
        ),
    }
    text = f"Five folds that keep near-duplicates and movements together. Balanced accuracy is {result.balanced_accuracy:.1%}."
    return Section("Style", text, findings, dict(figures))


def _untitled_network(graph: mg.Graphs, axes: Axes) -> None:
    mg.plot_network(graph, axes).set_title("")  # the caption names it


def habits(corpus: mg.Corpus) -> Section:
    corpus = corpus.with_columns(
        c("label").fill_null("unlabelled" if corpus.pieces["label"].count() else _EVERY_PIECE)
    )
    labels = corpus.pieces["label"].value_counts().sort("count", "label", descending=[True, False])["label"]
    corpus = corpus.filter(c("label").is_in(labels.head(MOST_LABELS).to_list()))
    graphs, book = mg.graph(corpus, preset="melody", pool=True), mg.idioms(corpus)
    figures = {
        f"Degrees in {name}": partial(_untitled_network, graphs[i])
        for i, name in enumerate(graphs.pieces["piece"])
    }
    best = book.group_by("label", maintain_order=True).head(3)
    best = best.select(
        "label",
        "degrees",
        "notes",
        "pieces",
        "particular",
        example=c("examples").str.split("; ").list.first(),
    )
    findings = [
        f"The most widespread idiom is {row['degrees']}, in {row['pieces']} pieces"
        + ("." if row["label"] == _EVERY_PIECE else f" of {row['label']}.")
        for row in best.sort("pieces", descending=True, maintain_order=True).head(1).iter_rows(named=True)
    ]
    text = "The melodies' scale degrees, pooled: a thicker arrow is a commoner move. An idiom is a figure that ends as expected."
    text += f" Only the {MOST_LABELS} largest of {len(labels)} labels are shown." * (
        len(labels) > MOST_LABELS
    )
    return Section(
        "Graphs and idioms", text, findings, dict(figures), {"Idioms": best} if best.height else {}
    )
