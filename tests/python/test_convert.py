# SPDX-License-Identifier: MIT
"""From TensorFlow's own formats to a running program."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from places import CHECKOUT

import npu_stack
from npu_stack.convert import convert

v1 = tf.compat.v1
BUILD = Path(os.environ["NPU_BUILD"])
PICTURE = np.random.default_rng(1).uniform(-1, 1, (1, 32, 32, 3)).astype(np.float32)
# Of the largest logit, with 8-bit weights and a float16 output.
TOLERANCE = 0.02

CONFIG = """\
model: net.tflite
output: net.c
symbol: model_program
input_shape:
  picture: [1, 32, 32, 3]
output_tensor: [logits]
conv_weights: 8
fc_weights: 8
fp16_outputs: true
"""


def call(*command, cwd, stdin=b""):
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def network():
    """Three convolutions with batch norm, and a dense layer."""
    rng = np.random.default_rng(0)

    def weights(*shape):
        return v1.Variable(
            np.float32(rng.standard_normal(shape) * (2 / np.prod(shape[:-1])) ** 0.5)
        )

    x = v1.placeholder(tf.float32, (None, 32, 32, 3), "picture")
    for channels in (32, 64, 128):
        x = tf.nn.conv2d(x, weights(3, 3, x.shape[3], channels), 2, "SAME")
        gamma, beta, mean, variance = (
            v1.Variable(np.float32(rng.uniform(low, high, channels)))
            for low, high in ((0.5, 2), (-1, 1), (-0.5, 0.5), (0.5, 2))
        )
        x = tf.nn.relu(v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False)[0])
    features = tf.reshape(x, (-1, 2048), "features")
    return tf.matmul(features, weights(2048, 10), name="logits")


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    """The folder with net.pb, TensorFlow's logits, and the size of the weights."""
    folder = tmp_path_factory.mktemp("frozen")
    with tf.Graph().as_default() as graph, v1.Session() as session:
        logits = network()
        session.run(v1.global_variables_initializer())
        expected = session.run(logits, {"picture:0": PICTURE})
        size = sum(4 * variable.shape.num_elements() for variable in v1.global_variables())
        (folder / "unfrozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
        net = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["logits"]
        )
    assert sum(node.op.startswith("FusedBatchNorm") for node in net.node) == 3
    (folder / "net.pb").write_bytes(net.SerializeToString())
    return folder, expected, size


def assert_npu_points_to_the_converter(path, kind):
    done = subprocess.run([BUILD / "bin/npu", "run", path], capture_output=True, text=True)
    assert done.returncode == 1
    assert f"TensorFlow {kind}; convert it with `python -m npu_stack.convert" in done.stderr


def test_a_frozen_graph_becomes_c_with_8_bit_weights(frozen):
    folder, expected, float_size = frozen
    assert_npu_points_to_the_converter(folder / "net.pb", "frozen graph")
    names = ["--input", "picture=1x32x32x3", "--output", "logits"]
    call(
        sys.executable, "-m", "npu_stack.convert", "net.pb", "-o", "net.tflite", *names, cwd=folder
    )
    (folder / "net.yaml").write_text(CONFIG)
    call(BUILD / "bin/npu", "compile", "net.yaml", cwd=folder)
    call(
        *("cc", f"-I{CHECKOUT}/include", CHECKOUT / "examples/embedded.c", "net.c", "-o", "net"),
        *(f"-L{BUILD}/lib", "-lnpu-umd", f"-Wl,-rpath,{BUILD}/lib"),
        cwd=folder,
    )
    result = call(folder / "net", cwd=folder, stdin=PICTURE.tobytes())
    error = np.abs(np.frombuffer(result, np.float16) - expected[0]).max() / np.abs(expected).max()
    symbols = call("nm", "--print-size", "net", cwd=folder).decode()
    size = int(re.search(r"(\w+) R model_program\n", symbols)[1], 16)
    print(f"error {error:.4f}; the program is {size / float_size:.3f} of the float32 weights")
    assert error < TOLERANCE
    assert size < 0.3 * float_size

    # The same program, by way of a tool that reports the device's counters.
    np.save(folder / "picture.npy", PICTURE)
    call(BUILD / "bin/npu", "compile", "net.yaml", "-o", "net.npu", cwd=folder)
    arguments = ["net.npu", "-i", "picture.npy", "--output", "out", "--json"]
    report = json.loads(call(BUILD / "bin/npu", "run", *arguments, cwd=folder))
    assert np.load(folder / "out/output_0.npy").tobytes() == result
    assert report["counters"]["macs"] == 9 * (256 * 3 * 32 + 64 * 32 * 64 + 16 * 64 * 128) + 20480


def test_a_frozen_graphs_ends_are_found_or_chosen(frozen):
    folder, expected, _ = frozen
    model = npu_stack.Model(convert(folder / "net.pb"))
    np.testing.assert_allclose(model(picture=PICTURE)[0], expected, atol=1e-4 * abs(expected).max())
    assert [tensor.name for tensor in model.outputs] == ["logits"]
    tail = npu_stack.Model(convert(folder / "net.pb", {"features": (2, 2048)}))
    assert (tail.inputs[0].name, tail.outputs[0].shape) == ("features", (2, 10))


def test_a_saved_model_keeps_its_signatures_names(tmp_path):
    module = tf.Module()
    module.weights = tf.Variable(np.float32([[1, 2], [3, 4], [5, 6]]))
    specs = [tf.TensorSpec((None, 3), name="x"), tf.TensorSpec((None, None), name="shift")]
    serve = tf.function(
        lambda x, shift: {"sum": x @ module.weights + shift, "negated": -x}, input_signature=specs
    )
    tf.saved_model.save(module, str(tmp_path), serve)
    for path in (tmp_path, tmp_path / "saved_model.pb"):
        assert_npu_points_to_the_converter(path, "SavedModel")
    with pytest.raises(ValueError, match="give --input shift="):
        convert(tmp_path)
    model = npu_stack.Model(convert(tmp_path / "saved_model.pb", {"shift": (1, 2)}))
    results = model(x=[[1, 0, 2]], shift=[[10, 20]])
    named = {tensor.name: v.tolist() for tensor, v in zip(model.outputs, results, strict=True)}
    assert named == {"negated": [[-1, 0, -2]], "sum": [[21, 34]]}


def test_a_graph_as_text_is_read(tmp_path):
    with tf.Graph().as_default() as graph:
        tf.abs(v1.placeholder(tf.float32, (2,), "x"))
    tf.io.write_graph(graph, str(tmp_path), "net.pbtxt")
    assert_npu_points_to_the_converter(tmp_path / "net.pbtxt", "frozen graph")
    assert npu_stack.Model(convert(tmp_path / "net.pbtxt"))([-1, 2])[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("net.pb", {"outputs": ["scores"]}, "has no node 'scores'"),
        ("net.pb", {"inputs": {"picture": (1, 8, 8, 3)}}, "input 'picture' has the shape"),
        ("unfrozen.pb", {"outputs": ["logits"]}, "is not frozen"),
        (CHECKOUT / "README.md", {}, "neither a frozen graph nor a SavedModel"),
    ],
)
def test_bad_input_is_named(name, arguments, message, frozen):
    with pytest.raises(ValueError, match=message):
        convert(frozen[0] / name, **arguments)


def test_tensorflows_own_interpreter_takes_the_delegate(frozen):
    folder, expected, _ = frozen
    delegate = npu_stack.litert.delegate(strict=True)
    content = convert(folder / "net.pb")
    model = tf.lite.Interpreter(model_content=content, experimental_delegates=[delegate])
    model.allocate_tensors()
    model.set_tensor(model.get_input_details()[0]["index"], PICTURE)
    model.invoke()
    logits = model.get_tensor(model.get_output_details()[0]["index"])
    np.testing.assert_allclose(logits, expected, atol=1e-4 * abs(expected).max())
    assert npu_stack.litert.counters(delegate).jobs == 1
