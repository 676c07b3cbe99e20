# SPDX-License-Identifier: MIT
"""npu samples writes the arrays that `npu run` would give a model."""

import io
import subprocess

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, save, write_model
from PIL import Image


def samples(*arguments):
    """The truth, and for each sample an array for each input."""
    command = [NPU, "samples", "--device", "sim", *map(str, arguments)]
    stream = io.BytesIO(subprocess.check_output(command))
    (count, inputs), truth = np.load(stream), np.load(stream)
    arrays = [[np.load(stream) for _ in range(inputs)] for _ in range(count)]
    assert stream.read() == b""
    return truth.tolist(), arrays


def test_pictures_are_resized_and_scaled(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 6, 8, 3))
    pixels = np.random.default_rng(0).integers(0, 256, (2, 20, 30, 3), np.uint8)
    (tmp_path / "pictures").mkdir()
    for name, each in zip("ab", pixels, strict=True):
        Image.fromarray(each).save(tmp_path / f"pictures/{name}.png")
    truth, arrays = samples(model, "-i", tmp_path / "pictures", "--mean", "1,2,3", "--std", "4")
    small = [[[Image.fromarray(each).resize((8, 6), Image.BILINEAR)]] for each in pixels]
    assert truth == []
    assert np.array_equal(arrays, (np.float32(small) - [1, 2, 3]) / 4)


@pytest.mark.parametrize("order", ["C", "F"])
def test_stacks_are_split_and_paired_with_their_truth(order, tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 5), count=2)
    x = np.arange(15.0).reshape(3, 5)
    stacks = [save(tmp_path / f"{i}.npy", np.asarray(x + i, order=order)) for i in range(2)]
    (tmp_path / "truth.txt").write_text("4\n0\n2\n")
    truth, arrays = samples(
        model, "-i", stacks[0], "-i", stacks[1], "--truth", tmp_path / "truth.txt"
    )
    assert truth == [4, 0, 2]
    assert np.array_equal(arrays, np.stack([x, x + 1], 1)[:, :, None])


def test_it_needs_inputs(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 5))
    assert_refused(execute(NPU, "samples", model), "--input", status=2)
