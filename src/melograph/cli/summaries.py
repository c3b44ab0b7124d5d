"""What each command prints when no output file is named."""

from __future__ import annotations

import polars as pl

import melograph as mg
from melograph.cli.display import say, show
from melograph.corpus.spelling import key_name
from melograph.measures.catalogue import MAIN_MEASURES


def notes(corpus: mg.Corpus) -> None:
    corpus.require_notes()
    keys = mg.tonics(corpus, names=True).select(key=key_name(), key_from="tonic_source")
    pieces = corpus.pieces.select(
        "piece", "label", "title", parts=pl.col("parts").list.len(), notes=corpus.notes.sizes
    )
    show(pieces.hstack(keys), f"{len(corpus):,} piece(s), {len(corpus.notes):,} notes")
    if len(corpus) == 1:
        say(
            "Parts: "
            + ", ".join(f"{i} {name}".strip() for i, name in enumerate(corpus.pieces["parts"][0]))
            + "\n"
        )
        show(
            corpus.table().select(
                "^(line)$", "part", "voice", "onset", "duration", "pitch", "name", "bar", "beat", "seconds"
            ),
            rows=16,
        )


def graphs(graphs: mg.Graphs) -> None:
    show(graphs.pieces.select("piece", "label", nodes=graphs.sizes, edges=graphs.edge_counts))
    if len(graphs) == 1:
        edges = graphs.edges().drop("piece", "label").sort("count", descending=True, maintain_order=True)
        show(edges, "Commonest transitions", rows=16)


def analysis(table: pl.DataFrame) -> None:
    if "coverage" not in table.columns:
        show(table.drop("label"))
        return
    short = {"kl_divergence": "divergence", "heterogeneity_in": "het. in", "heterogeneity_out": "het. out"}
    columns = [
        pl.col(name).alias(short.get(name, name)) for name in ("nodes", "edges", "coverage", *MAIN_MEASURES)
    ]
    where = [name for name in ("piece", "eta", "start", "stop", "movements") if name in table.columns]
    show(table.select(*where, *columns), "Measures (entropy and divergence in bits)", rows=15)
    if "period" in table.columns:
        names = table.columns[table.columns.index("revisit_rate") : table.columns.index("orbits") + 1]
        show(
            table.select(pl.col(names).mean()).unpivot(variable_name="measure", value_name="mean"),
            "Structure",
        )
    if "entropy_random" in table.columns:
        show(mg.null_summary(table), "Against the nulls (means over pieces; counts of pieces at p < 0.05)")
    if table.height > 1 and "stop" not in where:
        means = table.group_by(keys := ["label", *{"eta"} & {*where}]).agg(
            pl.len().alias("pieces"), *(column.mean() for column in columns[3:])
        )
        show(means.sort(keys), "Means")
    for reason, count in table["reason"].drop_nulls().value_counts(sort=True).rows():
        say(f"{count:,} piece(s) have missing values: {reason}.")


def comparison(result: mg.Comparison) -> None:
    cut = f", each cut to its first {result.length} notes" if result.length else ""
    columns = "measure", "label", "pieces", "mean", "ci_low", "ci_high", "median", "length_rho"
    show(
        result.summary.select(columns),
        f"Means with 95% intervals; {result.pieces.height:,} pieces{cut}",
        rows=60,
    )
    if not result.effects.is_empty():
        largest = result.effects.sort(pl.col("cliffs_delta").abs(), descending=True, maintain_order=True)
        show(largest.drop("p"), "Largest differences (p corrected by Holm's method)", rows=10)
    overall = result.correlations.filter(label=result.correlations["label"][0])
    show(overall.drop("label", "pieces"), "Spearman correlations over all pieces")
    if (
        not result.length
        and (rho := overall.filter(measure="entropy", other="transitions")["rho"][0]) is not None
    ):
        say(f"Entropy's rank correlation with length is {rho:.2f}; --match-length compares at equal lengths.")


def memory(table: pl.DataFrame) -> None:
    if table.is_empty():
        say("No context earns its memory: that takes at least 8 occurrences, and an idiom 3 pieces.")
    elif "label" not in table.columns:
        show(table, "Order profile (bits are held out; nodes are pooled)")
    else:
        by_label(
            table.with_columns(pl.col("^examples$").str.split("; ").list.first()).drop(
                ["figure"] * ("degrees" in table)
            )
        )


def by_label(table: pl.DataFrame) -> None:
    for (label,), rows in table.group_by("label", maintain_order=True):
        show(rows.drop("label"), str(label or ""), rows=10)


def surprisal(table: pl.DataFrame) -> None:
    say(f"{table.height:,} notes; mean information {table.select(pl.mean('information')).item():.3f} bits.\n")
    if table["piece"].n_unique() > 1:
        show(
            table.group_by("piece", maintain_order=True).agg(
                pl.len().alias("notes"), pl.mean("information", "entropy")
            ),
            rows=10,
        )
    top = table.sort("information", descending=True, maintain_order=True).head(10)
    show(
        top.select("piece", "bar", "beat", "seconds", "pitch", "name", "information", "entropy"),
        "The most surprising notes",
    )


def keys(table: pl.DataFrame) -> None:
    place = ("seconds", "bar", "beat") if table["bar"].has_nulls() else ("bar", "beat")
    columns = [name for name in (*place, "last_bar", "name", "notes", "confidence") if name in table.columns]
    show(table.select("piece", "region", key_name().alias("key"), *columns))


def key_means(scores: pl.DataFrame) -> str:
    means = scores.select(pl.col("^(ami|accuracy).*$").mean().fill_null(float("nan"))).row(0)
    return "Mean AMI {:.2f} (shuffled notes {:.2f}, equal blocks {:.2f}); accuracy {:.1%} ({:.1%}, {:.1%}).".format(
        *means
    )


def key_scores(scores: pl.DataFrame) -> None:
    show(
        scores.select("piece", "^(ami|accuracy).*$", "chord_tones", "transposed"),
        "Agreement with the analyst",
    )
    say(key_means(scores))
    say(
        "The tracker was fitted to the built-in analyses; `melograph reproduce keys` cross-validates it on those."
    )


def modes(found: mg.Modes) -> None:
    times = found.degrees.with_columns(pl.col("return_time").round().cast(pl.Int64))
    show(
        times.pivot("degree", index=["mode", "pieces"], values="return_time"),
        "Mean return time of each degree, in notes",
    )
    if found.pooled is None:
        say("The return times show no gap: this music has no scale that they reveal.")
        return
    say(
        f"{found.pieces['mode'].count():,} of {found.pieces.height:,} melodies fit a mode, named by its structural tones.\n"
    )
    for title, table in (
        ("Best rotation between modes", found.rotations),
        ("Held-out bits a note", found.pooling),
    ):
        if table.height:
            show(table, title)


def blind_test(outcome: mg.Outcome) -> None:
    copied = {name: pl.col(name).round().cast(pl.Int64) for name in ("copied_real", "copied_other")}
    table = outcome.summary.with_columns(
        pl.col("position_p").cast(pl.Float64).round(3).cast(pl.String), **copied
    )
    show(table, "How often the judge picked the real melody, with exact 95% intervals", percent=True)
    say("position p: whether it favoured A or B. copied: the mean longest run of notes shared with training.")


def suggestions(table: pl.DataFrame) -> None:
    named = table.with_columns(pitch="name", replacement="replacement_name")
    unplaced = [] if table["bar"].has_nulls() else ["seconds"]
    show(
        named.drop("piece", "onset", "name", "replacement_name", *unplaced),
        "Edits, with their effects in bits",
        rows=100,
    )


def evaluation(result: mg.Evaluation) -> None:
    say(f"{result!r}\n")
    show(result.recall(), "Recall", percent=True)
    show(result.confusion(), "Confusion", percent=True)


def attribution(table: pl.DataFrame, reasons: pl.DataFrame | None) -> None:
    if "probability" in table.columns:
        show(table if table.width < 13 else table.drop("^p_.*$"), percent=True)
    if (reasons := table if "bars" in table.columns else reasons) is not None:
        bars = pl.col("bars", "seconds").list.head(8).cast(pl.List(pl.String)).list.join(" ")
        show(
            reasons.with_columns(bars).drop(["piece"] * (reasons["piece"].n_unique() == 1)), "What decided it"
        )


def study(study: mg.Study) -> None:
    show(study.claims, study.title, rows=100)
    for title, table in study.tables.items():
        show(table, title)
    for note in study.notes:
        say(f"{note}\n")
