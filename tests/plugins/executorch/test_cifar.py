# SPDX-License-Identifier: MIT
"""A trained network, from the export command to the runner's accuracy."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import resnet8
import torch
from executorch.exir._serialize._program import deserialize_pte_binary
from places import corpus
from pte_support import BUILD, RUNNER, exported, run

from npu_stack.executorch import quantize

HERE = Path(__file__).parent
FLOAT_MODEL = "tflite/mlperf_tiny_ic_resnet8_float.tflite"
PIXELS = "datasets/cifar10_test_300x32x32x3_u8.bin"
LABELS = "datasets/cifar10_test_300_labels_u8.bin"
CALIBRATION = slice(50)


def dataset_arguments():
    scaling = "--pixels", "--mean", "0", "--std", "1"
    return "--dataset", corpus(PIXELS), *scaling, "--truth", corpus(LABELS)


@pytest.fixture(scope="module")
def pictures():
    pixels = np.fromfile(corpus(PIXELS), np.uint8).reshape(300, 32, 32, 3)
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).float().contiguous()


@pytest.fixture(scope="module")
def folder(pictures, tmp_path_factory):
    """It has the weights, and the network as the export command wrote it."""
    folder = tmp_path_factory.mktemp("cifar")
    np.save(folder / "few.npy", pictures[:5].permute(0, 2, 3, 1).numpy())
    litert = Path(os.environ["NPU_SETUP_CACHE"]) / "python/bin/python"
    read = [litert, HERE / "read_weights.py", corpus(FLOAT_MODEL), "few.npy", "weights.npz"]
    subprocess.run(read, cwd=folder, check=True)
    np.save(folder / "calibration.npy", pictures[CALIBRATION].numpy())
    export = [sys.executable, "-m", "npu_stack.executorch", f"{HERE}/resnet8.py:trained"]
    export += ["--input-shape", "1x3x32x32", "--quantize", "--calibration", "calibration.npy"]
    subprocess.run([*export, "--delegate", "-o", "resnet8.pte"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def in_process(folder):
    result = run(
        "--model", folder / "resnet8.pte", *dataset_arguments(), "--output", folder / "host"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_rebuilt_network_is_the_corpus_model(folder, pictures):
    got = resnet8.trained(folder / "weights.npz")(pictures[:5]).softmax(1).detach()
    np.testing.assert_allclose(got, np.load(folder / "weights.npz")["results"], atol=1e-4)


def test_it_is_wholly_delegated(folder):
    (plan,) = deserialize_pte_binary((folder / "resnet8.pte").read_bytes()).program.execution_plan
    assert ([delegate.id for delegate in plan.delegates], plan.operators) == (["NpuBackend"], [])


def test_the_accuracy_is_within_a_point_of_the_quantized_pytorch_model(
    folder, pictures, in_process
):
    program = exported(resnet8.trained(folder / "weights.npz"), pictures[:1])
    reference = quantize(program, [(x,) for x in pictures[CALIBRATION].split(1)]).module()
    labels = np.fromfile(corpus(LABELS), np.uint8)
    wanted = sum(np.array([int(reference(x).argmax()) for x in pictures.split(1)]) == labels)
    scores = np.concatenate([np.load(folder / f"host/{i}/output_0.npy") for i in range(300)])
    correct = sum(scores.argmax(1) == labels)
    print(f"correct of 300: {correct} on the NPU, {wanted} in PyTorch")
    assert abs(correct - wanted) <= 3
    assert correct >= 0.85 * 300  # what MLPerf Tiny asks for
    assert f"{correct} of 300 correct\nran on sim: 300 jobs" in in_process


def test_the_guest_gives_the_same_bytes(folder, in_process):
    # Many small files are slow to make in a shared folder.
    script = '"$@" --output "$TMPDIR/out" && tar -C "$TMPDIR" -cf guest.tar out'
    guest = [BUILD / "bin/npu-vm", "--timeout", "900", "--", "sh", "-c", script, "sh"]
    command = [*guest, RUNNER, "--model", "resnet8.pte", *dataset_arguments()]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    assert "ran on /dev/accel/accel0: 300 jobs" in printed
    with tarfile.open(folder / "guest.tar") as archive:
        for name in (f"{i}/output_0.npy" for i in range(300)):
            wanted = (folder / "host" / name).read_bytes()
            assert archive.extractfile(f"out/{name}").read() == wanted
