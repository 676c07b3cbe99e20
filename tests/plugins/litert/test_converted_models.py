# SPDX-License-Identifier: MIT
"""What today's converter and quantizer write, through the importer and through the delegate."""

import numpy as np
import pytest
from converted_models import MODELS, in_blocks
from delegation import NO_DEFAULT_DELEGATES, assert_all_match, delegated, invoke, partition_count
from reference import random_sample, run_reference
from stateful_models import RELU, Builder

import npu_stack
from npu_stack import litert


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_one_job_with_litert_s_results(name, strict):
    content = MODELS[name]()
    samples = [random_sample(content, seed, NO_DEFAULT_DELEGATES) for seed in range(4)]
    model, interpreter = npu_stack.Model(content, "sim"), delegated(content, strict)
    stored = npu_stack.Model(npu_stack.Program.load(content, sram="64K").to_bytes())
    before = litert.counters(strict).jobs
    expected = run_reference(content, samples, NO_DEFAULT_DELEGATES)
    for sample, results in zip(samples, expected, strict=True):
        assert_all_match(model(*sample), results, "imported")
        assert_all_match(stored(*sample), results, "stored")
        assert_all_match(invoke(interpreter, sample), results, "delegated")
    assert model.device.counters().jobs == litert.counters(strict).jobs - before == 4
    assert partition_count(interpreter) == 1


def dense(b, weights, rows, depth, **options):
    inputs = [b.input("f", (1, depth)), weights, None]
    return b.like("FULLY_CONNECTED", inputs, "FullyConnected", shape=(1, rows), **options)


def test_an_input_is_rounded_before_it_gets_its_zero_point():
    """With a zero point of -128, the sum in fp32 would be a tie."""
    b = Builder()
    identity = b.constant(np.eye(16, dtype=np.int8), 1.0)
    content = b.build([dense(b, identity, 16, 16, asymmetricQuantizeInputs=True)])
    x = np.float32([[0, 255, *[1.5, 2.5000002] * 7]])
    (expected,) = run_reference(content, [[x]])
    assert_all_match(npu_stack.Model(content, "sim")(x), expected, "the layer", exact=[0])


def test_each_row_gets_litert_s_scale_to_the_last_bit():
    b = Builder()
    inputs = [b.input("f", (500, 16)), b.constant(np.eye(16, dtype=np.int8), 1.0), None]
    layer = b.like("FULLY_CONNECTED", inputs, "FullyConnected", asymmetricQuantizeInputs=True)
    content = b.build([layer])
    sample = random_sample(content, 0)
    (expected,) = run_reference(content, [sample])
    assert_all_match(npu_stack.Model(content, "sim")(*sample), expected, "the layer", exact=[0])


def test_weights_in_blocks_stay_small():
    b = Builder()
    weights, _ = in_blocks(b, 512, 1024, 32)
    program = npu_stack.Program.load(b.build([dense(b, weights, 512, 1024)]))
    assert len(program.to_bytes()) < 0.8 * 512 * 1024


def test_a_layer_in_blocks_applies_its_activation():
    b = Builder()
    weights, real = in_blocks(b, 16, 256, 64)
    x = np.arange(-128, 128, dtype="f")[None]  # which quantizing does not round
    model = npu_stack.Model(b.build([dense(b, weights, 16, 256, fusedActivationFunction=RELU)]))
    assert_all_match(model(x), [np.maximum(x @ real.T, 0).astype("f")], "the layer")


def test_another_operator_on_weights_in_blocks_is_refused():
    b = Builder()
    weights, _ = in_blocks(b, 4, 32, 32)
    content = b.build([b.like("ADD", [b.input(np.int8, (4, 32)), weights], "Add")])
    with pytest.raises(npu_stack.Error, match="quantized in blocks"):
        npu_stack.Program.load(content)


def test_scales_that_do_not_fit_their_blocks_are_refused():
    b = Builder()
    weights, _ = in_blocks(b, 4, 64, 32)
    b.graph.tensors[weights.index].quantization.details.blockSize = 16
    with pytest.raises(npu_stack.Error, match="do not make blocks of 16"):
        npu_stack.Program.load(b.build([dense(b, weights, 4, 64)]))


@pytest.mark.parametrize("field", ["blockShape", "zeroPoints"])
def test_blocks_that_litert_computes_in_another_way_are_refused(field, strict):
    b = Builder()
    weights, _ = in_blocks(b, 4, 64, 32)
    value = [1, 32] if field == "blockShape" else b.constant(np.ones((4, 2), np.int32)).index
    setattr(b.graph.tensors[weights.index].quantization.details, field, value)
    content = b.build([dense(b, weights, 4, 64)])
    with pytest.raises(npu_stack.Error, match="blocks of several axes, zero points"):
        npu_stack.Program.load(content)
    with pytest.raises(RuntimeError, match="blocks of several axes, zero points"):
        delegated(content, strict)
