# SPDX-License-Identifier: MIT
"""MiniLM and ResNet-18 in the forms that ONNX Runtime's quantizers give."""

import numpy as np
import onnx
import pytest
from onnx_support import assert_close, imported, steps_between
from quantized_models import CACHE, cosines, parts_and_reference, tokens, whole_and_reference


def path_and_feed(name):
    picture = np.random.default_rng(0).standard_normal((1, 3, 224, 224), "f")
    feed = tokens(1, 48) if name.startswith("minilm") else {"picture": picture}
    return CACHE / f"quantized-onnx/{name}.onnx", feed


def test_a_model_that_rounds_only_its_weights_gives_the_cpus_floats(capfd):
    ours, theirs = whole_and_reference(*path_and_feed("minilm_q4"), capfd)
    assert_close([ours], [theirs])


def test_its_half_precision_form_is_within_a_step_of_the_largest_value(capfd):
    ours, theirs = whole_and_reference(*path_and_feed("minilm_q4f16"), capfd)
    assert np.abs(ours - theirs).max() <= 2**-10 * np.abs(theirs).max()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("minilm_uint8", "DynamicQuantizeLinear"),
        ("minilm_q4_level4", "MatMulNBits"),
        ("resnet18_dynamic", "DynamicQuantizeLinear"),
    ],
)
def test_a_model_that_rounds_at_each_run_is_the_cpus_between_its_roundings(name, kind, capfd):
    path, feed = path_and_feed(name)
    ours, theirs = whole_and_reference(path, feed, capfd)
    assert cosines(*(x.mean(1) if x.ndim == 3 else x for x in (ours, theirs))).min() > 0.99
    results, expected = parts_and_reference(path, feed, kind)
    assert_close(results, expected.values())


def dead_channels(path):
    """By a convolution's output: where a bias is so near int32's limit that the CPU's sums wrap."""
    graph = onnx.load(path).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    layers = [node for node in graph.node if node.op_type == "QLinearConv"]
    return {node.output[0]: abs(constants[node.input[8]]) > 0.999 * 2**31 for node in layers}


def test_each_qlinear_layer_is_on_integers_and_within_a_step(capfd):
    path, feed = path_and_feed("resnet18_qoperator")
    assert cosines(*whole_and_reference(path, feed, capfd)).min() > 0.999
    assert imported(path, feed)[1].count("dequantize") == 1
    results, expected = parts_and_reference(path, feed, ("QLinear", "QGemm", "DequantizeLinear"))
    (_, logits), *layers = expected.items()
    assert_close(results[:1], [logits])
    dead = dead_channels(path)
    for ours, (name, theirs) in zip(results[1:], layers, strict=True):
        steps = steps_between(ours, theirs)
        assert (steps[:, ~dead[name]] if name in dead else steps).max() <= 1, name
