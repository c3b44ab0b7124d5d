"""Kulkarni, David, Lynn and Bassett (2024): the information in Bach's note transitions."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan
from typing import Any

import polars as pl

import melograph as mg
from melograph._util.files import PathLike
from melograph.io.inputs import CorpusLike
from melograph.studies.sources import scores_or
from melograph.studies.study import MOST, NEARLY_ALL, NOT_TESTED, Claim, Panel, Study, judged, share_claim

HAS_FIGURES = True
# Enough that the mean of a piece's nulls is steady.
NULLS = 100
_TITLE = "Information content of note transitions in the music of J. S. Bach"
# The forms of the paper's legend, by how labels, genres and titles name them.
_FORMS = {
    "chorale": "chorale|^bach/bwv",
    "prelude": "pr(e|ae|ä)lud",
    "fugue": "fug",
    "invention": "invention",
    "toccata": "tocc?ata",
    "cantata": "cantan?ta",
    "English suite": "engsuite",
    "French suite": "fresuite",
    "Brandenburg": "brandcon",
    "concerto": "concerto",
}
_SIGNIFICANT = 0.05
_FEWEST_TO_CORRELATE = 3
# What we take for the paper's "more or less equal", in bits.
_NEARLY_EQUAL = 0.1
_CLUSTERS_LESS = pl.col("clustering") < pl.col("clustering_rewired")


def reproduce(
    *,
    scores: CorpusLike | None = None,
    networks: PathLike | None = None,
    by: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Study:
    """Unweighted claims are tested on `networks` if given; weighted ones always need `scores`."""

    def measured(corpus: mg.Corpus, **options: Any) -> pl.DataFrame:
        table = mg.analyze(corpus, nulls=NULLS, by=by, seed=seed, jobs=jobs, **options)
        return table.drop_nulls("kl_divergence_rewired")

    # Both are read first, so that a wrong path does not wait for the nulls.
    published = None if networks is None else _with_forms(mg.read(networks))
    corpus = _with_forms(scores_or(scores, "corpus:bach", jobs, matrices=True))
    of_scores = measured(corpus)
    unweighted = of_scores if published is None else measured(published)
    if unweighted.is_empty() or of_scores.is_empty():
        raise mg.MelographError("no piece is long enough to measure")
    weighted = measured(corpus, weighted=True).join(
        of_scores.select("piece", "entropy", "kl_divergence"), on="piece", suffix="_unweighted"
    )

    claims = [*_entropy_claims(unweighted, seed), *_divergence_claims(unweighted, seed)]
    claims += _weighted_claims(weighted)
    preludes = corpus.filter(pl.col("label") == "prelude")
    if len(preludes):
        textures = {
            "each voice its own line": preludes.split_voices(),
            "all voices merged": preludes.merge_parts(),
        }
        for texture, regrouped in textures.items():
            table = measured(regrouped, null_models=["rewired"])
            claims.append(share_claim(f"preludes cluster less, {texture}", table, _CLUSTERS_LESS))

    note = (
        f"Unweighted claims: {unweighted.height} {'pieces' if published is None else 'networks'}. "
        f"Weighted claims: {weighted.height} pieces from scores, since the published networks have no weights. "
        f"{NULLS} nulls of each model. A claim that the paper makes of nearly every piece holds here if "
        f"{NEARLY_ALL:.0%} bear it out, and in part if {MOST:.0%} do."
    )
    return Study(
        _TITLE, claims, [note], {"Means by form": _means(unweighted)}, _figures(unweighted, weighted)
    )


def _with_forms(corpus: mg.Corpus) -> mg.Corpus:
    """Label pieces by their form where the paper knows it, and leave other labels be."""
    candidates = (
        pl.when(pl.col(column).str.contains(f"(?i){pattern}")).then(pl.lit(form))
        for column in ("label", "genre", "title", "piece")
        for form, pattern in _FORMS.items()
    )
    return corpus.with_columns(label=pl.coalesce(*candidates, "label"))


def _means(table: pl.DataFrame) -> pl.DataFrame:
    measures = pl.mean("edges", "entropy", "kl_divergence", "clustering", "clustering_rewired")
    return table.group_by("label").agg(pl.len().alias("pieces"), measures).sort("entropy")


def _entropy_claims(table: pl.DataFrame, seed: int) -> Iterator[Claim]:
    """Those of the paper's Figure 4."""
    chorales = table.filter(label="chorale")
    yield share_claim("entropy is above random nulls (Fig. 4a)", table, _above("entropy", "random"))
    yield _fixed_by_degrees("degrees fix the entropy (Fig. 4b)", table)
    for side in ("in", "out"):
        heterogeneity = f"heterogeneity_{side}"
        claim = f"{side}-degrees are more heterogeneous than random"
        yield share_claim(claim, table, _above(heterogeneity, "random"))
        claim = f"chorales' entropy rises with {side}-heterogeneity (Fig. 4c)"
        yield _correlation(claim, chorales, "entropy", heterogeneity, rises=True, seed=seed)
    yield _extreme("lowest entropy", table, "entropy", {"chorale"}, highest=False)
    yield _extreme("highest entropy", table, "entropy", {"toccata"}, highest=True)


def _divergence_claims(table: pl.DataFrame, seed: int) -> Iterator[Claim]:
    """Those of its Figure 6."""
    yield share_claim("divergence is below random nulls (Fig. 6a)", table, _below("kl_divergence", "random"))
    yield share_claim(
        "divergence is below rewired nulls (Fig. 6b)", table, _below("kl_divergence", "rewired")
    )
    yield _extreme("highest divergence", table, "kl_divergence", {"chorale"}, highest=True)
    yield _extreme("lowest divergence", table, "kl_divergence", {"prelude", "toccata"}, highest=False)
    claim = "divergence falls with clustering (Fig. 6c)"
    yield _correlation(claim, table, "kl_divergence", "clustering", rises=False, seed=seed)
    yield share_claim("clustering is above rewired nulls (Fig. 6d)", table, ~_CLUSTERS_LESS)
    yield share_claim(
        "chorales cluster more than their nulls", table.filter(label="chorale"), ~_CLUSTERS_LESS
    )
    yield share_claim("preludes cluster less than their nulls", table.filter(label="prelude"), _CLUSTERS_LESS)


def _weighted_claims(table: pl.DataFrame) -> Iterator[Claim]:
    """Those of its Figure 7, and one that it leaves open."""
    yield share_claim("weights lower entropy (Fig. 7a)", table, _below("entropy", "unweighted"))
    yield share_claim("weights lower divergence (Fig. 7b)", table, _below("kl_divergence", "unweighted"))
    yield _fixed_by_degrees("weighted: degrees fix the entropy (Fig. 7c)", table)
    claim = "weighted: divergence is below rewired nulls (Fig. 7c)"
    yield share_claim(claim, table, _below("kl_divergence", "rewired"))
    claim = "weighted: divergence is below shuffled weights"
    yield share_claim(claim, table, _below("kl_divergence", "shuffled"), published="left open")


def _above(measure: str, other: str) -> pl.Expr:
    return pl.col(measure) > pl.col(f"{measure}_{other}")


def _below(measure: str, other: str) -> pl.Expr:
    return pl.col(measure) < pl.col(f"{measure}_{other}")


def _correlation(
    claim: str, table: pl.DataFrame, first: str, second: str, *, rises: bool, seed: int
) -> Claim:
    """That one measure rises, or falls, with another, by Spearman's rho."""
    published = "rho > 0" if rises else "rho < 0"
    untested = Claim(claim, published, "too few such pieces", NOT_TESTED)
    if table.height < _FEWEST_TO_CORRELATE:
        return untested
    comparison = mg.compare_table(table.with_columns(label=pl.lit("")), [first, second], seed=seed)
    rho, p = comparison.correlations.select("rho", "p").row(0)
    if rho is None or isnan(rho):
        return untested
    has_the_sign = rho > 0 if rises else rho < 0
    return judged(claim, published, f"rho {rho:.2f}, p {p:.2g}", has_the_sign and p < _SIGNIFICANT)


def _fixed_by_degrees(claim: str, table: pl.DataFrame) -> Claim:
    """That entropy is near that of nulls with the same degrees, and much nearer than to that of random ones."""
    from_rewired, from_random = table.select(
        rewired=(pl.col("entropy") - pl.col("entropy_rewired")).abs().mean(),
        random=(pl.col("entropy") - pl.col("entropy_random")).abs().mean(),
    ).row(0)
    return judged(
        claim,
        published="more or less equal",
        ours=f"{from_rewired:.3f} bits from rewired, {from_random:.3f} from random",
        holds=from_rewired < min(_NEARLY_EQUAL, from_random / 2),
        partly=from_rewired < from_random,
    )


def _extreme(claim: str, table: pl.DataFrame, measure: str, forms: set[str], *, highest: bool) -> Claim:
    """That these forms have the highest, or lowest, means of a measure."""
    published = ", ".join(sorted(forms))
    means = table.drop_nulls("label").group_by("label").agg(pl.mean(measure))
    if not forms < set(means["label"]):
        return Claim(claim, published, "needs these forms and others", NOT_TESTED)
    leaders = means.sort(measure, descending=highest).head(len(forms))
    ours = ", ".join(f"{label} {mean:.2f}" for label, mean in leaders.rows())
    found = set(leaders["label"])
    return judged(claim, published, ours, holds=found == forms, partly=bool(found & forms))


def _figures(unweighted: pl.DataFrame, weighted: pl.DataFrame) -> dict[str, list[Panel]]:
    """The paper's figures, panel for panel."""
    has_chorales = "chorale" in unweighted["label"]
    chorales = unweighted.filter(label="chorale") if has_chorales else unweighted
    title = "chorales" if has_chorales else ""
    return {
        "Figure 4": [
            _nulls_panel(unweighted, "entropy", "random"),
            _nulls_panel(unweighted, "entropy", "rewired"),
            _scatter_panel(chorales, "heterogeneity_in", "entropy", title),
            _scatter_panel(chorales, "heterogeneity_out", "entropy", title),
        ],
        "Figure 6": [
            _nulls_panel(unweighted, "kl_divergence", "random"),
            _nulls_panel(unweighted, "kl_divergence", "rewired"),
            _scatter_panel(unweighted, "clustering", "kl_divergence"),
            _nulls_panel(unweighted, "clustering", "rewired"),
        ],
        "Figure 7": [
            _weights_panel(weighted, "entropy", "entropy"),
            _weights_panel(weighted, "kl_divergence", "KL divergence"),
            _nulls_panel(weighted, "entropy", "rewired"),
            _nulls_panel(weighted, "kl_divergence", "rewired"),
        ],
    }


# These look their plots up only when they draw, so that Matplotlib is not loaded for the claims alone.
def _nulls_panel(table: pl.DataFrame, measure: str, model: str) -> Panel:
    return lambda axes: mg.plot_nulls(table, measure, model, axes)


def _scatter_panel(table: pl.DataFrame, x: str, y: str, title: str = "") -> Panel:
    return lambda axes: mg.plot_scatter(table, x, y, axes).set_title(title)


def _weights_panel(table: pl.DataFrame, measure: str, name: str) -> Panel:
    titles = {"xlabel": f"{name} (bits), unweighted", "ylabel": f"{name} (bits), weighted"}
    unweighted = f"{measure}_unweighted"
    return lambda axes: mg.plot_scatter(table, unweighted, measure, axes, diagonal=True).set(**titles)
