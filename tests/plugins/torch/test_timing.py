# SPDX-License-Identifier: MIT
"""Events, streams and the profiler. Times are compared only with intervals that contain them."""

import json
import os
import time

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function

EVENTS = pytest.mark.parametrize("kind", [torch.npu.Event, torch.Event], ids=["npu", "generic"])


def milliseconds():
    return time.monotonic_ns() / 1e6


@pytest.fixture
def x():
    matrix = torch.randn(1024, 1024, device="npu")
    (matrix @ matrix).cpu()
    return matrix


@EVENTS
def test_a_timing_loop(kind, x):
    start, end = kind(enable_timing=True), kind(enable_timing=True)
    for _ in range(2):
        before = milliseconds()
        start.record()
        x @ x
        end.record()
        end.synchronize()
        assert start.query() and end.query()
        assert 0 < start.elapsed_time(end) < milliseconds() - before


def test_an_event_has_the_time_at_which_its_jobs_ended(x):
    start, end, later = (torch.npu.Event(enable_timing=True) for _ in range(3))
    start.record()
    for _ in range(20):
        x @ x
    end.record()
    recorded = milliseconds()
    assert not end.query() and not torch.npu.current_stream().query()
    with pytest.raises(RuntimeError, match="must be completed"):
        start.elapsed_time(end)
    busy = milliseconds() - recorded
    torch.npu.synchronize()
    time.sleep(1)
    later.record()
    assert start.elapsed_time(end) > busy
    # Nobody has asked about it since its jobs ended.
    assert end.elapsed_time(later) > 500


def test_an_event_needs_timing_and_a_record():
    plain, unused = torch.npu.Event(), torch.npu.Event(enable_timing=True)
    plain.record()
    plain.synchronize()
    assert plain.query() and unused.query() and isinstance(plain, torch.npu.Event)
    with pytest.raises(ValueError, match="enable_timing"):
        plain.elapsed_time(plain)
    with pytest.raises(ValueError, match="recorded"):
        unused.elapsed_time(unused)


def test_events_keep_no_descriptors():
    def descriptors():
        x = torch.zeros(8, device="npu")
        events = [(x.add_(1), torch.npu.current_stream().record_event())[1] for _ in range(2000)]
        events[-1].synchronize()
        assert all(event.query() for event in events)
        return len(os.listdir("/proc/self/fd"))

    assert descriptors() + 2 > descriptors() < 100


def test_code_for_a_side_stream():
    main, side = torch.npu.current_stream(), torch.npu.Stream()
    with torch.npu.stream(side):
        x = torch.arange(3).pin_memory().to("npu", non_blocking=True) + 1
        done = side.record_event()
    main.wait_stream(side)
    main.wait_event(done)
    x.record_stream(main)
    with side:
        x *= 2
    side.synchronize()
    assert side.query() and main == torch.npu.default_stream()
    assert x.tolist() == [2, 4, 6]


@pytest.mark.parametrize("activities", [None, [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]])
def test_the_profiler_gives_each_operator_its_jobs(activities, x):
    before = milliseconds()
    with profile(activities=activities, profile_memory=True) as run, record_function("all"):
        y = (x @ x @ x).relu()
    elapsed = milliseconds() - before
    rows = {row.key: row for row in run.key_averages()}
    own = [rows[name].self_device_time_total for name in ("aten::mm", "aten::relu")]
    assert min(own) > 0 and sum(own) < 1000 * elapsed
    assert rows["aten::matmul"].self_device_time_total == 0
    assert rows["all"].device_time_total == pytest.approx(sum(own))
    assert rows["job of aten::mm"].count == 2
    assert rows["aten::relu"].device_memory_usage == y.nbytes
    assert "Self NPU" in run.key_averages().table(sort_by="self_device_time_total")


def test_the_trace_has_the_jobs_one_after_another(x, tmp_path):
    compiled = torch.compile(lambda x: (x @ x).relu(), backend="npu")
    compiled(x)
    with profile() as run:
        compiled(x @ x)
    run.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    first, second = [each for each in events if each.get("cat") == "kernel"]
    (caller,) = [each for each in events if each["name"] == "aten::mm"]
    assert (first["name"], second["name"]) == ("job of aten::mm", "job of npu_stack::run")
    assert first["args"]["macs"] == len(x) ** 3
    assert 0 < first["args"]["modelled_cycles"] < first["args"]["macs"]
    assert first["args"]["External id"] == caller["args"]["External id"]
    assert caller["ts"] < first["ts"] < first["ts"] + first["dur"] < second["ts"] + 0.01


def test_the_profiler_without_kineto(x):
    before = milliseconds()
    with torch.autograd.profiler.profile(use_device="npu") as run:
        x.mm(x)
    (row,) = [row for row in run.key_averages() if row.key == "aten::mm"]
    assert 0 < row.device_time_total < 1000 * (milliseconds() - before)


def test_a_compiled_function_may_ask_and_wait():
    @torch.compile(backend="npu")
    def step(x):
        y = x + int(torch.npu.is_available())
        torch.npu.synchronize()
        return y * 2

    assert step(torch.ones(1, device="npu")).item() == 4


def test_a_profile_of_the_cpu_has_no_jobs(x):
    with profile(activities=[ProfilerActivity.CPU]) as run:
        x.relu()
        torch.npu.synchronize()
    assert [row.key for row in run.key_averages()] == ["aten::relu"]
