# SPDX-License-Identifier: MIT
"""The provider as a user of ONNX Runtime meets it."""

import ctypes
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx_support import (
    BUILD,
    OPTIMISED,
    assert_close,
    execute,
    floats,
    model_of,
    npu_session,
    on_cpu,
    options_of,
    work_done,
)
from places import CHECKOUT

from npu_stack.onnxruntime import NAME, provider

DENSE = model_of(
    "(float[N, 256] x) => (float[N, 256] y) { p = MatMul(x, w) y = Relu(p) }", w=floats(256, 256)
)
FEED = {"x": floats(3, 256)}

# The device lacks the operators of ONNX's classical machine learning.
SPLIT = model_of(
    """(float[N, 6] x) => (float[N, 2, 3] y) {
        rows = Shape <end = 1> (x)
        shape = Concat <axis = 0> (rows, rest)
        a = MatMul(x, w)
        b = ai.onnx.ml.Binarizer(a)
        c = Add(a, b)
        y = Reshape(c, shape)
    }""",
    w=floats(6, 6),
    rest=[2, 3],
)


def assert_runs(session, model, feed):
    assert_close(session.run(None, feed), on_cpu(model, feed))


def test_the_example_draws_a_ring():
    result = execute(sys.executable, CHECKOUT / "examples/python/onnx_edges.py")
    assert result.returncode == 0, result.stderr
    assert work_done(result.stderr) == (1, 13 * 25 * 18)
    assert [run for run in result.stdout.split()[6].split(".") if run] == ["##", "##"]


@pytest.mark.parametrize("how", ["device", "policy"])
def test_onnx_runtimes_own_ways_of_choosing_a_provider_work(how, capfd):
    provider()
    options = options_of(**{"ep.npuexecutionprovider.verbose": "1"})
    if how == "policy":
        options.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_NPU)
    else:
        options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == NAME], {})
    assert_runs(ort.InferenceSession(DENSE.SerializeToString(), options), DENSE, FEED)
    assert work_done(capfd.readouterr().err) == (1, 3 * 256 * 256)


def test_the_library_exports_only_its_three_entry_points():
    listing = execute("nm", "-D", "--defined-only", BUILD / "lib/libnpu-onnxruntime.so").stdout
    assert listing.split()[2::3] == ["CreateEpFactories", "RegisterCustomOps", "ReleaseEpFactory"]


def test_a_refused_node_runs_on_the_cpu_and_shapes_cross_between_partitions(capfd):
    session = npu_session(SPLIT, fallback=True)
    for rows in (1, 5, 0):
        assert_runs(session, SPLIT, {"x": floats(rows, 6)})
    log = capfd.readouterr().err
    assert "node Binarizer 'b': refused: the operator ai.onnx.ml.Binarizer is not supported" in log
    assert "node Reshape 'y': device" in log
    assert work_done(log)[0] == 6


def test_a_constant_shape_may_serve_both_the_cpu_and_the_device(capfd):
    model = model_of(
        """(double[6] x) => (float[3, 2] y) {
            shape = Concat <axis = 0> (three, two)
            wide = Reshape(x, shape)
            narrow = Cast <to = 1> (wide)
            turned = Transpose(narrow)
            y = Reshape(turned, shape)
        }""",
        three=[3],
        two=[2],
    )
    assert_runs(npu_session(model, fallback=True), model, {"x": np.arange(6.0)})
    assert work_done(capfd.readouterr().err)[0] == 1


def test_nodes_after_a_shape_that_is_data_still_run_on_the_device(capfd):
    model = model_of("(float[8] x) => (int64[1, ?] y) { at = NonZero(x) y = Mul(at, at) }")
    session = npu_session(model, fallback=True)
    for count in (3, 8):
        assert_runs(session, model, {"x": (np.arange(8) < count).astype(np.float32)})
    assert work_done(capfd.readouterr().err)[0] == 2


def test_the_branches_of_an_if_run_on_the_device(capfd):
    model = model_of(
        """(float[4] x, bool c) => (float[4] y) {
            t = Tanh(x)
            y = If (c) <then_branch = a () => (float[4] p) { p = Mul(t, w) },
                        else_branch = b () => (float[4] q) { q = Sub(x, t) }>
        }""",
        w=floats(4, seed=1),
    )
    session = npu_session(model, fallback=True)
    for condition in (True, False):
        assert_runs(session, model, {"x": floats(4), "c": np.array(condition)})
    assert work_done(capfd.readouterr().err)[0] == 2


def test_quantized_weights_stay_with_a_layer_after_the_cpus_part(capfd):
    model = model_of(
        """(float[1, 4] x) => (float[1, 4] y) {
            w = DequantizeLinear(stored, scale)
            a = ai.onnx.ml.Binarizer(x)
            y = MatMul(a, w)
        }""",
        stored=np.arange(16, dtype=np.int8).reshape(4, 4),
        scale=np.float32(0.5),
    )
    assert_runs(npu_session(model, fallback=True), model, {"x": floats(1, 4)})
    assert work_done(capfd.readouterr().err) == (1, 16)


@pytest.mark.parametrize("by_variable", [False, True])
def test_strict_mode_names_the_node_that_would_fall_back(by_variable, monkeypatch):
    monkeypatch.setenv("NPU_STRICT", str(int(by_variable)))
    entry = provider() if by_variable else provider(strict=True)
    with pytest.raises(Exception, match=r"(?s)strict mode.*Binarizer 'b'.*not supported"):
        ort.InferenceSession(SPLIT.SerializeToString(), options_of(), providers=[entry])


def test_each_shape_is_compiled_once_and_the_least_used_is_dropped(capfd):
    session = npu_session(DENSE, options_of(OPTIMISED))
    for rows in [1, 2, 1, 2, *range(3, 34), 2, 1]:
        assert_runs(session, DENSE, {"x": floats(rows, 256)})
    log = capfd.readouterr().err
    assert [log.count(f"compiled for x[{rows}, 256]") for rows in (1, 2, 3)] == [2, 1, 1]


def test_a_shape_that_the_model_cannot_take_is_an_error_that_names_it():
    model = model_of("(float[N] x) => (float[?, 2] y) { y = Reshape(x, pairs) }", pairs=[-1, 2])
    session = npu_session(model)
    with pytest.raises(Exception, match=r"for x\[3\].*Reshape.*cannot become"):
        session.run(None, {"x": floats(3)})
    assert_runs(session, model, {"x": floats(4)})


def test_external_data_reaches_the_device(tmp_path, capfd):
    model = onnx.ModelProto()
    model.CopyFrom(DENSE)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights")
    assert_runs(npu_session(tmp_path / "m.onnx"), DENSE, FEED)
    assert work_done(capfd.readouterr().err)[1] > 0


def test_the_compilers_options_pass_through():
    (exact,) = on_cpu(DENSE, FEED)
    (coarse,) = npu_session(DENSE, fc_weights=8).run(None, FEED)
    assert 1e-4 < np.abs(coarse - exact).max() / exact.max() < 2e-2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"speed": 11}, "unknown option 'speed=11'"),
        ({"verbose": "very"}, "verbose is 'very'"),
        ({"fp16_outputs": True}, "would change the model's interface"),
        ({"device": "sim:colour=red"}, "colour"),
    ],
)
def test_a_bad_option_is_named(settings, words):
    with pytest.raises(Exception, match=words):
        npu_session(DENSE, **settings)


def test_a_device_fault_raises_and_the_session_then_runs_again(capfd):
    # With Python's default of falling back to the CPU left on.
    entry = provider(device="sim:fault=dma-error@2", verbose=True)
    session = ort.InferenceSession(DENSE.SerializeToString(), options_of(), providers=[entry])
    assert_runs(session, DENSE, FEED)
    with pytest.raises(Exception, match="the job failed"):
        session.run(None, FEED)
    capfd.readouterr()
    assert_runs(session, DENSE, FEED)
    assert work_done(capfd.readouterr().err)[1] == 2 * 3 * 256 * 256


class HeapInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (("words", ctypes.c_size_t * 10),)


def resources():
    gc.collect()
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = HeapInfo
    heap = libc.mallinfo2().words
    with open("/proc/self/maps") as maps:
        mappings = len(maps.readlines())
    handles = len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
    return handles, mappings, heap[4] + heap[7]


def test_a_hundred_sessions_leave_nothing_behind(capfd):
    def cycle(count):
        for _ in range(count):
            npu_session(DENSE).run(None, FEED)
            assert work_done(capfd.readouterr().err)[0] == 1
        return resources()

    handles, mappings, heap = cycle(20)
    handles_after, mappings_after, heap_after = cycle(100)
    assert handles_after == handles
    # The allocators' own caches still settle. A leak would show a hundred times over.
    assert mappings_after - mappings < 20
    assert heap_after - heap < 100 * 256


@pytest.mark.parametrize("shared", [True, False], ids=["one session", "a session each"])
def test_threads_run_at_once_with_shapes_of_their_own(shared, capfd):
    common = npu_session(DENSE)

    def work(rows):
        session = common if shared else npu_session(DENSE)
        feeds = [{"x": floats(rows, 256, seed=seed)} for seed in range(20)]
        return [(feed, session.run(None, feed)) for feed in feeds]

    with ThreadPoolExecutor(4) as pool:
        runs = [run for runs in pool.map(work, [1, 2, 2, 3]) for run in runs]
    weights = onnx.numpy_helper.to_array(DENSE.graph.initializer[0])
    for feed, results in runs:
        assert_close(results, [np.maximum(feed["x"] @ weights, 0)])
    assert capfd.readouterr().err.count("ran in") == 80
