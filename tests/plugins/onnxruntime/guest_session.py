# SPDX-License-Identifier: MIT
"""Runs in a guest: model.onnx on x.npy, through a fault and from several threads. And then
snake.onnx with snake.elf on snake.npy, on each of two NPUs.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

import npu_stack
from npu_stack.onnxruntime import provider, session_options


def kernel_jobs():
    return int(Path("/sys/class/accel/accel0/device/jobs_completed").read_text())


feed = {"x": np.load("x.npy")}
session = onnxruntime.InferenceSession(
    "model.onnx", providers=[provider(strict=True, verbose=True)]
)
before = kernel_jobs()
np.save("first.npy", session.run(None, feed)[0])
print(f"kernel jobs: {kernel_jobs() - before}")

subprocess.run(["npu-vm-ctl", "inject", "dma-error"], check=True)
try:
    session.run(None, feed)
except Exception as error:
    print(f"raised: {error}")

with ThreadPoolExecutor(4) as pool:
    np.save("later.npy", list(pool.map(lambda _: session.run(None, feed)[0], range(8))))

for number in range(2):
    device = npu_stack.Device(f"/dev/accel/accel{number}")
    options = session_options(device=device, strict=True, kernels="snake.elf")
    (y,) = onnxruntime.InferenceSession("snake.onnx", options).run(
        None, {"x": np.load("snake.npy")}
    )
    np.save(f"snake{number}.npy", y)
    print(f"snake in {device.info.sram_bytes >> 10} KiB: {device.counters().jobs} job")
