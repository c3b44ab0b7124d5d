"""Every measure's meaning, unit and source: the one list behind help, summaries, plots and docs."""

from typing import NamedTuple


class Measure(NamedTuple):
    meaning: str
    unit: str = ""
    reference: str = ""


_PAPER = "Kulkarni et al. 2024"
MEASURES = {
    "nodes": Measure("nodes in the largest strongly connected component, which is what is measured"),
    "edges": Measure("edges in that component"),
    "transitions": Measure("transitions counted in the whole piece"),
    "coverage": Measure("share of those transitions inside the component"),
    "entropy": Measure("information of one step of a random walk", "bits", f"{_PAPER}, Eq. 2"),
    "kl_divergence": Measure("error of the network that a listener infers", "bits", f"{_PAPER}, Eq. 8"),
    "perceived_information": Measure("entropy plus divergence", "bits", f"{_PAPER}, Sec. IV"),
    "clustering": Measure("transitive clustering, as its authors' code computes it", "", f"{_PAPER}, code"),
    "clustering_printed": Measure("transitive clustering, as printed", "", f"{_PAPER}, Eq. A8"),
    "heterogeneity_in": Measure("variance of in-degrees over their squared mean", "", f"{_PAPER}, Eq. 5"),
    "heterogeneity_out": Measure("the same of out-degrees", "", f"{_PAPER}, Eq. 5"),
    "weighted_clustering": Measure("clustering, each triangle by the geometric mean of its relative counts"),
    "strength_heterogeneity_in": Measure("heterogeneity of incoming counts"),
    "strength_heterogeneity_out": Measure("heterogeneity of outgoing counts"),
    "revisit_rate": Measure("share of visits to a node already seen, in the whole graph"),
    "density": Measure("share of ordered pairs of nodes with an edge"),
    "reciprocity": Measure("share of edges whose reverse is an edge too"),
    "weight_heterogeneity": Measure("variance of the edges' counts over their squared mean"),
    "approximate_entropy": Measure(
        "entropy from the out-degrees' mean and variance", "bits", f"{_PAPER}, Eq. 4"
    ),
    "approximate_divergence": Measure("divergence to first order in eta", "bits", f"{_PAPER}, Eq. 9"),
    "period": Measure("greatest common divisor of the lengths of cycles"),
    "spectral_gap": Measure("1 less the second largest modulus of an eigenvalue"),
    "communities": Measure("communities found by the Leiden method"),
    "modularity": Measure("their directed modularity"),
    "core_nodes": Measure("nodes in the best-fitting core"),
    "core_periphery": Measure("correlation with a full core and an empty periphery"),
    "global_efficiency": Measure("mean of 1 / distance over ordered pairs of nodes"),
    "automorphisms": Measure("order of the automorphism group, without weights"),
    "orbits": Measure("classes of nodes that automorphisms exchange"),
}
MAIN_MEASURES = ("entropy", "kl_divergence", "clustering", "heterogeneity_in", "heterogeneity_out")
DEFAULT_ETA = 0.8
DEFAULT_SWAPS = 10
