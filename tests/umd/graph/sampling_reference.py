# SPDX-License-Identifier: MIT
"""Grid sampling and ROI align in NumPy: positions in fp32, as ONNX has them, and sums in fp64."""

import functools
import itertools

import numpy as np


def cubic(distance):
    d = np.abs(distance)
    return np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * d**3 + 3.75 * d**2 - 6 * d + 3)


def taps_along(coordinates, size, mode, align_corners):
    """Pairs of indices and weights."""
    at = (
        (coordinates + 1) / 2 * (size - 1) if align_corners else ((coordinates + 1) * size - 1) / 2
    ).astype("d")
    if mode == "nearest":
        return [(np.rint(at).astype(int), 1)]
    places = [np.floor(at) + k for k in ((0, 1) if mode == "linear" else (-1, 0, 1, 2))]
    return [(i.astype(int), 1 - abs(at - i) if mode == "linear" else cubic(at - i)) for i in places]


def grid_sample(x, grid, mode="linear", outside="zeros", align_corners=0):
    sizes = x.shape[2:]
    margin = int(np.abs(grid).max() * max(sizes)) + 3
    mirror = "reflect" if align_corners else "symmetric"
    how = {"zeros": "constant", "border": "edge", "reflection": mirror}[outside]
    # Pixels count from 1, and 0 is the padding.
    numbers = [np.pad(np.arange(1, size + 1), margin, how) for size in sizes]
    pixels = np.pad(np.moveaxis(x, 1, -1), [(0, 0), *[(1, 0)] * len(sizes), (0, 0)])
    pictures = np.arange(len(x)).reshape(-1, *[1] * len(sizes))
    axes = [taps_along(grid[..., ~d], size, mode, align_corners) for d, size in enumerate(sizes)]
    total = 0
    for taps in itertools.product(*axes):
        places = [each[index + margin] for each, (index, _) in zip(numbers, taps, strict=True)]
        weight = functools.reduce(np.multiply, [weight for _, weight in taps])
        total = total + pixels[pictures, *places] * np.asarray(weight)[..., None]
    return np.moveaxis(total, -1, 1)


def bin_weights(start, length, bins, ratio, size):
    """The share that each pixel of an axis has in each bin's mean."""
    step = length / np.float32(bins)
    count = ratio or max(int(np.ceil(step)), 0)
    starts = start + np.arange(bins, dtype="f")[:, None] * step
    at = starts + (np.arange(count, dtype="f") + 0.5) * step / np.float32(max(count, 1))
    weights = np.zeros((bins, size))
    for row, places in zip(weights, at, strict=True):
        inside = np.clip(places[(places >= -1) & (places <= size)], 0, size - 1)
        low = inside.astype(int)
        np.add.at(row, low, 1 - (inside - low))
        np.add.at(row, np.minimum(low + 1, size - 1), inside - low)
    return weights / max(count, 1)


def roi_align(x, boxes, pictures, size, scale=1, sampling_ratio=0, half_pixel=0):
    results = []
    for box, picture in zip(boxes * np.float32(scale) - half_pixel / 2, pictures, strict=True):
        sides = np.maximum(box[2:] - box[:2], -np.inf if half_pixel else 1)
        down = bin_weights(box[1], sides[1], size[0], sampling_ratio, x.shape[2])
        across = bin_weights(box[0], sides[0], size[1], sampling_ratio, x.shape[3])
        results.append(down @ x[picture] @ across.T)
    return np.stack(results)
