"""Fitting the network further to one style, on notes that are each heard without their own melody's counts."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from scipy.sparse import csc_array
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph.prediction.adam import adam_step
from melograph.prediction.evidence import N_VALUES, Evidence
from melograph.prediction.listening import Listening
from melograph.prediction.network import WIDTH, Inputs, Network

# These were chosen on O'Neill's tunes, Josquin's circle and songs.
_MOST_NOTES = 60_000
_PASSES = 3
_BATCH = 128
_RATE = 0.0025
_WARM_UP = 30


def adapted(network: Network, listening: Listening, pieces: Array, rng: np.random.Generator) -> Network:
    """A copy that has learned from the first of these training melodies. Its heads stay as they are."""
    lots = []
    truths = []
    for evidence, truth in _lessons(listening, pieces):
        lots.append([column.copy() for column in network.inputs(evidence, len(truth))])
        truths.append(truth)
    if not truths:
        return network
    inputs = Inputs(*map(np.concatenate, zip(*lots, strict=True)))
    truth = np.concatenate(truths)

    network = Network(*(weights.copy() for weights in network))
    moments = {name: np.zeros((2, weights.size), np.float32) for name, weights in network._asdict().items()}
    turns = np.concatenate([rng.permutation(len(truth)) for _ in range(_PASSES)])
    batches = np.array_split(turns, -(-len(turns) // _BATCH))
    # Threads only slow down matrices this small.
    with threadpool_limits(1):
        for step, batch in enumerate(batches):
            rate = np.float32(_RATE * min((step + 1) / _WARM_UP, 1) * (1 - step / len(batches)))
            some = Inputs(*(column[batch] for column in inputs))
            for name, slope in gradient(network, some, truth[batch]).items():
                mean, square = moments[name]
                adam_step(getattr(network, name).ravel(), slope.ravel(), mean, square, rate, np.float32(0))
    return network


def _lessons(listening: Listening, pieces: Array) -> Iterator[tuple[Evidence, Array]]:
    """Up to about `_MOST_NOTES`. A generator that is left unfinished must still put its melody's counts back."""
    n_notes = 0
    for piece in pieces.tolist():
        with closing(listening.lessons(piece)) as lots:
            for evidence, _, truth in lots:
                yield evidence, truth
                n_notes += len(truth)
                if n_notes >= _MOST_NOTES:
                    return


def gradient(network: Network, inputs: Inputs, truth: Array) -> dict[str, Array]:
    """That of the mean cost in nats of the true candidates, by the name of the weights."""
    layers = network.run(inputs, keep=True)
    of_scores = layers.chances.astype(np.float32)
    of_scores[np.arange(len(truth)), truth] -= 1
    of_scores /= len(truth)

    first = layers.first.reshape(-1, WIDTH)
    second = layers.second.reshape(-1, WIDTH)
    of_second = of_scores.reshape(-1, 1) * network.output * (second > 0)
    of_first = of_second @ network.hidden.T * (first > 0)
    of_trust = np.einsum("nc,ncs->ns", of_scores, inputs.shares)
    of_says = np.hstack((of_first.reshape(layers.first.shape).sum(axis=1), of_trust))
    of_state = of_says @ network.state.T * (layers.state > 0)
    return {
        "output": of_scores.ravel() @ second,
        "hidden": first.T @ of_second,
        "hidden_bias": of_second.sum(axis=0),
        "shares": inputs.shares.reshape(len(first), -1).T @ of_first,
        "tones": _of_table(inputs.tones.reshape(len(first), -1), of_first),
        "state": layers.state.T @ of_says,
        "gauges": inputs.gauges.T @ of_state,
        "facts": _of_table(inputs.facts, of_state),
    }


def _of_table(cues: Array, of_sums: Array) -> Array:
    """The gradient of a table, from that of the sums of the rows which each row of cues picks."""
    n_cues = cues.shape[1]
    rows = (cues + N_VALUES * np.arange(n_cues)).ravel()
    picks = csc_array(
        (np.ones(len(rows), np.float32), rows, np.arange(0, len(rows) + 1, n_cues)),
        (N_VALUES * n_cues, len(cues)),
    )
    return np.asarray(picks @ of_sums)
