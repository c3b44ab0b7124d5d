"""The corpus as a whole: findings in sentences, and the figures and tables behind them."""

from functools import partial

import polars as pl
from matplotlib.axes import Axes

import melograph as mg
from melograph.notices import Notice, tell
from melograph.plots.canvas import Panel
from melograph.report.section import Section
from melograph.tonality.home import with_tonics

# With more labels than these, the figures are too many or too crowded to read.
_MOST_LABELS_DRAWN = 12
_MOST_LABELS_COMPARED = 24
_DIFFERENCES_LISTED = 8
_IDIOMS_A_LABEL = 3
_EVERY_PIECE = "all pieces"
# The measures that are drawn, with their names in captions and the nulls that they are set against.
_NAMES = {"entropy": "Entropy", "kl_divergence": "Divergence", "clustering": "Clustering"}
_NULLS = {"entropy": "random", "kl_divergence": "rewired", "clustering": "rewired"}


def sections(
    corpus: mg.Corpus, table: pl.DataFrame, seed: int, jobs: int | None
) -> tuple[list[Section], pl.DataFrame]:
    """The sections that apply, and the table of `analyze` with the classifier's verdicts if it gave any."""
    comparison = _comparison(corpus, seed, jobs)
    found = [_information(table)]
    if comparison is not None:
        found.append(_differences(comparison))
        equal = comparison.pieces.select("piece", "^.*_equal$")
        table = table.join(equal, on="piece", how="left", maintain_order="left")
    # Judged once here, or each section would judge its own copy again.
    with_notes = with_tonics(corpus)[corpus.notes.sizes > 0]
    if with_notes.pieces["label"].drop_nulls().n_unique() > 1:
        try:
            evaluation = mg.classify(with_notes, seed=seed)
            found.append(_style(with_notes, evaluation))
        except mg.MelographError as error:
            # The advice that follows is for the options of `classify`.
            tell(Notice("no classifier", detail=str(error).partition(": ")[0]))
        else:
            verdicts = evaluation.table.select("piece", "predicted")
            table = table.join(verdicts, on="piece", how="left", maintain_order="left")
    if len(with_notes):
        found.append(_habits(with_notes))
    return [section for section in found if section is not None], table


def _information(table: pl.DataFrame) -> Section | None:
    """The measures against their nulls."""
    measured = table.drop_nulls("kl_divergence_rewired")
    if measured.is_empty():
        return None
    means = measured.select(
        entropy=pl.col("entropy").mean(),
        more_entropy=(pl.col("entropy") > pl.col("entropy_random")).mean(),
        less_divergence=(pl.col("kl_divergence") < pl.col("kl_divergence_rewired")).mean(),
        more_clustering=(pl.col("clustering") > pl.col("clustering_rewired")).mean(),
    ).row(0, named=True)
    findings = [
        f"A step between notes carries {means['entropy']:.2f} bits on average. "
        f"{means['more_entropy']:.0%} of the pieces carry more than random networks of their size.",
        f"{means['less_divergence']:.0%} are easier to learn (their divergence is lower) than networks rewired to "
        f"the same degrees, and {means['more_clustering']:.0%} are more clustered.",
    ]
    figures: dict[str, Panel] = {
        f"{_NAMES[measure]} against {model} nulls": partial(mg.plot_nulls, measured, measure, model)
        for measure, model in _NULLS.items()
    }
    text = "Each point is a piece. On the dashed line, it would be no different from chance."
    return Section("Information against chance", text, findings, figures)


def _comparison(corpus: mg.Corpus, seed: int, jobs: int | None) -> mg.Comparison | None:
    """The very comparison that `compare` gives, if there are labels to compare."""
    if corpus.pieces["label"].drop_nulls().n_unique() < 2:
        return None
    try:
        comparison = mg.compare(corpus, seed=seed, jobs=jobs)
    except mg.MelographError:  # no labelled piece can be measured, as the table of pieces says
        return None
    return comparison if comparison.effects.height else None


def _differences(comparison: mg.Comparison) -> Section:
    """The measures by label."""
    figures: dict[str, Panel] = {}
    columns = {"difference": "difference of whole pieces", "p_holm": "corrected p of whole pieces"}
    if comparison.equal is not None:
        columns = {"difference_equal": "difference at equal length", "p_holm_equal": "corrected p"} | columns
        figures = {
            f"{name} by label, at equal length": partial(mg.plot_comparison, comparison.equal, measure)
            for measure, name in _NAMES.items()
        }
    figures |= {
        f"{name} by label": partial(mg.plot_comparison, comparison, measure)
        for measure, name in _NAMES.items()
    }
    if comparison.summary["label"].n_unique() > _MOST_LABELS_COMPARED:
        figures = {}
    clearest = comparison.effects.sort(
        "p_equal" if comparison.equal else "p", nulls_last=True, maintain_order=True
    )
    listed = clearest.head(_DIFFERENCES_LISTED).select("measure", "label", "other", *columns).rename(columns)
    text = "Black marks are means with 95% intervals. Over whole pieces, entropy grows with length."
    return Section(
        "Differences between labels", text, comparison.findings, figures, {"Clearest differences": listed}
    )


def _style(corpus: mg.Corpus, evaluation: mg.Evaluation) -> Section:
    """The classifier beside its baselines, and the kinship of the labels."""
    low, high = evaluation.interval
    baselines = evaluation.balanced_baselines
    findings = [
        f"Held out, a label's pieces go to it {evaluation.balanced_accuracy:.1%} of the time, on average over the labels. "
        f"Chance gets {baselines['majority']:.1%}, "
        f"length alone {baselines['length only']:.1%}, and the first-order table {baselines['first-order']:.1%}."
    ]
    if evaluation.confound:
        findings.append(evaluation.confound)
    confusion = evaluation.confusion()
    by_graph = mg.graph_distances(corpus)
    by_confusion = mg.confusion_distances(confusion)
    figures: dict[str, Panel] = {
        "Confusion": partial(mg.plot_confusion, confusion),
        "Map of the pieces": partial(mg.plot_map, evaluation.map()),
        "Kinship by graph": partial(mg.plot_kinship, by_graph, "distance between degree graphs (root bits)"),
        "Kinship by confusion": partial(mg.plot_kinship, by_confusion, "distance by confusion"),
    }
    text = (
        "Five folds that keep near-duplicates and movements together. "
        f"Of all the pieces, {evaluation.accuracy:.1%} go to their own label (95% interval {low:.1%} to {high:.1%})."
    )
    return Section("Style", text, findings, figures)


def _habits(corpus: mg.Corpus) -> Section:
    """The pooled graph and the idioms of each of the largest labels."""
    no_label = "unlabelled" if corpus.pieces["label"].count() else _EVERY_PIECE
    corpus = corpus.with_columns(pl.col("label").fill_null(no_label))
    labels = corpus.pieces["label"].value_counts().sort("count", "label", descending=[True, False])["label"]
    corpus = corpus.filter(pl.col("label").is_in(labels.head(_MOST_LABELS_DRAWN).to_list()))

    graphs = mg.graph(corpus, preset="melody", pool=True)
    figures: dict[str, Panel] = {
        f"Degrees in {label}": partial(_untitled_network, graphs[place])
        for place, label in enumerate(graphs.pieces["piece"])
    }
    text = (
        "The melodies' scale degrees, pooled: a thicker arrow is a commoner move. "
        "An idiom is a figure that ends as expected."
    )
    if len(labels) > _MOST_LABELS_DRAWN:
        text += f" Only the {_MOST_LABELS_DRAWN} largest of {len(labels)} labels are shown."
    section = Section("Graphs and idioms", text, figures=figures)

    idioms = mg.idioms(corpus).group_by("label", maintain_order=True).head(_IDIOMS_A_LABEL)
    if idioms.height:
        example = pl.col("examples").str.split("; ").list.first()
        section.tables["Idioms"] = idioms.select(
            "label", "degrees", "notes", "pieces", "particular", example=example
        )
        section.findings.append(_widest_idiom_in_words(idioms))
    return section


def _untitled_network(graph: mg.Graphs, axes: Axes) -> None:
    mg.plot_network(graph, axes).set_title("")  # the caption names it


def _widest_idiom_in_words(idioms: pl.DataFrame) -> str:
    widest = idioms.sort("pieces", descending=True, maintain_order=True).row(0, named=True)
    of_label = "" if widest["label"] == _EVERY_PIECE else f" of {widest['label']}"
    return f"The most widespread idiom is {widest['degrees']}, in {widest['pieces']} pieces{of_label}."
