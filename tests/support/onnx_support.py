# SPDX-License-Identifier: MIT
"""What the tests of ONNX share."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

import npu_stack
from npu_stack.onnxruntime import provider

BUILD = Path(os.environ["NPU_BUILD"])
PATIENCE = 900
CPU = ["CPUExecutionProvider"]
UNOPTIMISED = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIMISED = ort.GraphOptimizationLevel.ORT_ENABLE_ALL

ort.set_default_logger_severity(4)


def model_of(text, opset=21, **constants):
    """A model from a graph in ONNX's text syntax, with arrays for its initializers."""
    opsets = f'"" : {opset}' + ', "ai.onnx.ml" : 1' * ("ai.onnx.ml." in text)
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> g {text}")
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def source_of(model):
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else model


def options_of(level=UNOPTIMISED, **entries):
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    return options


def on_cpu(model, feed):
    return ort.InferenceSession(source_of(model), options_of(), providers=CPU).run(None, feed)


def npu_session(model, options=None, *, fallback=False, **settings):
    """A session that reports on stderr, and by default may not use the CPU."""
    options = options or options_of()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "0" if fallback else "1")
    entry = provider(**{"verbose": True} | settings)
    return ort.InferenceSession(source_of(model), options, providers=[entry], enable_fallback=False)


def work_done(log):
    """The device's counters of jobs and MACs, as the provider last reported them."""
    reports = re.findall(r"so far (\d+) jobs, (\d+) MACs", log)
    return tuple(map(int, reports[-1])) if reports else (0, 0)


def imported(model, feed, **options):
    """The results by way of the importer, and the kinds of the nodes that gave them."""
    loaded = npu_stack.Model(source_of(model), **options)
    before = loaded.device.counters().jobs
    results = loaded(**{tensor.name: feed[tensor.name] for tensor in loaded.inputs})
    assert loaded.device.counters().jobs == before + 1
    return results, [node.kind for node in loaded.placement()]


def provided(model, feed, capfd):
    """The results by way of the provider."""
    results = npu_session(model).run(None, feed)
    assert work_done(capfd.readouterr().err)[0] == 1
    return results


def both_ways(model, feed, capfd):
    return imported(model, feed)[0], provided(model, feed, capfd)


def model_for(nodes, feed, opset=21, outputs=("y",), **constants):
    """A model of some nodes in ONNX's text syntax, with inputs like the arrays in `feed`."""
    model = model_of(f"() => () {{ {nodes} }}", opset, **constants)
    for name, x in feed.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, x.shape))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    return model


def assert_close(results, expected):
    """Floats within 1e-4 of the tensor's largest magnitude, and all else equal."""
    for ours, theirs in zip(results, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            bound = 1e-4 * np.abs(theirs).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound)
        else:
            np.testing.assert_array_equal(ours, theirs)


def steps_between(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return np.abs(ours.astype(int) - theirs.astype(int))


def execute(*command, **variables):
    environment = os.environ | variables
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, text=True, env=environment, timeout=PATIENCE)


def npu(*arguments, **variables):
    return execute(BUILD / "bin/npu", *arguments, **variables)


def mapped_operators():
    """Those of ONNX's own that the importer knows."""

    def is_mapped(name):
        model = model_of(f"(float[1] x) => (float[1] y) {{ y = {name}(x) }}")
        graph = npu_stack.Graph.load(model.SerializeToString(), keep_unsupported=True)
        return f"the operator {name} is not supported" not in [n.reason for n in graph.placement()]

    names = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    return set(filter(is_mapped, names))
