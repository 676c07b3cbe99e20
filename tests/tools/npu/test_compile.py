# SPDX-License-Identifier: MIT
"""`npu compile` from flags: its options, its reports and the file that it leaves."""

import ctypes
import re
import struct

import numpy as np
import pytest
from cli_support import (
    MOBILENET,
    NPU,
    assert_refused,
    execute,
    needs_mobilenet,
    npu,
    run_on,
    save,
    write_model,
)
from reference import assert_matches, run_reference
from small_models import SAMPLE, float_weights, write_network


@pytest.fixture
def model(tmp_path):
    return write_network(tmp_path / "model.tflite")


def compile_and_run(model, *flags, sample=SAMPLE):
    """What the compiler prints, the program's size and its first output."""
    program = model.with_suffix(".npu")
    text = npu("compile", model, "-o", program, *flags)
    return text, program.stat().st_size, run_on(program, save(model.with_suffix(".npy"), sample))


def expected(model, sample=SAMPLE):
    return run_reference(model.read_bytes(), [[sample]])[0][0]


def table(text, title):
    """The three figures of each row, by its operator; the last row is "all"."""
    rows = [line.split() for line in text.split(f"\n{title}")[1].split("\n\n")[0].splitlines()[2:]]
    return {
        "all" if row[0] == "all" else row[4]: [
            float(cell.rstrip("%").replace("exact", "0")) for cell in row[1:4]
        ]
        for row in rows
        if row[0] != "wrote"
    }


def relative_error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def test_each_nodes_placement_is_printed_and_a_disabled_pass_leaves_its_node(model):
    text, _, output = compile_and_run(model)
    assert re.findall(r"\d  device  (\w+)", text) == ["conv_2d", "reshape", "fully_connected"]
    assert_matches(output, expected(model), "scores")
    text, _, output = compile_and_run(model, "--disable-pass", "fold-activations")
    assert len(re.findall(r"\d  device", text)) == 4
    assert_matches(output, expected(model), "scores")


def test_an_input_shape_sets_the_batch(model):
    batch = np.concatenate([SAMPLE, -SAMPLE, SAMPLE / 2])
    _, _, output = compile_and_run(model, "--input-shape", "picture=3x8x8x16", sample=batch)
    assert_matches(output, np.concatenate([expected(model, row[None]) for row in batch]), "batch")


def test_an_inner_tensor_becomes_the_output(model):
    _, _, output = compile_and_run(model, "--output-tensor", "features")
    padded = np.pad(SAMPLE[0], [(1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
    assert_matches(output, np.einsum("yxcij,oijc->yxo", windows, float_weights()[0])[None], "")


def test_fp16_compute_halves_the_program_and_keeps_the_outputs_type(model):
    _, full, _ = compile_and_run(model)
    _, half, output = compile_and_run(model, "--fp16-compute")
    assert half < 0.55 * full
    assert output.dtype == np.float32
    assert 0 < relative_error(output, expected(model)) < 4 * np.finfo(np.float16).eps


def test_fp16_outputs_are_the_rounded_results(model):
    _, _, exact = compile_and_run(model)
    _, _, output = compile_and_run(model, "--fp16-outputs")
    np.testing.assert_array_equal(output, exact.astype(np.float16), strict=True)


def test_compression_shrinks_sparse_weights_and_changes_no_result(tmp_path):
    model = write_network(tmp_path / "m.tflite", [w * (w > 0.15) for w in float_weights()])
    _, plain, before = compile_and_run(model)
    text, packed, after = compile_and_run(model, "--compress-weights", "--report", "weights")
    assert packed < plain / 2
    assert before.tobytes() == after.tobytes()
    original, stored, error = table(text, "Weights")["all"]
    assert (stored < original / 2, error) == (True, 0)


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize(
    ("flag", "index", "lossy", "other"),
    [
        ("--conv-weights", 0, "conv_2d", "fully_connected"),
        ("--fc-weights", 1, "fully_connected", "conv_2d"),
    ],
)
def test_lossy_weights_touch_one_family_and_report_their_error(
    model, flag, index, lossy, other, bits
):
    text, _, output = compile_and_run(model, flag, bits)
    rows = table(text, "Weights")
    assert rows[other][1] >= float_weights()[1 - index].nbytes
    assert rows[other][2] == 0
    weights = float_weights()[index]
    channels = weights.reshape(len(weights), -1)
    original, stored, error = rows[lossy]
    assert original == weights.nbytes + (4 * len(weights) if lossy == "conv_2d" else 0)  # its bias
    assert weights.size * bits / 8 <= stored < 1.15 * weights.size * bits / 8

    # Rounding to a grid leaves an error of its step over the root of 12.
    steps = np.ptp(channels, axis=1) / (2**bits - 1)
    predicted = np.sqrt(np.mean(steps**2) / 12 / np.mean(weights**2))
    assert error / 100 == pytest.approx(predicted, rel=0.25)
    assert 0 < relative_error(output, expected(model)) < 3 * predicted


def test_the_reported_error_is_that_of_the_weights_that_run(tmp_path):
    filters, matrix = float_weights()
    model = write_network(tmp_path / "m.tflite", [filters, matrix])
    # Sample c has a single 1, in channel c, so the features around it are the filters themselves.
    impulses = np.zeros((16, 8, 8, 16), np.float32)
    impulses[range(16), 1, 1, range(16)] = 1
    errors = {}
    for form in ("4", "4-clipped", "8-clipped"):
        flags = [
            "--conv-weights",
            form,
            "--output-tensor",
            "features",
            "--input-shape",
            "16x8x8x16",
        ]
        text, _, output = compile_and_run(model, *flags, sample=impulses)
        errors[form] = relative_error(output[:, 2::-1, 2::-1].transpose(3, 1, 2, 0), filters)
        assert table(text, "Weights")["conv_2d"][2] == pytest.approx(100 * errors[form], abs=1e-3)
    assert errors["8-clipped"] < errors["4-clipped"] < errors["4"]


@needs_mobilenet
def test_lossy_flags_say_that_they_leave_a_quantized_model_alone(tmp_path):
    npu("compile", MOBILENET, "-o", tmp_path / "plain")
    result = execute(NPU, "compile", MOBILENET, "-o", tmp_path / "lossy", "--conv-weights", 4)
    assert "no weight changed" in result.stderr
    assert (tmp_path / "plain").read_bytes() == (tmp_path / "lossy").read_bytes()


def test_the_memory_report_counts_each_operators_weights_and_sram(model):
    text, _, _ = compile_and_run(model, "--report", "memory", "--sram", "64K")
    rows = table(text, "Memory")
    assert "Weights" not in text
    for kind, weights in zip(["conv_2d", "fully_connected"], float_weights(), strict=True):
        sram, streamed, _ = rows[kind]
        assert 0 < sram <= 64 << 10
        assert weights.nbytes <= streamed < 1.1 * weights.nbytes
    text, _, _ = compile_and_run(model, "--report", "memory", "--disable-pass", "keep-in-sram")
    scratch = {kind: row[2] for kind, row in table(text, "Memory").items()}
    assert scratch["conv_2d"] == 8 * 8 * 32 * 4
    assert scratch["all"] == max(scratch["conv_2d"], scratch["fully_connected"])


@needs_mobilenet
def test_compiling_twice_gives_the_same_bytes(tmp_path):
    for name, noise in [("a", "17"), ("b", "201")]:
        npu(
            "compile", MOBILENET, "-o", tmp_path / name, "--compress-weights", MALLOC_PERTURB_=noise
        )
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_target_is_what_the_flag_says_and_not_npu_sim(model, tmp_path):
    def program(*flags, **variables):
        # Compressed weights cannot stream, so they need room.
        npu("compile", model, "-o", tmp_path / "out", "--compress-weights", *flags, **variables)
        return (tmp_path / "out").read_bytes()

    assert program("--target", "sram=64K,threads=3") == program("--sram", "64K") != program()
    assert program("--target", "threads=3", NPU_SIM="sram=64K") == program()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--target", "sram=1K"], ["sram=1K", "64K"]),
        (["--target", "lanes=2"], ["lanes", "bandwidth"]),
        (["--conv-weights", "5"], ["'5'", "4-clipped"]),
        (["--emit", "rust"], ["rust"]),
        (["--report", "speed"], ["speed", "memory"]),
        (["--symbol", "x"], ["--emit c"]),
    ],
)
def test_a_bad_flag_is_named(model, tmp_path, flags, words):
    assert_refused(execute(NPU, "compile", model, "-o", tmp_path / "out", *flags), *words, status=2)
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("emit", ["npu", "c"])
def test_a_write_that_fails_half_way_leaves_the_old_file_alone(model, tmp_path, emit):
    old = tmp_path / "old"
    old.write_text("precious")
    command = ["--fsize=4096", NPU, "compile", model, "-o", old, "--emit", emit]
    assert_refused(execute("prlimit", *command), old, "too large")
    assert old.read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == [model, old]


def test_the_output_may_not_be_the_model_under_another_name(model, tmp_path):
    (tmp_path / "link").symlink_to(model)
    before = model.read_bytes()
    assert_refused(execute(NPU, "compile", model, "-o", tmp_path / "link"), "the model", status=2)
    assert model.read_bytes() == before


def test_a_program_for_more_sram_is_refused_with_both_sizes(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 100_000), operator="NEG")
    text = npu("compile", model, "-o", tmp_path / "m.npu", "--report", "memory")
    needed = int(table(text, "Memory")["all"][0])
    assert_refused(execute(NPU, "run", tmp_path / "m.npu", NPU_SIM="sram=64K"), needed, 65536)


def test_a_program_of_a_newer_format_is_refused_with_both_versions(model, tmp_path):
    npu("compile", model, "-o", tmp_path / "m.npu")
    image = bytearray((tmp_path / "m.npu").read_bytes())
    struct.pack_into("<I", image, 8, 8)
    (tmp_path / "m.npu").write_bytes(image)
    result = execute(NPU, "run", tmp_path / "m.npu")
    assert_refused(result, "format version 8", "up to version 4")


@pytest.mark.parametrize(
    ("field", "pattern"),
    [(0, r"needs command set 1024, but the device has command set \d"), (1, "0x400.* has 0x")],
)
def test_a_program_for_another_kind_of_device_is_refused_with_both_values(
    model, tmp_path, field, pattern
):
    npu("compile", model, "-o", tmp_path / "m.npu")
    image = bytearray((tmp_path / "m.npu").read_bytes())
    # A FlatBuffer follows the 64-byte header, whose checksum covers all from byte 24.
    root = 64 + struct.unpack_from("<I", image, 64)[0]
    fields = root - struct.unpack_from("<i", image, root)[0] + 4
    struct.pack_into(
        "<I", image, root + struct.unpack_from("<H", image, fields + 2 * field)[0], 1024
    )
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.restype, checksum.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
    struct.pack_into("<Q", image, 16, checksum(bytes(image[24:]), len(image) - 24))
    (tmp_path / "m.npu").write_bytes(image)
    result = execute(NPU, "run", tmp_path / "m.npu")
    assert_refused(result)
    assert re.search(pattern, result.stderr)
