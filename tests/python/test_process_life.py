# SPDX-License-Identifier: MIT
"""Long jobs, Ctrl-C, and threads that the interpreter's exit overtakes."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from graphs import graph_of
from places import CHECKOUT

import npu_stack as npu
from npu_stack import Role

SIDE = 2048


def endless_graph():
    """Minutes of work on any host, from a few nodes."""
    graph = npu.Graph()
    x = graph.add_tensor((SIDE, SIDE), role=Role.INPUT)
    for left in reversed(range(1000)):
        y = graph.add_tensor((SIDE, SIDE), role=Role.INTERMEDIATE if left else Role.OUTPUT)
        graph.add_node("batch_matmul", [x, x], [y])
        x = y
    return graph


def test_ctrl_c_stops_a_job_and_the_device_carries_on():
    device = npu.Device("sim:sram=64M")
    model, x = npu.Model(endless_graph().compile(device), device), np.zeros((SIDE, SIDE), "f")
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model(x)
    assert device.counters().jobs == 0
    negate = npu.Model(graph_of("neg", [x], x.shape, {}).compile(device), device)
    np.testing.assert_array_equal(negate(x + 1)[0], x - 1)


def test_a_job_gets_the_budget_that_its_program_needs():
    x = np.ones(4 << 20, "f")
    program = graph_of("neg", [x], x.shape, {}).compile()
    model = npu.Model(program, "sim:bandwidth=1M")
    np.testing.assert_array_equal(model(x)[0], -x)
    assert model.device.counters().modelled_cycles > 2**34


def test_a_program_beyond_the_largest_budget_is_refused_before_it_runs():
    x = np.broadcast_to(np.float32(1), 1 << 28)
    with pytest.raises(npu.Error, match=f"modelled cycles, and the limit of a job is {2**40}"):
        npu.Model(graph_of("neg", [x], x.shape, {}).compile(), "sim:bandwidth=1M")


@pytest.mark.parametrize("work", ["model(x)", "graph.compile()", "npu.Model(saved)", "long(x)"])
def test_python_exits_cleanly_while_a_daemon_thread_works(work):
    script = f"""
import sys, threading
sys.path[:0] = {[str(Path(__file__).parent), str(CHECKOUT / "tests/support")]}
from test_process_life import *
x = np.zeros((SIDE, SIDE), "f")
graph = graph_of("gelu", [x], x.shape, {{}})
model, saved = npu.Model(graph.compile()), graph.compile().to_bytes()
if "long" in "{work}":
    device = npu.Device("sim:sram=64M")
    long = npu.Model(endless_graph().compile(device), device)
def repeat():
    while True:
        {work}
threading.Thread(target=repeat, daemon=True).start()
threading.Event().wait(0.3)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
