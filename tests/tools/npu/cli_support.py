# SPDX-License-Identifier: MIT
"""What the tests of the npu command share."""

import json
import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reference import run_reference
from tflite_builder import ModelBuilder

BUILD = Path(os.environ["NPU_BUILD"])
NPU = BUILD / "bin/npu"
MOBILENET = Path(os.environ["NPU_TEFLON"]) / "mobilenet_v1_1.0_224_quant.tflite"
LABELS = MOBILENET.with_name("labels_mobilenet_quant_v1_224.txt")
PICTURE = Path(os.environ["NPU_DEMO_PICTURE"])
PATIENCE = 600

needs_mobilenet = pytest.mark.skipif(
    not (MOBILENET.exists() and PICTURE.exists()), reason="./dev test fetches MobileNet"
)


def execute(program, *arguments, **variables):
    environment = os.environ | {"NPU_DEVICE": "sim", "NPU_SIM": ""} | variables
    command = [program, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment, timeout=PATIENCE
    )


def npu(*arguments, **variables):
    """What a command that has to succeed prints."""
    result = execute(NPU, *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def npu_json(*arguments, **variables):
    return json.loads(npu(*arguments, "--json", **variables))


def assert_refused(result, *words, status=1):
    """The command failed with one line on stderr that has each of the words."""
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("npu: ")
    assert result.stderr.count("\n") == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def run_on(model, path, *options):
    """The first output for one input file."""
    folder = model.parent / "outputs"
    assert npu_json("run", model, "-i", path, "--output", folder, *options)["counters"]["jobs"] == 1
    return np.load(folder / "output_0.npy")


def write_model(path, dtype, shape, *, scale=None, zero_point=0, count=1, operator="RESHAPE"):
    """A .tflite file with `count` inputs, each of which the operator takes to an output."""
    builder = ModelBuilder()
    outputs = []
    for index in range(count):
        source = builder.input(dtype, shape, scale, zero_point, name=f"in{index}")
        result = builder.tensor(dtype, shape, scale, zero_point, name=f"out{index}")
        options = "Reshape" if operator == "RESHAPE" else None
        outputs.append(builder.operator(operator, [source], [result], options, newShape=shape))
    path.write_bytes(builder.build(outputs))
    return path


def save(path, array):
    np.save(path, array)
    return path


def write_wav(path, samples, width=2):
    """16-bit samples, with a column for each channel, stored in `width` bytes each at 16 kHz."""
    wide = (samples.astype("<i4") << 16).reshape(-1, 1).view(np.uint8)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // len(samples), width, 16000, 0, "NONE", ""))
        file.writeframes((wide[:, 4 - width :] ^ (128 if width == 1 else 0)).tobytes())
    return path


def mobilenet_reference():
    """The demo picture as Pillow resizes it, and LiteRT's scores for that."""
    pixels = np.asarray(Image.open(PICTURE).resize((224, 224), Image.Resampling.BILINEAR))
    return pixels, run_reference(MOBILENET.read_bytes(), [[pixels[None]]])[0][0]
