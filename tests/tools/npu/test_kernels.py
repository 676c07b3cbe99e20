# SPDX-License-Identifier: MIT
"""A model with a custom operator, from its kernel's source to a stored program and its profile."""

import json
import re

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu, npu_json, run_on, save
from tflite_builder import ModelBuilder

SOURCE = """\
#include <npu/kernel.h>
NPU_KERNEL(halvings, (const int32_t* x, int32_t* y, int n, int extra),
           "x[n...] -> y[n...]; cut n; extra = 0") {
    for (int i = 0; i < n; ++i) {
        assert(x[i] >= 0);
        int count = extra;
        for (volatile int left = x[i]; left > 1; left /= 2) ++count;
        y[i] = count;
    }
}
"""
X = np.arange(1, 6001, dtype=np.int32).reshape(2, 3000)


def expected(x, extra=7):
    return np.floor(np.log2(x)).astype(np.int32) + extra + x


def write_model(path, dtype=np.int32, **options):
    builder = ModelBuilder()
    x = builder.input(dtype, X.shape, name="x")
    counts = builder.operator("halvings", [x], [builder.tensor(dtype, X.shape)], **options)
    path.write_bytes(
        builder.build(
            [builder.operator("ADD", [counts, x], [builder.tensor(dtype, X.shape)], "Add")]
        )
    )
    return path


def build(folder, source=SOURCE):
    (folder / "halvings.c").write_text(source)
    npu("cc", folder / "halvings.c", "-o", folder / "halvings.elf")
    return folder / "halvings.elf"


@pytest.fixture
def kernels(tmp_path):
    return build(tmp_path)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.tflite", extra=7, T=3)


@pytest.fixture
def x(tmp_path):
    return save(tmp_path / "x.npy", X)


def test_a_stored_program_needs_no_file_of_kernels_and_still_names_lines(
    model, kernels, x, tmp_path
):
    np.testing.assert_array_equal(run_on(model, x, "--kernels", kernels), expected(X))
    (tmp_path / "job.yaml").write_text(
        "model: model.tflite\nkernels: halvings.elf\noutput: m.npu\n"
    )
    npu("compile", tmp_path / "job.yaml")
    ranged = ["--input-shape", "x=2x1..3000", "-o", tmp_path / "ranged.npu"]
    npu("compile", model, "--kernels", kernels, *ranged)
    kernels.unlink()

    np.testing.assert_array_equal(run_on(tmp_path / "m.npu", x), expected(X))
    narrow = save(tmp_path / "narrow.npy", X[:, :17])
    np.testing.assert_array_equal(run_on(tmp_path / "ranged.npu", narrow), expected(X[:, :17]))
    assert re.search(r"LAUNCH .* 6000 items", npu("inspect", tmp_path / "m.npu"))
    failed = execute(NPU, "run", tmp_path / "m.npu", "-i", save(tmp_path / "bad.npy", -X))
    assert_refused(failed, "halvings.c:5: the kernel halvings", "x[i] >= 0")


def test_the_cache_notices_a_changed_kernel(model, x, tmp_path):
    for step in (1, 2):
        kernels = build(tmp_path, SOURCE.replace("y[i] = count", f"y[i] = count + {step}"))
        words = ["run", model, "--kernels", kernels, "-i", x, "-o", tmp_path]
        npu(*words, NPU_CACHE=str(tmp_path / "cache"))
        np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), expected(X) + step)


def test_a_profile_has_the_cores_timeline_and_hottest_line(model, kernels, x, tmp_path):
    words = [model, "--kernels", kernels, "-i", x]
    files = ["--trace", tmp_path / "t.json", "--html", tmp_path / "p.html"]
    report = npu_json("profile", *words, *files, "--sweep", "cores=1,8")
    counters = npu_json("run", *words)["counters"]
    for key in ("modelled_cycles", "bytes_read", "bytes_written"):
        assert sum(layer[key] for layer in report["layers"]) == counters[key]
    layer = report["layers"][0]
    assert (layer["kind"], layer["bound"]) == ("kernel.halvings", "cores")
    assert (layer["lines"][0]["file"], layer["lines"][0]["line"]) == (
        str(tmp_path / "halvings.c"),
        7,
    )
    one, eight = (point["total"]["modelled_cycles"] for point in report["sweep"])
    assert one > 3 * counters["modelled_cycles"] > 3 * eight

    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    (lane,) = (event["tid"] for event in events if event["args"].get("name") == "Cores")
    spans = [
        event["args"]["cycles"]
        for event in events
        if (event["ph"], event.get("tid")) == ("X", lane)
    ]
    assert sum(spans) == layer["core_cycles"] > 0
    assert "halvings.c:7" in (tmp_path / "p.html").read_text()
    assert re.search(r"0 +\d+ +\d+\.\d% .*halvings.c:7\n", npu("profile", *words))


def test_a_file_of_kernels_is_listed_and_never_replaced(model, kernels):
    assert npu("inspect", kernels).startswith("halvings(const int32_t* x, int32_t* y")
    before = kernels.read_bytes()
    for command, flag in (("compile", "-o"), ("profile", "--html")):
        result = execute(NPU, command, model, "--kernels", kernels, flag, kernels)
        assert_refused(result, "would replace the kernels", status=2)
    assert kernels.read_bytes() == before


def test_each_mistake_is_named(model, kernels, tmp_path):
    def run(path, *files):
        return execute(NPU, "run", path, *(f"--kernels={file}" for file in files))

    assert_refused(run(model), "unsupported operator halvings", "--kernels")
    assert_refused(run(kernels), "an ELF file", "--kernels")
    assert_refused(run(model, tmp_path / "absent.elf"), "absent.elf", "No such file")
    assert_refused(run(model, tmp_path / "halvings.c"), "halvings.c", "npu cc")
    assert_refused(run(write_model(tmp_path / "a.tflite", extr=1), kernels), "no attribute 'extr'")
    assert_refused(
        run(write_model(tmp_path / "b.tflite", extra=0.5), kernels), "must be an integer"
    )
    floats = write_model(tmp_path / "c.tflite", np.float32)
    assert_refused(run(floats, kernels), "'x' is float32", "takes int32")
    (tmp_path / "other").mkdir()
    other = build(tmp_path / "other", SOURCE + "\n")
    assert_refused(run(model, kernels, other), "two files have a kernel named halvings", status=2)
