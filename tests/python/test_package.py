# SPDX-License-Identifier: MIT
"""npu_stack's own interface."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from public_models import MOBILEDET, MOBILENET_V1, model_path, public_case
from reference import assert_matches, interpreter, random_sample, run_reference

import npu_stack as npu
from npu_stack import Role


def difference(dtype=np.float32, **described):
    """a - b, of two by three."""
    graph = npu.Graph()
    inputs = [graph.add_tensor((2, 3), dtype, Role.INPUT, name=name, **described) for name in "ab"]
    graph.add_node("sub", inputs, [graph.add_tensor((2, 3), dtype, Role.OUTPUT, **described)])
    return graph.compile()


A = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_importing_the_package_imports_nothing_but_numpy():
    script = (
        "import sys; before = set(sys.modules); import npu_stack;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert sorted(imported) == ["npu_stack", "numpy"]


def test_mobilenet_is_exact_from_a_path_from_bytes_and_from_a_saved_program(tmp_path):
    case, device = public_case(MOBILENET_V1), npu.Device("sim")
    program = npu.Program.load(model_path(MOBILENET_V1))
    program.save(tmp_path / "model.npu")
    for source in (program, case.content, tmp_path / "model.npu"):
        (scores,) = npu.Model(source, device)(*case.samples[0])
        assert_matches(scores, case.expected[0][0], case.name)
    assert device.counters().jobs == 3

    (details,) = interpreter(case.content).get_input_details()
    (tensor,) = program.inputs
    assert (tensor.name, tensor.dtype) == (details["name"], details["dtype"])
    assert tensor.shape == (1, 224, 224, 3)
    assert (*tensor.quantization.scales, *tensor.quantization.zero_points) == details[
        "quantization"
    ]
    assert program.detector is None


def test_the_profile_adds_up_to_the_counters_and_follows_the_placement():
    model = npu.Model(model_path(MOBILEDET), "sim:macs=256")
    model(np.zeros(model.inputs[0].shape, np.uint8))
    profile, placement, counters = model.profile(), model.placement(), model.device.counters()
    assert sum(node.cycles for node in profile) == counters.modelled_cycles
    assert sum(node.macs for node in profile) == counters.macs
    assert sum(node.bytes_read for node in profile) == counters.bytes_read
    assert [node.name for node in profile if node.kind] == [node.name for node in placement]
    assert max(profile, key=lambda node: node.macs).bound is npu.Engine.MAC
    assert {node.location for node in placement} == {npu.Location.DEVICE}
    assert model.program.detector.class_count == 90


def test_options_are_keywords():
    path = model_path("mlperf_tiny_ic_resnet8_float")
    name = npu.Program.load(path).inputs[0].name
    for shape in ((2, 32, 32, 3), {name: (2, 32, 32, 3)}, "2x32x32x3"):
        (output,) = npu.Program.load(path, input_shape=shape, fp16_outputs=True).outputs
        assert (output.shape, output.dtype) == ((2, 10), np.float16)
    assert len(npu.Program.load(path, output_tensor=[name, name]).outputs) == 2
    with pytest.raises(npu.Error, match="unknown option 'colour"):
        npu.Model(path, colour="red")


def test_a_program_made_from_a_path_points_to_load():
    with pytest.raises(TypeError, match=r"Program\.load"):
        npu.Program("model.npu")


def test_a_graph_gives_each_refusals_reason():
    graph = npu.Graph()
    x = graph.add_tensor((3,), role=Role.INPUT)
    y = graph.add_tensor((3,))
    graph.add_node("clamp", [x], [y], {"min": np.float32(0), "max": 6.0}, name="fine")
    graph.add_node("svd", [y], [graph.add_tensor((3,), role=Role.OUTPUT)])
    fine, refused = graph.placement()
    assert (fine.name, fine.location) == ("fine", npu.Location.DEVICE)
    assert (refused.location, refused.reason) == (0, "there is no operator 'svd'")
    assert "clamp" in {each.kind for each in npu.operators()}
    with pytest.raises(npu.Error, match="svd") as raised:
        graph.compile()
    assert pickle.loads(pickle.dumps(raised.value)).status is npu.Status.UNSUPPORTED
    with pytest.raises(TypeError, match="attribute 'min'"):
        graph.add_node("clamp", [x], [y], {"min": [0.5]})


def test_a_graph_works_out_the_shapes_and_types_of_its_results():
    graph, weights = npu.Graph(), np.float32([[1, -2], [3, 0], [-4, 1]])
    x = graph.add_tensor((2, 3), role=Role.INPUT)
    (product,) = graph.apply("matmul", [x, graph.add_constant(weights), None])
    (clamped,) = graph.apply("clamp", [product], {"min": -4}, type=np.float16, name="floor")
    (largest,) = graph.apply("arg_max", [product], {"axis": -1})
    halves = npu.Quantization((0.5,), (3,))
    (steps,) = graph.apply("quantize", [product], type=np.int8, quantization=halves)
    assert (graph.tensor(product).shape, graph.tensor(product).dtype) == ((2, 2), np.float32)
    assert graph.tensor(steps).quantization == halves
    assert "floor" in [node.name for node in graph.placement()]
    graph.add_output(clamped, name="clamped", strides=(1, 2))
    for tensor in (largest, steps, x):
        graph.add_output(tensor)

    model = npu.Model(graph.compile(), "sim")
    assert (model.outputs[0].name, model.outputs[0].strides) == ("clamped", (1, 2))
    real = A @ weights
    expected = [np.float16(real.clip(-4)), real.argmax(-1), np.int8(real * 2 + 3), A]
    for got, wanted in zip(model(A), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    assert model.device.counters().jobs == 1


def test_a_node_that_makes_no_sense_is_refused_at_once():
    graph = npu.Graph()
    x = graph.add_tensor((2, 3), role=Role.INPUT)
    with pytest.raises(npu.Error, match=r"\[2, 3\]"):
        graph.apply("matmul", [x, x])
    with pytest.raises(npu.Error, match="svd"):
        graph.apply("svd", [x])
    with pytest.raises(npu.Error, match="99"):
        graph.tensor(99)
    with pytest.raises(npu.Error, match="stride"):
        graph.add_output(x, strides=[1])
    with pytest.raises(ValueError, match="needs a type"):
        graph.apply("quantize", [x], quantization=npu.Quantization([0.5]))
    assert graph.placement() == []


@pytest.mark.parametrize("indices_are_inputs", [False, True])
def test_a_graph_says_whether_some_inputs_would_fail_it(indices_are_inputs):
    graph = npu.Graph()
    table = graph.add_tensor((2, 3), role=Role.INPUT)
    if indices_are_inputs:
        indices = graph.add_tensor((1,), np.int32, Role.INPUT)
    else:
        indices = graph.add_constant(np.int32([1]))
    graph.add_output(*graph.apply("gather", [table, indices]))
    assert graph.may_fail() is indices_are_inputs


def test_inputs_go_in_order_or_by_name_in_any_layout():
    model = npu.Model(difference(strides=(1, 4)))
    first = model(A, b=np.asfortranarray(A * A))[0]
    second = model(b=A[::-1], a=[[1, 2, 3], [4, 5, 6]])[0]
    np.testing.assert_array_equal(first, A - A * A)
    np.testing.assert_array_equal(second, A + 1 - A[::-1])


@pytest.mark.parametrize(
    ("inputs", "named", "error", "message"),
    [
        ([A], {}, TypeError, r"takes 'a' \(float32 \[2, 3\]\), 'b'"),
        ([A, A, A], {}, TypeError, "given 3 in order"),
        ([A], {"a": A}, TypeError, "given 1 in order, 'a'"),
        ([A, A[0]], {}, ValueError, r"input 'b' .* shape \[3\]"),
        ([np.uint8(A), A], {}, TypeError, "input 'a' .* was given uint8"),
    ],
)
def test_a_wrong_input_is_named(inputs, named, error, message):
    with pytest.raises(error, match=message):
        npu.Model(difference())(*inputs, **named)


@pytest.mark.parametrize("value", [0.5, 2**40])
def test_a_list_that_does_not_fit_an_integer_input_is_refused(value):
    with pytest.raises(TypeError, match="input 'a'"):
        npu.Model(difference(np.int32))([[value] * 3] * 2, np.int32(A))


@pytest.mark.parametrize(
    ("dtype", "quantization", "real", "stored"),
    [
        (np.int8, npu.Quantization([0.5], [-3]), [1.2, -100, 2], [-1, -128, 1]),
        ("bfloat16", None, [1, -2.5, 1 + 3 / 256], [0x3F80, 0xC020, 0x3F82]),
    ],
)
def test_tensors_convert_real_values(dtype, quantization, real, stored):
    model = npu.Model(difference(dtype, quantization=quantization))
    tensor = model.inputs[0]
    assert tensor.quantize([real] * 2).tolist() == [stored] * 2
    (result,) = model(tensor.quantize(A * 3), tensor.quantize(A))
    np.testing.assert_array_equal(model.outputs[0].dequantize(result), A * 2)


def test_state_lasts_until_it_is_reset():
    content = model_path("keras_lstm_mnist_ptq").read_bytes()
    sample = [values // 16 for values in random_sample(content, seed=1)]
    model = npu.Model(content)
    first, second = model(*sample)[0], model(*sample)[0]
    model.reset_state()
    expected = run_reference(content, [sample])[0][0].tolist()
    assert first.tolist() == model(*sample)[0].tolist() == expected != second.tolist()


def test_a_fault_raises_and_the_next_run_works():
    model = npu.Model(difference(), "sim:fault=dma-error@1")
    with pytest.raises(npu.Error) as raised:
        model(A, A)
    assert raised.value.status is npu.Status.JOB_FAILED
    np.testing.assert_array_equal(model(A * 2, A)[0], A)


def test_threads_share_many_models_on_one_device():
    device = npu.Device()
    models = [npu.Model(difference(), device) for _ in range(20)]

    def work(number):
        for model in models:
            np.testing.assert_array_equal(model(A + number, A)[0], np.full((2, 3), number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert device.counters().jobs == 12 * 20
    used = device.counters().memory_used
    models.clear()
    assert device.counters().memory_used < used / 10


def test_a_forked_child_gets_an_error_and_a_device_of_its_own():
    model = npu.Model(difference())
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(npu.Error, match="fork"):
                model(A, A)
            del model
            np.testing.assert_array_equal(npu.Model(difference())(A * 2, A)[0], A)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_quantize_keeps_each_bit_of_a_plain_integer_and_saturates():
    (wide, _), (narrow, _) = difference(np.int64).inputs, difference(np.uint8).inputs
    exact = [2**53 + 1, 2**63 - 1, -(2**63)]
    assert wide.quantize(exact).tolist() == exact
    assert wide.quantize([1e30, -1e30, 2.5]).tolist() == [2**63 - 1, -(2**63), 2]
    assert narrow.quantize(np.int8([-5, 100])).tolist() == [0, 100]
    assert narrow.quantize([300.0, 254.6, -1.0]).tolist() == [255, 255, 0]
