# SPDX-License-Identifier: MIT
"""NPU_PARTS: one part at a time, as the Yocto recipes build them."""

import subprocess
from shutil import which

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate
from install_support import BUILD, CACHE, call, check_command, mobilenet_in
from places import CHECKOUT

REUSE = f"-DCMAKE_CXX_COMPILER_LAUNCHER={CHECKOUT}/tests/support/reuse-object.sh"


@pytest.fixture
def prefix(tmp_path):
    """With the library and its headers alone."""
    for component in ("library", "headers"):
        call("cmake", "--install", BUILD, "--prefix", tmp_path / "usr", "--component", component)
    return tmp_path / "usr"


def install_part(part, prefix, *options):
    folder = prefix.with_name("build")
    settings = [f"-DNPU_PARTS={part}", f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DNPU_SETUP_CACHE="]
    call("cmake", "-GNinja", "-S", CHECKOUT, "-B", folder, *settings, REUSE, *options)
    before = set(prefix.rglob("*.*"))
    call("cmake", "--build", folder, "--target", "install", NPU_BUILD=BUILD)
    return {path.name for path in set(prefix.rglob("*.*")) - before}


def test_the_command_builds_against_the_installed_library(prefix, tmp_path):
    assert install_part("tools", prefix) == {"npu.1"}
    check_command(tmp_path, "sim", prefix / "bin/npu")


def test_the_delegate_builds_against_the_installed_library(prefix, tmp_path):
    headers = f"-DNPU_TFLITE_INCLUDE={CACHE}/tflite-headers/include"
    assert install_part("plugins", prefix, headers) == {"libnpu-litert.so"}
    scores = mobilenet_in(tmp_path)
    delegate = load_delegate(str(prefix / "lib/npu-stack/libnpu-litert.so"), {"strict": "1"})
    model = Interpreter(str(tmp_path / "model.tflite"), experimental_delegates=[delegate])
    model.allocate_tensors()
    pixels = np.fromfile(tmp_path / "pixels.bin", np.uint8).reshape(1, 224, 224, 3)
    model.set_tensor(model.get_input_details()[0]["index"], pixels)
    model.invoke()
    np.testing.assert_array_equal(model.get_tensor(model.get_output_details()[0]["index"]), scores)


def test_the_provider_builds_against_the_installed_library(prefix):
    headers = f"-DNPU_ONNXRUNTIME_INCLUDE={CACHE}/onnxruntime-headers/include"
    assert install_part("plugins", prefix, headers) == {"libnpu-onnxruntime.so"}
    assert f"{prefix}/lib/" in call("ldd", prefix / "lib/npu-stack/libnpu-onnxruntime.so")


def test_firmware_that_clang_built_runs_mobilenet(prefix, tmp_path):
    assert install_part("firmware", prefix, f"-DNPU_RISCV_CXX={which('clang++')}") == {
        "npu.bin",
        "npu.elf",
    }
    image = prefix / "lib/firmware/npu/npu.bin"
    assert image.read_bytes() != (BUILD / "firmware/npu.bin").read_bytes()
    check_command(tmp_path, "sim", BUILD / "bin/npu", NPU_SIM=f"firmware={image}")


@pytest.mark.parametrize(
    ("parts", "words"), [("tool", "'tool', which is none of firmware,"), ("vm", "needs library")]
)
def test_a_wrong_list_of_parts_is_refused(tmp_path, parts, words):
    command = ["cmake", "-GNinja", "-S", CHECKOUT, "-B", tmp_path, f"-DNPU_PARTS={parts}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, words in " ".join(result.stderr.split())) == (1, True), result.stderr
