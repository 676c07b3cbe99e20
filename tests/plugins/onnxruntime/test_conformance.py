# SPDX-License-Identifier: MIT
"""ONNX's node tests, through the provider and through the importer."""

import ctypes
import re
from collections import Counter

import ml_dtypes
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from node_cases import as_array, assert_passes, feed_of, node_cases, with_constants
from onnx_support import CPU, npu_session, options_of, work_done

import npu_stack

# ONNX Runtime's words for a node that the provider left, with and without a kernel of its own.
LEFT_FOR_CPU = "fallback to CPU EP has been explicitly disabled|Could not find an implementation"


def verdict(case, results, expected):
    """Stated draws are NumPy's, which no other generator gives, so those cases count apart."""
    if not any(re.match("Bernoulli|Random", node.op_type) for node in case.model.graph.node):
        assert_passes(case, results, expected)
        return "passed"
    kinds = [[(x.dtype, x.shape) for x in map(as_array, side)] for side in (results, expected)]
    assert kinds[0] == kinds[1]
    return "random"


def to_value(array):
    if array.dtype.name != "bfloat16":
        return ort.OrtValue.ortvalue_from_numpy(array)
    bits = array.view(np.uint16)
    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)


def to_array(value):
    if value.element_type() != onnx.TensorProto.BFLOAT16:
        return value.numpy()
    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(content, ml_dtypes.bfloat16).reshape(value.shape())


def through_provider(case, capfd):
    try:
        session = npu_session(case.model)
    except Exception as error:
        if "npu: node" in capfd.readouterr().err:
            assert re.search(LEFT_FOR_CPU, str(error)), error
            return "declined"
        with pytest.raises(type(error)):
            ort.InferenceSession(case.model.SerializeToString(), options_of(), providers=CPU)
        return "not offered"
    if "npu: partition" not in capfd.readouterr().err:
        assert {node.op_type for node in case.model.graph.node} == {"Constant"}
        return "not offered"
    for inputs, expected in case.data_sets:
        arrays = {name: np.array(x, order="C") for name, x in feed_of(case, inputs).items()}
        values = session.run_with_ort_values(None, {k: to_value(x) for k, x in arrays.items()})
        outcome = verdict(case, [to_array(value) for value in values], expected)
        assert work_done(capfd.readouterr().err)[0] > 0
    return outcome


def load_with_shapes_known(case, feed):
    """Inputs that decide a shape become constants, as they are in a real model."""
    constants = {}
    while True:
        try:
            return npu_stack.Model(with_constants(case.model, constants).SerializeToString())
        except npu_stack.Error as error:
            named = re.search("its input '(.*)' is known only at run time", str(error))
            if not named or named[1] not in feed:
                raise
            constants[named[1]] = feed[named[1]]


def through_importer(case):
    if not all(each.type.HasField("tensor_type") for each in case.model.graph.input):
        return "declined"
    for inputs, expected in case.data_sets:
        feed = feed_of(case, inputs)
        try:
            model = load_with_shapes_known(case, feed)
        except npu_stack.Error as error:
            assert error.status == npu_stack.Status.UNSUPPORTED, error
            return "declined"
        before = model.device.counters().jobs
        results = model(*(feed[tensor.name] for tensor in model.inputs))
        assert model.device.counters().jobs == before + 1
        typed = [
            x.view(ml_dtypes.bfloat16) if tensor.type is npu_stack.DType.BFLOAT16 else x
            for tensor, x in zip(model.outputs, results, strict=True)
        ]
        outcome = verdict(case, typed, expected)
    return outcome


def counts_of(run):
    counts, wrong = Counter(), []
    for case in node_cases():
        try:
            counts[run(case)] += 1
        except Exception as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not wrong, "\n".join([str(counts), *wrong])
    return counts


def test_the_provider_passes_each_node_test_that_it_accepts(capfd):
    counts = counts_of(lambda case: through_provider(case, capfd))
    assert counts == {"passed": 1547, "random": 2, "declined": 381, "not offered": 298}


def test_the_importer_passes_each_node_test_that_it_accepts():
    assert counts_of(through_importer) == {"passed": 1769, "random": 2, "declined": 457}
