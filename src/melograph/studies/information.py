"""Kulkarni, David, Lynn and Bassett (2024): the information in Bach's note transitions."""

from collections.abc import Iterator
from typing import Any

import polars as pl

import melograph as mg
from melograph._util.files import PathLike
from melograph.studies.study import NOT_TESTED, Claim, Panel, Study, share_claim, verdict

NULLS = 100
# The forms of the paper's legend, by how labels, genres and titles name them.
_FORMS = {
    "chorale": "chorale|^bach/bwv", "prelude": "pr(e|ae|ä)lud", "fugue": "fug", "invention": "invention",
    "toccata": "tocc?ata", "cantata": "cantan?ta", "English suite": "engsuite", "French suite": "fresuite",
    "Brandenburg": "brandcon", "concerto": "concerto",
}  # fmt: skip
c = pl.col


def reproduce(
    *,
    scores: mg.Corpus | None = None,
    networks: PathLike | None = None,
    by: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Study:
    """Unweighted claims are tested on `networks` if given; weighted ones always need `scores`.

    by: a column of `pieces`, such as "work", over which to average movements as the paper does.
    """
    scores = scores or mg.read("corpus:bach", jobs=jobs)

    def measured(corpus: mg.Corpus, **options: Any) -> pl.DataFrame:
        table = mg.analyze(corpus, nulls=NULLS, by=by, seed=seed, jobs=jobs, **options)
        return table.drop_nulls("kl_divergence_rewired")

    scores = _with_forms(scores)
    plain, weighted = measured(scores), measured(scores, weighted=True)
    main = plain if networks is None else measured(_with_forms(mg.read(networks)))
    if main.is_empty() or plain.is_empty():
        raise mg.MelographError("no piece is long enough to measure")
    both = weighted.join(plain.select("piece", "entropy", "kl_divergence"), on="piece", suffix="_unweighted")
    claims = [*_unweighted_claims(main, seed), *_weighted_claims(both)]
    preludes = scores.filter(c("label") == "prelude")
    for texture, corpus in (
        ("each voice its own line", preludes.split_voices()),
        ("all voices merged", preludes.merge_parts()),
    ):
        if len(corpus):
            table = measured(corpus, null_models=["rewired"])
            claims.append(share_claim(f"preludes cluster less, {texture}", table, _CLUSTERS_LESS))
    notes = [
        f"Unweighted claims: {main.height} {'networks' if networks else 'pieces'}. Weighted claims: {both.height} "
        f"pieces from scores, since the published networks have no weights. {NULLS} nulls of each model. "
        "A claim that the paper makes of nearly every piece holds here if 90% bear it out, and in part if 60% do."
    ]
    means = main.group_by("label").agg(
        pl.len().alias("pieces"),
        c("edges", "entropy", "kl_divergence", "clustering", "clustering_rewired").mean(),
    )
    title = "Information content of note transitions in the music of J. S. Bach"
    return Study(title, claims, notes, {"Means by form": means.sort("entropy")}, _figures(main, both))


_CLUSTERS_LESS = c("clustering") < c("clustering_rewired")


def _with_forms(corpus: mg.Corpus) -> mg.Corpus:
    """Label pieces by their form where the paper knows it, and leave other labels be."""
    found = (
        pl.when(c(column).str.contains(f"(?i){pattern}")).then(pl.lit(form))
        for column in ("label", "genre", "title", "piece")
        for form, pattern in _FORMS.items()
    )
    return corpus.with_columns(label=pl.coalesce(*found, "label"))


def _rho(table: pl.DataFrame, first: str, second: str, seed: int) -> tuple[float, float]:
    if table.height < 3:
        return float("nan"), 1.0
    row = mg.compare_table(table.with_columns(label=pl.lit("")), [first, second], seed=seed).correlations.row(
        0, named=True
    )
    return (row["rho"], row["p"]) if row["rho"] is not None else (float("nan"), 1.0)


def _correlation(claim: str, table: pl.DataFrame, first: str, second: str, sign: int, seed: int) -> Claim:
    rho, p = _rho(table, first, second, seed)
    published = "rho > 0" if sign > 0 else "rho < 0"
    if rho != rho:
        return Claim(claim, published, "too few such pieces", NOT_TESTED)
    return Claim(claim, published, f"rho {rho:.2f}, p {p:.2g}", verdict(sign * rho > 0 and p < 0.05))


def _unchanged(claim: str, table: pl.DataFrame) -> Claim:
    gap, whole = table.select(
        (c("entropy") - c("entropy_rewired")).abs().mean(), c("entropy_random").sub(c("entropy")).abs().mean()
    ).row(0)
    ours = f"{gap:.3f} bits from rewired, {whole:.3f} from random"
    return Claim(claim, "more or less equal", ours, verdict(gap < 0.1 and gap < whole / 2, gap < whole))


def _extreme(claim: str, table: pl.DataFrame, measure: str, forms: set[str], highest: bool) -> Claim:
    means = (
        table.drop_nulls("label").group_by("label").agg(c(measure).mean()).sort(measure, descending=highest)
    )
    labels = means["label"].to_list()
    if not forms < set(labels):
        return Claim(claim, ", ".join(sorted(forms)), "needs these forms and others", NOT_TESTED)
    ours = ", ".join(f"{label} {value:.2f}" for label, value in means.head(len(forms)).rows())
    top = set(labels[: len(forms)])
    return Claim(claim, ", ".join(sorted(forms)), ours, verdict(top == forms, bool(top & forms)))


def _unweighted_claims(table: pl.DataFrame, seed: int) -> Iterator[Claim]:
    chorales, preludes = table.filter(label="chorale"), table.filter(label="prelude")
    yield share_claim("entropy is above random nulls (Fig. 4a)", table, c("entropy") > c("entropy_random"))
    yield _unchanged("degrees fix the entropy (Fig. 4b)", table)
    for side in ("in", "out"):
        name = f"heterogeneity_{side}"
        yield share_claim(
            f"{side}-degrees are more heterogeneous than random", table, c(name) > c(f"{name}_random")
        )
        yield _correlation(
            f"chorales' entropy rises with {side}-heterogeneity (Fig. 4c)", chorales, "entropy", name, 1, seed
        )
    yield _extreme("lowest entropy", table, "entropy", {"chorale"}, False)
    yield _extreme("highest entropy", table, "entropy", {"toccata"}, True)
    for model, figure in (("random", "a"), ("rewired", "b")):
        lower = c("kl_divergence") < c(f"kl_divergence_{model}")
        yield share_claim(f"divergence is below {model} nulls (Fig. 6{figure})", table, lower)
    yield _extreme("highest divergence", table, "kl_divergence", {"chorale"}, True)
    yield _extreme("lowest divergence", table, "kl_divergence", {"prelude", "toccata"}, False)
    yield _correlation(
        "divergence falls with clustering (Fig. 6c)", table, "kl_divergence", "clustering", -1, seed
    )
    yield share_claim("clustering is above rewired nulls (Fig. 6d)", table, ~_CLUSTERS_LESS)
    yield share_claim("chorales cluster more than their nulls", chorales, ~_CLUSTERS_LESS)
    yield share_claim("preludes cluster less than their nulls", preludes, _CLUSTERS_LESS)


def _weighted_claims(table: pl.DataFrame) -> Iterator[Claim]:
    divergence = c("kl_divergence")
    yield share_claim("weights lower entropy (Fig. 7a)", table, c("entropy") < c("entropy_unweighted"))
    yield share_claim("weights lower divergence (Fig. 7b)", table, divergence < c("kl_divergence_unweighted"))
    yield _unchanged("weighted: degrees fix the entropy (Fig. 7c)", table)
    yield share_claim(
        "weighted: divergence is below rewired nulls (Fig. 7c)",
        table,
        divergence < c("kl_divergence_rewired"),
    )
    yield share_claim(
        "weighted: divergence is below shuffled weights",
        table,
        divergence < c("kl_divergence_shuffled"),
        "left open",
    )


def _figures(main: pl.DataFrame, both: pl.DataFrame) -> dict[str, list[Panel]]:
    def scatter(table: pl.DataFrame, x: str, y: str) -> Panel:
        return lambda axes: mg.plot_scatter(table, x, y, axes).set_title("" if table is main else "chorales")

    def nulls(table: pl.DataFrame, measure: str, model: str) -> Panel:
        return lambda axes: mg.plot_nulls(table, measure, model, axes)

    def weights(measure: str, name: str) -> Panel:
        titles = {"xlabel": f"{name} (bits), unweighted", "ylabel": f"{name} (bits), weighted"}
        return lambda axes: mg.plot_scatter(both, f"{measure}_unweighted", measure, axes, diagonal=True).set(
            **titles
        )

    chorales = main.filter(label="chorale") if "chorale" in main["label"] else main
    return {
        "Figure 4": [
            nulls(main, "entropy", "random"), nulls(main, "entropy", "rewired"),
            scatter(chorales, "heterogeneity_in", "entropy"), scatter(chorales, "heterogeneity_out", "entropy"),
        ],
        "Figure 6": [
            nulls(main, "kl_divergence", "random"), nulls(main, "kl_divergence", "rewired"),
            scatter(main, "clustering", "kl_divergence"), nulls(main, "clustering", "rewired"),
        ],
        "Figure 7": [
            weights("entropy", "entropy"), weights("kl_divergence", "KL divergence"),
            nulls(both, "entropy", "rewired"), nulls(both, "kl_divergence", "rewired"),
        ],
    }  # fmt: skip
