# SPDX-License-Identifier: MIT
"""Random nodes give ONNX Runtime's answer or an error, through the importer and the provider.

NPU_RANDOM_NODES sets how many of each operator are tried.
"""

import os
import re
import zlib

import array_nodes  # noqa: F401
import numpy as np
import picture_nodes  # noqa: F401
import pytest
from onnx import helper, numpy_helper
from onnx_support import imported, mapped_operators, npu_session, on_cpu, work_done
from random_nodes import GENERATORS, Dice, Fixed

import npu_stack

COUNT = int(os.environ.get("NPU_RANDOM_NODES", "12"))


def misshapen(d, array):
    """With one extent more or less, or with another axis."""
    shape = list(array.shape)
    if shape and d.flag():
        shape[d.axis(shape)] = d.pick(1, 2, 3)
    else:
        shape.insert(d.number(0, len(shape)), d.number(1, 2))
    return np.resize(array, shape)


def model_and_feed(d, op, node, damaged):
    names, feed, constants = [], {}, []
    victim = d.number(1, len(node.inputs) - 1) if damaged else None
    for i, operand in enumerate(node.inputs):
        names.append("" if operand is None else f"x{i}")
        if operand is None:
            continue
        array = np.asarray(operand.array if isinstance(operand, Fixed) else operand)
        array = misshapen(d, array) if i == victim else array
        if isinstance(operand, Fixed) or d.number(0, 1 if i > 0 else 5) == 0:
            constants.append(numpy_helper.from_array(array, names[i]))
        else:
            feed[names[i]] = array
    while names and not names[-1]:
        names.pop()
    outputs = [f"y{i}" for i in range(node.outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, **node.attributes)],
        "g",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        constants,
    )
    opsets = [helper.make_opsetid("", node.opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def assert_same(results, expected, steps):
    """A huge element does not excuse an error in the small ones beside it."""
    for ours, theirs in zip(results, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            share = 1e-4 if theirs.dtype == np.float32 else 2**-10
            ordinary = np.abs(theirs[np.abs(theirs) < 1e3], dtype=float).max(initial=0.01)
            np.testing.assert_allclose(ours.astype(float), theirs, share, share * ordinary)
        elif steps:
            np.testing.assert_allclose(ours.astype(int), theirs, 0, steps)
        else:
            np.testing.assert_array_equal(ours, theirs)


def through_importer(model, feed, capfd):
    try:
        return imported(model, feed)[0]
    except npu_stack.Error as error:
        return error


def through_provider(model, feed, capfd):
    capfd.readouterr()
    try:
        results = npu_session(model).run(None, feed)
    except Exception as error:
        return error
    is_folded = model.graph.node[0].op_type == "Constant"
    log = capfd.readouterr().err
    # In place of a node that is refused, ONNX Runtime offers its function's body, in stages.
    parts = len(re.findall(r"partition \d+: \d+ node", log)) if "refused" in log else 1
    assert is_folded or work_done(log)[0] == parts > 0
    return results


def is_refusal(error):
    if isinstance(error, npu_stack.Error):
        return error.status == npu_stack.Status.UNSUPPORTED
    return "fallback to CPU EP has been explicitly disabled" in str(error)


def check(op, seed, capfd):
    """Gives the number of ways in that answered."""
    d = Dice(zlib.crc32(op.encode()), seed)
    node = GENERATORS[op](d, op)
    damaged = len(node.inputs) > 1 and not node.keeps_shapes and seed % 4 == 3
    model, feed = model_and_feed(d, op, node, damaged)
    try:
        expected = on_cpu(model, feed)
    except Exception as error:
        if re.search("NOT_IMPLEMENTED|INVALID_GRAPH.*Type Error", str(error)):
            return 0
        expected = error
    answers = 0
    for way in (through_importer, through_provider):
        ours = way(model, feed, capfd)
        if isinstance(expected, Exception):
            assert isinstance(ours, Exception), f"{way.__name__} answers, in place of {expected}"
        elif isinstance(ours, Exception):
            assert damaged or is_refusal(ours), f"{way.__name__} raises {ours}"
        else:
            assert_same(ours, expected, node.steps)
            answers += 1
    return answers


@pytest.mark.parametrize("op", sorted(GENERATORS))
def test_a_random_node_gives_the_cpus_answer_or_an_error(op, capfd):
    answers, wrong = 0, []
    for seed in range(COUNT):
        try:
            answers += check(op, seed, capfd)
        except AssertionError as error:
            wrong.append(f"seed {seed}: {' '.join(str(error).split())[:500]}")
    capfd.readouterr()
    assert not wrong, "\n".join([f"{len(wrong)} are wrong", *wrong[:4]])
    assert answers >= COUNT / 4


def test_every_mapped_operator_has_random_nodes():
    elsewhere = {
        "ONNX's node tests, as ONNX Runtime lacks them": "Expm1 GeGLU GroupedMatMul Log1p"
        " LogCumSumExp SwiGLU",
        "test_control.py": "Compress GRU If Loop LSTM NonZero RNN Scan",
        "test_quantized_nodes.py": "ConvInteger DynamicQuantizeLinear MatMulInteger",
        "test_random.py": "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform"
        " RandomUniformLike",
        "test_structure.py": "ConcatFromSequence Optional OptionalGetElement OptionalHasElement"
        " SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength"
        " SequenceMap SplitToSequence",
        "test_transformers.py": "Attention CausalConvWithState Einsum LinearAttention"
        " RotaryEmbedding TensorScatter",
    }
    others = " ".join(elsewhere.values()).split()
    assert mapped_operators() == {*GENERATORS, *others}
