# SPDX-License-Identifier: MIT
"""Each operator on infinities, NaNs and extreme integers: LiteRT's result, or an error like its.

NPU_SPECIAL_ROUNDS sets how many models of each operator and type are drawn.
"""

import itertools
import os

import numpy as np
import pytest
from harness import Case, npu
from random_layers import LAYERS
from random_models import OPERATORS, single_operator_graph
from random_signals import SIGNALS
from reference import random_array, run_reference
from tflite_builder import ModelBuilder, type_code

ROUNDS = int(os.environ.get("NPU_SPECIAL_ROUNDS", "3"))
LARGEST = np.finfo("f").max
ODDITIES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, 0.5, -1.5, 2.5, -1, 3]


def specials_of(dtype, sums):
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return [limits.min + 1, limits.max, limits.max - 1, 0, 1, -1, 2**24 + 1, -(2**24) - 3]
    # Whether a sum of huge terms overflows depends on its order.
    return ODDITIES if sums else [*ODDITIES, LARGEST, -LARGEST, 3e9, -3e9, 1e19, 100, -100]


def compare(name, content, sample, folder, exact=(), **options):
    try:
        expected = run_reference(content, [sample], **options)
    except RuntimeError:
        failure = npu(*Case(name, content, [sample], []).write(folder), status=1)
        assert "the job failed" in failure.stderr
    else:
        Case(name, content, [sample], expected, exact).check_in_process(folder)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name, (_, types) in sorted(OPERATORS.items())
        for dtype in types.split()
        if dtype in ("float32", "int32", "int64")
    ],
)
def test_operator_matches(name, dtype, tmp_path):
    for number in range(ROUNDS):
        g, y = single_operator_graph(name, dtype, number)
        specials = np.array(specials_of(np.dtype(dtype), not g.is_exact(y)), dtype)
        # These leave out what docs/reference/accuracy.md lists as the reference's faults.
        quantizes = any(values.dtype == np.int8 for values in g.values.values())
        if name == "QUANTIZE" or (name in LAYERS and quantizes):
            specials = specials[np.abs(specials) <= 3]
        if name.startswith("ARG_"):
            specials = specials[~np.isnan(specials)]
        if name in SIGNALS:
            specials = specials[np.isfinite(specials)]
        sample = [values.copy() for values in g.sample]
        for values in sample[:1] if "CONV" in name else sample:
            if values.dtype == dtype:
                few = g.rng.random(values.shape) < g.pick(0.5, 0.1, 2 / max(values.size, 1))
                values[few] = g.rng.choice(specials, values.shape)[few]
        exact = [0] * g.is_exact(y)
        compare(name, g.build([y]), sample, tmp_path / str(number), exact, resolver=g.resolver)


@pytest.mark.parametrize("source", ["float32", "float16", "int32", "int64", "uint32", "uint8"])
def test_casts_match(source, tmp_path):
    edges = [
        sign * (2**bits + step)
        for bits in (7, 8, 15, 16, 31, 32, 53, 62)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]
    with np.errstate(over="ignore"):
        values = np.array(edges + specials_of(np.dtype(source), False)).astype(source)
    b = ModelBuilder()
    types = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4"]
    outputs = [
        b.operator("CAST", [x], [b.tensor(to, values.shape)])
        for x in (b.input(source, values.shape), b.constant(values))
        for to in types
    ]
    compare("CAST", b.build(outputs), [values], tmp_path, range(len(outputs)))


@pytest.mark.parametrize("length", [1, 3, 4, 7, 16, 33])
@pytest.mark.parametrize(("name", "options"), [("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin")])
def test_a_search_passes_over_nans_along_any_axis(name, options, length, tmp_path):
    """The reference does so along the first axis, and loses its way along the last."""
    rng = np.random.default_rng(length)
    x = rng.choice(np.array(specials_of(np.dtype("f"), False), "f"), (length, 500))
    x[rng.random(x.shape) < 0.2] = np.nan
    b, sample = ModelBuilder(), [x, x.T.copy()]
    outputs = [
        b.operator(
            name,
            [b.input("f", values.shape), b.integers([axis])],
            [b.tensor("int32", [500])],
            options,
            outputType=type_code(np.int32),
        )
        for axis, values in enumerate(sample)
    ]
    content = b.build(outputs)
    ((along_first, _),) = run_reference(content, [sample])
    Case(name, content, [sample], [[along_first, along_first]]).check_in_process(tmp_path)


def stays_inside(old, new, mode):
    """Whether the reference's steps of 1/1024, for signed pictures, end within the picture."""
    corner = "alignCorners" in mode and new > 1
    step = (1024 * (old - corner) + (new - corner) // 2) // (new - corner)
    return (new - 1) * step + (step // 2 - 512) * ("halfPixelCenters" in mode) < 1024 * old


def test_resizing_stops_at_the_edge_where_the_reference_reads_on(tmp_path):
    assert not stays_inside(1, 224, {})
    b, x = ModelBuilder(), np.array([[[[89]], [[-100]]]], np.int8)
    inputs = [b.input("int8", x.shape, 0.1), b.integers([2, 224])]
    y = b.operator("RESIZE_BILINEAR", inputs, [b.tensor("int8", (), 0.1)], "ResizeBilinear")
    Case("edge", b.build([y]), [[x]], [[x.repeat(224, 2)]]).check_in_process(tmp_path)


def test_quantizing_saturates_beyond_int32(tmp_path):
    b, x = ModelBuilder(), np.array([np.inf, 3e9, -3e9, -np.inf, np.nan], "f")
    y = b.operator("QUANTIZE", [b.input("f", x.shape)], [b.tensor("int8", x.shape, 0.5, 3)])
    expected = np.array([127, 127, -128, -128, 3], np.int8)
    Case("QUANTIZE", b.build([y]), [[x]], [[expected]]).check_in_process(tmp_path)


@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8", "int16"])
@pytest.mark.parametrize("options", ["ResizeNearestNeighbor", "ResizeBilinear"])
def test_resizing_matches_between_many_sizes(options, dtype, mode, tmp_path):
    name = "RESIZE_BILINEAR" if "Bilinear" in options else "RESIZE_NEAREST_NEIGHBOR"
    sizes = [*range(1, 15), 20, 24, 26, 41, 49, 100, 112, 224, 1080]
    scale = None if dtype == "float32" else 0.1
    b = ModelBuilder()
    inputs = [b.input(dtype, [1, 2, size, 1], scale) for size in sizes]
    outputs = [
        b.operator(name, [x, b.integers([3, size])], [b.tensor(dtype, (), scale)], options, **mode)
        for x, size in itertools.product(inputs, sizes)
        if "Bilinear" not in options or dtype[0] != "i" or stays_inside(x.shape[2], size, mode)
    ]
    rng = np.random.default_rng(0)
    sample = [random_array(rng, dtype, x.shape) for x in inputs]
    compare(name, b.build(outputs), sample, tmp_path, range(len(outputs)))


@pytest.mark.parametrize(
    ("name", "dtype", "message"),
    [
        ("DIV", "int32", "integer division by zero"),
        ("FLOOR_DIV", "int16", "integer division by zero"),
        ("FLOOR_DIV", "float32", "division by zero"),
        ("FLOOR_MOD", "int64", "integer division by zero"),
        ("RSQRT", "int8", "negative"),
        ("RSQRT", "int16", "negative"),
    ],
)
def test_data_that_litert_refuses_fail_the_run(name, dtype, message, tmp_path):
    b = ModelBuilder()
    scale = 0.001 if name == "RSQRT" else None
    inputs = [b.input(dtype, [3], scale) for _ in range(1 if scale else 2)]
    y = b.operator(name, inputs, [b.tensor(dtype, [3], scale and 0.1)], "Div" * (name == "DIV"))
    content, sample = b.build([y]), [np.array([5, 0, -1], dtype)] * len(inputs)
    with pytest.raises(RuntimeError):
        run_reference(content, [sample])
    assert message in npu(*Case(name, content, [sample], []).write(tmp_path), status=1).stderr


@pytest.mark.parametrize("name", ["SUM", "MEAN"])
def test_a_long_sum_is_the_mathematical_one(name, tmp_path):
    x = np.random.default_rng(0).random((3, 1080, 1920), "f")
    b = ModelBuilder()
    y = b.operator(name, [b.input("f", x.shape), b.integers([0, 1, 2])], [b.tensor("f")], "Reducer")
    exact = np.array(getattr(x, name.lower())(dtype="d"), "f")
    Case(name, b.build([y]), [[x]], [[exact]]).check_in_process(tmp_path)
