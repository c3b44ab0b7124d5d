"""A linear SVM for many pieces: coordinate descent on its dual (Hsieh et al. 2008), for all labels in one pass."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import kernel


@kernel
def descend(
    offsets: Array,
    columns: Array,
    values: Array,
    visits: Array,
    labels: Array,
    slack: Array,
    weights: Array,
) -> None:
    """Fill `weights`, shape (figures, labels), from the rows of a sparse matrix, taken in the order of `visits`.

    `labels` and `slack` have a value for each row. The more slack, the less its errors count.
    """
    n_labels = weights.shape[1]
    support = np.zeros((len(labels), n_labels))
    scores = np.zeros(n_labels, np.float32)
    changes = np.zeros(n_labels, np.float32)
    for row in visits:
        cells = range(offsets[row], offsets[row + 1])
        curvature = slack[row]
        scores[:] = 0
        for cell in cells:
            # Unsigned, so that Numba does not look for an index that counts from the end.
            column = np.uint32(columns[np.uint64(cell)])
            value = values[np.uint64(cell)]
            curvature += value * value
            for label in range(n_labels):
                scores[label] += weights[column, label] * value

        for label in range(n_labels):
            sign = 1 if label == labels[row] else -1
            gradient = sign * scores[label] - 1 + slack[row] * support[row, label]
            step = max(-gradient / curvature, -support[row, label])
            support[row, label] += step
            changes[label] = sign * step

        for label in range(n_labels):
            if changes[label] == 0:
                continue
            for cell in cells:
                weights[np.uint32(columns[np.uint64(cell)]), label] += (
                    changes[label] * values[np.uint64(cell)]
                )
