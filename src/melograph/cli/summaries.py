"""What each command prints when no output file is named. Each function takes the command's result."""

from __future__ import annotations

import polars as pl

import melograph as mg
from melograph.choices import NONE_OF_THESE
from melograph.cli.display import say, show
from melograph.corpus.order import label_order
from melograph.corpus.spelling import key_name

# Rows of a table that is only a sample of the result, and of one that should be seen whole.
_FEW_ROWS = 10
_SOME_ROWS = 16
_ALL_ROWS = 100
# More columns than this do not fit a terminal.
_MOST_COLUMNS = 12
_MOST_PLACES = 8
_SHORT_NAMES = {"kl_divergence": "divergence", "heterogeneity_in": "het. in", "heterogeneity_out": "het. out"}


def _present(table: pl.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in table.columns]


def notes(corpus: mg.Corpus) -> None:
    """A row for each piece. For one piece, also its parts and first notes."""
    corpus.require_notes()
    keys = mg.tonics(corpus, names=True).select(key=key_name(), key_from="tonic_source")
    pieces = corpus.pieces.select(
        "piece", "label", "title", parts=pl.col("parts").list.len(), notes=corpus.notes.sizes
    )
    show(pieces.hstack(keys), f"{len(corpus):,} piece(s), {len(corpus.notes):,} notes")
    if len(corpus) > 1:
        return

    parts = [f"{number} {name}".strip() for number, name in enumerate(corpus.pieces["parts"][0])]
    say(f"Parts: {', '.join(parts)}\n")
    table = corpus.table()
    columns = _present(
        table, "line", "part", "voice", "onset", "duration", "pitch", "name", "bar", "beat", "seconds"
    )
    show(table.select(columns), rows=_SOME_ROWS)


def graphs(graphs: mg.Graphs) -> None:
    """The size of each graph. For one graph, also its commonest edges, in the words of its view."""
    show(graphs.pieces.select("piece", "label", nodes=graphs.sizes, edges=graphs.edge_counts))
    if len(graphs) == 1:
        names = pl.Series(mg.display_names(graphs), dtype=pl.String)
        edges = graphs.edges().drop("piece", "label")
        edges = edges.with_columns(move=names[graphs.sources] + " -> " + names[graphs.targets])
        show(
            edges.sort("count", descending=True, maintain_order=True),
            "Commonest transitions",
            rows=_SOME_ROWS,
        )


def analysis(table: pl.DataFrame, pieces: pl.DataFrame) -> None:
    """The headline measures, with whatever else the table has: structure, nulls, labels and missing values."""
    from melograph.measures.catalogue import MAIN_MEASURES, measures_of_kind
    from melograph.measures.nulls import LEAST_NULLS

    if "coverage" not in table.columns:  # a row for each node, eigenvalue or map
        show(table.drop("label"))
        return

    headlines = [pl.col(name).alias(_SHORT_NAMES.get(name, name)) for name in MAIN_MEASURES]
    row_names = _present(
        table, "piece", "layer", "eta", "start", "stop", "first_bar", "last_bar", "movements"
    )
    measures = table.select(*row_names, "nodes", "edges", "coverage", *headlines)
    show(measures, "Measures (entropy and divergence in bits)", rows=_SOME_ROWS - 1)
    if "entropy_apart" in table.columns:
        of_layers = [measure.name for measure in measures_of_kind("layers")]
        show(table.select(*row_names, *of_layers), "Layers", rows=_SOME_ROWS - 1)
    if "period" in table.columns:
        _structure(table)
    if "entropy_random" in table.columns:
        by_z = ", judged by z" if table["nulls"][0] < LEAST_NULLS else ""
        show(
            mg.null_summary(table),
            f"Against the nulls (means over pieces; counts of pieces at p < 0.05{by_z})",
        )
    if table.height > 1 and "stop" not in table.columns:
        groups = _present(table, "label", "layer", "eta")
        means = table.group_by(groups).agg(pl.len().alias("pieces"), *(column.mean() for column in headlines))
        in_order = pl.col("label").cast(pl.Enum(label_order(pieces)))
        show(means.sort(in_order, *groups), "Means")
    for reason, count in table["reason"].drop_nulls().value_counts(sort=True).rows():
        say(f"{count:,} piece(s) have missing values: {reason}.")


def _structure(table: pl.DataFrame) -> None:
    from melograph.measures.catalogue import measures_of_kind

    names = [measure.name for measure in measures_of_kind("structure")]
    show(table.select(pl.col(names).mean()).unpivot(variable_name="measure", value_name="mean"), "Structure")


def _say_all(findings: list[str]) -> None:
    for finding in findings:
        say(finding)


def comparison(result: mg.Comparison) -> None:
    """The labels' means and their largest differences, with those at equal length first, and the verdicts."""
    leading = result.equal or result
    basis = f"at equal length ({leading.length} notes)" if leading.length else "of whole pieces"
    means = leading.summary.select(
        "measure", "label", "pieces", "units", "mean", "ci_low", "ci_high", "length_rho"
    )
    effects = leading.effects.drop("hedges_g", "p")
    if result.equal:
        of_whole = result.summary.select("measure", "label", whole_mean="mean", whole_length_rho="length_rho")
        means = means.join(of_whole, on=["measure", "label"], maintain_order="left")
        of_whole = result.effects.select("measure", "label", "other", whole_difference="difference")
        effects = effects.join(of_whole, on=["measure", "label", "other"], maintain_order="left")

    show(means, f"Means {basis}, with 95% intervals; {leading.pieces.height:,} pieces", rows=_ALL_ROWS)
    if not effects.is_empty():
        clearest = effects[leading.effects["p"].arg_sort(nulls_last=True)]
        show(clearest, f"Clearest differences {basis} (p corrected by Holm's method)", rows=_FEW_ROWS)
    overall = leading.correlations.filter(label=leading.correlations["label"].first())
    show(overall.drop("label", "pieces"), f"Spearman correlations over all pieces, {basis}")
    _say_all(result.findings)


def course(result: mg.Course, shapes_alone: bool) -> None:
    """Each label's mean at each quarter of the way, and the clearest differences of shape."""
    if not shapes_alone:
        quarters = result.curves.filter(pl.col("position") * 4 % 1 == 0)
        quarters = quarters.with_columns(
            pl.format("{}%", (100 * pl.col("position")).cast(pl.Int64)).alias("position")
        )
        means = quarters.pivot("position", index=["measure", "label", "pieces"], values="mean")
        show(means, f"Means through the piece, in windows of {result.length} notes", rows=_ALL_ROWS)
    if result.shapes.height:
        clearest = result.shapes.sort("p", nulls_last=True, maintain_order=True).drop("p")
        show(clearest, "Differences of shape (rise: end less start; arch: middle less ends)", rows=_SOME_ROWS)
    _say_all(result.findings)


def trend(result: mg.Trend) -> None:
    """The slopes, the edges that rose and fell most, and the verdicts."""
    where = f" within each {result.within}" if result.within else ""
    slopes = result.summary.drop("unit", "units", "works", "pieces")
    slopes = slopes.with_columns(pl.col("change").round().cast(pl.Int64).cast(pl.String))
    show(slopes, f"Change a decade{where}, with 95% intervals, and the likeliest change point")
    if result.edges is not None and result.edges.height:
        edges = result.edges.with_columns(pl.col("share", "slope", "ci_low", "ci_high") * 100)
        half = _FEW_ROWS // 2
        ends = edges if edges.height <= _FEW_ROWS else pl.concat([edges.head(half), edges.tail(half)])
        show(ends, "Edges that rose and fell most (per cent of transitions, and its change a decade)")
    _say_all(result.findings)


def counterpoint(result: mg.Counterpoint) -> None:
    """For one piece its pairs and who leads; for several, a row for each."""
    pieces = result.pieces
    if pieces.height == 1 and pieces["reason"][0] is None:
        columns = (
            "source",
            "target",
            "coupling",
            "transfer",
            "transfer_slid",
            "transfer_p",
            "lag",
            "interval",
        )
        pairs = result.pairs.drop_nulls("transfer").sort("transfer", descending=True, maintain_order=True)
        pairs = pairs.select(*columns, "imitated", "contrary", "oblique", "similar", "parallel", "doubling")
        show(pairs, "Pairs of voices, by transfer (bits a move; lag in quarter notes; line 0 is the top)")
        show(
            result.lead.drop_nulls("leader").select("bar", "last_bar", "leader", "follower", "lead"),
            "Who leads (bits)",
        )
    of_pieces = (
        "coupling",
        "transfer",
        "surprisal_apart",
        "surprisal_together",
        "entropy_apart",
        "entropy",
        "leader",
    )
    show(
        pieces.select("piece", "voices", *of_pieces, "contrary", "reason"),
        "Whole pieces (bits); -o FILE.csv writes the pairs",
    )


def entries(table: pl.DataFrame) -> None:
    """The entries, placed by seconds too where some have no bar."""
    if table.is_empty():
        say("No entry was found.")
        return
    place = ("seconds", "bar", "beat") if table["bar"].has_nulls() else ("bar", "beat")
    about = ("name", "interval", "form", "stretto", "match", "notes")
    show(table.select("piece", "subject", "line", *place, *about), rows=_ALL_ROWS)


def memory(table: pl.DataFrame) -> None:
    """Contexts, idioms or the order profile."""
    if table.is_empty():
        say("No context earns its memory: that takes at least 8 occurrences, and an idiom 3 pieces.")
    elif "label" not in table.columns:
        show(table, "Order profile (bits are held out; nodes are pooled)")
    elif "examples" in table.columns:
        first_example = pl.col("examples").str.split("; ").list.first()
        by_label(table.with_columns(first_example).drop("figure"))
    else:
        by_label(table)


def by_label(table: pl.DataFrame) -> None:
    """The first rows of each label."""
    for (label,), rows in table.group_by("label", maintain_order=True):
        show(rows.drop("label"), str(label or ""), rows=_FEW_ROWS)


def surprisal(table: pl.DataFrame) -> None:
    """The mean information, that of each piece, and the most surprising notes."""
    mean = table.select(pl.mean("information")).item()
    say(f"{table.height:,} notes; mean information {mean:.3f} bits.\n")
    if table["piece"].n_unique() > 1:
        pieces = table.group_by("piece", maintain_order=True)
        show(pieces.agg(pl.len().alias("notes"), pl.mean("information", "entropy")), rows=_FEW_ROWS)
    top = table.sort("information", descending=True, maintain_order=True).head(_FEW_ROWS)
    columns = ("piece", "bar", "beat", "seconds", "pitch", "name", "information", "entropy")
    show(top.select(columns), "The most surprising notes")


def keys(table: pl.DataFrame) -> None:
    """Regions or notes with their keys, placed by seconds too where some have no bar."""
    place = ("seconds", "bar", "beat") if table["bar"].has_nulls() else ("bar", "beat")
    columns = _present(table, *place, "last_bar", "name", "notes", "confidence")
    show(table.select("piece", "region", key_name().alias("key"), *columns))


def key_means(scores: pl.DataFrame) -> str:
    """The mean agreement with the analysts, beside its controls."""
    mean = scores.select(pl.col("^(ami|accuracy).*$").fill_nan(None).mean()).row(0, named=True)

    def beside_controls(name: str, score: str, form: str) -> str:
        ours, shuffled, blocks = (mean[score + ending] for ending in ("", "_shuffled", "_blocks"))
        if None in (ours, shuffled, blocks):
            return f"There is no {name}, which needs an analysis with more than one key."
        return (
            f"Mean {name} {ours:{form}}; the controls get {shuffled:{form}} with shuffled notes "
            f"and {blocks:{form}} with equal blocks."
        )

    return f"{beside_controls('accuracy', 'accuracy', '.1%')} {beside_controls('AMI', 'ami', '.2f')}"


def key_scores(scores: pl.DataFrame) -> None:
    """Each piece's agreement with its analyst."""
    show(
        scores.select("piece", "^(ami|accuracy).*$", "chord_tones", "transposed"),
        "Agreement with the analyst",
    )
    say(key_means(scores))


def chords(table: pl.DataFrame) -> None:
    """The first chords, placed by seconds too where some have no bar."""
    place = ("seconds", "bar", "beat") if table["bar"].has_nulls() else ("bar", "beat")
    chord = pl.concat_str("root_name", "quality", separator=" ").alias("chord")
    show(
        table.select("piece", *place, key_name().alias("key"), "numeral", chord, "confidence"), rows=_ALL_ROWS
    )


def chord_means(scores: pl.DataFrame) -> str:
    """The share of all the analysed time in which each part of the chord agrees."""
    from melograph.tonal_analysis.chords import CHORD_SCORES

    share = (pl.col(CHORD_SCORES) * pl.col("quarters")).sum() / pl.sum("quarters")
    mean = scores.select(share).row(0, named=True)
    return (
        f"Agreement in time: key {mean['key']:.1%}, root {mean['root']:.1%} (the bass alone {mean['root_by_bass']:.1%}), "
        f"quality {mean['quality']:.1%}, inversion {mean['inversion']:.1%}, whole numeral {mean['numeral']:.1%}."
    )


def chord_scores(scores: pl.DataFrame) -> None:
    """Each piece's agreement with its analyst."""
    show(scores.drop("label", "quarters", "analysis", "fits"), "Agreement with the analyst", percent=True)
    say(chord_means(scores))


def modes(found: mg.Modes) -> None:
    """Return times and, if they show a scale, how the modes relate."""
    times = found.degrees.with_columns(pl.col("return_time").round().cast(pl.Int64))
    by_degree = times.pivot("degree", index=["mode", "pieces"], values="return_time")
    show(by_degree, "Mean return time of each degree, in notes")
    if found.pooled is None:
        say("The return times show no gap: this music has no scale that they reveal.")
        return

    n_fitting = found.pieces["mode"].count()
    say(f"{n_fitting:,} of {found.pieces.height:,} melodies fit a mode, named by its structural tones.\n")
    if found.rotations.height:
        show(found.rotations, "Best rotation between modes")
    if found.pooling.height:
        show(found.pooling, "Held-out bits a note")


def blind_test(outcome: mg.Outcome) -> None:
    """A row for the tests and one for the controls."""
    # As text and whole numbers, these are not shown as percentages.
    table = outcome.summary.with_columns(
        pl.col("position_p").cast(pl.Float64).round(3).cast(pl.String),
        pl.col("copied_real", "copied_other").round().cast(pl.Int64),
    )
    show(table, "How often the judge picked the real melody, with exact 95% intervals", percent=True)
    say("position p: whether it favoured A or B. copied: the mean longest run of notes shared with training.")


def suggestions(table: pl.DataFrame) -> None:
    """The edits, by note names."""
    named = table.with_columns(pitch="name", replacement="replacement_name")
    named = named.drop("piece", "onset", "name", "replacement_name")
    if not table["bar"].has_nulls():
        named = named.drop("seconds")
    show(named, "Edits, with their effects in bits", rows=_ALL_ROWS)


def evaluation(result: mg.Evaluation, works: pl.DataFrame | None) -> None:
    """Accuracy with its baselines, recall and confusion, and any verdicts on `works`."""
    say(f"{result!r}\n")
    show(result.recall(), "Recall", percent=True)
    show(result.confusion(), "Confusion", percent=True)
    if works is not None:
        n_right = (works["label"] == works["predicted"]).sum()
        shown = works.sort(pl.col("label") == pl.col("predicted"), "agreement", maintain_order=True)
        title = f"{n_right:,} of {works.height:,} works go to their own label; the least clear come first"
        show(
            shown.select("work", "label", "movements", "verdict", "probability", "agreement"),
            title,
            percent=True,
        )


def markers(table: pl.DataFrame) -> None:
    """The figures that mark each label, each with an example."""
    columns = ("label", "view", "notes", "share", "share_elsewhere", "piece", _first_places())
    by_label(table.select(columns))


def attribution(table: pl.DataFrame, reasons: pl.DataFrame | None) -> None:
    """A model's verdicts with any `reasons` for them, or a `table` that is itself of reasons."""
    if "against" in table.columns:
        reasons = table
        table = reasons.select("piece", "predicted", "probability", "unfamiliar").unique(maintain_order=True)
    is_familiar = ~pl.col("unfamiliar")
    verdict = pl.when("unfamiliar").then(pl.lit(NONE_OF_THESE)).otherwise("predicted")
    table = table.with_columns(pl.when(is_familiar).then(pl.col("probability", "^p_.*$")).name.keep())
    table = table.drop("verdict", "start", "stop", "year_from", "year_to", strict=False)
    table = table.with_columns(predicted=verdict).rename({"predicted": "verdict"}).drop("unfamiliar")
    for optional in ("^p_.*$", "^typical_.*$"):
        table = table if table.width <= _MOST_COLUMNS else table.drop(optional)
    show(table, percent=True)
    if reasons is None or (reasons := reasons.filter(is_familiar)).is_empty():
        return

    shown = reasons.select("piece", "against", "view", "notes", "share", "share_against", _first_places())
    show(shown.drop("piece") if reasons["piece"].n_unique() == 1 else shown, "What decided it", percent=True)


def _first_places() -> pl.Expr:
    return pl.col("bars", "seconds").list.head(_MOST_PLACES).cast(pl.List(pl.String)).list.join(" ")


def study(study: mg.Study) -> None:
    """A study's claims, tables and notes."""
    show(study.claims, study.title, rows=_ALL_ROWS)
    for title, table in study.tables.items():
        show(table, title)
    for note in study.notes:
        say(f"{note}\n")
