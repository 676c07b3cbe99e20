# SPDX-License-Identifier: MIT
"""Published models against LiteRT, through the kernel driver."""

import os
import subprocess

import pytest
from harness import BIN, check_in_guest, npu
from places import corpus
from public_models import CLASSIFIERS, MOBILEDET, MOBILENET_V1, public_case, teflon_models

MACHINE = os.environ.get("NPU_TEST_MACHINE", "").split()
BUS = f"bus={os.environ.get('NPU_TEST_BUS', 'pci')}"
CONFIGURATIONS = [f"sram={sram},threads={n},{BUS}" for sram in ("2M", "256K") for n in (1, 2, 4)]


@pytest.mark.parametrize(
    "names",
    [[MOBILENET_V1, MOBILEDET, *teflon_models("mb-*")], CLASSIFIERS[1:]],
    ids=["teflon", "corpus"],
)
def test_models_are_exact_in_the_guest(names, tmp_path):
    check_in_guest([public_case(name) for name in names], tmp_path, CONFIGURATIONS, MACHINE)


def test_a_float_model_gives_the_bytes_that_it_gives_on_the_host(tmp_path):
    words = [
        "run",
        corpus("tflite/deeplabv3_257_float.tflite"),
        "-i",
        os.environ["NPU_DEMO_PICTURE"],
        "--output",
    ]
    npu(*words, tmp_path / "host")
    program = "npu" if "--arch" in MACHINE else BIN / "npu"
    command = [BIN / "npu-vm", *MACHINE, "--npu", BUS, "--", program, *words, "guest"]
    printed = subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)
    assert "ran on /dev/accel/accel0: 1 job" in printed
    here, there = (tmp_path / side / "output_0.npy" for side in ("host", "guest"))
    assert here.read_bytes() == there.read_bytes()
