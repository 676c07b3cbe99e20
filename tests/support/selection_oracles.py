# SPDX-License-Identifier: MIT
"""Top-k and non-maximum suppression, in NumPy."""

import numpy as np


def best_of(x, k, axis=-1, smallest=False):
    """The values and their indices. Ties go to the lowest index."""
    if smallest:
        order = np.argsort(x, axis, kind="stable")
    else:
        order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    indices = order.take(np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def random_boxes(random, shape, size):
    """Each is two opposite corners, in any order."""
    corners = random.random((*shape, 2), "f")
    return np.concatenate(
        [corners, corners + random.uniform(-size, size, corners.shape)], -1, dtype="f"
    )


def suppressed(boxes, scores, iou, score=None, most=None):
    """The indices that each class of each picture keeps, followed by zeros, and their number."""
    most = min(scores.shape[2], scores.shape[2] if most is None else most)
    kept, counts = (
        np.zeros((*scores.shape[:2], most), np.int64),
        np.zeros(scores.shape[:2], np.int64),
    )
    lows, highs = (
        np.minimum(boxes[..., :2], boxes[..., 2:]),
        np.maximum(boxes[..., :2], boxes[..., 2:]),
    )
    for row in np.ndindex(counts.shape):
        low, high = lows[row[0]], highs[row[0]]
        areas = (high - low).prod(1)
        (left,) = np.nonzero(~np.isnan(scores[row]) if score is None else scores[row] > score)
        left = left[np.argsort(-scores[row][left], kind="stable")]
        while left.size and counts[row] < most:
            best, left = left[0], left[1:]
            kept[row][counts[row]] = best
            counts[row] += 1
            sides = np.minimum(high[left], high[best]) - np.maximum(low[left], low[best])
            shared = sides.clip(0).prod(1)
            left = left[~(shared / (areas[left] + areas[best] - shared) > iou)]
    return kept, counts
