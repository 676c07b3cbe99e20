# SPDX-License-Identifier: MIT
"""What happens around a session: replaced weights, forks, exits, and what it says on stderr."""

import sys

import onnx
import onnxruntime as ort
import pytest
from onnx_support import (
    CPU,
    OPTIMISED,
    UNOPTIMISED,
    assert_close,
    execute,
    floats,
    model_for,
    model_of,
    npu_session,
    options_of,
    work_done,
)

from npu_stack.onnxruntime import provider

FEED = {"x": floats(2, 64)}


def scaler(folder, rows, size, external):
    model = model_of(f"(float[{rows}, 64] x) => (float[] y) {{ y = Mul(x, w) }}", w=floats(size))
    onnx.save(model, folder / "m.onnx", save_as_external_data=external, size_threshold=0)
    return folder / "m.onnx"


@pytest.mark.parametrize("level", [UNOPTIMISED, OPTIMISED])
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("size", [1, 64])
@pytest.mark.parametrize("rows", [2, "N"])
def test_add_initializer_replaces_a_weight_and_may_change_between_runs(
    rows, size, external, level, tmp_path, capfd, monkeypatch
):
    monkeypatch.setenv("NPU_CACHE", str(tmp_path / "cache"))
    path = scaler(tmp_path, rows, size, external)
    for weights in (floats(size, seed=1), floats(size)):
        value, options = ort.OrtValue.ortvalue_from_numpy(weights), options_of(level)
        options.add_initializer("w", value)
        session = npu_session(path, options)
        for _ in range(3):
            assert_close(session.run(None, FEED), [FEED["x"] * weights])
            weights += 1
        assert work_done(capfd.readouterr().err)[0] == 3


@pytest.mark.parametrize("external", [False, True])
def test_a_weight_that_stays_is_compiled_once(external, tmp_path, capfd):
    session = npu_session(scaler(tmp_path, 2, 64, external))
    for _ in range(3):
        assert_close(session.run(None, FEED), [FEED["x"] * floats(64)])
    assert capfd.readouterr().err.count("compiled for") == 1


def test_add_external_initializers_replaces_a_weight(tmp_path, capfd):
    weights, options = floats(64, seed=1), options_of()
    value = ort.OrtValue.ortvalue_from_numpy(weights)
    options.add_external_initializers(["w"], [value])
    session = npu_session(scaler(tmp_path, 2, 64, True), options)
    assert_close(session.run(None, FEED), [FEED["x"] * weights])
    assert work_done(capfd.readouterr().err)[0] == 1


def test_an_initializer_that_is_an_input_may_be_fed_or_not(capfd):
    other = floats(64, seed=1)
    session = npu_session(model_for("y = Mul(x, w)", FEED | {"w": other}, w=floats(64)))
    for more in ({}, {"w": other}, {}):
        assert_close(session.run(None, FEED | more), [FEED["x"] * more.get("w", floats(64))])
    assert work_done(capfd.readouterr().err)[0] == 3


def stderr_of(nodes, capfd, providers=(), runs=2, opset=21):
    content = model_for(nodes, FEED, opset).SerializeToString()
    session = ort.InferenceSession(content, options_of(), providers=[*providers, provider()])
    for _ in range(runs):
        session.run(None, FEED)
    del session
    return capfd.readouterr().err


@pytest.mark.parametrize("runs", [0, 2])
@pytest.mark.parametrize(
    ("nodes", "start"),
    [
        ("a = ai.onnx.ml.Binarizer(x) y = Relu(a)", "npu: 1 node runs on the CPU (Binarizer);"),
        (
            "a = ai.onnx.ml.Binarizer(x) b = Relu(a) c = ai.onnx.ml.Binarizer(b)"
            " y = ai.onnx.ml.Normalizer(c)",
            "npu: 3 nodes run on the CPU (Binarizer, Normalizer);",
        ),
        ("y = ai.onnx.ml.Binarizer(x)", "npu: the whole model runs on the CPU (Binarizer);"),
    ],
)
def test_work_left_to_the_cpu_is_announced_once(nodes, start, runs, capfd):
    (line,) = stderr_of(nodes, capfd, runs=runs).splitlines()
    assert line.startswith(start)


def test_a_provider_listed_after_the_cpu_says_that_it_got_nothing(capfd):
    assert "the whole model runs on the CPU" in stderr_of("y = Relu(x)", capfd, CPU)


@pytest.mark.parametrize("nodes", ["y = Relu(x)", "y = SwiGLU(x, x)"])
def test_a_model_that_ends_up_wholly_on_the_device_is_silent(nodes, capfd):
    assert stderr_of(nodes, capfd, opset=28) == ""


@pytest.mark.parametrize(("word", "is_on"), [("true", True), ("on", True), ("off", False)])
def test_npu_strict_takes_the_usual_words(word, is_on, capfd, monkeypatch):
    monkeypatch.setenv("NPU_STRICT", word)
    content = model_for("y = ai.onnx.ml.Binarizer(x)", FEED).SerializeToString()
    try:
        ort.InferenceSession(content, providers=[provider()], enable_fallback=False)
    except Exception as error:
        assert is_on and "strict mode" in str(error)
    else:
        assert not is_on


def test_a_terminated_run_starts_no_job(capfd):
    session, options = npu_session(model_for("y = Relu(x)", FEED)), ort.RunOptions()
    options.terminate = True
    with pytest.raises(Exception, match="terminate"):
        session.run(None, FEED, options)
    assert work_done(capfd.readouterr().err)[0] == 0


FORKS = """
import os, signal, threading
import numpy as np
from onnx_support import *

x = np.ones(1 << 18, "f")
model = model_for("y = Add(x, x)", {"x": x})
session = npu_session(model, verbose=False)
has_run, wrong = threading.Event(), []

def work():
    while True:
        if (session.run(None, {"x": x})[0] != 2).any():
            wrong.append(True)
        has_run.set()

threading.Thread(target=work, daemon=True).start()
has_run.wait()
for _ in range(6):
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE // 10)
        try:
            session.run(None, {"x": x * 50})
        except Exception as error:
            del session
            (y,) = npu_session(model, verbose=False).run(None, {"x": x * 50})
            os._exit(0 if "fork" in str(error) and (y == 100).all() else 1)
        os._exit(2)
    has_run.clear()
    has_run.wait()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end=" ")
print(wrong, flush=True)
os._exit(0)
"""

# The run must not end during the exit: ONNX Runtime's own binding then aborts, with any provider.
LONG_JOB = """
import threading, time
from onnx_support import *

feed = {"x0": floats(2000, 2000)}
nodes = " ".join(f"x{i + 1} = MatMul(x{i}, x0)" for i in range(40))
session = npu_session(model_for(nodes, feed, outputs=["x40"]), verbose=False)
thread = threading.Thread(target=session.run, args=(None, feed), daemon=True)
thread.start()
time.sleep(0.5)
assert thread.is_alive()
"""


def run_script(text):
    return execute(sys.executable, "-c", text, PYTHONPATH=":".join(sys.path))


def test_a_forked_child_gets_an_error_and_can_make_a_session_of_its_own():
    result = run_script(FORKS)
    assert result.stdout == "0 0 0 0 0 0 []\n", result.stderr


def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_job():
    result = run_script(LONG_JOB)
    assert (result.returncode, result.stderr) == (0, "")
