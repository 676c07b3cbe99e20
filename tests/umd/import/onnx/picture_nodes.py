# SPDX-License-Identifier: MIT
"""Seeded random nodes that slide a window over signals, pictures and volumes, or resize them."""

import math

import numpy as np
from random_nodes import ROUNDINGS, TRANSFORMATIONS, Fixed, Node, generates, integers

# Further generators, for operators that random_nodes.py has one for.
VARIANTS = {}


def varies(names):
    def register(function):
        VARIANTS.update({f"{op} {function.__name__}": function for op in names.split()})
        return function

    return register


def sliding(d, count, automatic=True):
    """The extents of a picture, and a window's attributes."""
    window = [d.number(1, 3) for _ in range(count)]
    dilations = [d.number(1, most) for most in [d.pick(1, 3)] * count]
    extents = [(k - 1) * gap + d.number(2, 6) for k, gap in zip(window, dilations, strict=True)]
    attributes = {"kernel_shape": window, "dilations": dilations}
    attributes["strides"] = [d.number(1, n) for n in window]
    if automatic and d.number(0, 3) == 0:
        # ONNX Runtime's SAME padding takes no account of dilation.
        modes = ["VALID"] if max(dilations) > 1 else ["VALID", "SAME_UPPER", "SAME_LOWER"]
        return extents, attributes | {"auto_pad": d.pick(*modes)}
    return extents, attributes | {"pads": [d.number(0, n // 2) for n in window * 2]}


def pooling(d):
    extents, attributes = sliding(d, d.number(1, 3))
    return [d.number(1, 2), d.number(1, 3), *extents], attributes | {"ceil_mode": d.flag()}


@varies("Conv ConvTranspose")
def volume(d, op):
    extents, attributes = sliding(d, 3, automatic=False)
    groups, depth, each = d.pick(1, 1, 3), d.number(1, 2), d.number(1, 3)
    channels = [groups * each, depth] if op == "Conv" else [groups * depth, each]
    if op == "ConvTranspose":
        attributes["output_padding"] = [d.number(0, n - 1) for n in attributes["strides"]]
    x = d.tainted([d.number(1, 2), groups * depth, *extents])
    weights = d.plain(channels + attributes["kernel_shape"])
    return Node(
        [x, weights, d.pick(None, d.plain([groups * each]))], attributes | {"group": groups}
    )


@varies("AveragePool")
def dilated(d, op):
    shape, attributes = pooling(d)
    return Node([d.tainted(shape)], attributes | {"count_include_pad": d.flag()})


@varies("MaxPool")
def with_indices(d, op):
    shape, attributes = pooling(d)
    x = d.pick(d.tainted(shape, values=[np.inf]).round(), d.wild(shape, d.pick("int8", "uint8")))
    return Node([x], attributes | {"storage_order": d.flag()}, outputs=d.pick(1, 2, 2))


@generates("LpPool GlobalLpPool")
def lp_pool(d, op):
    shape, attributes = pooling(d)
    return Node([d.tainted(shape)], (attributes if op == "LpPool" else {}) | {"p": d.number(1, 4)})


@generates("MaxUnpool")
def unpool(d, op):
    count = d.number(1, 3)
    shape = [d.number(1, 2), d.number(1, 3), *(d.number(2, 4) for _ in range(count))]
    attributes = {"kernel_shape": [3] * count, "strides": [2] * count, "pads": [1] * 2 * count}
    size = shape[:2] + [2 * n - 1 + more for more in [d.flag()] for n in shape[2:]]
    is_stated = size[2] != 2 * shape[2] - 1
    indices = d.rng.integers(0, math.prod(size) + d.pick(0, 0, 0, 9), shape)
    return Node([d.tainted(shape), indices, integers(size) if is_stated else None], attributes)


def positions_of(extents, attributes):
    window, dilations, pads = (
        np.array(attributes[n]) for n in ("kernel_shape", "dilations", "pads")
    )
    room = extents + pads.reshape(2, -1).sum(0) - (window - 1) * dilations - 1
    return (room // attributes["strides"] + 1).tolist()


@generates("Col2Im")
def columns(d, op):
    extents, attributes = sliding(d, d.number(1, 3), automatic=False)
    # ONNX Runtime misplaces dilated taps along one or three axes.
    if len(extents) != 2:
        attributes["dilations"] = [1] * len(extents)
    positions = math.prod(positions_of(extents, attributes))
    window = attributes.pop("kernel_shape")
    x = d.tainted([d.number(1, 2), d.number(1, 3) * math.prod(window), positions])
    return Node([x, integers(extents), integers(window)], attributes)


@generates("DeformConv")
def deformable(d, op):
    extents, attributes = sliding(d, 2, automatic=False)
    attributes |= {"group": d.number(1, 3), "offset_group": d.number(1, 3)}
    window, positions = attributes["kernel_shape"], positions_of(extents, attributes)
    taps = attributes["offset_group"] * math.prod(window)
    inputs = [d.plain([2, 6, *extents]), d.plain([6, 6 // attributes["group"], *window])]
    inputs += [d.plain([2, 2 * taps, *positions]).round(d.number(0, 3))]
    inputs += [d.pick(None, d.plain([6])), d.pick(None, d.plain([2, taps, *positions]))]
    return Node(inputs, attributes, 22)


@generates("MaxRoiPool")
def roi_pool(d, op):
    corners = d.rng.uniform(-6, 34, [5, 4]).round(d.number(0, 2))
    rois = np.float32(np.hstack([d.rng.integers(0, d.pick(2, 2, 2, 3), [5, 1]), corners]))
    attributes = {
        "pooled_shape": [d.number(1, 4), d.number(1, 4)],
        "spatial_scale": d.pick(0.5, 0.7),
    }
    return Node([d.tainted([2, 3, 12, 14], values=[np.inf, -np.inf]), rois], attributes)


# Shapes, with 0 for the axes that change.
PLANES = [[1, 2, 0, 0], [0, 0]]
CHANNELS_LAST = [2, 0, 0, 3]
VOLUME = [1, 2, 0, 0, 0]


def resizing(d, make, attributes, layouts=(*PLANES, CHANNELS_LAST, VOLUME), crops=False):
    shape = d.pick(*layouts)
    moving = [axis for axis, extent in enumerate(shape) if extent == 0]
    shape = [n or d.number(5, 40 if len(moving) == 2 else 9) for n in shape]
    scales = np.ones(len(shape), "f")
    scales[moving] = [d.pick(2, 0.5, 0.21, 1, d.rng.uniform(0.3, 3)) for _ in moving]
    roi = np.float32([[0], [1]]).repeat(len(shape), 1)
    roi[:, moving] = d.rng.uniform(-0.2, 1.2, [2, len(moving)])
    mode = "tf_crop_and_resize" if crops else d.pick(*TRANSFORMATIONS)
    attributes = attributes | {"coordinate_transformation_mode": mode}
    size = d.pick([Fixed(scales)], [None, integers(np.floor(scales * shape))])
    return Node([make(shape), Fixed(roi.ravel()) if crops else None, *size], attributes)


@varies("Resize")
def antialiased(d, op):
    mode = d.pick("linear", "cubic")
    attributes = {"mode": mode, "antialias": 1, "exclude_outside": d.flag()}
    attributes["cubic_coeff_a"] = d.pick(-0.5, -0.75)
    layouts = [*PLANES, CHANNELS_LAST] + [VOLUME] * (mode == "linear")
    return resizing(d, d.tainted, attributes, layouts)


@varies("Resize")
def cropped(d, op):
    mode = d.pick("nearest", "linear", "cubic")
    attributes = {"mode": mode, "extrapolation_value": d.pick(0.0, 7.5)}
    attributes["nearest_mode"] = d.pick(*ROUNDINGS)
    layouts = PLANES + [CHANNELS_LAST, VOLUME] * (mode != "cubic")
    return resizing(d, d.plain, attributes, layouts, crops=True)


@varies("Resize")
def of_integers(d, op):
    dtype = d.pick("uint8", "int8", "int32")

    def make(shape):
        flat = np.full(shape, d.number(1, 127))
        return d.pick(flat, *[d.rng.integers(-128, 128, shape)] * 2).astype(dtype)

    return resizing(d, make, {"mode": "linear"}, crops=d.number(0, 3) == 0)
