# SPDX-License-Identifier: MIT
"""The package as pip installs it, in a new environment outside the checkout."""

import email
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from places import CHECKOUT
from public_models import MOBILENET_V1, model_path, public_case

CACHE = Path(os.environ["NPU_SETUP_CACHE"])
WHEELS = Path(os.environ["NPU_BUILD"]) / "wheel"
CLEAN = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
# pip configures, links and packs anew, but need not compile what the build tree has compiled.
SETTING = (
    f"--config-settings=cmake.args=-DNPU_SETUP_CACHE={CACHE};"
    f"-DCMAKE_CXX_COMPILER_LAUNCHER={CHECKOUT}/tests/support/reuse-object.sh"
)

RUN = """
import ctypes, sys, numpy, npu_stack
model = npu_stack.Model(sys.argv[1])
numpy.save("scores.npy", model(numpy.load("picture.npy"))[0])
assert model.device.counters().jobs == 1
ctypes.CDLL(npu_stack.library_path("libnpu-litert.so")).tflite_plugin_create_delegate
print(open("/proc/self/maps").read())
"""


def call(*command, cwd=None):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=CLEAN, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    """Gives the command that installs into it."""
    call(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    return [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install"]


def check_installed(folder):
    case, model = public_case(MOBILENET_V1), model_path(MOBILENET_V1)
    np.save(folder / "picture.npy", case.samples[0][0])
    maps = call(folder / "env/bin/python", "-c", RUN, model, cwd=folder)
    np.testing.assert_array_equal(np.load(folder / "scores.npy"), case.expected[0][0])
    libraries = set(re.findall(r"(/.*)/libnpu-", maps))
    assert libraries == {str(next(folder.glob("env/lib/*/site-packages/npu_stack/lib")))}

    arguments = ["run", model, "-i", "picture.npy", "--output", "out", "--json"]
    report = json.loads(call(folder / "env/bin/npu", *arguments, cwd=folder))
    np.testing.assert_array_equal(np.load(folder / "out/output_0.npy"), case.expected[0][0])
    assert report["counters"]["jobs"] == 1

    assert "SOURCE" in call(folder / "env/bin/npu-ggml-backend", "--help", cwd=folder)


def test_the_built_wheel_runs_mobilenet_and_pins_no_framework(tmp_path):
    shutil.rmtree(WHEELS, ignore_errors=True)
    call(
        *(CACHE / "python-build/bin/python", "-m", "pip", "wheel", CHECKOUT, "-w", WHEELS),
        *("--no-build-isolation", "--no-deps", "--no-index"),
        SETTING,
    )
    (wheel,) = WHEELS.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("/METADATA")))
    assert {"npu_stack/py.typed", "npu_stack/_native.pyi"} <= set(names)
    needs = email.message_from_bytes(metadata).get_all("Requires-Dist")
    assert [need for need in needs if "extra ==" not in need] == ["numpy"]
    assert all(re.fullmatch(r"[\w-]+", need.partition(";")[0].strip()) for need in needs)

    call(*new_environment(tmp_path), "--no-deps", "--no-index", wheel)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    check_installed(tmp_path)


def test_pip_installs_from_git_with_an_empty_cache_and_names_what_it_leaves_out(tmp_path):
    """This takes the last commit, and needs the package index."""
    setting = SETTING.replace(f"={CACHE};", f"={tmp_path}/cache;")
    command = [*new_environment(tmp_path), "--verbose", setting, f"git+{CHECKOUT.as_uri()}"]
    done = subprocess.run(command, cwd=tmp_path, env=CLEAN, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    check_installed(tmp_path)
    libraries = {path.name for path in tmp_path.glob("env/lib/*/site-packages/npu_stack/lib/*")}
    assert {f"libnpu-{name}.so" for name in ("litert", "onnxruntime", "executorch")} <= libraries
    left_out = re.findall(r"is built without the (\S+)", " ".join(done.stderr.split()))
    assert sorted(left_out) == ["PyTorch", "llama.cpp"]
