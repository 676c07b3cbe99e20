# SPDX-License-Identifier: MIT
"""The npu command on the kernel driver. guest_session.sh takes the steps, all in one boot."""

import json
import re
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BUILD,
    LABELS,
    MOBILENET,
    PATIENCE,
    PICTURE,
    assert_refused,
    mobilenet_reference,
    needs_mobilenet,
    write_model,
)

pytestmark = needs_mobilenet
NODE = "/dev/accel/accel0"
MACHINE = [BUILD / "bin/npu-vm", "--root", "--no-load", "--timeout", str(PATIENCE)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    write_model(folder / "small.tflite", np.float32, (1, 1000), operator="NEG")
    script = Path(__file__).with_name("guest_session.sh")
    command = [*MACHINE, "--", script, MOBILENET, "-i", PICTURE, "-l", LABELS]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
    return folder


@pytest.fixture
def step(folder):
    def result_of(name):
        status, out, err = (
            (folder / f"{name}.{end}").read_text() for end in ("status", "out", "err")
        )
        return subprocess.CompletedProcess(name, int(status), out, err)

    return result_of


@pytest.mark.parametrize(
    ("name", "problem", "fix"),
    [
        ("no-module", "module is not loaded", "modprobe npu"),
        ("no-firmware", "firmware.*is missing", "install /lib/firmware/npu/npu.bin"),
        ("other-firmware", r"firmware is wrong.*2\.0.*1\.0", "replace /lib/firmware/npu/npu.bin"),
        ("bad-firmware", "firmware is wrong.*not an NPU firmware", "replace /lib/firmware"),
        ("unbound", "not bound", "drivers/npu/bind"),
        ("no-permission", f"no permission to open {NODE}", f"chgrp render {NODE}"),
        ("not-in-group", f"no permission to open {NODE}", "usermod -aG daemon"),
    ],
)
def test_doctor_tells_each_problem_apart_without_root(step, name, problem, fix):
    result = step(name)
    assert result.returncode == 1
    assert re.match(f"NPU at 0000:.*{problem}.*\n  fix: .*{fix}", result.stdout), result.stdout


def test_dma_through_bounce_buffers_is_refused_and_doctor_says_why():
    script = '/usr/sbin/insmod "$NPU_VM_MODULE" && exec "$0" doctor'
    command = [*MACHINE, "--append", "swiotlb=force", "--", "sh", "-c", script, BUILD / "bin/npu"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 1, result.stderr
    pattern = "NPU at 0000:.*DMA is not coherent.*bounce buffers.*\n  fix: .*without swiotlb=force"
    assert re.match(pattern, result.stdout), result.stdout + result.stderr


def test_doctors_own_fix_makes_the_device_healthy(step):
    result = step("healthy")
    assert result.returncode == 0, result.stdout
    assert f"{NODE}: ok" in result.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no-module-run", ["module is not loaded", "modprobe"]),
        ("no-firmware-run", ["firmware, npu/npu.bin, is missing", "install"]),
        ("no-permission-run", ["no permission", "chgrp"]),
    ],
)
def test_run_says_why_the_node_cannot_be_used(step, name, words):
    assert_refused(step(name), NODE, *words)


def test_run_classifies_the_demo_picture_in_one_kernel_job(step, folder):
    report = json.loads(step("classify").stdout)
    assert (report["device"], report["counters"]["jobs"]) == (NODE, 1)
    assert report["outputs"][0]["top"][0]["label"] == "military uniform"
    assert int(step("jobs-after").stdout) == int(step("jobs-before").stdout) + 1
    scores = np.load(folder / "results/output_0.npy")
    np.testing.assert_array_equal(scores, mobilenet_reference()[1])


def test_the_command_stream_example_runs_on_the_node(step):
    assert step("example").stdout == f"58 64\n139 154\n12 MACs on {NODE}\n"


def reports(result):
    return [json.loads(line)["devices"][0] for line in result.stdout.splitlines()]


def test_top_shows_root_everyones_processes(step, folder):
    first, second = reports(step("top-root"))
    assert first["device"] == NODE
    assert 0 < first["load_percent"] <= 100
    assert second["jobs"] > first["jobs"]
    users = {process["user"]: process for process in first["processes"]}
    assert set(users) == {"root", "nobody"}
    for user, process in users.items():
        assert process["pid"] == int((folder / f"{user}.pid").read_text())
        assert process["command"] == "npu"
        assert min(process["load_percent"], process["jobs_per_second"]) > 0
        assert 0 < process["memory_bytes"] < first["memory_bytes"]


def test_top_shows_a_user_the_whole_load_but_only_their_own_processes(step, folder):
    (report,) = reports(step("top-nobody"))
    (process,) = report["processes"]
    assert process["user"] == "nobody"
    assert report["jobs"] > process["jobs"] > 0
    pid = (folder / "nobody.pid").read_text().strip()
    assert re.search(rf"^ *{pid} +nobody .* npu$", step("top-text").stdout, re.MULTILINE)


def test_top_shows_an_idle_device_as_idle(step):
    (report,) = reports(step("top-idle"))
    assert (report["load_percent"], report["processes"]) == (0, [])


def test_top_dates_each_report_in_local_time(step):
    before, after = (float(step(name).stdout) for name in ("time-before", "time-after"))
    lines = step("top-root").stdout.splitlines()
    first, second = (datetime.fromisoformat(json.loads(line)["time"]) for line in lines)
    assert before <= first.timestamp() < second.timestamp() <= after
    assert first.utcoffset() == -timedelta(hours=3, minutes=30)
    assert datetime.fromisoformat(step("top-text").stdout.splitlines()[0]) > second


def test_top_counts_failures_and_resets(step):
    (before,) = reports(step("top-idle"))
    (after,) = reports(step("top-crashed"))
    keys = ("failed_jobs", "queue_aborts", "engine_resets", "firmware_reloads")
    assert [before[key] for key in keys] == [0, 0, 0, 0]
    assert [after[key] for key in keys] == [1, 0, 0, 1]
    assert after["cancelled_jobs"] == int(step("cancelled").stdout)


@pytest.mark.parametrize(("name", "status"), [("top-q", 0), ("top-interrupt", 130)])
def test_top_ends_on_a_key_and_leaves_the_terminal_as_it_was(step, name, status):
    screen = step(name).stdout
    assert "0 engine resets" in screen
    assert f"status {status}, settings kept" in screen


def test_inspect_explains_the_dump_of_a_real_crash(step):
    assert_refused(step("crash"), "firmware died")
    text = step("inspect").stdout
    assert "Crash dump of the NPU at 0000:" in text
    assert re.search(r"job 1 of npu \(pid \d+", text)
    illegal_instruction = 2
    assert re.search(rf"TRAP_CAUSE +{illegal_instruction:#010x}", text, re.IGNORECASE)
    assert re.search(r"Firmware log\n(.*\n)*.*trap", text)
    assert json.loads(step("after-crash").stdout)["counters"]["jobs"] == 4
