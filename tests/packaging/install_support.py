# SPDX-License-Identifier: MIT
"""What any installation must be able to do, however it got there."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
from places import CHECKOUT
from public_models import MOBILENET_V1, model_path, public_case

BUILD = Path(os.environ["NPU_BUILD"])
CACHE = Path(os.environ["NPU_SETUP_CACHE"])
# As on a machine that has never seen the checkout.
CLEAN = {key: value for key, value in os.environ.items() if not key.startswith(("NPU_", "PYTHON"))}
CLEAN |= {"NPU_CACHE": "off"}

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(mine CXX)
find_package(npu-stack 0.1 REQUIRED)
add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_20)
target_link_libraries(classify npu::umd)
"""


def call(*command, cwd=None, **variables):
    env = CLEAN | {name: str(value) for name, value in variables.items()}
    words = list(map(str, command))
    done = subprocess.run(
        words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mobilenet_in(folder):
    """Writes model.tflite and pixels.bin, and gives LiteRT's scores."""
    case = public_case(MOBILENET_V1)
    shutil.copy(model_path(MOBILENET_V1), folder / "model.tflite")
    case.samples[0][0].tofile(folder / "pixels.bin")
    return case.expected[0][0]


def check_command(folder, device, *command, **variables):
    """`command` ends with an npu program."""
    scores = mobilenet_in(folder)
    arguments = ["run", "model.tflite", "-i", "pixels.bin", "--output", "out", "--json"]
    report = json.loads(call(*command, *arguments, cwd=folder, **variables))
    assert (report["device"], report["counters"]["jobs"]) == (device, 1)
    np.testing.assert_array_equal(np.load(folder / "out/output_0.npy"), scores)


def check_find_package(prefix, folder, **variables):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(CHECKOUT / "examples/classify.cpp", folder)
    call("cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    call("cmake", "--build", "build", cwd=folder, **variables)
    scores = mobilenet_in(folder)
    printed = call("build/classify", "model.tflite", "pixels.bin", cwd=folder, **variables)
    assert printed == f"class {scores.argmax()} scores {scores.max()} on sim\n"


def check_pkg_config(libraries, folder, **variables):
    variables |= {"PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": libraries}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "npu-umd", **variables))
    source = shutil.copy(CHECKOUT / "examples/command_stream.cpp", folder)
    call("c++", "-std=c++20", source, *flags, "-o", folder / "program", **variables)
    assert call(folder / "program", **variables) == "58 64\n139 154\n12 MACs on sim\n"
