# SPDX-License-Identifier: MIT
"""npu profile: its figures against a real run and by hand, and each form that they take."""

import ctypes
import itertools
import json
import math
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from cli_support import (
    MOBILENET,
    NPU,
    assert_refused,
    execute,
    needs_mobilenet,
    npu,
    npu_json,
    write_model,
)
from small_models import write_network
from tflite_builder import ModelBuilder

COUNTERS = ["modelled_cycles", "macs", "bytes_read", "bytes_written"]
HOSTILE = "</title></td><script>alert(1)</script><img src=x onerror='a'>\"&amp;\x1b[2J{0}"


@pytest.fixture
def model(tmp_path):
    return write_network(tmp_path / "model.tflite")


def profile(*arguments, **variables):
    return npu_json("profile", *arguments, "--runs", 0, **variables)


def product(path, rows, depth, channels):
    builder = ModelBuilder()
    x = builder.input(np.int8, [rows, depth], 0.1)
    weights = builder.constant(np.full([channels, depth], 100, np.int8), 0.001)
    y = builder.tensor(np.int8, [rows, channels], 0.1)
    builder.operator("FULLY_CONNECTED", [x, weights, None], [y], "FullyConnected")
    path.write_bytes(builder.build([y]))
    return path


def test_one_layer_costs_what_the_manual_says(tmp_path):
    (layer,) = profile(product(tmp_path / "m.tflite", 16, 64, 32))["layers"]
    # 1,024 bytes of input, 2,048 of weights and 512 of output, at 16 a cycle after a latency of 64.
    dma = (64 + 64) + (64 + 128) + (64 + 32)
    mac = 16 + 16 * 64 * 32 // 2048
    cycles = 8 + dma + mac
    del layer["name"]
    assert layer == {
        "kind": "fully_connected",
        "modelled_cycles": cycles,
        "modelled_ms": pytest.approx(cycles / 1e6),
        "macs": 16 * 64 * 32,
        "mac_use": pytest.approx(16 / cycles),
        "bytes_read": 3072,
        "bytes_written": 512,
        "sram_bytes": 3584,
        "dma_cycles": dma,
        "mac_cycles": mac,
        "vector_cycles": 0,
        "core_cycles": 0,
        "bound": "memory",
    }


def test_the_bound_is_the_busiest_engine(tmp_path):
    def bound(path, *options):
        return profile(path, *options)["layers"][0]["bound"]

    square = product(tmp_path / "square.tflite", 512, 512, 512)
    assert bound(square) == "mac"
    assert bound(square, "--target", "bandwidth=1G") == "memory"
    exponential = write_model(tmp_path / "exp.tflite", np.float32, (1, 4096), operator="EXP")
    assert bound(exponential, "--target", "macs=16") == "vector"


@needs_mobilenet
@pytest.mark.parametrize("sim", ["", "sram=128K", "macs=256,clock=600M,bandwidth=3G,sram=1M"])
@pytest.mark.parametrize("options", [[], ["--compress-weights"]])
def test_layers_add_up_to_the_counters_of_a_real_run(sim, options):
    report = profile(MOBILENET, *options, NPU_SIM=sim)
    counters = npu_json("run", MOBILENET, *options, NPU_SIM=sim)["counters"]
    for key in COUNTERS:
        assert (
            sum(layer[key] for layer in report["layers"]) == report["total"][key] == counters[key]
        )
    device = report["configuration"]
    bytes_a_cycle = device["bandwidth_bytes_per_second"] / device["clock_hz"]
    for figures in [*report["layers"], report["total"]]:
        assert figures["macs"] <= figures["modelled_cycles"] * device["macs_per_cycle"]
        assert (
            figures["bytes_read"] + figures["bytes_written"]
            <= figures["dma_cycles"] * bytes_a_cycle
        )
        assert figures["sram_bytes"] <= device["sram_bytes"]
    assert report["total"]["dma_cycles"] <= counters["modelled_cycles"]


@needs_mobilenet
def test_the_counts_are_the_same_for_any_threads_and_instruction_set():
    path = MOBILENET.with_name("mb-002.tflite")
    expected = {"jobs": 1} | {key: profile(path)["total"][key] for key in COUNTERS}
    for sim in ("threads=1", "threads=2", "threads=7", "simd=off"):
        assert npu_json("run", path, NPU_SIM=sim)["counters"] == expected


def test_a_saved_program_profiles_like_its_model_and_on_other_devices(model, tmp_path):
    saved = tmp_path / "m.npu"
    npu("compile", model, "-o", saved)
    assert profile(saved) == profile(model)
    slow = profile(saved, NPU_SIM="macs=64")["total"]["modelled_cycles"]
    assert slow == npu_json("run", saved, NPU_SIM="macs=64")["counters"]["modelled_cycles"]
    assert slow > profile(saved)["total"]["modelled_cycles"]


def test_the_table_has_each_layer_and_keeps_host_time_apart(model):
    report = npu_json("profile", model)
    assert report["host_ms"] > 0
    assert profile(model)["host_ms"] is None
    _, *rows, _, device, modelled, host = npu("profile", model).splitlines()
    for row, figures in zip(rows, [*report["layers"], report["total"]], strict=True):
        assert row.split()[1:4:2] == [str(figures["modelled_cycles"]), str(figures["macs"])]
    assert device == "modelled on sim: 2048 MACs a cycle, 1000 MHz, 16 GB/s, 2048 KiB of SRAM"
    assert modelled.startswith("modelled time: ")
    assert host.startswith("host time: ")


@needs_mobilenet
def test_the_trace_has_a_track_for_each_engine_on_which_nothing_overlaps(tmp_path):
    total = profile(MOBILENET, "--trace", tmp_path / "t.json", "--target", "clock=3G")["total"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    assert list(tracks) == ["DMA", "MAC", "Vector"]
    for name, track in tracks.items():
        slices = sorted(
            (e for e in events if e["ph"] == "X" and e["tid"] == track), key=lambda e: e["ts"]
        )
        assert sum(e["args"]["cycles"] for e in slices) == total[f"{name.lower()}_cycles"]
        for one, following in itertools.pairwise(slices):
            assert one["ts"] + one["dur"] <= following["ts"] + 1e-6
    end = max(e["ts"] + e["dur"] for e in events if e["ph"] == "X")
    assert end == pytest.approx(total["modelled_cycles"] / 3000, abs=1e-3)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(errors="replace"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def test_the_page_stands_alone_and_draws_each_layer(model, tmp_path):
    layers = profile(model, "--html", tmp_path / "p.html")["layers"]
    page = Page(tmp_path / "p.html")
    assert [svg["id"] for svg in page.all("svg")] == ["timeline", "roofline"]
    assert len(page.all("circle")) == sum(layer["macs"] > 0 for layer in layers) == 2
    assert all(
        math.isfinite(float(circle["cx"]) + float(circle["cy"])) for circle in page.all("circle")
    )
    for bound, key in (("memory", "dma_cycles"), ("mac", "mac_cycles")):
        drawn = sum(float(bar["width"][:-1]) for bar in page.all("rect") if bar["class"] == bound)
        busy, cycles = (sum(layer[name] for layer in layers) for name in (key, "modelled_cycles"))
        assert drawn == pytest.approx(100 * busy / cycles, abs=0.1)
    rows = {"#" + row["id"] for row in page.all("tr") if "id" in row}
    assert {attributes["href"] for _, attributes in page.elements if "href" in attributes} <= rows
    assert not any("src" in attributes or tag == "script" for tag, attributes in page.elements)


@needs_mobilenet
def test_the_page_marks_the_hottest_layers_and_names_their_points(tmp_path):
    layers = profile(MOBILENET, "--html", tmp_path / "p.html")["layers"]
    hottest = sorted(range(len(layers)), key=lambda node: -layers[node]["modelled_cycles"])[:5]
    page = Page(tmp_path / "p.html")
    marked = {row["id"] for row in page.all("tr") if row.get("class") == "hot"}
    assert marked == {f"n{node}" for node in hottest}
    assert f"Node {hottest[0]}, conv_2d, takes" in page.text
    assert f"{hottest[0]} conv_2d" in page.text
    assert sum(text.get("class", "").startswith("name") for text in page.all("text")) > 10


def test_the_page_draws_a_sweep_to_scale(model, tmp_path):
    points = profile(model, "--sweep", "macs=16,64,1K", "--html", tmp_path / "p.html")["sweep"]
    page = Page(tmp_path / "p.html")
    assert page.all("svg")[-1]["id"] == "sweep"
    lengths = np.array([float(bar["width"]) for bar in page.all("rect")[-3:]])
    cycles = np.array([point["total"]["modelled_cycles"] for point in points])
    assert lengths / lengths.max() == pytest.approx(cycles / cycles.max(), abs=1e-3)


def onnx_square(name):
    """An ONNX model, whose nodes have names, of y = x @ x. The numbers are onnx.proto's fields."""

    def field(number, *parts):
        body = b"".join(parts)
        return bytes([number << 3 | 2, len(body) & 127 | 128, len(body) >> 7]) + body

    def integer(number, value):
        return bytes([number << 3, value])

    matrix = field(2, field(1, integer(1, 1), field(2, field(1, integer(1, 8)) * 2)))
    node = field(1, field(1, b"x") * 2, field(2, b"y"), field(3, name), field(4, b"MatMul"))
    graph = field(7, node, field(11, field(1, b"x"), matrix), field(12, field(1, b"y"), matrix))
    return integer(1, 8) + graph + field(8, integer(2, 13))


def test_names_stay_text_in_every_form(tmp_path):
    def forms(path, name):
        path.write_bytes(onnx_square(name))
        files = ["--html", tmp_path / "p.html", "--trace", tmp_path / "t.json"]
        table = subprocess.check_output([NPU, "profile", path, "--device", "sim", *files])
        return table, Page(tmp_path / "p.html"), json.loads((tmp_path / "t.json").read_text())

    _, plain, _ = forms(tmp_path / "plain.onnx", b"y")
    path = tmp_path / "<b>'m'&.onnx"
    table, page, trace = forms(path, HOSTILE.encode() + b"\xff")
    assert b"\x1b" not in table
    assert page.elements == plain.elements
    assert HOSTILE.replace("\x1b", "?") in page.text
    assert path.name in page.text
    assert HOSTILE in trace["traceEvents"][-1]["name"]
    assert HOSTILE in profile(path)["layers"][0]["name"]


def test_a_sweep_gives_each_combination_as_its_own_device_would(model, tmp_path):
    options = ["--sweep", "macs=64,1K,sram=64K,2M"]
    points = profile(model, *options, "--html", tmp_path / "p.html", NPU_SIM="clock=500M")["sweep"]
    names = [f"macs={macs},sram={sram}" for macs in ("64", "1K") for sram in ("64K", "2M")]
    assert [point["settings"] for point in points] == names
    table = npu("profile", model, *options, NPU_SIM="clock=500M").splitlines()[1:5]
    for point, row in zip(points, table, strict=True):
        run = npu_json("run", model, NPU_SIM="clock=500M," + point["settings"])["counters"]
        assert [point["total"][key] for key in COUNTERS] == [run[key] for key in COUNTERS]
        assert (row.split()[0], row.split()[-1]) == (str(run["modelled_cycles"]), point["settings"])
        assert point["settings"] in Page(tmp_path / "p.html").text


def test_a_sweep_says_where_a_saved_program_does_not_fit(tmp_path):
    model = tmp_path / "model.tflite"
    product(model, 64, 1024, 256)
    npu("compile", model, "-o", tmp_path / "m.npu")
    small, large = profile(tmp_path / "m.npu", "--sweep", "sram=64K,4M")["sweep"]
    assert "the device has 65536" in small["error"]
    assert large["total"] == profile(model)["total"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sweep", "threads=1,2"], ["threads=1", "bandwidth"]),
        (["--sweep", "512"], ["'512'", "macs=512"]),
        (["--sweep", "sram=2M,1K"], ["sram=1K", "64K"]),
        (["--sweep", ",".join(f"{key}=1M" for key in ("macs", "sram", "clock") * 11)], ["1000"]),
        (["--trace", "same", "--html", "same"], ["two files"]),
    ],
)
def test_wrong_usage_is_explained(model, flags, words):
    assert_refused(execute(NPU, "profile", model, *flags), *words, status=2)


def test_no_output_replaces_the_model(model):
    before = model.read_bytes()
    assert_refused(execute(NPU, "profile", model, "--html", model), "replace the model", status=2)
    assert model.read_bytes() == before


def with_first_command_changed(model, offset, replacement):
    """The model's program, with a valid checksum. docs/internals/compiler.md has the layout."""
    path = model.with_suffix(".npu")
    npu("compile", model, "-o", path)
    content = bytearray(path.read_bytes())
    start = 64 + -(-int.from_bytes(content[24:32], "little") // 64) * 64 + offset
    content[start : start + len(replacement)] = replacement
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    content[16:24] = xxh3(bytes(content[24:]), len(content) - 24).to_bytes(8, "little")
    path.write_bytes(content)
    return path


def test_a_command_that_the_device_would_refuse_is_named(model):
    path = with_first_command_changed(model, 0, b"\x77\x77")
    assert_refused(execute(NPU, "profile", path), "stream offset 0x0", "opcode 0x7777")


def test_a_command_of_no_node_gets_a_row_of_its_own(model):
    report = profile(with_first_command_changed(model, 4, b"\xff" * 4))
    assert report["total"] == profile(model)["total"]
    assert report["layers"][-1]["kind"] == ""
    assert report["layers"][-1]["bytes_read"] > 0
