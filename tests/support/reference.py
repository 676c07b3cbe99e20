# SPDX-License-Identifier: MIT
"""Expected results, from LiteRT's reference kernels, and how close ours must come."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

REFERENCE = OpResolverType.BUILTIN_REF
FLOAT_TOLERANCE = 1e-4


def interpreter(content, resolver=REFERENCE):
    result = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    result.allocate_tensors()
    return result


def run_reference(content, samples, resolver=REFERENCE, keeps_state=False):
    """A sample is a list with an array for each input."""
    model = interpreter(content, resolver)
    results = []
    for sample in samples:
        if not keeps_state:
            model.reset_all_variables()
        for details, values in zip(model.get_input_details(), sample, strict=True):
            model.set_tensor(details["index"], values)
        model.invoke()
        results.append([model.get_tensor(output["index"]) for output in model.get_output_details()])
    return results


def random_array(rng, dtype, shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(rng.uniform(-1, 1, shape), dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if dtype.itemsize > 2:
        low, high = -1000, 1000
    return np.asarray(rng.integers(low, high, shape, endpoint=True), dtype)


def random_sample(content, seed, resolver=REFERENCE):
    rng = np.random.default_rng(seed)
    inputs = interpreter(content, resolver).get_input_details()
    return [random_array(rng, details["dtype"], details["shape"]) for details in inputs]


def as_pairs(array):
    """A complex array as the NPU's inputs and outputs have it, and any other as it is."""
    return np.stack([array.real, array.imag], -1) if np.iscomplexobj(array) else array


def assert_matches(actual, expected, what, exact_floats=False):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    if expected.dtype.kind != "f" or exact_floats:
        np.testing.assert_array_equal(actual, expected, err_msg=what)
    else:
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=FLOAT_TOLERANCE * largest, err_msg=what
        )
