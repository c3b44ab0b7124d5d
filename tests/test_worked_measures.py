"""Every measure on graphs that are small enough to work out by hand."""

from math import log, log2, sqrt

import numpy as np
import pytest
from scores import abc, melodies

import melograph as mg
from melograph.measures.catalogue import MEASURES

ETA = 0.5


def measured(source, **options):
    return mg.analyze(source, eta=ETA, structure=True, **options).row(0, named=True)


def of_matrix(matrix, preset="network"):
    return measured(mg.graph_from_matrices([np.array(matrix)], preset=preset))


def assert_values(row, expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-12)


# Ten moves: x->a, then a->b twice, b->c twice, a->c once and c->a three times, then a->y. Without weights the walk on
# a, b and c has P = [[0, 1/2, 1/2], [0, 0, 1], [1, 0, 0]], and spends (2/5, 1/5, 2/5) of its time at each.
TRIANGLE = mg.Sequences.from_lists(["xabcabcacay"])
# At eta 1/2, (1 - eta) P (I - eta P)^-1 is [[3, 4, 6], [4, 1, 8], [8, 2, 3]] / 13.
TRIANGLE_DIVERGENCE = (log2(13 / 8) + log2(13 / 12) + log2(13 / 8) + 2 * log2(13 / 8)) / 5
UNWEIGHTED_TRIANGLE = {
    "nodes": 3,
    "edges": 4,
    "transitions": 10,
    "coverage": 8 / 10,
    "entropy": 2 / 5,
    "kl_divergence": TRIANGLE_DIVERGENCE,
    "perceived_information": 2 / 5 + TRIANGLE_DIVERGENCE,
    # There is one transitive triangle. a and c have degree 3 and one two-way neighbour, and b has degree 2.
    "clustering": (1 / 4 + 1 / 2 + 1 / 4) / 3,
    "clustering_printed": (1 / 6 + 1 / 2 + 1 / 6) / 3,
    # Degrees 1, 1 and 2 have variance 1/3 and mean 4/3.
    "heterogeneity_in": 3 / 16,
    "heterogeneity_out": 3 / 16,
    "revisit_rate": 1 - 5 / 11,
    "density": 4 / 6,
    "reciprocity": 2 / 4,
    # Counts 2, 2, 1 and 3 have variance 2/3 and mean 2.
    "weight_heterogeneity": 1 / 6,
    "approximate_entropy": log2(4 / 3) + (2 / 9) / (2 * 16 / 9 * log(2)),
    # Only from a do two steps end on a neighbour, and they do so half the time.
    "approximate_divergence": 1 - ETA / log(2) * 2 / 5 / 2,
    "period": 1,
    # The eigenvalues are 1 and (-1 +- i) / 2.
    "spectral_gap": 1 - sqrt(1 / 2),
    "global_efficiency": (4 + 2 / 2) / 6,
    "automorphisms": 1,
    "orbits": 3,
}

# a->b 8 times, a->c once, b->c once, b->a twice and c->a once, with a self-loop that is heavier than all.
COUNTS = [[0, 8, 1], [2, 0, 1], [1, 0, 10]]
WEIGHTED = {
    # Triangles a->b->c and b->a->c and b->c->a weigh 8, 2 and 2, over 8^3. Their corners could form 8, 4 and 4.
    "weighted_clustering": (2 + 2 * 2 ** (1 / 3)) / 8 * (1 / 8 + 1 / 4 + 1 / 4) / 3,
    "strength_heterogeneity_in": np.var([3, 8, 12], ddof=1) / (23 / 3) ** 2,
    "strength_heterogeneity_out": np.var([9, 3, 11], ddof=1) / (23 / 3) ** 2,
    "heterogeneity_in": 1 / 4,  # of degrees 2, 1 and 3
    "heterogeneity_out": 0,
    "density": 5 / 6,
    "reciprocity": 4 / 5,
}

# Two complete triangles, of which 2 and 3 are joined both ways.
TWO_CLIQUES = {"communities": 2, "modularity": 2 * (6 / 14 - (7 / 14) ** 2), "automorphisms": 8, "orbits": 2}
# A two-way path 0 - 1 - 2 - 3 has a full core of 1 and 2, and no edge between 0 and 3.
PATH = {"core_nodes": 2, "core_periphery": 1, "period": 2, "spectral_gap": 0}


def test_a_triangle_with_a_short_cut():
    assert_values(measured(TRIANGLE), UNWEIGHTED_TRIANGLE)


def test_weights_and_a_self_loop():
    assert_values(of_matrix(COUNTS, "melody"), WEIGHTED)


def test_a_weighted_walk_between_two_notes():
    # It stays on the first note with chance 3/4, and so spends 4/5 of its time there.
    entropy = 4 / 5 * (3 / 4 * log2(4 / 3) + 1 / 4 * 2)
    assert_values(of_matrix([[3, 1], [1, 0]], "melody"), {"entropy": entropy, "spectral_gap": 3 / 4})


def test_two_cliques():
    matrix = np.kron(np.eye(2), 1 - np.eye(3))
    matrix[2, 3] = matrix[3, 2] = 1
    assert_values(of_matrix(matrix), TWO_CLIQUES)


def test_a_path():
    assert_values(of_matrix(np.eye(4, k=1) + np.eye(4, k=-1)), PATH)


# Two voices go round C, D and E, and a third round G, A and B. A listener to a round of three
# gives the next note (1 - eta) / (1 - eta^3). Six of the nine edges are in one other layer of two,
# six of the nine nodes have a participation of 3/2 (1 - 1/2), and the twins merge.
THREE_ROUNDS = {
    "layers": 3,
    "entropy_apart": 0,
    "kl_divergence_apart": log2(7 / 4),
    "edge_overlap": 1 / 3,
    "participation": 1 / 2,
    "reducibility": 1 / 2,
}


def test_three_voices_that_go_round():
    score = abc("V:1\nCDECDE\nV:2\nCDECDE\nV:3\nGABGAB")
    assert_values(mg.analyze(mg.layered(score), eta=ETA).row(0, named=True), THREE_ROUNDS)


def test_every_measure_has_a_worked_case():
    assert set(MEASURES) <= {*UNWEIGHTED_TRIANGLE, *WEIGHTED, *TWO_CLIQUES, *PATH, *THREE_ROUNDS}


def test_the_nodes_of_the_triangle():
    nodes = mg.analyze_nodes(TRIANGLE).select(
        "stationary", "degree_in", "degree_out", "entropy", "clustering"
    )
    expected = [[2 / 5, 1, 2, 1, 1 / 4], [1 / 5, 1, 1, 0, 1 / 2], [2 / 5, 2, 1, 0, 1 / 4]]
    assert nodes.to_numpy() == pytest.approx(np.array(expected))


def test_a_piece_without_a_walk_has_only_sizes_and_a_revisit_rate():
    row = measured(melodies([[60, 62, 64]]), weighted=True)
    known = {name: row[name] for name in MEASURES if row.get(name) is not None}
    assert known == {"nodes": 0, "edges": 0, "transitions": 2, "coverage": 0, "revisit_rate": 0}


def test_counts_are_whole_numbers_where_they_can_be():
    row = measured(TRIANGLE)
    whole = {name for name in row if isinstance(row[name], int)}
    assert whole == {"nodes", "edges", "transitions", "period", "communities", "core_nodes", "orbits"}
    assert of_matrix([[0, 0.5], [1, 0]])["transitions"] == 1.5
    assert isinstance(of_matrix([[0, 2], [1, 0]])["transitions"], int)
