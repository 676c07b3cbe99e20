# SPDX-License-Identifier: MIT
"""ONNX's own backend node tests."""

import functools
import warnings

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests


def with_exact_inverse(case):
    """Two cases were computed in fp32, and have 1.9e-7 for a 0: more than their own tolerance."""
    if case.name in ("test_dft_inverse", "test_dft_inverse_opset19"):
        ((inputs, (stated,)),) = case.data_sets
        y = np.fft.ifft(as_array(inputs[0]) @ np.array([1, 1j]), axis=1)
        exact = np.stack([y.real, y.imag], -1).astype(np.float32)
        np.testing.assert_allclose(exact, as_array(stated), 1e-6, 2e-7)
        case.data_sets = [(inputs, [exact])]
    return case


@functools.cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [with_exact_inverse(case) for case in load_model_tests(kind="node")]


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def feed_of(case, inputs):
    names = [each.name for each in case.model.graph.input]
    return dict(zip(names, map(as_array, inputs), strict=False))


def assert_passes(case, results, expected):
    """By the rule of ONNX's own runner, which gives bfloat16 a tolerance of two of its steps."""
    for ours, theirs in zip(results, map(as_array, expected), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.name == "bfloat16":
            ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
            np.testing.assert_allclose(ours, theirs, max(case.rtol, 2**-6), case.atol)
        elif theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, case.rtol, case.atol)
        else:
            np.testing.assert_array_equal(ours, theirs)


def with_constants(model, constants):
    """A copy in which some inputs have become initializers."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in constants.items())
    return copy
