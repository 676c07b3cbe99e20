# SPDX-License-Identifier: MIT
"""Each subcommand's ordinary use, on the in-process device."""

import re
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BUILD,
    LABELS,
    MOBILENET,
    NPU,
    PICTURE,
    assert_refused,
    execute,
    mobilenet_reference,
    needs_mobilenet,
    npu,
    npu_json,
    run_on,
    save,
    write_model,
)
from places import CHECKOUT

needs_no_npu = pytest.mark.skipif(
    any(path.read_text() == "0x4e50\n" for path in Path("/sys/bus/pci/devices").glob("*/device")),
    reason="this machine has an NPU",
)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "m.tflite", np.float32, (1, 4), operator="NEG")


@needs_mobilenet
def test_run_classifies_the_demo_picture_as_pillow_and_litert_do(tmp_path):
    text = npu("run", MOBILENET, "-i", PICTURE, "-l", LABELS, "--strict", "--output", tmp_path)
    assert text.splitlines()[1].endswith("military uniform")
    assert re.search(r"ran on sim: 1 job, 56\d{7} MACs", text)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), mobilenet_reference()[1])


@needs_mobilenet
def test_run_detects_in_one_job(tmp_path):
    detector = MOBILENET.with_name("ssdlite_mobiledet_coco_qat_postprocess.tflite")
    assert npu_json("run", detector, "-i", PICTURE, "--output", tmp_path)["counters"]["jobs"] == 1
    person, tie = 0, 31
    assert np.load(tmp_path / "output_1.npy")[0, :2].tolist() == [person, tie]


@needs_mobilenet
def test_compiler_flags_reach_the_compiler(tmp_path):
    layer = "MobilenetV1/MobilenetV1/Conv2d_0/Relu6"
    flags = ["--input-shape", "input=2x64x96x3", "--output-tensor", layer]
    (output,) = npu_json("run", MOBILENET, *flags, "--dump-passes", tmp_path / "passes")["outputs"]
    assert (output["name"], output["shape"]) == (layer, [2, 32, 48, 32])
    passes = sorted((tmp_path / "passes").iterdir())
    assert "conv_2d" in passes[0].read_text()

    known = execute(NPU, "run", MOBILENET, "--disable-pass", "?").stderr.split(":")[-1].split()
    names = [path.stem.split("-", 1)[1] for path in passes]
    disabled = next(name for name in names if name in known)
    npu("run", MOBILENET, *flags, "--dump-passes", tmp_path / "fewer", "--disable-pass", disabled)
    assert not list((tmp_path / "fewer").glob(f"*-{disabled}.txt"))


def test_bench_reports_ordered_times_and_one_job_a_run(model):
    report = npu_json("bench", model, "--runs", 7)
    assert (report["device"], report["runs"], report["counters"]["jobs"]) == ("sim", 7, 8)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["first_ms"] > 0
    assert "1 runs on sim" in npu("bench", model, "--runs", 1)


def test_a_compiled_program_runs_under_any_name_and_can_be_inspected(model, tmp_path):
    program = tmp_path / "program.tflite"
    assert re.search(r"device +neg", npu("compile", model, "-o", program))
    values = np.float32([[1, -2, 3, 4]])
    np.testing.assert_array_equal(run_on(program, save(tmp_path / "x.npy", values)), -values)
    listing = npu("inspect", program)
    assert "input 0 'in0' (float32 [1, 4])" in listing
    assert "elementwise" in listing.lower()
    assert listing == npu("inspect", model)


def test_a_failed_compile_leaves_the_old_program_and_nothing_else(model, tmp_path):
    program = tmp_path / "p.npu"
    program.write_text("old")
    (tmp_path / "folder").mkdir()
    assert_refused(execute(NPU, "compile", model, "-o", tmp_path / "folder"), "cannot write")
    limited = 'trap "" XFSZ; ulimit -f 0; exec "$@"'
    result = execute("sh", "-c", limited, "sh", NPU, "compile", model, "-o", program)
    assert_refused(result, "cannot write", program)
    assert program.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"m.tflite", "p.npu", "folder"}


def test_a_program_runs_on_a_small_device_only_if_compiled_for_it(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (100_000,), operator="NEG")
    program = tmp_path / "p.npu"
    npu("compile", model, "-o", program)
    assert_refused(execute(NPU, "run", program, NPU_SIM="sram=64K"), program, "SRAM")
    for target in (["--sram", "64K"], ["--device", "sim:sram=64K"]):
        npu("compile", model, "-o", program, *target)
        assert npu_json("run", program, NPU_SIM="sram=64K")["counters"]["jobs"] == 1


def test_ops_lists_the_same_operators_as_text_and_as_a_table():
    kinds = re.findall(r"^(\w+) \((?:device|host)\)$", npu("ops"), re.MULTILINE)
    assert {"conv_2d", "add", "softmax"} <= set(kinds)
    rows = npu("ops", "--markdown").splitlines()[2:]
    assert [row.split("`")[1] for row in rows] == kinds
    assert all(len(re.findall(r"(?<!\\)\|", row)) == 5 for row in rows)


def test_info_shows_the_configuration_and_the_flag_overrides_the_variable():
    variables = {"NPU_DEVICE": "/dev/accel/accel99", "NPU_SIM": "sram=256K,macs=128"}
    info = npu_json("info", "--device", "sim:macs=512", **variables)
    assert (info["device"], info["sram_bytes"], info["macs_per_cycle"]) == ("sim", 256 << 10, 512)
    assert "256 KiB" in npu("info", "--device", "sim", **variables)


def test_the_library_is_silent_unless_asked(model):
    def messages(**variables):
        return execute(NPU, "bench", model, "--runs", 1, **variables).stderr

    assert messages() == ""
    assert "submitted job 2" in messages(NPU_LOG="debug")
    assert "elementwise" in messages(NPU_SIM="trace=commands").lower()


@needs_no_npu
def test_auto_is_the_in_process_device_on_a_machine_without_an_npu():
    assert npu_json("info", NPU_DEVICE="")["device"] == "sim"


@needs_no_npu
def test_doctor_and_top_say_that_there_is_no_npu():
    result = execute(NPU, "doctor")
    assert result.returncode == 1
    assert re.search(r"has no NPU\n  fix: .*npu-vm", result.stdout)
    assert "in-process device: ok" in result.stdout
    assert_refused(execute(NPU, "top"), "npu doctor")


def test_the_library_exports_its_header_with_versions_and_nothing_else():
    header = "".join(path.read_text() for path in (CHECKOUT / "include/npu").glob("*.h"))
    declared = re.findall(r"^NPU_API .*?(\w+)\(", header, re.MULTILINE)
    listing = execute("nm", "-D", "--defined-only", BUILD / "lib/libnpu-umd.so.1").stdout
    exported = [line.split()[2] for line in listing.splitlines() if line.split()[1] != "A"]
    assert sorted(name.split("@@")[0] for name in exported) == sorted(declared)
    assert all("@@NPU_" in name for name in exported)
